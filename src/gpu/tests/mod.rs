//! Checks the shaders without running them.
//!
//! They are translated for the drivers that the tests cannot run. `scripts/check_shaders.sh` goes
//! on from there with those drivers' compilers.

mod entry_point;
mod export;
mod samples;

use std::collections::HashSet;

use self::samples::entry_points;
use crate::gpu::shaders::job::{ImageJob, Instruction, JobAxis, Packing};
use crate::gpu::shaders::{ModuleSource, modules};

#[test]
fn the_structs_are_laid_out_as_the_shaders_expect() {
    let deriving = modules::deriving();
    assert_same_layout::<ImageJob>(&deriving, "ImageJob", ImageJob::OFFSETS);
    assert_same_layout::<JobAxis>(&deriving, "JobAxis", JobAxis::OFFSETS);
    assert_same_layout::<Instruction>(&deriving, "Instruction", Instruction::OFFSETS);
    assert_same_layout::<Packing>(&modules::packing(), "Packing", Packing::OFFSETS);
}

/// Asserts that the WGSL struct of this name has these fields at these offsets, and the size of
/// `T`.
fn assert_same_layout<T>(source: &ModuleSource, name: &str, offsets: &[(&str, usize)]) {
    let module = naga::front::wgsl::parse_str(&source.wgsl).unwrap();
    let mut types = module.types.iter().map(|(_, declared)| declared);
    let declared = types
        .find(|declared| declared.name.as_deref() == Some(name))
        .unwrap();
    let naga::TypeInner::Struct { members, span } = &declared.inner else {
        panic!("{name} is no struct");
    };
    let fields: Vec<_> = members
        .iter()
        .map(|member| (member.name.as_deref().unwrap(), member.offset as usize))
        .collect();
    assert_eq!(fields, offsets, "{name}");
    assert_eq!(*span as usize, size_of::<T>(), "{name}");
}

/// naga writes a helper for each type that it sees constructed. It writes one twice if the type is
/// written in two ways.
#[test]
fn every_entry_point_becomes_hlsl_that_defines_nothing_twice_and_msl() {
    for entry_point in entry_points() {
        let name = &entry_point.name;
        let hlsl = entry_point.hlsl();
        let mut defined = HashSet::new();
        // A definition starts at the left margin.
        for line in hlsl
            .lines()
            .filter(|line| line.starts_with(char::is_alphabetic))
        {
            assert!(defined.insert(line), "{name} has this twice: {line}");
        }
        assert!(
            hlsl.contains("[numthreads(") && entry_point.msl().contains("kernel void"),
            "{name}"
        );
    }
}

#[test]
fn only_a_users_loops_are_counted() {
    for entry_point in entry_points() {
        let name = &entry_point.name;
        assert_eq!(
            entry_point.msl().contains("loop_bound"),
            name.starts_with("users"),
            "{name}"
        );
    }
}
