//! Puts together the WGSL of a module, from the files in `shaders` and a recipe's own lines.

pub(super) mod grid;
mod source;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub(super) use self::source::Source;
use super::colour::FUNCTIONS;
use super::job::{self, constants_in_wgsl};
use super::specialization::Specialization;
use crate::augment::{wgsl_function, wgsl_id};

/// Each slot costs a test even if it is off. With more than these, it pays to test first whether all are.
const FEW_SLOTS: usize = 4;
const SAMPLERS: [(u32, &str); 5] = [
    (job::SAMPLE_COPY, "coloured"),
    (job::SAMPLE_SEPARABLE, "separable"),
    (job::SAMPLE_WARP, "warp"),
    (job::SAMPLE_SHARPEN, "sharpen"),
    (job::SAMPLE_MIX, "mix_with_partner"),
];

/// Has `measure` and `sweep`, for a recipe's usual jobs or, without one, for any.
pub(super) fn reading(usual: Option<&Specialization>, wgsl: &BTreeSet<String>) -> Source {
    let has = |kind| usual.is_none_or(|usual| usual.has(kind));
    let [before, after] = match usual {
        Some(usual) => [
            written_out(&usual.before, "first", "slots_before"),
            written_out(&usual.after, "middle", "slots_after"),
        ],
        None => [interpreted("first", "middle"), interpreted("middle", "last")],
    };
    let code = [
        &lists("read"),
        include_str!("../../../shaders/fetch.wgsl"),
        include_str!("../../../shaders/colour.wgsl"),
        include_str!("../../../shaders/measure.wgsl"),
        include_str!("../../../shaders/separable.wgsl"),
        include_str!("../../../shaders/warp.wgsl"),
        include_str!("../../../shaders/sharpen.wgsl"),
        include_str!("../../../shaders/mix.wgsl"),
        include_str!("../../../shaders/store.wgsl"),
        include_str!("../../../shaders/sweep.wgsl"),
        &format!("const MAY_EQUALIZE = {};\n", has(job::MEASURE_EQUALIZE)),
        &colouring("colour_before", &before),
        &colouring("colour_after", &after),
        &sampling(has),
        &users_functions(wgsl),
    ]
    .concat();
    if wgsl.is_empty() { Source::of_ours(code) } else { Source::with_users_code(code) }
}

/// Has `weigh` and `resolve`, which write what the others read.
pub(super) fn deriving() -> Source {
    let parts = [
        &lists("read_write"),
        include_str!("../../../shaders/weigh.wgsl"),
        include_str!("../../../shaders/resolve.wgsl"),
    ];
    Source::of_ours(parts.concat())
}

pub(super) fn packing() -> Source {
    Source::of_ours(constants_in_wgsl() + include_str!("../../../shaders/pack.wgsl"))
}

fn lists(access: &str) -> String {
    let lists = include_str!("../../../shaders/job.wgsl").replace("ACCESS", access);
    constants_in_wgsl() + &lists + include_str!("../../../shaders/grid.wgsl")
}

fn colouring(name: &str, body: &str) -> String {
    format!(
        "fn {name}(given: vec3<f32>, at: vec2<u32>) -> vec3<f32> {{\nvar rgb = given;\n{body}return rgb;\n}}\n"
    )
}

fn written_out(slots: &[u32], first: &str, switches: &str) -> String {
    let mut body = format!("var next = job.{first};\n");
    if slots.len() > FEW_SLOTS {
        body += &format!("if job.{switches} == 0u {{ return rgb; }}\n");
    }
    for (slot, &function) in slots.iter().enumerate() {
        let (bit, name) = (1 << slot, FUNCTIONS[function as usize]);
        body += &format!(
            "if (job.{switches} & {bit}u) != 0u {{ rgb = {name}(rgb, program[next], at); next++; }}\n"
        );
    }
    body
}

fn interpreted(first: &str, end: &str) -> String {
    let mut body = format!("for (var next = job.{first}; next < job.{end}; next++) {{\n");
    body += "let step = program[next];\nswitch step.kind {\n";
    for (function, name) in FUNCTIONS.iter().enumerate() {
        body += &format!("case {function}u: {{ rgb = {name}(rgb, step, at); }}\n");
    }
    body + "default: {}\n}\n}\n"
}

fn sampling(has: impl Fn(u32) -> bool) -> String {
    let mut function = "fn sample(at: vec2<u32>) -> vec3<f32> {\n".to_owned();
    for (kind, name) in SAMPLERS.into_iter().filter(|&(kind, _)| has(kind)) {
        function += &format!("if job.kind == {kind}u {{ return {name}(at); }}\n");
    }
    function + "return job.fill;\n}\n"
}

fn users_functions(bodies: &BTreeSet<String>) -> String {
    let mut code: String = bodies.iter().map(|body| wgsl_function(body)).collect();
    code += "fn users_function(id: u32, rgb: vec3f, at: vec2f, size: vec2f, numbers: vec4f) -> vec3f {\nswitch id {\n";
    for id in bodies.iter().map(|body| wgsl_id(body)) {
        code += &format!("case {id}u: {{ return wgsl_{id}(rgb, at, size, numbers); }}\n");
    }
    code + "default: { return rgb; }\n}\n}\n"
}
