//! No sample is on both sides, and no order quietly parts what belongs together.

use std::collections::HashSet;

use feedline::{Dataset, Image, Result, Sample, ShardPolicy, Source, Splitter};

use crate::refusals::{assert_names_cure, assert_refused};
use crate::support::{Named, checkpoint_after, sorted, values};

/// The sides that each kind of split gives.
fn all_splits<T: Send + 'static>(splitter: &Splitter<T>) -> Vec<(Dataset<T>, Dataset<T>)> {
    let mut splits = splitter.k_folds(3, 1).unwrap();
    splits.push(splitter.split(0.3, 1).unwrap());
    splits.push(splitter.stratified_split(0.3, 1).unwrap());
    splits
}

fn files() -> Dataset<String> {
    let names = Named((0..60).map(|number| format!("{number}.jpg")).collect());
    Dataset::from_source(names).assign_classes((0..60).map(|number| number % 2).collect())
}

fn on_both_sides((kept, held_out): &(Dataset<String>, Dataset<String>)) -> usize {
    let kept: HashSet<_> = values(kept, 0).into_iter().collect();
    values(held_out, 0)
        .iter()
        .filter(|name| kept.contains(*name))
        .count()
}

#[test]
fn a_file_is_on_one_side_however_often_it_is_listed() {
    let oversampled = files()
        .concat(&files().select(30..60))
        .concat(&files().skip(50));
    for sides in all_splits(&oversampled.splitter()) {
        assert_eq!(on_both_sides(&sides), 0);
        assert_eq!(sides.0.len().unwrap() + sides.1.len().unwrap(), 100);
    }
    let held_out = values(&oversampled.split(0.3, 1).unwrap().1, 0);
    assert!(held_out.starts_with(&values(&files().split(0.3, 1).unwrap().1, 0)));

    let apart = oversampled
        .splitter()
        .separate_copies()
        .split(0.3, 1)
        .unwrap();
    assert!(on_both_sides(&apart) > 0);
    let checkpoint = checkpoint_after(apart.0.epoch(0), 3);
    assert!(
        oversampled
            .split(0.3, 1)
            .unwrap()
            .0
            .resume(&checkpoint)
            .is_err()
    );
}

#[test]
fn parts_without_a_file_in_common_are_split_as_separate_samples() {
    let halves = files().skip(30).concat(&files().take(30));
    let numbered = || Dataset::from_vec(values(&files(), 0)).assign_classes(vec![0; 60]);
    for whole in [halves, numbered().concat(&numbered())] {
        let apart = all_splits(&whole.splitter().separate_copies());
        for (ours, theirs) in all_splits(&whole.splitter()).iter().zip(apart) {
            assert_eq!(values(&ours.1, 0), values(&theirs.1, 0));
        }
        assert!(whole.prefetch(1).split(0.3, 1).is_ok());
    }
}

#[test]
fn a_stream_that_lists_a_file_twice_is_not_split() {
    let generated = Dataset::from_generator(|| (0..60).map(|number| number.to_string()));
    let streams = [
        files().concat(&files()).prefetch(1),
        files().prefetch(1).concat(&files()),
        generated.concat(&generated),
    ];
    for stream in streams {
        assert_names_cure(&stream.split(0.3, 1).unwrap_err(), "separate_copies");
        assert!(stream.splitter().separate_copies().split(0.3, 1).is_ok());
    }
}

/// 60 patients with 1 to 7 scans each. Every fifth has a finding on the first scan.
fn scans() -> (Dataset<(usize, usize)>, Vec<usize>) {
    let of_patient = |patient: usize| (0..=patient % 7).map(move |scan| (patient, scan));
    let scans: Vec<_> = (0..60)
        .flat_map(of_patient)
        .map(|(patient, scan)| (patient, usize::from(patient % 5 == 0 && scan == 0)))
        .collect();
    let (patients, classes) = scans.iter().copied().unzip();
    (Dataset::from_vec(scans).assign_classes(classes), patients)
}

