//! Long concatenations, and the classes of their parts.

use feedline::{Checkpoint, Dataset, Image, Result, Sample, Source};

use crate::refusals::assert_refused;
use crate::support::{checkpoint_after, sorted, values};

fn joined(parts: impl Iterator<Item = Dataset<usize>>) -> Dataset<usize> {
    parts.reduce(|whole, part| whole.concat(&part)).unwrap()
}

#[test]
fn ten_thousand_parts_are_read_shuffled_and_resumed() {
    let parts = || (0..10_000).map(|part| Dataset::range(2 * part..2 * part + 2).map(|x| x));
    let whole = joined(parts());
    assert!(values(&whole, 0).into_iter().eq(0..20_000));
    assert!(
        sorted(values(&whole.shuffle().prefetch(2), 0))
            .into_iter()
            .eq(0..20_000)
    );

    let stream = joined(parts().map(|part| part.filter(|_| true)));
    let checkpoint = checkpoint_after(stream.epoch(0), 7);
    assert!(checkpoint.to_json().len() < 1000);
    assert!(
        stream
            .resume(&checkpoint)
            .unwrap()
            .map(Result::unwrap)
            .eq(7..20_000)
    );
}

#[test]
fn parts_within_parts_are_refused_before_the_stack_overflows() {
    let nested = |depth| {
        (0..depth).fold(Dataset::range(0..1), |inner, _| {
            Dataset::range(0..1).concat(&inner)
        })
    };
    assert_eq!(values(&nested(200).shuffle().prefetch(1), 0).len(), 201);
    assert_eq!(values(&nested(200).prefetch(1), 0).len(), 201);
    assert_refused(nested(10_000), "whole.concat(part)");
}

/// A cache changes no draw and no checkpoint, and parts the chain into concatenations of two.
#[test]
fn a_chain_draws_and_resumes_as_its_pairs_do() {
    let part = || Dataset::range(0..2);
    let draws = |numbers: Dataset<usize>| numbers.map_random(|_, rng| rng.next_u64());
    let chain = draws(joined((0..5).map(|_| part())));
    let pairs = draws((1..5).fold(part(), |whole, _| whole.concat(&part()).cache()));
    let expected = values(&pairs, 0);
    for done in 0..=10 {
        for (saved_by, resumed_by) in [(&chain, &pairs), (&pairs, &chain), (&chain, &chain)] {
            let rest = resumed_by
                .resume(&checkpoint_after(saved_by.epoch(0), done))
                .unwrap();
            assert_eq!(
                rest.map(Result::unwrap).collect::<Vec<_>>(),
                expected[done..]
            );
        }
    }
}

#[test]
fn a_position_with_a_counter_for_each_concat_resumes() {
    let whole = joined((0..5).map(|part| Dataset::range(2 * part..2 * part + 2)));
    let mut json = serde_json::to_value(whole.epoch(0).checkpoint()).unwrap();
    // One element into the second part: on the right of the first concat, and on the left of the
    // other three.
    json["position"] = serde_json::json!([1, 1, 0, 0, 0]);
    let checkpoint: Checkpoint = serde_json::from_value(json).unwrap();
    assert!(
        whole
            .resume(&checkpoint)
            .unwrap()
            .map(Result::unwrap)
            .eq(3..10)
    );
}

/// One sample of each class.
struct OneOfEach(Vec<String>);

impl Source for OneOfEach {
    type Item = Sample;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, index: usize) -> Result<Sample> {
        Ok(Sample::new(
            &self.0[index],
            Image::from_u8([1, 1], 1, &[0])?,
            index,
        ))
    }

    fn class(&self, index: usize) -> Option<usize> {
        Some(index)
    }

    fn class_names(&self) -> Option<&[String]> {
        Some(&self.0)
    }
}

fn classes(names: &str) -> Dataset<Sample> {
    Dataset::from_source(OneOfEach(names.split(' ').map(String::from).collect()))
}

#[test]
fn parts_must_give_a_class_one_label() {
    let pets = classes("cat dog");
    let wild = classes("dog fox");
    assert_refused(
        pets.concat(&wild),
        r#"open both with ["cat", "dog", "fox"]"#,
    );
    assert_refused(
        pets.decode().shuffle().concat(&wild.map(|sample| sample)),
        r#""cat" in the first"#,
    );
    assert_refused(pets.switch_at_epoch(1, &wild), "classes");
    assert_refused(
        pets.concat(&classes("cat dog eel"))
            .concat(&classes("cat dog fox")),
        "label 2",
    );

    assert_eq!(
        pets.concat(&classes("cat dog fox")).labels().unwrap(),
        [0, 1, 0, 1, 2]
    );
    assert_eq!(pets.concat(&classes("0 1")).labels().unwrap(), [0, 1, 0, 1]);
    assert_eq!(
        pets.concat(&wild.map_label(|label| label + 1))
            .labels()
            .unwrap(),
        [0, 1, 1, 2]
    );
    assert_eq!(
        pets.concat(&wild).intended().labels().unwrap(),
        [0, 1, 0, 1]
    );
}

#[test]
fn map_label_drops_the_sources_classes_and_keeps_assigned_ones() {
    let source = classes("a b c d e f g h i j");
    let regroup = |label| usize::from(label > 0);
    let regrouped = source.map_label(regroup);
    assert_refused(regrouped.sample_balanced(9), "assign_classes");
    assert!(
        regrouped
            .stratified_split(0.5, 0)
            .unwrap_err()
            .to_string()
            .contains("assign_classes")
    );

    let labels = regrouped.labels().unwrap();
    let ones = |drawn: Dataset<Sample>| drawn.labels().unwrap().iter().sum::<usize>();
    for classified in [
        regrouped.assign_classes(labels.clone()),
        source.assign_classes(labels).map_label(regroup),
    ] {
        assert!((900..1100).contains(&ones(classified.sample_balanced(2000))));
    }
    assert!((1700..1900).contains(&ones(regrouped.sample_balanced(2000).intended())));
}
