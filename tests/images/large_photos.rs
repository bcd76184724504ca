//! Photos that are large against the memory budget, or against what the recipe makes of them.

use feedline::{Augment, Batch, Dataset, Decode, Device, Filter, Profiler, Sample};
use image::ImageFormat;
use image::imageops::{FilterType, resize};

use crate::files::{encoded, with_orientation};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both:
        a_tight_budget_changes_no_picture,
        reduced_scale_gives_nearly_the_same_pictures,
    );
    tests!(suite.plain:
        reduced_scale_shifts_no_picture_in_any_orientation,
        reduced_scale_stops_at_a_cache_or_a_map,
        reduced_scale_passes_stages_that_only_move_samples,
    );
}

/// Six times one photo, with sides that no reduction divides.
fn photos() -> Dataset<Sample> {
    let small = image::load_from_memory(include_bytes!("../../assets/pets/Cat/tabby.jpg"))
        .unwrap()
        .to_rgb8();
    let file = encoded(
        resize(&small, 1203, 901, FilterType::Triangle),
        ImageFormat::Jpeg,
    );
    Dataset::from_vec(vec![Sample::encoded("large", file, 0)]).repeat(6)
}

fn first(batches: &Dataset<Batch>) -> Batch {
    batches.epoch(0).next().unwrap().unwrap()
}

/// The largest and the mean difference, in levels of 255.
fn differences(a: &Batch, b: &Batch) -> (f32, f32) {
    assert_eq!(a.parameters(), b.parameters());
    let (a, b) = (
        a.images().to_f32_vec().unwrap(),
        b.images().to_f32_vec().unwrap(),
    );
    let levels = a.iter().zip(&b).map(|(a, b)| 255.0 * (a - b).abs());
    (
        levels.clone().fold(0.0, f32::max),
        levels.sum::<f32>() / a.len() as f32,
    )
}

fn recipe() -> Augment {
    Augment::new()
        .flip_vertical(0.5)
        .random_resized_crop([64, 64], 0.3..=1.0, 0.75..=1.3, Filter::BilinearAntialias)
        .hue(-0.1..=0.1)
}

fn a_tight_budget_changes_no_picture(device: &Device) {
    let batches = photos()
        .decode()
        .batch(6)
        .augment_on(device, &recipe().mixup(1.0));
    let profiler = Profiler::new();
    let tight = first(&batches.memory_budget(20 << 20).profile(&profiler));
    assert!(differences(&first(&batches), &tight).0 < 0.01);
    let buffered = profiler.report().stage("decode").unwrap().buffered_bytes();
    assert!(
        (1..1203 * 901 * 3).contains(&buffered),
        "{buffered} bytes: the photos were kept at full size"
    );
}

fn reduced_scale_gives_nearly_the_same_pictures(device: &Device) {
    let batch = |options| {
        first(
            &photos()
                .decode_with(options)
                .batch(6)
                .augment_on(device, &recipe()),
        )
    };
    let (_, mean) = differences(&batch(Decode::new()), &batch(Decode::new().reduced_scale()));
    assert!(mean > 0.01 && mean < 2.0, "they differ by {mean} levels");
}

fn reduced_scale_shifts_no_picture_in_any_orientation() {
    let file = photos()
        .epoch(0)
        .next()
        .unwrap()
        .unwrap()
        .encoded_bytes()
        .unwrap()
        .to_vec();
    for orientation in 1..=8 {
        let turned = Dataset::from_vec(vec![Sample::encoded(
            "turned",
            with_orientation(&file, orientation),
            0,
        )]);
        let batch = |options| {
            first(
                &turned
                    .decode_with(options)
                    .batch(1)
                    .augment_on(&Device::cpu(), &recipe()),
            )
        };
        let (_, mean) = differences(&batch(Decode::new()), &batch(Decode::new().reduced_scale()));
        assert!(
            mean < 2.0,
            "orientation {orientation}: they differ by {mean} levels"
        );
    }
}

fn reduced_scale_stops_at_a_cache_or_a_map() {
    let batch =
        |samples: Dataset<Sample>| first(&samples.batch(6).augment_on(&Device::cpu(), &recipe()));
    let (full, reduced) = (
        batch(photos().decode()),
        photos().decode_with(Decode::new().reduced_scale()),
    );
    assert_eq!(differences(&full, &batch(reduced.cache())), (0.0, 0.0));
    assert_eq!(
        differences(
            &full,
            &batch(reduced.filter(|sample| sample.image().unwrap().width() == 1203))
        ),
        (0.0, 0.0)
    );

    let shrunk = reduced
        .augment(&Augment::new().resize([30, 40], Filter::BilinearAntialias))
        .epoch(0)
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(shrunk.image().unwrap().as_u8().unwrap().len(), 30 * 40 * 3);
}

fn reduced_scale_passes_stages_that_only_move_samples() {
    let stages: [fn(Dataset<Sample>) -> Dataset<Sample>; 3] = [
        |samples| samples.take(0).concat(&samples),
        |samples| samples.batch(2).unbatch(),
        |samples| samples.prefetch(1).replace_errors(0),
    ];
    // It draws nothing, so new keys change no pixel.
    let resize = Augment::new().resize([64, 64], Filter::BilinearAntialias);
    let batch =
        |samples: Dataset<Sample>| first(&samples.batch(2).augment_on(&Device::cpu(), &resize));
    let full = batch(photos().decode());
    let reduced = photos().decode_with(Decode::new().reduced_scale());
    let expected = batch(reduced.clone());
    assert_ne!(differences(&expected, &full), (0.0, 0.0));
    for stage in stages {
        assert_eq!(
            differences(&batch(stage(reduced.clone())), &expected),
            (0.0, 0.0)
        );
    }
    let nested = Dataset::range(0..1).flat_map(move |_| reduced.clone());
    assert_eq!(differences(&batch(nested), &full), (0.0, 0.0));
}
