//! Where a JPEG is decoded changes no value. The cores' pixels are held to libjpeg-turbo's
//! elsewhere.

use std::time::{Duration, Instant};

use feedline::{
    Augment, Batch, Checkpoint, Dataset, Decode, Device, Filter, Padding, Placement, Profiler,
    Sample,
};

use crate::files::{CAT, first_item};
use crate::harness::{Suite, tests};
use crate::mixed_files::{
    JPEGS, contents, counted, crop, decoded_by_shaders, mixed_files, samples_of,
};
use crate::own_gpu::gpu_of_its_own;

const PLACEMENTS: [Placement; 3] = [Placement::Cpu, Placement::Gpu, Placement::Auto];

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu:
        every_placement_gives_the_same_batches,
        large_crops_are_equal_too_and_do_not_wait_as_pixels,
        a_slow_trainer_leaves_the_cores_all_that_the_budget_allows,
        a_pass_resumes_under_another_placement,
        shaders_decode_jpegs_from_the_first_epoch,
        only_the_segments_of_the_crop_are_uploaded,
        a_cut_file_is_bad_under_every_placement,
        decoding_settles_without_new_buffers_or_shaders,
        the_report_has_the_choice_and_the_time_of_the_shaders,
        batches_still_queued_when_a_pass_ends_are_timed,
    );
}

/// Batches of all the mixed files.
fn placed(device: &Device, options: Decode, recipe: &Augment) -> Dataset<Batch> {
    samples_of(mixed_files())
        .shuffle()
        .decode_with(options)
        .batch(6)
        .augment_on(device, recipe)
}

fn every_placement_gives_the_same_batches(device: &Device) {
    let flipped = || Augment::new().flip_horizontal(0.5).flip_vertical(0.5);
    let cases = [
        (
            Decode::new(),
            crop().flip_horizontal(0.5).hue(-0.2..=0.2).mixup(1.0),
        ),
        (
            Decode::new(),
            flipped()
                .contrast(0.5..=1.5)
                .resize([9, 7], Filter::Bilinear),
        ),
        (
            Decode::new().grayscale(),
            flipped().random_crop([20, 20], 12, Padding::Reflect),
        ),
        (Decode::new().ignore_orientation(), crop()),
    ];
    for (options, recipe) in cases {
        let [on_cpu, others @ ..] =
            PLACEMENTS.map(|place| placed(device, options.clone().place(place), &recipe));
        for epoch in 0..4 {
            let expected = contents(on_cpu.epoch(epoch));
            for other in &others {
                assert!(
                    contents(other.epoch(epoch)) == expected,
                    "{recipe}, {epoch}"
                );
            }
        }
    }
}

fn large_crops_are_equal_too_and_do_not_wait_as_pixels(_: &Device) {
    const PHOTO_BYTES: usize = 451 * 300 * 3;
    let device = gpu_of_its_own();
    let recipe = Augment::new().resize([9, 7], Filter::Bilinear);
    let batches = |files: &Dataset<Sample>, place| {
        let decoded = files.decode_with(Decode::new().place(place));
        decoded
            .batch(8)
            .augment_on(&device, &recipe)
            .memory_budget(8 * PHOTO_BYTES)
    };
    let files = samples_of(vec![CAT.to_vec(); 8]);
    let [on_cpu, on_gpu, auto] = PLACEMENTS.map(|place| batches(&files, place));
    let resident = batches(&files.cache_on(&device, 1 << 20), Placement::Auto);
    assert_eq!(decoded_by_shaders(&device, &on_cpu, 0), 0);
    assert_eq!(decoded_by_shaders(&device, &auto, 0), 8);
    for other in [&on_gpu, &auto, &resident] {
        for epoch in 0..2 {
            assert!(contents(other.epoch(epoch)) == contents(on_cpu.epoch(epoch)));
        }
    }
    assert_eq!(decoded_by_shaders(&device, &resident, 0), 8);
}

fn a_slow_trainer_leaves_the_cores_all_that_the_budget_allows(_: &Device) {
    let device = gpu_of_its_own();
    let photos = samples_of(vec![mixed_files().swap_remove(0)])
        .repeat_forever()
        .decode();
    let photo_bytes = first_item(&photos)
        .unwrap()
        .image()
        .unwrap()
        .as_u8()
        .unwrap()
        .len();
    let recipe = Augment::new().resize([2, 2], Filter::Bilinear);
    let batches = photos
        .batch(8)
        .augment_on(&device, &recipe)
        .memory_budget(8 * photo_bytes);
    let mut pass = batches.epoch(0);
    let decoded = || device.gpu_counters().unwrap().images_decoded;
    // However slow this machine is, the step makes the wait for a batch negligible.
    let mut decoded_for_a_step = || {
        let before = decoded();
        let start = Instant::now();
        pass.next().unwrap().unwrap();
        std::thread::sleep((40 * start.elapsed()).min(Duration::from_secs(1)));
        decoded() - before
    };
    assert_eq!(decoded_for_a_step(), 8);
    // The batch's share of the budget has room for the pixels of two photos.
    let mut steps = 0;
    while decoded_for_a_step() != 6 {
        steps += 1;
        assert!(steps < 400, "the cores never took their share");
    }
    for _ in 0..24 {
        assert!(decoded_for_a_step() >= 6);
    }
}

fn a_pass_resumes_under_another_placement(device: &Device) {
    let pipelines =
        PLACEMENTS.map(|place| placed(device, Decode::new().place(place), &crop()).prefetch(2));
    let expected = contents(pipelines[0].epoch(1));
    for batches in &pipelines {
        contents(batches.epoch(0));
    }
    for saved_by in &pipelines {
        let mut pass = saved_by.epoch(1);
        pass.next();
        let checkpoint = Checkpoint::from_json(&pass.checkpoint().to_json()).unwrap();
        for resumed_by in &pipelines {
            assert!(contents(resumed_by.resume(&checkpoint).unwrap()) == expected[1..]);
        }
    }
}

