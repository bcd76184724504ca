//! The loader keeps the promises on which burn's training loop relies.

use std::sync::Arc;

use burn::data::dataloader::DataLoader;
use burn::data::dataloader::split::split_dataloader;
use feedline::{Augment, Dataset, Device, Image, Sample};
use feedline_burn::{Bridge, LabelledImages, Loader};

const COUNT: usize = 10;

fn bridge() -> Bridge {
    Bridge::new(Device::cpu(), burn::tensor::Device::flex())
}

/// Each is one pixel, whose level and label are the sample's index.
fn samples() -> Dataset<Sample> {
    Dataset::range(0..COUNT).map(|index| {
        let image = Image::from_u8([1, 1], 3, &[index as u8; 3]).unwrap();
        Sample::new(index.to_string(), image, index)
    })
}

fn training_loader() -> Loader {
    let options = bridge().feed_options().seed(5);
    let loader = bridge().loader(&samples(), move |samples| {
        samples.for_training_with(&Augment::new(), 4, &options)
    });
    loader.unwrap()
}

/// Runs an epoch, and checks that each image is its label's.
fn labels_of_an_epoch(loader: &dyn DataLoader<LabelledImages>) -> Vec<usize> {
    let mut labels = Vec::new();
    for item in loader.iter() {
        let item = item.unwrap();
        let values: Vec<f32> = item.images.into_data().iter::<f32>().collect();
        for (row, label) in item.labels.into_data().iter::<i64>().enumerate() {
            assert_eq!((values[3 * row] * 255.0).round() as i64, label);
            labels.push(label as usize);
        }
    }
    labels
}

/// The progress after each batch of an epoch.
fn progress_of_an_epoch<O>(loader: &dyn DataLoader<O>) -> Vec<usize> {
    let mut pass = loader.iter();
    let mut processed = Vec::new();
    while let Some(item) = pass.next() {
        assert!(item.is_ok());
        assert_eq!(pass.progress().items_total, loader.num_items());
        processed.push(pass.progress().items_processed);
    }
    processed
}

#[test]
fn each_pass_is_the_next_epoch_also_on_another_device() {
    let order = |epoch| -> Vec<usize> {
        Dataset::range(0..COUNT)
            .seed(5)
            .shuffle()
            .epoch(epoch)
            .flatten()
            .collect()
    };
    let loader = training_loader();
    let moved = loader.to_device(&burn::tensor::Device::flex());
    assert_eq!(labels_of_an_epoch(&loader), order(0));
    assert_eq!(labels_of_an_epoch(&*moved), order(1));
    loader.set_epoch(7);
    assert_eq!(labels_of_an_epoch(&*moved), order(7));
}

#[test]
fn the_last_batch_and_no_other_completes_the_progress() {
    assert_eq!(training_loader().num_items(), COUNT);
    assert_eq!(progress_of_an_epoch(&training_loader()), [4, 8, 10]);
    let fewer = bridge().loader(&samples(), |samples| {
        samples.batch_drop_remainder(4).collate()
    });
    assert_eq!(progress_of_an_epoch(&fewer.unwrap()), [4, 10]);
    let more = bridge().loader(&samples(), |samples| samples.repeat(2).batch(5).collate());
    assert_eq!(progress_of_an_epoch(&more.unwrap()), [5, 9, 9, 10]);
}

#[test]
fn devices_share_each_epoch_and_are_dealt_anew() {
    let devices = [
        burn::tensor::Device::flex(),
        burn::tensor::Device::flex(),
        burn::tensor::Device::flex(),
    ];
    let loader: Arc<dyn DataLoader<LabelledImages>> = Arc::new(training_loader());
    let shares = split_dataloader(loader, &devices);
    assert!(shares.iter().map(|share| share.num_items()).eq([3, 3, 4]));
    let mut shares_of_first = Vec::new();
    for _ in 0..4 {
        let mut dealt: Vec<_> = shares
            .iter()
            .map(|share| labels_of_an_epoch(&**share))
            .collect();
        let mut all = dealt.concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..COUNT));
        dealt[0].sort_unstable();
        shares_of_first.push(dealt.swap_remove(0));
    }
    assert!(
        shares_of_first
            .iter()
            .any(|share| *share != shares_of_first[0])
    );
}

#[test]
fn mixed_batches_need_soft_targets() {
    let mixed = |samples: &Dataset<Sample>| {
        samples
            .batch(5)
            .augment_on(&Device::cpu(), &Augment::new().mixup(1.0))
    };
    let plain = bridge().loader(&samples(), mixed).unwrap();
    assert!(
        plain
            .iter()
            .next()
            .unwrap()
            .unwrap_err()
            .to_string()
            .contains("loader_of")
    );

    let soft = bridge()
        .loader_of(&samples(), mixed, |bridge, batch| {
            bridge.soft_targets(batch, COUNT)
        })
        .unwrap();
    let targets = soft.iter().next().unwrap().unwrap();
    assert_eq!(targets.dims(), [5, COUNT]);
    let total: f32 = targets.into_data().iter::<f32>().sum();
    assert!((total - 5.0).abs() < 1e-4);
}

#[test]
fn a_bad_file_a_wrong_argument_and_a_stream_are_errors() {
    let empty_file = Dataset::from_vec(vec![Sample::encoded("empty.jpg", Vec::new(), 0_usize)]);
    let loader = bridge()
        .loader(&empty_file, |samples| samples.decode().batch(1).collate())
        .unwrap();
    assert!(
        loader
            .iter()
            .next()
            .unwrap()
            .unwrap_err()
            .to_string()
            .contains("empty.jpg")
    );

    let no_size = bridge().loader(&samples(), |samples| samples.batch(0).collate());
    assert!(no_size.unwrap_err().to_string().contains("batch"));
    let stream = bridge().loader(&samples().filter(|_| true), |samples| {
        samples.batch(1).collate()
    });
    assert!(
        stream
            .unwrap_err()
            .to_string()
            .contains("the number of samples")
    );
}
