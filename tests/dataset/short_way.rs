//! `for_training` and `for_evaluation`, against the stages written out.

use std::process::Command;

use feedline::{Augment, Batch, Dataset, Device, FeedOptions, Image, Sample, ShardPolicy};

use crate::support::values;

const BAD: usize = 4;

/// Ten samples whose labels are their indices. One is an empty file.
fn samples() -> Dataset<Sample> {
    Dataset::range(0..10).map(|index| {
        if index == BAD {
            return Sample::encoded("empty.jpg", Vec::new(), index);
        }
        let image = Image::from_u8([1, 1], 3, &[100; 3]).unwrap();
        Sample::new(index.to_string(), image, index)
    })
}

fn recipe() -> Augment {
    Augment::new().brightness(-0.1..=0.1)
}

fn options() -> FeedOptions {
    let on_cpu = FeedOptions::new().device(&Device::cpu());
    on_cpu.seed(3).bad_files(1)
}

/// The labels and the pixels of each batch of an epoch.
fn contents(batches: &Dataset<Batch>) -> Vec<(Vec<usize>, Vec<f32>)> {
    let content = |batch: Batch| {
        let pixels = batch.images().as_f32().unwrap().to_vec();
        (batch.labels().to_vec(), pixels)
    };
    values(batches, 1).into_iter().map(content).collect()
}

fn assert_is_the_long_way(rank: usize, world: usize) {
    let share = samples().seed(3).shuffle();
    let decoded = share.shard(rank, world, ShardPolicy::Pad).decode();
    let batched = decoded.replace_errors(1).batch(3);
    assert_eq!(
        contents(&samples().for_training_with(&recipe(), 3, &options())),
        contents(&batched.augment_on(&Device::cpu(), &recipe()))
    );

    let evaluation = contents(&samples().for_evaluation_with(&recipe(), 3, &options()));
    let labels = evaluation.into_iter().flat_map(|(labels, _)| labels);
    assert!(labels.eq((rank..10).step_by(world).filter(|&index| index != BAD)));
}

#[test]
fn it_is_the_long_way_in_one_process() {
    assert_is_the_long_way(0, 1);
}

#[test]
fn it_takes_this_rank_s_share_and_guesses_no_rank() {
    if std::env::var_os("WORLD_SIZE").is_some() {
        match std::env::var("RANK") {
            Ok(rank) => assert_is_the_long_way(rank.parse().unwrap(), 3),
            Err(_) => {
                let refusal = samples().for_training(&recipe(), 3).check().unwrap_err();
                assert!(refusal.to_string().contains("set RANK"), "{refusal}");
            }
        }
        return;
    }
    for rank in [None, Some("0"), Some("1"), Some("2")] {
        let child = Command::new(std::env::current_exe().unwrap())
            .arg("it_takes_this_rank_s_share_and_guesses_no_rank")
            .env("WORLD_SIZE", "3")
            .envs(rank.map(|rank| ("RANK", rank)))
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&child.stdout);
        assert!(printed.contains("ok. 1 passed"), "{printed}");
    }
}

#[test]
fn no_bad_file_is_allowed_by_default() {
    for batches in [
        samples().for_training(&recipe(), 3),
        samples().for_evaluation(&recipe(), 3),
    ] {
        let errors: Vec<_> = batches.epoch(0).filter_map(Result::err).collect();
        assert_eq!(errors.len(), 1);
        assert!(errors[0].to_string().contains("empty.jpg"));
    }
}

#[test]
fn a_batch_tells_its_samples_indices_in_their_source() {
    let batches = samples().skip(5).for_training(&recipe(), 2);
    assert_eq!(batches.len(), Some(3));
    for batch in values(&batches, 0) {
        assert_eq!(batch.indices().unwrap(), batch.labels());
    }
}
