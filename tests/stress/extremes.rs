//! The largest and the smallest.

use feedline::{Augment, Auto, Dataset, Device, Filter, Image, Sample, ShardPolicy};
use image::{ImageFormat, Rgb, RgbImage};

use crate::encoded;
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both: an_empty_dataset_gives_nothing);
    suite.on_both("a_dot_a_line_and_a_megapixel_share_a_batch", |device| {
        extremes_share_a_batch(device, 1000)
    });
    suite.add(
        "a_dot_a_line_and_100_megapixels_share_a_batch",
        true,
        || {
            [Device::cpu(), Device::gpu().unwrap()]
                .iter()
                .for_each(|device| extremes_share_a_batch(device, 10_000));
        },
    );
    suite.add(
        "a_batch_of_1024_fits_on_the_gpu",
        true,
        a_batch_of_1024_fits_on_the_gpu,
    );
}

fn an_empty_dataset_gives_nothing(device: &Device) {
    let nothing = Dataset::<Sample>::from_vec(Vec::new())
        .shuffle()
        .shard(1, 3, ShardPolicy::Pad)
        .decode();
    let batches = nothing.cache().replace_errors(1).repeat_forever().batch(8);
    assert_eq!(
        batches
            .augment_on(device, &Augment::imagenet_train(8))
            .prefetch(Auto)
            .read_back()
            .epoch(0)
            .count(),
        0
    );
}

fn extremes_share_a_batch(device: &Device, side: u32) {
    let photos = [
        (1, 1, 40),
        (side, side, 100),
        (20_000, 1, 160),
        (1, 20_000, 220),
    ]
    .map(|(width, height, level)| {
        let file = encoded(
            &RgbImage::from_pixel(width, height, Rgb([level; 3])),
            ImageFormat::Jpeg,
        );
        Sample::encoded(format!("{width} by {height}"), file, usize::from(level))
    });
    let samples = Dataset::from_vec(photos.to_vec()).decode().batch(4);
    let whole = Augment::new()
        .contrast(0.5..=1.5)
        .resize([32, 32], Filter::BilinearAntialias);
    let cropped = Augment::new().random_resized_crop(
        [32, 32],
        0.08..=1.0,
        0.75..=1.3,
        Filter::BicubicAntialias,
    );
    for (epoch, recipe) in (0..).zip([whole, cropped]) {
        let batch = samples
            .augment_on(device, &recipe)
            .epoch(epoch)
            .next()
            .unwrap()
            .unwrap();
        assert_eq!(batch.labels(), [40, 100, 160, 220]);
        for (values, &level) in batch
            .images()
            .to_f32_vec()
            .unwrap()
            .chunks(3 * 32 * 32)
            .zip(batch.labels())
        {
            assert!(
                values
                    .iter()
                    .all(|value| (value * 255.0 - level as f32).abs() < 1.5),
                "level {level}"
            );
        }
    }
}

fn a_batch_of_1024_fits_on_the_gpu() {
    let images: Vec<_> = (0..1024)
        .map(|index| Image::from_u8([9, 7], 3, &[index as u8; 189]).unwrap())
        .collect();
    let batch = Augment::new()
        .resize([224, 224], Filter::Bilinear)
        .apply(&Device::gpu().unwrap(), &images, 0)
        .unwrap();
    assert_eq!(
        (batch.images().shape(), batch.images().is_on_gpu()),
        ([1024, 3, 224, 224], true)
    );
    for (index, values) in batch
        .images()
        .to_host()
        .unwrap()
        .as_f32()
        .unwrap()
        .chunks(3 * 224 * 224)
        .enumerate()
    {
        assert!(
            values
                .iter()
                .all(|value| (value * 255.0).round() as u8 == index as u8),
            "row {index}"
        );
    }
}