fn shaders_decode_jpegs_from_the_first_epoch(_: &Device) {
    let device = gpu_of_its_own();
    let decoded_in_two_epochs = |options| {
        let batches = placed(&device, options, &crop());
        [0, 1].map(|epoch| decoded_by_shaders(&device, &batches, epoch))
    };
    let on_gpu = || Decode::new().place(Placement::Gpu);
    assert_eq!(decoded_in_two_epochs(on_gpu()), [JPEGS, JPEGS]);
    // Two epochs are too few batches for `Auto` to try the cores.
    assert_eq!(decoded_in_two_epochs(Decode::new()), [JPEGS, JPEGS]);
    assert_eq!(decoded_in_two_epochs(on_gpu().sixteen_bits()), [0, 0]);
    assert_eq!(
        decoded_in_two_epochs(Decode::new().place(Placement::Cpu)),
        [0, 0]
    );

    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        decoded_in_two_epochs(on_gpu().index_folder(folder.path())),
        [JPEGS, JPEGS]
    );
    assert_eq!(
        decoded_in_two_epochs(on_gpu().index_folder(folder.path())),
        [JPEGS, JPEGS]
    );
}

fn only_the_segments_of_the_crop_are_uploaded(_: &Device) {
    let device = gpu_of_its_own();
    let cat = samples_of(vec![CAT.to_vec()])
        .decode_with(Decode::new().place(Placement::Gpu))
        .batch(1);
    let [small, whole] = [16, 300].map(|side| {
        let batches = cat.augment_on(&device, &Augment::new().center_crop([side, side * 3 / 2]));
        counted(&device, &batches, 0, |counters| {
            counters.pixel_bytes_uploaded
        }) as usize
    });
    assert!(
        (CAT.len() * 9 / 10..CAT.len() * 12 / 10).contains(&whole),
        "{whole} of {}",
        CAT.len()
    );
    assert!(small < whole / 5, "{small} of {whole}");
}

fn a_cut_file_is_bad_under_every_placement(device: &Device) {
    let files = samples_of(vec![CAT.to_vec(), CAT[..CAT.len() - 300].to_vec()]);
    for place in PLACEMENTS {
        let batches = files
            .decode_with(Decode::new().place(place))
            .batch(1)
            .augment_on(device, &crop());
        for epoch in 0..2 {
            let error = batches.epoch(epoch).find_map(Result::err).unwrap();
            assert_eq!(error.record(), Some("1.jpg"), "{error}");
            assert!(!error.ends_pass(), "{error}");
        }
    }
}

fn decoding_settles_without_new_buffers_or_shaders(_: &Device) {
    let device = gpu_of_its_own();
    let made = || {
        device
            .gpu_counters()
            .map(|counters| (counters.buffers_created, counters.shaders_compiled))
    };
    let batches = placed(
        &device,
        Decode::new().place(Placement::Gpu),
        &crop().rand_augment(2, 9, Filter::Bilinear),
    );
    let before = made();
    contents(batches.epoch(0));
    let warm = made();
    for epoch in 1..8 {
        contents(batches.epoch(epoch));
    }
    assert!(warm > before, "{before:?}, {warm:?}");
    assert_eq!(made(), warm);
}

fn has_timestamps(device: &Device) -> bool {
    let (wgpu_device, ..) = feedline::wgpu30::handles(device).unwrap();
    wgpu_device
        .features()
        .contains(wgpu::Features::TIMESTAMP_QUERY)
}

fn the_report_has_the_choice_and_the_time_of_the_shaders(device: &Device) {
    let has_timestamps = has_timestamps(device);
    for (place, choice) in [
        (Placement::Cpu, "The cores decode"),
        (Placement::Gpu, "decodes every"),
        (Placement::Auto, "% of the indexed"),
    ] {
        let batches = placed(device, Decode::new().place(place), &crop());
        let profiler = Profiler::new();
        contents(batches.epoch(0));
        contents(batches.profile(&profiler).epoch(1));
        let report = profiler.report();
        assert!(report.advice().contains(choice), "{report}");
        assert!(report.advice().contains("because"), "{report}");
        let is_timed = |name| {
            report
                .stage(name)
                .is_some_and(|stage| !stage.busy().is_zero())
        };
        assert_eq!(is_timed("GPU augment"), has_timestamps, "{report}");
        if place != Placement::Auto {
            assert_eq!(
                is_timed("GPU decode"),
                has_timestamps && place == Placement::Gpu,
                "{report}"
            );
        }
    }
}

fn batches_still_queued_when_a_pass_ends_are_timed(_: &Device) {
    let device = gpu_of_its_own();
    let profiler = Profiler::new();
    let decoded =
        samples_of(vec![CAT.to_vec(); 12]).decode_with(Decode::new().place(Placement::Gpu));
    let batches = decoded
        .batch(4)
        .augment_on(&device, &Augment::imagenet_train(224));
    contents(batches.epoch(0));
    // Nothing is read back, so the pass ends before its shaders do.
    for batch in batches.profile(&profiler).epoch(1) {
        batch.unwrap();
    }
    let report = profiler.report();
    let expected = if has_timestamps(&device) {
        Some(3)
    } else {
        None
    };
    for name in ["GPU decode", "GPU augment"] {
        let timed = report.stage(name).map(|stage| stage.elements());
        assert_eq!(timed, expected, "{report}");
    }
}
