//! A batch of large photos never waits as pixels, whatever their format and whatever follows
//! `decode`.

use feedline::{Augment, Dataset, Device, Filter, Sample};
use image::{ImageFormat, Rgb, RgbImage};

use crate::harness::Suite;
use crate::{alone, encoded};

const SIDE: u32 = 1200;
const PHOTO_BYTES: usize = (SIDE * SIDE * 3) as usize;
const BATCH: usize = 48;
const BUDGET_PHOTOS: usize = 4;
/// The budget and the cache, two copies in each of a few workers' hands, and what the allocator
/// keeps.
const MOST_PHOTOS: usize = 24;

pub fn add_to(suite: &mut Suite) {
    let name = "large_photos_stay_within_the_budget";
    suite.plain(name, move || {
        alone(name, "true", large_photos_stay_within_the_budget)
    });
}

fn large_photos_stay_within_the_budget() {
    let photo = RgbImage::from_pixel(SIDE, SIDE, Rgb([100; 3]));
    let files = [ImageFormat::Jpeg, ImageFormat::Png].map(|format| encoded(&photo, format));
    let recipe = Augment::new().resize([8, 8], Filter::Nearest);
    let before = peak_bytes();
    for file in files {
        let decoded = Dataset::from_vec(vec![Sample::encoded("large", file, 0); BATCH]).decode();
        for samples in [
            decoded.skip_errors(0).batch(BATCH),
            decoded.filter(|_| true).batch(BATCH),
            decoded.cache_up_to(2 * PHOTO_BYTES).batch(BATCH),
            decoded.batch(BATCH).take(1),
        ] {
            let batches = samples.augment_on(&Device::cpu(), &recipe).threads(2);
            let batch = batches
                .memory_budget(BUDGET_PHOTOS * PHOTO_BYTES)
                .epoch(0)
                .next()
                .unwrap()
                .unwrap();
            assert!(
                batch
                    .images()
                    .as_f32()
                    .unwrap()
                    .iter()
                    .all(|value| (value * 255.0 - 100.0).abs() < 1.5)
            );
            let photos = (peak_bytes() - before) / PHOTO_BYTES;
            assert!(photos <= MOST_PHOTOS, "{samples:?} held {photos} photos");
        }
    }
}

fn peak_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    kilobytes.unwrap().parse::<usize>().unwrap() << 10
}
