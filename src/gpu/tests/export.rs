//! Writes what `scripts/check_shaders.sh` gives to other compilers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::entry_point::EntryPoint;
use super::samples::{entry_points, recipes};
use crate::augment::Program;
use crate::gpu::lower::PlanLowering;
use crate::gpu::shaders::job::WORKGROUP_SIZE;
use crate::gpu::shaders::{ShaderKernel, Specialization, StoreFormat, modules};
use crate::image::{Depth, Format, Layout, Size};
use crate::pipeline::random::{Rng, mix};

const BATCH: u64 = 256;
/// Usual heights and widths of ImageNet's photos.
const PHOTOS: [[usize; 2]; 4] = [[375, 500], [333, 500], [500, 375], [375, 500]];

#[test]
#[ignore = "it only writes files, for scripts/check_shaders.sh"]
fn write_shaders_and_jobs() {
    let Some(folder) = std::env::var_os("FEEDLINE_SHADER_FOLDER").map(PathBuf::from) else {
        return;
    };
    for entry_point in entry_points() {
        write_shader(&folder, &entry_point);
    }
    for (name, recipe) in recipes() {
        let photos = if name == "cifar" {
            &[[32, 32]]
        } else {
            &PHOTOS[..]
        };
        let batch = lower_a_batch(&folder, name, &Program::new(&recipe).unwrap(), photos);
        fs::write(folder.join(format!("{name}.json")), batch.to_string()).unwrap();
    }
}

fn write_shader(folder: &Path, entry_point: &EntryPoint) {
    let path = |ending| folder.join(format!("{}.{ending}", entry_point.name));
    fs::write(path("hlsl"), entry_point.hlsl()).unwrap();
    fs::write(path("metal"), entry_point.msl()).unwrap();
    fs::write(path("spv"), bytemuck::cast_slice(&entry_point.spirv())).unwrap();
}

/// Lists each row's colour program and its sweeps' jobs, and writes the shaders that run those.
fn lower_a_batch(folder: &Path, name: &str, program: &Program, photos: &[[usize; 2]]) -> Value {
    let usual = Specialization::of(program);
    let output_store = StoreFormat::new(program.dtype.into(), program.layout);
    let mut shaders = BTreeMap::new();
    let mut rows = Vec::new();
    for (row, &[height, width]) in (0..BATCH).zip(photos.iter().cycle()) {
        let photo = Format {
            size: Size { height, width },
            channels: 3,
            depth: Depth::U8,
            layout: Layout::Nhwc,
        };
        // These are not the draws that the recipe's shaders were made from.
        let drawn = program
            .draw(photo, |nth| Rng::new(mix([BATCH + row, nth])))
            .unwrap();
        let plan = &drawn.phases[0].plan;
        let output = Format {
            depth: program.dtype.into(),
            layout: program.layout,
            ..drawn.phases[0].output
        };
        let mut jobs = Vec::new();
        let mut instructions = Vec::new();
        let lowering = PlanLowering::new(&usual, &mut jobs, &mut instructions);
        let needs = lowering
            .lower(plan, photo, plan.sweeps[0].view, output)
            .unwrap();

        let mut sweeps = Vec::new();
        for lowered in &jobs {
            let ShaderKernel::Sweep {
                is_usual,
                stores_floats,
            } = lowered.order.kernel
            else {
                continue;
            };
            let shader = shaders.entry(lowered.order.kernel).or_insert_with(|| {
                let specialization = if is_usual { Some(&usual) } else { None };
                let source = modules::reading(specialization, &BTreeSet::new());
                let store = if stores_floats {
                    StoreFormat::FLOATS
                } else {
                    output_store
                };
                let whose = if is_usual { "own" } else { "general" };
                let target = if stores_floats { "floats" } else { "output" };
                let entry_point =
                    EntryPoint::new(&format!("{name}-{whose}-{target}"), &source, "sweep", store);
                write_shader(folder, &entry_point);
                entry_point.name
            });
            let job = bytemuck::bytes_of(&lowered.job);
            sweeps.push(json!({ "shader": shader, "workgroups": lowered.workgroups, "job": job }));
        }
        rows.push(json!({
            "pixels": output.size.area(),
            "scratch_bytes": needs.scratch_words.map(|words| 4 * words),
            "program": bytemuck::cast_slice::<_, u8>(&instructions),
            "sweeps": sweeps,
        }));
    }
    json!({ "workgroup_size": WORKGROUP_SIZE, "rows": rows })
}