#[test]
fn groups_stay_together_and_classes_stay_balanced() {
    let (scans, patients) = scans();
    let splitter = scans.splitter().groups(&patients);
    for (kept, held_out) in all_splits(&splitter) {
        let [kept, held_out] = [kept, held_out].map(|side| values(&side, 0));
        assert!(
            held_out
                .iter()
                .all(|(patient, _)| kept.iter().all(|(other, _)| other != patient))
        );
        assert_eq!(sorted([kept, held_out].concat()), sorted(values(&scans, 0)));
    }
    // A third of the 12 findings, and of the 234 scans to within one patient's.
    let mut thirds = splitter.k_folds(3, 1).unwrap();
    thirds.push(splitter.stratified_split(1.0 / 3.0, 1).unwrap());
    for (_, held_out) in thirds {
        let held_out = values(&held_out, 0);
        assert_eq!(held_out.iter().map(|(_, class)| class).sum::<usize>(), 4);
        assert!(held_out.len().abs_diff(78) <= 7, "{}", held_out.len());
    }
}

#[test]
fn adding_elements_moves_no_group() {
    let held_out = |len| {
        let splitter = Dataset::range(0..len)
            .splitter()
            .groups((0..len).map(|number| number % 40));
        values(&splitter.split(0.3, 1).unwrap().1, 0)
    };
    assert!(held_out(200).starts_with(&held_out(100)));
}

#[test]
fn wrong_groups_are_named() {
    let split = |dataset: Dataset<String>, groups| {
        dataset
            .splitter()
            .groups(0..groups)
            .split(0.3, 1)
            .unwrap_err()
    };
    assert_names_cure(&split(files(), 59), "59 groups for 60 elements");
    assert_names_cure(&split(files().prefetch(1), 60), "random access");
    assert_names_cure(
        &split(files().concat(&files()), 120),
        "0 and 60 are one file in two groups",
    );
    assert_names_cure(
        &files()
            .splitter()
            .groups([7; 60])
            .k_folds(2, 1)
            .unwrap_err(),
        "number of groups, 1",
    );
}

#[test]
fn an_empty_side_is_refused_unless_it_was_asked_for() {
    // Two of each class, so a fifth of a class rounds to none, and four fifths to both.
    let pairs = Dataset::range(0..10).assign_classes((0..10).map(|index| index / 2).collect());
    assert_names_cure(
        &pairs.stratified_split(0.2, 1).unwrap_err(),
        "0.2 holds out none of the 10",
    );
    assert_names_cure(
        &pairs.stratified_split(0.8, 1).unwrap_err(),
        "0.8 keeps none of the 10",
    );
    assert_names_cure(&pairs.split(1e-9, 1).unwrap_err(), "holds out none");
    let (kept, held_out) = pairs.prefetch(1).split(1e-9, 1).unwrap();
    assert_eq!(values(&kept, 0).len(), 10);
    assert_names_cure(
        &held_out.epoch(0).next().unwrap().unwrap_err(),
        "holds out none of the 10",
    );
    for (fraction, len) in [(0.0, 0), (1.0, 10)] {
        assert_eq!(
            pairs.stratified_split(fraction, 1).unwrap().1.len(),
            Some(len)
        );
        assert_eq!(
            values(&pairs.prefetch(1).split(fraction, 1).unwrap().1, 0).len(),
            len
        );
    }
}

#[test]
fn a_split_made_after_a_shuffle_is_refused() {
    let shuffled = Dataset::range(0..20).shuffle();
    assert_refused(shuffled.skip(15), "use split");
    assert_refused(shuffled.select(15..20), "use split");
    assert_refused(
        Dataset::from_generator(|| 0..20)
            .shuffle_buffer(5)
            .batch(2)
            .skip(3),
        "use split",
    );
    // It lifts the refusal of the last stage alone.
    assert_refused(shuffled.skip(15).take(2).intended(), "use split");
    assert_eq!(
        values(&shuffled.skip(15).intended(), 1),
        values(&shuffled, 1)[15..]
    );

    let are_no_splits = [
        shuffled.take(15),
        shuffled.select(0..5),
        shuffled.skip(0),
        shuffled.repeat_forever().skip(7),
    ];
    for dataset in are_no_splits {
        dataset.check().unwrap();
    }
}

