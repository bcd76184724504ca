//! Damaged JPEGs: bad in strict mode and the same pixels in lenient mode, whatever else the pipeline does.

use std::fs;

use feedline::{Augment, Dataset, Decode, Device, Filter, Placement, Sample};

use crate::decoding::with_orientation;
use crate::files::{decode, refusal};
use crate::harness::{Suite, tests};
use crate::mixed_files::{CAT, contents, crop, samples_of};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_file_without_its_end_marker_is_the_whole_file,
        what_is_cut_off_is_grey_and_the_rest_is_kept,
        progressive_scans_are_read_as_libjpeg_reads_them,
        damaged_samples_are_listed_once_with_one_warning,
        an_index_folder_changes_no_verdict,
        lenient_loads_what_strict_advises_it_for_and_lists_what_it_changes,
    );
    tests!(suite.on_both: crops_and_caches_change_no_pixel_and_no_verdict, bands_are_chosen_from_a_crop);
}

fn lenient() -> Decode {
    Decode::new().lenient()
}

fn fixtures() -> Vec<Vec<u8>> {
    let entries =
        ["jpegs", "progressive"].map(|folder| fs::read_dir(format!("tests/images/{folder}")).unwrap());
    let mut paths: Vec<_> = entries.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jpg"));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

/// Two good files, and then three damaged ones.
fn some_damaged() -> Dataset<Sample> {
    let progressive = fs::read("tests/images/progressive/420.jpg").unwrap();
    samples_of(vec![
        CAT.to_vec(),
        CAT[..CAT.len() - 2].to_vec(),
        with_orientation(&CAT[..CAT.len() / 2], 6),
        [&CAT[..CAT.len() - 40], b"\xff\xd9"].concat(),
        progressive[..progressive.len() - 40].to_vec(),
    ])
}

fn a_file_without_its_end_marker_is_the_whole_file() {
    for file in fixtures() {
        for options in [Decode::new(), Decode::new().grayscale()] {
            let whole = decode(&file, options.clone()).unwrap();
            assert_eq!(decode(&file[..file.len() - 2], options).unwrap(), whole);
        }
        assert!(refusal(&file[..file.len() - 3]).contains("truncated: decode's `lenient` option"));
    }
}

fn what_is_cut_off_is_grey_and_the_rest_is_kept() {
    let (whole, half) =
        (decode(CAT, Decode::new()).unwrap(), decode(&CAT[..CAT.len() / 2], lenient()).unwrap());
    let quarter = whole.as_u8().unwrap().len() / 4;
    assert!(half.as_u8().unwrap()[..quarter] == whole.as_u8().unwrap()[..quarter]);
    assert!(half.as_u8().unwrap()[3 * quarter..].iter().all(|&value| value == 128));
    let turned = decode(&with_orientation(&CAT[..CAT.len() / 2], 6), lenient()).unwrap();
    assert_eq!((turned.height(), turned.width()), (whole.width(), whole.height()));
}

fn progressive_scans_are_read_as_libjpeg_reads_them() {
    for name in ["420", "grey", "restarts", "three-scans"] {
        let file = fs::read(format!("tests/images/progressive/{name}.jpg")).unwrap();
        // With no end marker, nothing says that these bytes are not part of a scan that went wrong.
        let ours = decode(&[&file[..file.len() - 2], b"\xff\0\xff\0"].concat(), lenient()).unwrap();
        let theirs = image::open(format!("tests/images/progressive/{name}.png")).unwrap();
        assert!(ours.as_u8().unwrap() == theirs.as_bytes(), "{name}");
    }
}

fn damaged_samples_are_listed_once_with_one_warning() {
    let photos = some_damaged().decode_with(lenient());
    let twice = photos.concat(&photos.skip(5)).repeat(2);
    assert_eq!(twice.epoch(0).map(Result::unwrap).count(), 10);
    let names: Vec<_> =
        twice.damaged_samples().iter().map(|error| error.record().unwrap().to_owned()).collect();
    assert_eq!(names, ["2.jpg", "3.jpg", "4.jpg"]);
    assert_eq!(twice.warnings().len(), 1);
}

fn an_index_folder_changes_no_verdict() {
    let folder = tempfile::tempdir().unwrap();
    let images = |options: Decode| -> Vec<_> {
        let photos = some_damaged().decode_with(options);
        photos.epoch(0).map(|photo| Some(photo.ok()?.image().unwrap().clone())).collect()
    };
    for options in [lenient(), Decode::new(), lenient()] {
        assert_eq!(images(options.clone().index_folder(folder.path())), images(options));
    }
    assert_eq!(images(Decode::new()).iter().flatten().count(), 2);
}

fn lenient_loads_what_strict_advises_it_for_and_lists_what_it_changes() {
    let mutants = Dataset::from_vec([(); 80].map(|()| fixtures()).concat()).map_random(|mut file, rng| {
        for _ in 0..=rng.below(3) {
            let reach = if rng.chance(0.4) { file.len().min(700) } else { file.len() };
            file[rng.below(reach)] = [0, 0xff, 0xd3, rng.below(256) as u8][rng.below(4)];
        }
        file.truncate(if rng.chance(0.2) { rng.below(file.len()) } else { file.len() });
        Sample::encoded(rng.next_u64().to_string(), file, ())
    });
    let [strict, loading] =
        [Decode::new(), lenient()].map(|options| mutants.decode_with(options.pixel_limit(1 << 16)));
    let (mut rescued, mut changed) = (0, Vec::new());
    for outcome in strict.epoch(0).zip(loading.epoch(0)) {
        match outcome {
            (Ok(strict), lenient)
                if strict.image().unwrap() == lenient.as_ref().unwrap().image().unwrap() => {}
            (Ok(strict), _) => changed.push(strict.name().to_owned()),
            (Err(error), lenient) => {
                assert!(!error.ends_pass() && !error.to_string().contains("panicked"), "{error}");
                assert_eq!(error.to_string().contains("lenient"), lenient.is_ok(), "{error}: {lenient:?}");
                rescued += usize::from(lenient.is_ok());
            }
        }
    }
    assert!(rescued > 200, "only {rescued}");
    let listed = loading.damaged_samples();
    assert!(changed.iter().all(|name| listed.iter().any(|error| error.record() == Some(name))));
}

fn crops_and_caches_change_no_pixel_and_no_verdict(device: &Device) {
    let expected = some_damaged().decode_with(lenient()).cache().batch(5).augment_on(device, &crop());
    let files = some_damaged().cache_on(device, 16 << 20);
    let batches = |options: Decode| {
        files.decode_with(options.place(Placement::Gpu)).skip_errors(5).batch(5).augment_on(device, &crop())
    };
    let (loading, strict) = (batches(lenient()), batches(Decode::new()));
    for epoch in 0..3 {
        assert!(contents(loading.epoch(epoch)) == contents(expected.epoch(epoch)));
        assert_eq!(contents(strict.epoch(epoch))[0].0, [0, 1]);
    }
    let small = Augment::new().resize([8, 8], Filter::Bilinear);
    let reduced = files.decode_with(lenient().reduced_scale()).batch(5).augment_on(device, &small);
    assert_eq!((contents(reduced.epoch(0))[0].0.len(), reduced.damaged_samples().len()), (5, 3));
}

fn bands_are_chosen_from_a_crop(device: &Device) {
    let files = samples_of(vec![CAT.to_vec(), with_orientation(CAT, 5)]).cache_on(device, 16 << 20);
    let cropped = |options: Decode| {
        files.decode_with(options.place(Placement::Gpu)).batch(2).augment_on(device, &crop())
    };
    let (all, blue) = (cropped(Decode::new()), cropped(Decode::new().bands(&[2]).grayscale()));
    for epoch in 0..2 {
        let (all, blue) = (contents(all.epoch(epoch)).remove(0).1, contents(blue.epoch(epoch)).remove(0).1);
        let expected = all.chunks(blue.len() / 2).skip(2).step_by(3).flatten();
        assert!(expected.zip(&blue).all(|(a, b)| (a - b).abs() < 0.5 / 255.0));
    }
}
