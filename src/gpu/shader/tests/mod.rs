//! Translates the shaders for the drivers that the tests cannot run. `scripts/check_shaders.sh` goes on
//! from there with their compilers.

mod entry_point;
mod export;

use std::collections::{BTreeSet, HashSet};

use self::entry_point::EntryPoint;
use crate::augment::{Augment, Filter, Program};
use crate::gpu::jpeg;
use crate::gpu::kernels::Store;
use crate::gpu::shader;
use crate::gpu::specialization::Specialization;
use crate::image::{Depth, Layout};

const USERS_CODE: &str =
    "var sum = rgb; for (var n = 0.0; n < numbers.x; n += 1.0) { sum *= rgb; } return sum;";

/// The benchmarks' recipes.
fn recipes() -> [(&'static str, Augment); 4] {
    let flips = Augment::new().flip_horizontal(0.5).flip_vertical(0.5);
    let jitter = flips.brightness(-0.1..=0.1).saturation(0.75..=1.5).hue(-0.15..=0.15).contrast(0.75..=1.5);
    [
        ("imagenet", Augment::imagenet_train(224)),
        ("deit", Augment::deit_train(224)),
        ("guide", jitter.resize([224, 224], Filter::Bilinear)),
        ("cifar", Augment::cifar_train()),
    ]
}

/// Every entry point of every kind of module, and the sweep for every way of storing.
fn entry_points() -> Vec<EntryPoint> {
    let no_code = BTreeSet::new();
    let users_code = BTreeSet::from([USERS_CODE.to_owned()]);
    let mut modules = vec![
        ("jpeg", jpeg::decoding_source(jpeg::Tuning::default())),
        ("jpeg", jpeg::gathering_source()),
        ("deriving", shader::deriving()),
        ("receipt", shader::Source::of_ours(include_str!("../../../../shaders/receipt.wgsl").into())),
        ("packing", shader::packing()),
        ("general", shader::reading(None, &no_code)),
        ("users", shader::reading(None, &users_code)),
    ];
    for (name, recipe) in recipes() {
        let usual = Specialization::of(&Program::new(&recipe).unwrap());
        modules.push((name, shader::reading(Some(&usual), &no_code)));
    }
    let mut all = Vec::new();
    for (name, source) in &modules {
        all.extend(EntryPoint::all_of(name, source, Store::FLOATS));
    }
    for depth in [Depth::U8, Depth::F16, Depth::F32] {
        for layout in [Layout::Nchw, Layout::Nhwc] {
            let name = format!("general-{depth:?}-{layout:?}").to_lowercase();
            all.push(EntryPoint::new(
                &name,
                &shader::reading(None, &no_code),
                "sweep",
                Store::new(depth, layout),
            ));
        }
    }
    all
}

/// naga writes a helper for each type that it sees constructed, and has written one twice for a type
/// that was spelled in two ways.
#[test]
fn every_entry_point_becomes_hlsl_that_defines_nothing_twice_and_msl() {
    for entry_point in entry_points() {
        let name = &entry_point.name;
        let hlsl = entry_point.hlsl();
        let mut defined = HashSet::new();
        for line in hlsl.lines().filter(|line| line.starts_with(|first: char| first.is_alphabetic())) {
            assert!(defined.insert(line), "{name} has this twice: {line}");
        }
        assert!(hlsl.contains("[numthreads(") && entry_point.msl().contains("kernel void"), "{name}");
    }
}

#[test]
fn only_a_users_loops_are_counted() {
    for entry_point in entry_points() {
        let name = &entry_point.name;
        assert_eq!(entry_point.msl().contains("loop_bound"), name.starts_with("users"), "{name}");
    }
}