#[test]
fn zipping_shuffled_sides_that_may_have_been_pairs_is_refused() {
    let numbers = Dataset::range(0..9);
    let shuffled = numbers.shuffle();
    assert_refused(
        shuffled.map(|x| x + 1).zip(&shuffled.batch(2)),
        "not aligned",
    );
    assert_refused(
        numbers.seed(1).shuffle().zip(&numbers.seed(1).shuffle()),
        "shuffle after zip",
    );
    assert_refused(shuffled.zip(&numbers), "not aligned");
    assert!(
        values(&shuffled.zip(&shuffled).intended(), 0)
            .iter()
            .any(|(left, right)| left != right)
    );
    assert!(
        values(&numbers.zip(&numbers).shuffle(), 0)
            .iter()
            .all(|(left, right)| left == right)
    );
    shuffled
        .zip(&Dataset::range(0..20).shuffle())
        .check()
        .unwrap();
}

/// A length, and each element's class.
struct Classes(usize, fn(usize) -> usize);

impl Source for Classes {
    type Item = usize;

    fn len(&self) -> usize {
        self.0
    }

    fn get(&self, index: usize) -> Result<usize> {
        Ok(index)
    }

    fn class(&self, index: usize) -> Option<usize> {
        Some(self.1(index))
    }
}

#[test]
fn a_small_buffer_over_sorted_classes_is_refused() {
    let sorted = Dataset::from_source(Classes(150, |index| index / 50));
    let still_sorted = [
        sorted.clone(),
        sorted.skip_errors(1).prefetch(1),
        sorted.split(0.2, 1).unwrap().0.repeat(3),
        Dataset::from_source(Classes(1_000_000, |index| index / 10)),
        Dataset::range(0..150).assign_classes((0..150).map(|index| index / 75).collect()),
    ];
    for dataset in still_sorted {
        assert_refused(dataset.shuffle_buffer(8), "sorted by class");
    }
    let accepted = [
        sorted.shuffle_buffer(8).intended(),
        sorted.shuffle_buffer(150),
        sorted.repeat(9).shuffle_buffer(150),
        sorted
            .shard(0, 10, ShardPolicy::Uneven)
            .skip_errors(1)
            .shuffle_buffer(15),
        sorted.shuffle().shuffle_buffer(8),
        sorted
            .select((0..150).map(|index| index * 53 % 150))
            .shuffle_buffer(8),
        Dataset::from_source(Classes(150, |index| index % 3)).shuffle_buffer(8),
        Dataset::from_source(Classes(150, |index| index)).shuffle_buffer(8),
        Dataset::from_source(Classes(150, |_| 0)).shuffle_buffer(8),
        Dataset::range(0..150).shuffle_buffer(8),
    ];
    for dataset in accepted {
        dataset.check().unwrap();
    }
}

#[test]
fn a_pass_finds_sorted_classes_that_only_reading_tells() {
    let dot = Image::from_u8([1, 1], 1, &[0]).unwrap();
    let stream =
        Dataset::from_generator(|| 0..2000).map(move |number| Sample::new("", dot.clone(), number));
    let halves = |number| number / 1000_usize;
    // As from eight shards at once, each of one class.
    let eight_at_a_time = |number| number % 8 + number / 800_usize * 8;
    let badly_mixed = [
        stream.map_label(halves).shuffle_buffer(50),
        stream.shuffle_buffer(50).map_label(halves),
        stream.shuffle_buffer(50).map_label(eight_at_a_time),
    ];
    for samples in badly_mixed {
        assert_names_cure(&samples.labels().unwrap_err(), "sorted by class");
    }
    let accepted = [
        stream.map_label(halves),
        stream.shuffle_buffer(50).intended().map_label(halves),
        stream.shuffle_buffer(2000).map_label(halves),
        stream.shuffle_buffer(50).map_label(|number| number),
        stream
            .shuffle_buffer(50)
            .map_label(|number| usize::from(number % 500 == 499)),
    ];
    for samples in accepted {
        assert_eq!(samples.labels().unwrap().len(), 2000);
    }
}
