//! Each view is what its recipe gives alone, though they share one decoding.

use feedline::{
    Augment, Batch, Checkpoint, DType, Dataset, Decode, Device, Filter, Image, Layout, Mark,
    Placement, Profiler, Sample, ShardPolicy,
};

use crate::files::{CAT, first_item};
use crate::harness::{Suite, tests};
use crate::mixed_files::{JPEGS, contents, crop, mixed_files, samples_of};
use crate::own_gpu::gpu_of_its_own;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both:
        each_view_is_what_its_recipe_gives_alone,
        bad_samples_leave_all_views_together,
        ranks_and_resumed_passes_get_the_same_views,
        crops_and_flips_take_the_pixels_that_they_name,
    );
    tests!(suite.on_gpu: shaders_decode_for_views_too);
    tests!(suite.plain:
        a_reduced_scale_suits_the_most_demanding_view,
        mistakes_are_refused,
        a_file_is_decoded_once_for_ten_views,
    );
}

/// Five recipes, with how many random operations each has.
fn recipes() -> [(Augment, usize); 5] {
    [
        (crop().flip_horizontal(0.5), 2),
        (crop().flip_horizontal(0.5), 2),
        (crop().mixup(1.0).cutmix(1.0).dtype(DType::F16), 3),
        (
            Augment::new()
                .center_crop([5, 6])
                .layout(Layout::Nhwc)
                .dtype(DType::U8),
            0,
        ),
        (crop().contrast(0.5..=1.5).mixup(1.0), 3),
    ]
}

fn view(views: &Dataset<Vec<Batch>>, nth: usize) -> Dataset<Batch> {
    views.map(move |views| views[nth].clone())
}

/// Takes the places of `count` random operations, so that a recipe after it draws as a later view
/// does.
fn after_draws(samples: &Dataset<Sample>, count: usize) -> Dataset<Sample> {
    (0..count).fold(samples.clone(), |samples, _| {
        samples.map_random(|sample, _| sample)
    })
}

fn assert_views_are_as_alone(samples: &Dataset<Sample>, device: &Device) {
    let views = samples
        .batch(6)
        .augment_views_on(device, &recipes().map(|(recipe, _)| recipe));
    // The second epoch has indexes.
    for epoch in 0..2 {
        let all: Vec<_> = views.epoch(epoch).map(Result::unwrap).collect();
        let mut draws = 0;
        let of = |nth: usize| contents(all.iter().map(|views| Ok(views[nth].clone())));
        for (nth, (recipe, own_draws)) in recipes().into_iter().enumerate() {
            let alone = after_draws(samples, draws)
                .batch(6)
                .augment_on(device, &recipe);
            assert!(
                of(nth) == contents(alone.epoch(epoch)),
                "view {nth} in epoch {epoch}"
            );
            draws += own_draws;
        }
        assert!(of(0) != of(1));
    }
}

fn each_view_is_what_its_recipe_gives_alone(device: &Device) {
    let files = samples_of(mixed_files()).shuffle();
    assert_views_are_as_alone(
        &files
            .decode_with(Decode::new().place(Placement::Cpu))
            .threads(4),
        device,
    );
    assert_views_are_as_alone(&files.decode().cache().threads(1), device);
}

fn shaders_decode_for_views_too(_: &Device) {
    let device = gpu_of_its_own();
    let files = samples_of(mixed_files());
    let decoded = |files: &Dataset<Sample>, place| {
        files
            .decode_with(Decode::new().place(place))
            .batch(6)
            .augment_views_on(&device, &[crop(), crop()])
    };
    let second_view =
        |views: &Dataset<Vec<Batch>>| contents(view(&views.read_back_views(), 1).epoch(1));
    let expected = second_view(&decoded(&files, Placement::Cpu));
    for files in [files.clone(), files.cache_on(&device, 1 << 24)] {
        let views = decoded(&files, Placement::Gpu);
        assert!(
            views
                .epoch(0)
                .flat_map(Result::unwrap)
                .all(|view| view.images().is_on_gpu())
        );
        let before = device.gpu_counters().unwrap().images_decoded;
        assert!(second_view(&views) == expected);
        assert_eq!(
            device.gpu_counters().unwrap().images_decoded - before,
            2 * JPEGS
        );
        for view in views.read_back_views().epoch(0).flat_map(Result::unwrap) {
            assert!(!view.images().is_on_gpu());
        }
    }
}

fn bad_samples_leave_all_views_together(device: &Device) {
    let sliver = Sample::new(
        "sliver",
        Image::from_u8([1, 5000], 3, &[0; 15_000]).unwrap(),
        1,
    );
    let files = [CAT, &CAT[..900], CAT]
        .map(|file| Sample::encoded(file.len().to_string(), file.to_vec(), 0));
    let samples = Dataset::from_vec([&files[..], &[sliver]].concat()).decode();
    // Only the second recipe would make too much of the sliver.
    let enlarged = Augment::new().resize_shorter_side(256, Filter::Bilinear);
    let rotated = enlarged.random_rotation(5.0..=10.0, Filter::Bilinear, [0.0; 3]);
    let recipes = [crop(), rotated.resize([8, 8], Filter::Bilinear)];

    let items: Vec<_> = samples
        .batch(4)
        .augment_views_on(device, &recipes)
        .epoch(0)
        .collect();
    let [Err(cut), Err(sliver), Ok(views)] = &items[..] else {
        panic!("{items:?}")
    };
    assert!(cut.to_string().contains("900"), "{cut}");
    assert!(sliver.to_string().contains("sliver"), "{sliver}");
    assert!(views.iter().map(Batch::len).eq([2, 2]));

    let replaced = samples
        .replace_errors(2)
        .batch(4)
        .augment_views_on(device, &recipes);
    for view in first_item(&replaced).unwrap() {
        assert_eq!(
            view.marks(),
            [
                Mark::Original,
                Mark::Replaced,
                Mark::Original,
                Mark::Replaced
            ]
        );
    }
}

