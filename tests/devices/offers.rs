//! Stages that only move samples leave their JPEGs to the shaders, and all others decode them.

use feedline::{Augment, Dataset, Decode, Device, Filter, Image, Placement, Sample, ShardPolicy};

use crate::harness::{Suite, tests};
use crate::own_gpu::gpu_of_its_own;

type Stage = (&'static str, fn(&Dataset<Sample>) -> Dataset<Sample>);

/// These keep their samples' keys and labels, and can follow a stream.
const KEEPING: [Stage; 8] = [
    ("take", |samples| samples.take(3)),
    ("skip", |samples| samples.skip(0)),
    ("repeat", |samples| samples.repeat(1)),
    ("shard", |samples| samples.shard(0, 1, ShardPolicy::Uneven)),
    ("shuffle_buffer", |samples| samples.shuffle_buffer(2)),
    ("prefetch", |samples| samples.prefetch(1)),
    ("split", |samples| samples.split(0.0, 1).unwrap().0),
    ("switch_at_epoch", |samples| {
        samples.switch_at_epoch(0, samples)
    }),
];

const OTHERS_THAT_MOVE: [Stage; 12] = [
    ("shuffle", |samples| samples.shuffle()),
    ("select", |samples| samples.select([2, 0])),
    ("repeat_each", |samples| samples.repeat_each(2)),
    ("sample_weighted", |samples| {
        samples.sample_weighted(&[1.0; 3], 2)
    }),
    ("assign_classes", |samples| {
        samples.assign_classes(vec![0; 3])
    }),
    ("concat", |samples| samples.concat(samples).concat(samples)),
    ("mix", |samples| {
        Dataset::mix(&[samples.clone(), samples.clone()], &[1.0, 2.0])
    }),
    ("skip_errors", |samples| samples.skip_errors(0)),
    ("replace_errors", |samples| samples.replace_errors(0)),
    ("map_label", |samples| samples.map_label(|label| label + 1)),
    ("unbatch", |samples| samples.batch(2).unbatch()),
    ("settings", |samples| {
        samples.seed(1).threads(2).named("photos")
    }),
];

const LOOKING: [Stage; 4] = [
    ("map", |samples| samples.map(|sample| sample)),
    ("filter", |samples| samples.filter(|_| true)),
    ("cache", |samples| samples.cache()),
    ("weigh_with", |samples| samples.weigh_with(|_| 0)),
];

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu: only_a_stage_that_looks_at_images_decodes_them);
    tests!(suite.plain: an_image_that_the_recipe_refuses_is_skipped_through_any_arrangement);
}

fn only_a_stage_that_looks_at_images_decodes_them(_: &Device) {
    let device = gpu_of_its_own();
    let file = Sample::encoded(
        "small",
        include_bytes!("../images/jpegs/420.jpg").to_vec(),
        0_usize,
    );
    let photos = Dataset::from_vec(vec![file; 3]).decode_with(Decode::new().place(Placement::Gpu));
    let decoded_by_shaders = || device.gpu_counters().unwrap().images_decoded as usize;
    let recipe = Augment::new().center_crop([4, 4]);
    let share_of_shaders = |samples: Dataset<Sample>| {
        let before = decoded_by_shaders();
        let batches = samples.batch(16).augment_on(&device, &recipe);
        let rows: usize = batches.epoch(0).map(|batch| batch.unwrap().len()).sum();
        (decoded_by_shaders() - before) as f64 / rows as f64
    };
    for (name, stage) in KEEPING.into_iter().chain(OTHERS_THAT_MOVE) {
        assert_eq!(share_of_shaders(stage(&photos)), 1.0, "{name}");
    }
    for (name, stage) in LOOKING {
        assert_eq!(share_of_shaders(stage(&photos)), 0.0, "{name}");
    }
}

fn an_image_that_the_recipe_refuses_is_skipped_through_any_arrangement() {
    let flat = |name: &str, size: [usize; 2]| {
        Sample::new(
            name,
            Image::from_u8(size, 1, &vec![0; size[0] * size[1]]).unwrap(),
            0_usize,
        )
    };
    let samples = Dataset::from_vec(vec![
        flat("a", [9, 9]),
        flat("line", [1, 5000]),
        flat("b", [9, 9]),
    ]);
    let recipe = Augment::new()
        .resize_shorter_side(256, Filter::Bilinear)
        .random_rotation(5.0..=10.0, Filter::Bilinear, [0.0; 3])
        .resize([8, 8], Filter::Bilinear);
    for (name, stage) in KEEPING {
        let batches = stage(&samples.skip_errors(1))
            .batch(3)
            .take(1)
            .augment_on(&Device::cpu(), &recipe);
        assert_eq!(batches.epoch(0).next().unwrap().unwrap().len(), 2, "{name}");
        assert_eq!(batches.bad_samples()[0].record(), Some("line"), "{name}");
    }
}
