//! One image of an odd shape is at worst one bad sample.

use feedline::{Augment, Dataset, Device, ErrorKind, Filter, Image, Mark, Result, Sample};

use crate::files::{first_item, values};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both:
        a_line_that_the_recipe_would_make_huge_is_one_bad_sample,
        a_line_of_twenty_million_pixels_is_resized,
        enlarging_only_what_a_rotation_reads_changes_no_pixel,
    );
    tests!(suite.plain:
        a_batch_too_large_to_allocate_is_an_error,
        a_very_wide_image_is_filtered_like_any,
    );
}

/// A grey image whose every level is 0.2.
fn flat(name: &str, size: [usize; 2]) -> Sample {
    Sample::new(
        name,
        Image::from_u8(size, 1, &vec![51; size[0] * size[1]]).unwrap(),
        0,
    )
}

fn a_line_that_the_recipe_would_make_huge_is_one_bad_sample(device: &Device) {
    let enlarged = Augment::new().resize_shorter_side(256, Filter::Bilinear);
    let rotated = enlarged.random_rotation(5.0..=10.0, Filter::Bilinear, [0.0; 3]);
    let recipe = rotated.clone().resize([8, 8], Filter::Bilinear);
    for line in [[1, 5000], [5000, 1]] {
        let samples = Dataset::from_vec(vec![
            flat("a", [9, 9]),
            flat("line", line),
            flat("b", [9, 7]),
        ]);
        let run = |samples: Dataset<Sample>| samples.batch(3).augment_on(device, &recipe);

        let items: Vec<_> = run(samples.clone()).epoch(0).collect();
        let [Err(error), Ok(batch)] = &items[..] else {
            panic!("{items:?}")
        };
        assert_eq!(error.record(), Some("line"));
        assert_eq!(error.kind(), ErrorKind::Data);
        assert!(!error.ends_pass());
        assert_eq!(batch.names(), ["a", "b"]);

        let skipping = run(samples.skip_errors(1).prefetch(1));
        let names: Vec<_> = skipping
            .epoch(0)
            .flat_map(|batch| batch.unwrap().names().to_vec())
            .collect();
        assert_eq!(names, ["a", "b"]);
        assert_eq!(skipping.bad_samples().len(), 1);

        for (epoch, samples) in (0..4).zip([samples.clone(), samples.prefetch(1)].iter().cycle()) {
            let batch = run(samples.replace_errors(1))
                .epoch(epoch)
                .next()
                .unwrap()
                .unwrap();
            assert_eq!(
                batch.marks(),
                [Mark::Original, Mark::Replaced, Mark::Original]
            );
        }
        assert_eq!(
            samples
                .augment(&recipe)
                .skip_errors(1)
                .epoch(0)
                .map(Result::unwrap)
                .count(),
            2
        );

        // It is good if it has another shape by then, or the recipe makes only what it keeps.
        let square = Augment::new().resize([9, 9], Filter::Bilinear);
        let cropped = rotated.clone().center_crop([8, 8]);
        let reshaped = samples
            .skip_errors(0)
            .map(|sample| flat(sample.name(), [9, 9]));
        let whole = [
            run(samples.skip_errors(0).augment(&square)),
            run(reshaped),
            samples.batch(3).augment_on(device, &cropped),
        ];
        for batches in whole {
            assert_eq!(first_item(&batches).unwrap().names(), ["a", "line", "b"]);
        }
    }
}

fn a_line_of_twenty_million_pixels_is_resized(device: &Device) {
    let line = Dataset::from_vec(vec![flat("line", [1, 20_000_000])]).batch(1);
    let cropped = Augment::new()
        .resize_shorter_side(256, Filter::BilinearAntialias)
        .center_crop([8, 8]);
    for recipe in [
        Augment::new().resize([8, 8], Filter::BilinearAntialias),
        cropped,
    ] {
        let values = values(&line.augment_on(device, &recipe), 0);
        assert_eq!(values.len(), 64);
        assert!(
            values.iter().all(|value| (value - 0.2).abs() < 1e-3),
            "{values:?}"
        );
    }
}

