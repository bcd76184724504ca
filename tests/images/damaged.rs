//! Damaged JPEGs are bad in strict mode, and give the same pixels in lenient mode, whatever else
//! the pipeline does.

use feedline::{Augment, Dataset, Decode, Device, Filter, Image, Placement, Rng, Sample};

use crate::files::{
    CAT, LAYOUTS, SEVERAL_SCANS, assert_refused, closed, decode, fixture, libjpegs_pixels, values,
    with_orientation,
};
use crate::harness::{Suite, tests};
use crate::mixed_files::{contents, crop, samples_of};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_file_without_its_end_marker_is_the_whole_file,
        what_is_cut_off_is_grey_and_the_rest_is_kept,
        progressive_scans_are_read_as_libjpeg_reads_them,
        damaged_samples_are_listed_once_with_one_warning,
        an_index_folder_changes_no_verdict,
        lenient_loads_what_strict_advises_it_for_and_lists_what_it_changes,
    );
    tests!(suite.on_both:
        crops_and_caches_change_no_pixel_and_no_verdict,
        bands_are_chosen_from_a_crop,
    );
}

fn lenient() -> Decode {
    Decode::new().lenient()
}

fn fixtures() -> Vec<Vec<u8>> {
    let mut files = LAYOUTS.map(|name| fixture("jpegs", name)).to_vec();
    files.extend(SEVERAL_SCANS.map(|name| fixture("progressive", name)));
    files
}

/// Two good files, and then three damaged ones.
fn some_damaged() -> Dataset<Sample> {
    let progressive = fixture("progressive", "420");
    samples_of(vec![
        CAT.to_vec(),
        CAT[..CAT.len() - 2].to_vec(),
        with_orientation(&CAT[..CAT.len() / 2], 6),
        closed(&CAT[..CAT.len() - 40]),
        progressive[..progressive.len() - 40].to_vec(),
    ])
}

fn a_file_without_its_end_marker_is_the_whole_file() {
    for file in fixtures() {
        for options in [Decode::new(), Decode::new().grayscale()] {
            let whole = decode(&file, options.clone()).unwrap();
            assert_eq!(decode(&file[..file.len() - 2], options).unwrap(), whole);
        }
        assert_refused(
            &file[..file.len() - 3],
            "truncated: decode's `lenient` option",
        );
    }
}

fn what_is_cut_off_is_grey_and_the_rest_is_kept() {
    let cut = &CAT[..CAT.len() / 2];
    let whole = decode(CAT, Decode::new()).unwrap();
    let half = decode(cut, lenient()).unwrap();
    let loaded = half.as_u8().unwrap();
    let quarter = loaded.len() / 4;
    assert!(loaded[..quarter] == whole.as_u8().unwrap()[..quarter]);
    assert!(loaded[3 * quarter..].iter().all(|&value| value == 128));

    let turned = decode(&with_orientation(cut, 6), lenient()).unwrap();
    assert_eq!(turned.height(), whole.width());
    assert_eq!(turned.width(), whole.height());
}

fn progressive_scans_are_read_as_libjpeg_reads_them() {
    for name in SEVERAL_SCANS {
        let file = fixture("progressive", name);
        // With no end marker, nothing says that these bytes are not part of a scan that went wrong.
        let damaged = [&file[..file.len() - 2], b"\xff\0\xff\0"].concat();
        let ours = decode(&damaged, lenient()).unwrap();
        assert!(
            ours.as_u8().unwrap() == libjpegs_pixels("progressive", name).as_raw(),
            "{name}"
        );
    }
}

fn damaged_samples_are_listed_once_with_one_warning() {
    let photos = some_damaged().decode_with(lenient());
    let twice = photos.concat(&photos.skip(5)).repeat(2);
    assert_eq!(twice.epoch(0).map(Result::unwrap).count(), 10);
    let damaged = twice.damaged_samples();
    let names: Vec<_> = damaged
        .iter()
        .map(|error| error.record().unwrap())
        .collect();
    assert_eq!(names, ["2.jpg", "3.jpg", "4.jpg"]);
    assert_eq!(twice.warnings().len(), 1);
}

