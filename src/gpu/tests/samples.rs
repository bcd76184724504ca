//! The recipes and the entry points that are translated.

use std::collections::BTreeSet;

use super::entry_point::EntryPoint;
use crate::augment::{Augment, Filter, Program};
use crate::gpu::device::RECEIPT_WGSL;
use crate::gpu::jpeg;
use crate::gpu::shaders::{ModuleSource, Specialization, StoreFormat, modules};
use crate::image::{Depth, Layout};

/// It has a loop, which naga must bound.
const USERS_CODE: &str =
    "var sum = rgb; for (var n = 0.0; n < numbers.x; n += 1.0) { sum *= rgb; } return sum;";

/// Returns the benchmarks' recipes.
pub fn recipes() -> [(&'static str, Augment); 4] {
    let flips = Augment::new().flip_horizontal(0.5).flip_vertical(0.5);
    let jitter = flips
        .brightness(-0.1..=0.1)
        .saturation(0.75..=1.5)
        .hue(-0.15..=0.15)
        .contrast(0.75..=1.5);
    [
        ("imagenet", Augment::imagenet_train(224)),
        ("deit", Augment::deit_train(224)),
        ("guide", jitter.resize([224, 224], Filter::Bilinear)),
        ("cifar", Augment::cifar_train()),
    ]
}

/// Returns every entry point of every kind of module, and the sweep for every way of storing.
pub fn entry_points() -> Vec<EntryPoint> {
    let no_code = BTreeSet::new();
    let users_code = BTreeSet::from([USERS_CODE.to_owned()]);
    let mut sources = vec![
        (
            "jpeg",
            jpeg::decoding_source(jpeg::DecoderTuning::default()),
        ),
        ("jpeg", jpeg::gathering_source()),
        ("deriving", modules::deriving()),
        ("receipt", ModuleSource::of_ours(RECEIPT_WGSL.into())),
        ("packing", modules::packing()),
        ("general", modules::reading(None, &no_code)),
        ("users", modules::reading(None, &users_code)),
    ];
    for (name, recipe) in recipes() {
        let usual = Specialization::of(&Program::new(&recipe).unwrap());
        sources.push((name, modules::reading(Some(&usual), &no_code)));
    }
    let mut all = Vec::new();
    for (name, source) in &sources {
        all.extend(EntryPoint::all_of(name, source, StoreFormat::FLOATS));
    }
    let general = modules::reading(None, &no_code);
    for depth in [Depth::U8, Depth::F16, Depth::BF16, Depth::F32] {
        for layout in [Layout::Nchw, Layout::Nhwc] {
            let name = format!("general-{depth:?}-{layout:?}").to_lowercase();
            all.push(EntryPoint::new(
                &name,
                &general,
                "sweep",
                StoreFormat::new(depth, layout),
            ));
        }
    }
    all
}
