//! `cache_on` before `decode`, which keeps the files themselves on a GPU.

use std::fs;
use std::path::Path;

use feedline::{Augment, Batch, Dataset, Decode, Device, ImageFolder, Placement, Profiler, Sample};

use crate::files::{CAT, first_item};
use crate::harness::{Suite, tests};
use crate::mixed_files::{JPEGS, contents, crop, decoded_by_shaders, mixed_files, samples_of};
use crate::own_gpu::gpu_of_its_own;

const PLENTY: usize = 16 << 20;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu:
        resident_files_give_the_batches_of_plain_ones,
        a_resident_epoch_opens_no_file_and_uploads_only_jobs,
        files_that_do_not_fit_are_uploaded,
        whoever_asks_for_the_bytes_reads_the_file_again,
        ranks_and_resumed_passes_find_their_own_files,
        a_function_that_weighs_may_look_at_the_image,
        the_advice_names_a_cache_that_is_never_used,
    );
    tests!(suite.plain: files_are_kept_on_the_host_without_a_gpu);
}

fn cropped(files: &Dataset<Sample>, device: &Device) -> Dataset<Batch> {
    files
        .decode_with(Decode::new().place(Placement::Gpu))
        .batch(6)
        .augment_on(device, &crop())
}

/// Copies of a photo that differ after its end.
fn folder_of_cats(root: &Path, count: u8) -> Dataset<Sample> {
    fs::create_dir(root.join("cat")).unwrap();
    for index in 0..count {
        fs::write(
            root.join(format!("cat/{index}.jpg")),
            [CAT, &[index]].concat(),
        )
        .unwrap();
    }
    ImageFolder::options()
        .classes(&["cat"])
        .open(root)
        .unwrap()
        .dataset()
        .shuffle()
}

fn resident_files_give_the_batches_of_plain_ones(_: &Device) {
    let device = gpu_of_its_own();
    let files = samples_of(mixed_files()).shuffle();
    let resident = files.cache_on(&device, PLENTY);
    for options in [
        Decode::new(),
        Decode::new().grayscale(),
        Decode::new().ignore_orientation(),
    ] {
        let batches = |files: &Dataset<Sample>, place| {
            files
                .decode_with(options.clone().place(place))
                .batch(6)
                .augment_on(&device, &crop().cutmix(1.0))
        };
        let expected = batches(&files, Placement::Cpu);
        for place in [Placement::Auto, Placement::Cpu, Placement::Gpu] {
            let found = batches(&resident, place);
            for epoch in 0..2 {
                assert!(contents(found.epoch(epoch)) == contents(expected.epoch(epoch)));
            }
        }
        let by_default = batches(&resident, Placement::Auto);
        assert_eq!(decoded_by_shaders(&device, &by_default, 2), JPEGS);
    }
}

fn a_resident_epoch_opens_no_file_and_uploads_only_jobs(_: &Device) {
    let device = gpu_of_its_own();
    let root = tempfile::tempdir().unwrap();
    let files = folder_of_cats(root.path(), 20);
    let recipe = Augment::imagenet_train(224);
    let batches = |files: &Dataset<Sample>, options| {
        files
            .decode_with(options)
            .batch(8)
            .augment_on(&device, &recipe)
    };
    // Shaders decode these too, so that the buffers have grown to what epoch 1 needs.
    let plain = batches(&files, Decode::new().place(Placement::Gpu));
    contents(plain.epoch(0));
    let expected = contents(plain.epoch(1));
    let resident = batches(&files.cache_on(&device, PLENTY), Decode::new());
    contents(resident.epoch(0));
    root.close().unwrap();

    let before = device.gpu_counters().unwrap();
    assert!(contents(resident.epoch(1)) == expected);
    let after = device.gpu_counters().unwrap();
    assert_eq!(after.pixel_bytes_uploaded, before.pixel_bytes_uploaded);
    let job_bytes = after.job_bytes_uploaded - before.job_bytes_uploaded;
    assert!((1..20 * 1000).contains(&job_bytes), "{after:?}");
    assert_eq!(after.buffers_created, before.buffers_created);
    assert_eq!(after.shaders_compiled, before.shaders_compiled);
}

