//! Finds identical files that are in two classes, or in two splits.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

/// A report names no more copies of one file than this.
const MOST_NAMED: usize = 4;

/// Stands for a file's bytes. Among 100 million files of one size, two that differ have the same
/// with a chance of 1 in 4,000.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest {
    len: usize,
    hash: u64,
}

impl Digest {
    pub fn of(file: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        file.hash(&mut hasher);
        Self {
            len: file.len(),
            hash: hasher.finish(),
        }
    }
}

/// One place where a file was found.
pub struct Listing {
    /// The number of its split.
    pub split: usize,
    pub name: String,
    pub classes: Vec<String>,
}

/// Every file so far, with all the places where it was found.
#[derive(Default)]
pub struct Copies(HashMap<Digest, Vec<Listing>>);

impl Copies {
    pub fn add(&mut self, digest: Digest, listing: Listing) {
        // Most files have no copy, and a vector that grows by itself starts with room for four.
        self.0
            .entry(digest)
            .or_insert_with(|| Vec::with_capacity(1))
            .push(listing);
    }

    /// Returns a line for each file that leaks between splits, or whose labels contradict each
    /// other. Copies within one class of one split do no such harm.
    pub fn conflicts(&self, split_names: &[String]) -> Vec<String> {
        let mut lines = Vec::new();
        for listings in self.0.values().filter(|listings| listings.len() > 1) {
            let splits: BTreeSet<_> = listings.iter().map(|listing| listing.split).collect();
            let labelled = listings
                .iter()
                .filter(|listing| !listing.classes.is_empty());
            let labels: BTreeSet<_> = labelled
                .map(|listing| BTreeSet::from_iter(&listing.classes))
                .collect();
            let harm = match (splits.len() > 1, labels.len() > 1) {
                (true, true) => "different splits and classes",
                (true, false) => "different splits",
                (false, true) => "different classes",
                (false, false) => continue,
            };
            lines.push(format!(
                "identical, in {harm}: {}",
                describe_all(listings, split_names)
            ));
        }
        lines.sort();
        lines
    }
}

fn describe_all(listings: &[Listing], split_names: &[String]) -> String {
    // The first of each split and label goes before the rest, so that those named show the
    // conflict.
    let mut seen = BTreeSet::new();
    let mut firsts = Vec::new();
    let mut others = Vec::new();
    for listing in listings {
        let is_first = seen.insert((listing.split, &listing.classes));
        if is_first {
            firsts.push(listing);
        } else {
            others.push(listing);
        }
    }
    let named = firsts.into_iter().chain(others).take(MOST_NAMED);
    let mut described: Vec<_> = named
        .map(|listing| describe(listing, split_names))
        .collect();
    if listings.len() > MOST_NAMED {
        described.push(format!("and {} more", listings.len() - MOST_NAMED));
    }
    described.join(", ")
}

fn describe(listing: &Listing, split_names: &[String]) -> String {
    let mut text = listing.name.escape_debug().to_string();
    if split_names.len() > 1 {
        text += &format!(" in {}", split_names[listing.split].escape_debug());
    }
    if !listing.classes.is_empty() {
        text += &format!(" ({})", listing.classes.join(", ").escape_debug());
    }
    text
}
