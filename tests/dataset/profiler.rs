//! The report, the timeline and the trace.

use std::time::Duration;

use feedline::{Dataset, Profiler};
use serde_json::Value;

use crate::support::values;

const HOSTILE: &str = "<b>&\"]]>\u{0}\u{1b}\n\u{ffff}é";

fn saved(save: impl Fn(&std::path::Path) -> feedline::Result<()>) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    save(file.path()).unwrap();
    std::fs::read_to_string(file).unwrap()
}

#[test]
fn each_stage_counts_its_elements_over_all_passes() {
    let profiler = Profiler::new();
    let even = Dataset::from_generator(|| 0..20)
        .par_map(3, |x| x)
        .filter(|x| x % 2 == 0)
        .map(|x| x);
    let batches = even
        .map_batched(5, |xs| xs)
        .named("vectorized")
        .batch(4)
        .prefetch(2)
        .profile(&profiler);
    assert_eq!([0, 1].map(|epoch| values(&batches, epoch).len()), [3, 3]);
    let report = profiler.report();
    let stages = [
        "open",
        "read",
        "map",
        "filter",
        "map 2",
        "vectorized",
        "prefetch",
        "train",
    ];
    let counts = stages.map(|name| report.stage(name).map(|stage| stage.elements()));
    assert_eq!(counts, [2, 40, 40, 40, 20, 4, 6, 6].map(Some), "{report}");
    assert_eq!(report.stage("prefetch").unwrap().depth(), 2);
}

#[test]
fn the_slow_stage_is_named() {
    let profiler = Profiler::new();
    let slow = Dataset::range(0..usize::MAX)
        .map(|x| x)
        .map(|_| std::thread::sleep(Duration::from_millis(20)));
    let mut pass = slow.named("slow").map(|x| x).profile(&profiler).epoch(0);
    // Goes on until the slow stage outweighs whatever a busy machine has added to the others.
    let report = loop {
        pass.next().unwrap().unwrap();
        let report = profiler.report();
        let all: Duration = report.stages().iter().map(|stage| stage.busy()).sum();
        if report.stage("slow").unwrap().busy() > all * 9 / 10 {
            break report;
        }
    };
    assert_eq!(report.bottleneck(), Some("slow"));
    assert!(
        report.advice().contains("\"slow\"") && report.advice().contains("par_map"),
        "{report}"
    );
}

fn with_hostile_names() -> Profiler {
    let profiler = Profiler::new();
    for _ in Dataset::range(0..3)
        .par_map(2, |x| x)
        .named(HOSTILE)
        .profile(&profiler)
        .epoch(0)
    {
        drop(profiler.span(&format!("span {HOSTILE}")));
    }
    profiler
}

#[test]
fn names_stay_text_in_the_timeline() {
    let profiler = with_hostile_names();
    let svg = saved(|path| profiler.save_timeline(path));
    let svg = roxmltree::Document::parse(&svg).unwrap();
    assert!(
        svg.root_element()
            .has_tag_name(("http://www.w3.org/2000/svg", "svg"))
    );
    assert!(!svg.descendants().any(|node| node.has_tag_name("b")));
    let titles: Vec<_> = svg
        .descendants()
        .filter(|node| node.has_tag_name("title"))
        .filter_map(|node| node.text())
        .collect();
    let shown = "<b>&\"]]>\u{fffd}\u{fffd}\u{fffd}\u{fffd}é";
    for title in [shown, &format!("span {shown}"), "train", "epoch"] {
        assert!(titles.contains(&title), "{title} is not in {titles:?}");
    }
}

#[test]
fn names_stay_whole_in_the_trace() {
    let profiler = with_hostile_names();
    let trace: Value = serde_json::from_str(&saved(|path| profiler.save_trace(path))).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let spans = |name: &str| {
        events
            .iter()
            .filter(|event| event["ph"] == "X" && event["name"] == name)
            .count()
    };
    assert_eq!(
        [HOSTILE, &format!("span {HOSTILE}"), "train", "epoch"].map(spans),
        [3, 3, 3, 1]
    );
}

#[test]
fn an_empty_recording_is_still_a_picture_and_a_report() {
    let profiler = Profiler::new();
    let svg = saved(|path| profiler.save_timeline(path));
    assert!(
        roxmltree::Document::parse(&svg).is_ok() && !svg.contains("NaN"),
        "{svg}"
    );
    assert_eq!(
        (
            profiler.report().bottleneck(),
            profiler.report().waiting_share()
        ),
        (None, 0.0)
    );
}
