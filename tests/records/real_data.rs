//! Datasets as they were published, from the folder that `FEEDLINE_TEST_DATA` names.

use std::path::PathBuf;

use feedline::{Manifest, Shards};

use crate::common::{all, assert_refused, assert_says, first_error};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_real_data: published_records_are_whole, published_damage_is_named);
}

fn published_records_are_whole(data: PathBuf) {
    let records = data.join("records");
    for (shards, count) in [
        (Shards::tfrecord(records.join("raccoon/test.record")), 40),
        (Shards::webdataset(records.join("cc12m-train-0000.tar")), 32),
    ] {
        let shards = shards.unwrap();
        assert_eq!(all(&shards.stream().decode()).len(), count);
        assert_eq!(shards.indexed().unwrap().len(), Some(count));
    }
    #[cfg(feature = "parquet")]
    assert_eq!(
        all(&Shards::parquet(records.join("few-shot-cat.parquet"))
            .unwrap()
            .stream()
            .decode())
        .len(),
        160
    );
    let breeds = Manifest::open(
        records.join("dog-breed/labels.csv"),
        records.join("dog-breed/train"),
        "id",
    )
    .unwrap();
    assert_eq!(all(&breeds.labelled("breed").unwrap().decode()).len(), 20);
}

fn published_damage_is_named(data: PathBuf) {
    let damaged = Shards::tfrecord(data.join("records/damaged/pets_examples.record")).unwrap();
    assert_says(
        &first_error(&damaged.stream()),
        &["pets_examples.record", "at offset"],
    );
    assert_refused(
        Shards::tfds(data.join("records/tfds-cats_vs_dogs-4.0.1"), "train"),
        &["ArrayRecord is not supported"],
    );
}