fn an_index_folder_changes_no_verdict() {
    let folder = tempfile::tempdir().unwrap();
    // A bad sample is `None`.
    let images = |options: Decode| -> Vec<Option<Image>> {
        let photos = some_damaged().decode_with(options);
        photos
            .epoch(0)
            .map(|photo| Some(photo.ok()?.image().unwrap().clone()))
            .collect()
    };
    for options in [lenient(), Decode::new(), lenient()] {
        assert_eq!(
            images(options.clone().index_folder(folder.path())),
            images(options)
        );
    }
    assert_eq!(images(Decode::new()).iter().flatten().count(), 2);
}

/// Changes up to three bytes, often in the headers, and sometimes cuts the file short.
fn mutant(mut file: Vec<u8>, rng: &mut Rng) -> Sample<()> {
    for _ in 0..=rng.below(3) {
        let reach = if rng.chance(0.4) {
            file.len().min(700)
        } else {
            file.len()
        };
        let choices = [0, 0xff, 0xd3, rng.below(256) as u8];
        file[rng.below(reach)] = choices[rng.below(4)];
    }
    if rng.chance(0.2) {
        file.truncate(rng.below(file.len()));
    }
    Sample::encoded(rng.next_u64().to_string(), file, ())
}

fn lenient_loads_what_strict_advises_it_for_and_lists_what_it_changes() {
    let mutants = Dataset::from_vec(vec![fixtures(); 80].concat()).map_random(mutant);
    let strict = mutants.decode_with(Decode::new().pixel_limit(1 << 16));
    let loading = mutants.decode_with(lenient().pixel_limit(1 << 16));
    let mut rescued = 0;
    let mut changed = Vec::new();
    for (judged, loaded) in strict.epoch(0).zip(loading.epoch(0)) {
        match judged {
            Ok(sample) => {
                if sample.image().unwrap() != loaded.unwrap().image().unwrap() {
                    changed.push(sample.name().to_owned());
                }
            }
            Err(error) => {
                let message = error.to_string();
                assert!(!error.ends_pass(), "{message}");
                assert!(!message.contains("panicked"), "{message}");
                assert_eq!(
                    message.contains("lenient"),
                    loaded.is_ok(),
                    "{message}: {loaded:?}"
                );
                rescued += usize::from(loaded.is_ok());
            }
        }
    }
    assert!(rescued > 200, "only {rescued}");
    let listed = loading.damaged_samples();
    for name in &changed {
        assert!(
            listed.iter().any(|error| error.record() == Some(name)),
            "{name}"
        );
    }
}

fn crops_and_caches_change_no_pixel_and_no_verdict(device: &Device) {
    let expected = some_damaged()
        .decode_with(lenient())
        .cache()
        .batch(5)
        .augment_on(device, &crop());
    let files = some_damaged().cache_on(device, 16 << 20);
    let batches = |options: Decode| {
        let photos = files.decode_with(options.place(Placement::Gpu));
        photos.skip_errors(5).batch(5).augment_on(device, &crop())
    };
    let loading = batches(lenient());
    let strict = batches(Decode::new());
    for epoch in 0..3 {
        assert!(contents(loading.epoch(epoch)) == contents(expected.epoch(epoch)));
        assert_eq!(contents(strict.epoch(epoch))[0].labels, [0, 1]);
    }

    let small = Augment::new().resize([8, 8], Filter::Bilinear);
    let reduced = files
        .decode_with(lenient().reduced_scale())
        .batch(5)
        .augment_on(device, &small);
    assert_eq!(contents(reduced.epoch(0))[0].labels.len(), 5);
    assert_eq!(reduced.damaged_samples().len(), 3);
}

fn bands_are_chosen_from_a_crop(device: &Device) {
    let files = samples_of(vec![CAT.to_vec(), with_orientation(CAT, 5)]).cache_on(device, 16 << 20);
    let cropped = |options: Decode| {
        files
            .decode_with(options.place(Placement::Gpu))
            .batch(2)
            .augment_on(device, &crop())
    };
    let of_all_bands = cropped(Decode::new());
    let of_blue = cropped(Decode::new().bands(&[2]).grayscale());
    for epoch in 0..2 {
        let all = values(&of_all_bands, epoch);
        let blue = values(&of_blue, epoch);
        // Each of the two images has a plane for each channel.
        let planes = all.chunks(blue.len() / 2);
        let expected = planes.skip(2).step_by(3).flatten();
        assert!(
            expected
                .zip(&blue)
                .all(|(expected, found)| (expected - found).abs() < 0.5 / 255.0)
        );
    }
}