fn a_batch_too_large_to_allocate_is_an_error() {
    // The batch takes 256 TiB, which no address space holds.
    let dots = Dataset::from_vec(vec![flat("dot", [1, 1])])
        .repeat(1 << 18)
        .batch(1 << 18);
    let recipe = Augment::new().resize([16_384, 16_384], Filter::Nearest);
    let error = first_item(&dots.augment_on(&Device::cpu(), &recipe)).unwrap_err();
    assert!(error.ends_pass(), "{error}");
    assert!(error.to_string().contains("smaller batches"), "{error}");
}

/// It is compared with the same image turned on its side, which takes the usual path.
fn a_very_wide_image_is_filtered_like_any() {
    const SHORT: usize = 3;
    const LONG: usize = 70_001;
    const CROP: usize = 64;
    let pixel = |y: usize, x: usize| {
        [0, 20, 40].map(|offset| ((x / 900 * 37 + x % 7 + y * 50 + offset) % 256) as u8)
    };
    let wide: Vec<_> = (0..SHORT * LONG)
        .flat_map(|at| pixel(at / LONG, at % LONG))
        .collect();
    let tall: Vec<_> = (0..SHORT * LONG)
        .flat_map(|at| pixel(at % SHORT, at / SHORT))
        .collect();
    let wide = Image::from_u8([SHORT, LONG], 3, &wide).unwrap();
    let tall = Image::from_u8([LONG, SHORT], 3, &tall).unwrap();
    for filter in [
        Filter::BilinearAntialias,
        Filter::BicubicAntialias,
        Filter::Bicubic,
    ] {
        let resized = |image: &Image, size: [usize; 2]| {
            let flipped = Augment::new().flip_horizontal(1.0).flip_vertical(1.0);
            let recipe = flipped.resize(size, filter).center_crop([CROP, CROP]);
            let batch = recipe
                .apply(&Device::cpu(), std::slice::from_ref(image), 0)
                .unwrap();
            batch.images().to_f32_vec().unwrap()
        };
        let ours = resized(&wide, [2, 60]);
        let turned = resized(&tall, [60, 2]);
        for (at, value) in ours.iter().enumerate() {
            let channel = at / (CROP * CROP);
            let y = at / CROP % CROP;
            let x = at % CROP;
            let expected = turned[(channel * CROP + x) * CROP + y];
            assert!(
                (value - expected).abs() < 1e-4,
                "{filter:?} at {at}: {value} against {expected}"
            );
        }
        assert!(ours.iter().any(|&value| value > 0.5));
    }
}

fn enlarging_only_what_a_rotation_reads_changes_no_pixel(device: &Device) {
    let levels: Vec<_> = (0..4 * 1100_u32)
        .map(|at| (at * at * 97 % 65_521) as u16)
        .collect();
    let line = Dataset::from_vec(vec![Sample::new(
        "line",
        Image::from_u16([4, 1100], 1, &levels).unwrap(),
        0,
    )]);
    let enlarged = Augment::new().resize_shorter_side(256, Filter::Bilinear);
    let finished = |recipe: Augment| {
        recipe
            .random_rotation(30.0..=30.0, Filter::Bicubic, [0.5; 3])
            .center_crop([250, 300])
            .flip_vertical(1.0)
    };
    let at_once = line
        .batch(1)
        .augment_on(device, &finished(enlarged.clone()));
    let in_turn = line
        .augment(&enlarged)
        .batch(1)
        .augment_on(&Device::cpu(), &finished(Augment::new()));
    let ours = values(&at_once, 0);
    let expected = values(&in_turn, 0);
    assert_eq!(ours.len(), 250 * 300);
    // The long image's coordinates are exact to a 256th of a pixel, which shows at its edges.
    assert!(
        ours.iter()
            .zip(expected)
            .all(|(ours, expected)| (ours - expected).abs() < 0.01)
    );
}
