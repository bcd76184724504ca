//! Puts together each module's WGSL, from the files in `shaders` and some lines written for a
//! recipe.

use std::collections::BTreeSet;

use super::colour::{FIRST_PLACED, FUNCTIONS};
use super::job::{self, constants_in_wgsl};
use super::source::ModuleSource;
use super::specialization::Specialization;
use crate::augment::{wgsl_function, wgsl_id};

/// Each slot costs a test even if it is off. With more than this many, it pays to test first
/// whether all are.
const FEW_SLOTS: usize = 4;
/// The WGSL function that runs each kind of sampler.
const SAMPLERS: [(u32, &str); 8] = [
    (job::SAMPLE_COPY, "coloured"),
    (job::SAMPLE_SEPARABLE, "separable"),
    (job::SAMPLE_WARP, "warp"),
    (job::SAMPLE_SHARPEN, "sharpen"),
    (job::SAMPLE_MIX, "mix_with_partner"),
    (job::SAMPLE_STENCIL, "stencil"),
    (job::SAMPLE_MEDIAN, "median"),
    (job::SAMPLE_JPEG, "compress"),
];

/// Returns the module of the kernels that read pixels: `measure` and `sweep`.
///
/// With a specialization they run a recipe's usual jobs, and without one they run any job. `wgsl`
/// has the bodies of the user's functions.
pub(crate) fn reading(usual: Option<&Specialization>, wgsl: &BTreeSet<String>) -> ModuleSource {
    let has = |kind| usual.is_none_or(|usual| usual.has(kind));
    let may_pad_or_displace = usual.is_none_or(|usual| usual.pads_or_displaces);
    let before = match usual {
        Some(usual) => written_out(&usual.before, "first", "slots_before"),
        None => interpreted(&FUNCTIONS[..FIRST_PLACED], "first", "middle"),
    };
    let after = match usual {
        Some(usual) => written_out(&usual.after, "middle", "slots_after"),
        None => interpreted(FUNCTIONS, "middle", "last"),
    };
    let parts = [
        &lists("read"),
        include_str!("../../../shaders/fetch.wgsl"),
        include_str!("../../../shaders/colour/pointwise.wgsl"),
        include_str!("../../../shaders/colour/lightness.wgsl"),
        include_str!("../../../shaders/colour/placed.wgsl"),
        include_str!("../../../shaders/measure.wgsl"),
        include_str!("../../../shaders/separable.wgsl"),
        include_str!("../../../shaders/warp.wgsl"),
        include_str!("../../../shaders/displace.wgsl"),
        include_str!("../../../shaders/sharpen.wgsl"),
        include_str!("../../../shaders/neighbours.wgsl"),
        include_str!("../../../shaders/compress.wgsl"),
        include_str!("../../../shaders/mix.wgsl"),
        include_str!("../../../shaders/store.wgsl"),
        include_str!("../../../shaders/sweep.wgsl"),
        &format!("const MAY_EQUALIZE = {};\n", has(job::MEASURE_EQUALIZE)),
        &format!("const MAY_TILE = {};\n", has(job::MEASURE_CLAHE)),
        &format!("const MAY_PAD_OR_DISPLACE = {may_pad_or_displace};\n"),
        &colour_function("colour_before", &before),
        &colour_function("colour_after", &after),
        &sample_function(has),
        &users_functions(wgsl),
    ];
    if wgsl.is_empty() {
        ModuleSource::of_ours(parts.concat())
    } else {
        ModuleSource::with_users_code(parts.concat())
    }
}

/// Returns the module of `weigh` and `resolve`, which derive the tables and arguments that the
/// other kernels read.
pub(crate) fn deriving() -> ModuleSource {
    let parts = [
        &lists("read_write"),
        include_str!("../../../shaders/weigh.wgsl"),
        include_str!("../../../shaders/resolve.wgsl"),
    ];
    ModuleSource::of_ours(parts.concat())
}

/// Returns the module of `pack`.
pub(crate) fn packing() -> ModuleSource {
    ModuleSource::of_ours(constants_in_wgsl() + include_str!("../../../shaders/pack.wgsl"))
}

/// Returns the declarations that a job needs, with this access to the program and the tables.
fn lists(access: &str) -> String {
    let lists = include_str!("../../../shaders/job.wgsl").replace("ACCESS", access);
    constants_in_wgsl() + &lists + include_str!("../../../shaders/grid.wgsl")
}

/// Wraps statements that change `rgb` in a function.
fn colour_function(name: &str, statements: &str) -> String {
    let signature = "(given: vec3<f32>, at: vec2<u32>) -> vec3<f32>";
    format!("fn {name}{signature} {{\nvar rgb = given;\n{statements}return rgb;\n}}\n")
}

/// Returns a call for each slot, which runs if its bit is set in the job's field `switches`.
///
/// The calls take their arguments in turn from the program, starting at the job's field `first`.
fn written_out(slots: &[u32], first: &str, switches: &str) -> String {
    let mut wgsl = format!("var next = job.{first};\n");
    if slots.len() > FEW_SLOTS {
        wgsl += &format!("if job.{switches} == 0u {{ return rgb; }}\n");
    }
    for (slot, &function) in slots.iter().enumerate() {
        let bit = 1 << slot;
        let name = FUNCTIONS[function as usize];
        wgsl += &format!("if (job.{switches} & {bit}u) != 0u {{\n");
        wgsl += &format!("rgb = {name}(rgb, instruction(next), at);\nnext++;\n}}\n");
    }
    wgsl
}

/// Returns a loop that runs the instructions between two of the job's fields, which may call any
/// of `functions`.
fn interpreted(functions: &[&str], first: &str, end: &str) -> String {
    let mut wgsl = format!("for (var next = job.{first}; next < job.{end}; next++) {{\n");
    wgsl += "let step = instruction(next);\nswitch step.kind {\n";
    for (function, name) in functions.iter().enumerate() {
        wgsl += &format!("case {function}u: {{ rgb = {name}(rgb, step, at); }}\n");
    }
    wgsl + "default: {}\n}\n}\n"
}

/// Returns the function `sample`, which calls the job's sampler if the module `has` that kind.
fn sample_function(has: impl Fn(u32) -> bool) -> String {
    let mut wgsl = "fn sample(at: vec2<u32>) -> vec3<f32> {\n".to_owned();
    for (kind, name) in SAMPLERS {
        if has(kind) {
            wgsl += &format!("if job.kind == {kind}u {{ return {name}(at); }}\n");
        }
    }
    wgsl + "return job.fill;\n}\n"
}

/// Returns the user's functions, and `users_function`, which calls the one that has an id.
fn users_functions(bodies: &BTreeSet<String>) -> String {
    let mut wgsl: String = bodies.iter().map(|body| wgsl_function(body)).collect();
    wgsl += "fn users_function(id: u32, rgb: vec3f, at: vec2f, size: vec2f, numbers: vec4f)";
    wgsl += " -> vec3f {\nswitch id {\n";
    for body in bodies {
        let id = wgsl_id(body);
        wgsl += &format!("case {id}u: {{ return wgsl_{id}(rgb, at, size, numbers); }}\n");
    }
    wgsl + "default: { return rgb; }\n}\n}\n"
}