fn ranks_and_resumed_passes_get_the_same_views(device: &Device) {
    let pipeline = |rank, world, recipes: &[Augment]| {
        let samples = samples_of(mixed_files())
            .shuffle()
            .shard(rank, world, ShardPolicy::Drop)
            .decode();
        view(
            &samples
                .batch(1)
                .augment_views_on(device, recipes)
                .prefetch(2),
            1,
        )
    };
    let recipes = [crop(), crop().hue(-0.2..=0.2)];
    let all = contents(pipeline(0, 1, &recipes).epoch(3));
    let mut pass = pipeline(1, 2, &recipes).epoch(3);
    assert!(contents(pass.by_ref().take(2)) == [all[1].clone(), all[3].clone()]);

    let checkpoint = Checkpoint::from_json(&pass.checkpoint().to_json()).unwrap();
    assert!(contents(pipeline(0, 1, &recipes).resume(&checkpoint).unwrap()) == all[4..]);
    assert!(
        pipeline(0, 1, &[crop(), crop()])
            .resume(&checkpoint)
            .is_err()
    );
}

fn crops_and_flips_take_the_pixels_that_they_name(device: &Device) {
    let levels: Vec<u8> = (0..4)
        .flat_map(|row| (0..5).map(move |column| 10 * row + column))
        .collect();
    let samples = Dataset::from_vec(vec![Sample::new(
        "",
        Image::from_u8([4, 5], 1, &levels).unwrap(),
        0,
    )]);
    let pixels = |recipes: &[Augment]| -> Vec<Vec<u8>> {
        let views = samples
            .batch(1)
            .augment_views_on(device, recipes)
            .read_back_views();
        views
            .epoch(0)
            .flat_map(Result::unwrap)
            .map(|view| view.images().as_bytes().unwrap().to_vec())
            .collect()
    };
    let recipe = Augment::new().center_crop([1, 2]).dtype(DType::U8);
    // As torchvision's `ten_crop` gives them.
    let ten = [
        [0, 1],
        [3, 4],
        [30, 31],
        [33, 34],
        [22, 23],
        [4, 3],
        [1, 0],
        [34, 33],
        [31, 30],
        [22, 21],
    ];
    assert_eq!(pixels(&recipe.ten_crop_views().unwrap()), ten);
    assert_eq!(pixels(&recipe.five_crop_views().unwrap()), ten[..5]);
    assert_eq!(pixels(&recipe.flip_views()), [[22, 23], [23, 22]]);
    let tall = Augment::new()
        .center_crop([5, 1])
        .dtype(DType::U8)
        .five_crop_views()
        .unwrap();
    assert_eq!(
        pixels(&tall)[1..4],
        [[4, 14, 24, 34, 0], [0, 0, 10, 20, 30], [0, 4, 14, 24, 34]]
    );
}

fn a_reduced_scale_suits_the_most_demanding_view() {
    let samples = samples_of(vec![CAT.to_vec()]);
    let cpu = Device::cpu();
    let reduced = samples.decode_with(Decode::new().reduced_scale()).batch(1);
    let full = samples.decode().batch(1);
    let [small, medium, large] =
        [16, 120, 250].map(|side| Augment::new().resize([side; 2], Filter::Bilinear));
    let alone = |samples: &Dataset<Vec<Sample>>, recipe| {
        contents(samples.augment_on(&cpu, recipe).epoch(0))
    };
    let beside = |other: &Augment, nth| {
        contents(
            view(
                &reduced.augment_views_on(&cpu, &[small.clone(), other.clone()]),
                nth,
            )
            .epoch(0),
        )
    };
    assert!(beside(&medium, 1) == alone(&reduced, &medium));
    assert!(beside(&medium, 1) != alone(&full, &medium));
    assert!(beside(&large, 0) == alone(&full, &small));
}

fn a_file_is_decoded_once_for_ten_views() {
    let profiler = Profiler::new();
    let recipes = Augment::dino_views(16, 8, 8);
    let views = samples_of(vec![CAT.to_vec(); 3])
        .decode()
        .batch(3)
        .augment_views_on(&Device::cpu(), &recipes);
    assert_eq!(
        views
            .profile(&profiler)
            .epoch(0)
            .flat_map(Result::unwrap)
            .count(),
        10
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    profiler.save_trace(&path).unwrap();
    let trace: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    // Each file is checked, and then its pixels are read.
    assert_eq!(
        events
            .iter()
            .filter(|event| event["name"] == "decode")
            .count(),
        3 * 2
    );
}

fn mistakes_are_refused() {
    let batches = samples_of(mixed_files()).decode().batch(17);
    let refusal = |recipes: &[Augment]| {
        let views = batches.augment_views_on(&Device::cpu(), recipes);
        first_item(&views).unwrap_err().to_string()
    };
    assert!(refusal(&[]).contains("at least one recipe"));
    assert!(refusal(&[crop(), crop().flip_vertical(2.0)]).contains("view 1: flip_vertical"));
    assert!(refusal(&[crop(), Augment::new()]).contains("a resize or a crop"));
    assert!(
        crop()
            .five_crop_views()
            .unwrap_err()
            .to_string()
            .contains("center_crop")
    );
    let cached = batches
        .augment_views_on(&Device::cpu(), &[Augment::new(), crop()])
        .cache();
    assert!(cached.check().unwrap_err().to_string().contains("freeze"));
}
