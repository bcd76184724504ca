//! Notices that a `shuffle_buffer` does not mix the classes, where only reading the samples tells
//! their labels.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use super::{Stage, lock};

/// How many consecutive labels are compared with the pass's first.
const WINDOW: usize = 64;
/// With more classes than this, two windows of well-mixed samples could have none in common.
const FEW_CLASSES: usize = WINDOW / 2;

/// The labels that each stage of a pass has given, by the stage's id.
#[derive(Default)]
pub(crate) struct ClassWatch(Mutex<HashMap<u64, LabelWindows>>);

#[derive(Default)]
struct LabelWindows {
    /// The classes in the pass's first window.
    first: HashSet<usize>,
    /// Those in the current window, so far.
    latest: HashSet<usize>,
    labels_seen: usize,
}

impl ClassWatch {
    /// Notes a label, and returns whether the classes still look mixed.
    ///
    /// They do not if the few classes that the pass began with have all given way to a few others.
    /// No order in which workers may take well-mixed samples looks like that.
    pub fn note(&self, stage: Stage, class: usize) -> bool {
        let mut stages = lock(&self.0);
        let windows = stages.entry(stage.id).or_default();
        windows.labels_seen += 1;
        if windows.labels_seen <= WINDOW {
            windows.first.insert(class);
            return true;
        }
        windows.latest.insert(class);
        if !windows.labels_seen.is_multiple_of(WINDOW) {
            return true;
        }
        let are_few = windows.first.len().max(windows.latest.len()) <= FEW_CLASSES;
        let is_sorted = are_few && windows.first.is_disjoint(&windows.latest);
        windows.latest.clear();
        !is_sorted
    }
}