fn files_that_do_not_fit_are_uploaded(_: &Device) {
    let device = gpu_of_its_own();
    let root = tempfile::tempdir().unwrap();
    let files = folder_of_cats(root.path(), 12);
    let expected = contents(cropped(&files, &device).epoch(1));
    // A record is a little larger than its file.
    let partly = cropped(&files.cache_on(&device, 6 * CAT.len()), &device);
    contents(partly.epoch(0));
    assert!(contents(partly.epoch(1)) == expected);
    assert_eq!(decoded_by_shaders(&device, &partly, 2), 12);

    root.close().unwrap();
    let skipping = files
        .cache_on(&device, 0)
        .decode()
        .skip_errors(12)
        .batch(1)
        .augment_on(&device, &crop());
    assert_eq!(skipping.epoch(0).count(), 0);
    assert!(partly.epoch(3).any(|batch| batch.is_err()));
}

fn whoever_asks_for_the_bytes_reads_the_file_again(device: &Device) {
    let root = tempfile::tempdir().unwrap();
    let resident = folder_of_cats(root.path(), 1).cache_on(device, PLENTY);
    contents(cropped(&resident, device).epoch(0));
    let first = |samples: &Dataset<Sample>| samples.epoch(1).next().unwrap();
    assert_eq!(
        first(&resident).unwrap().encoded_bytes().unwrap(),
        [CAT, &[0]].concat()
    );
    assert_eq!(
        first(&resident.decode()).unwrap().image().unwrap().width(),
        451
    );
    assert_eq!(
        contents(cropped(&resident, &Device::cpu()).epoch(1)).len(),
        1
    );

    root.close().unwrap();
    assert!(first(&resident).unwrap_err().to_string().contains("0.jpg"));
}

fn ranks_and_resumed_passes_find_their_own_files(device: &Device) {
    let files = samples_of(mixed_files());
    let resident = files.cache_on(device, PLENTY);
    for rank in 0..2 {
        let [plain, resident] = [&files, &resident].map(|files| {
            cropped(
                &files
                    .shuffle()
                    .shard(rank, 2, feedline::ShardPolicy::Pad)
                    .repeat(2),
                device,
            )
        });
        for epoch in 0..3 {
            let mut pass = resident.epoch(epoch);
            let mut found = contents(pass.by_ref().take(1));
            found.extend(contents(resident.resume(&pass.checkpoint()).unwrap()));
            assert!(
                found == contents(plain.epoch(epoch)),
                "rank {rank}, epoch {epoch}"
            );
        }
    }
}

fn a_function_that_weighs_may_look_at_the_image(device: &Device) {
    let decoded = samples_of(vec![CAT.to_vec()])
        .cache_on(device, PLENTY)
        .decode();
    let batches = decoded
        .weigh_with(|sample| sample.image().unwrap().width())
        .batch(1)
        .augment_on(device, &crop());
    for epoch in 0..2 {
        assert_eq!(contents(batches.epoch(epoch)).len(), 1);
    }
}

fn the_advice_names_a_cache_that_is_never_used(device: &Device) {
    let decoded = samples_of(vec![CAT.to_vec()])
        .cache_on(device, PLENTY)
        .decode();
    let names_it = |samples: Dataset<Sample>| {
        let profiler = Profiler::new();
        contents(
            samples
                .batch(1)
                .augment_on(device, &crop())
                .profile(&profiler)
                .epoch(0),
        );
        profiler
            .report()
            .advice()
            .contains("cache_on serves no file")
    };
    assert!(names_it(decoded.augment(&crop())));
    assert!(!names_it(decoded));
}

fn files_are_kept_on_the_host_without_a_gpu() {
    let root = tempfile::tempdir().unwrap();
    let cached = folder_of_cats(root.path(), 1).cache_on(&Device::cpu(), PLENTY);
    first_item(&cached).unwrap();
    root.close().unwrap();
    first_item(&cached).unwrap();
}
