//! Decodes every sample of a dataset, and reports the bad ones, the classes, the sizes, and
//! identical files in two classes or two splits. It exits with 1 after a bad sample, a warning or
//! such files, and with 2 if it cannot begin.
//!
//! ```text
//! cargo run --release --example check -- PetImages
//! cargo run --release --example check --features parquet,remote -- 's3://photos/train-*.parquet'
//! ```

mod copies;
mod folders;
mod lists;
mod open;
mod options;
mod shards;
mod split;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use feedline::{Auto, Result, Sample};
use indicatif::ProgressBar;

use self::copies::{Copies, Digest, Listing};
use self::options::Options;
use self::split::Split;

/// What is known of a sample besides its pixels.
struct Noted {
    classes: Vec<String>,
    digest: Digest,
}

/// What the check has found in one split.
#[derive(Default)]
struct Findings {
    /// How many good samples each class has.
    classes: BTreeMap<String, usize>,
    heights: Vec<usize>,
    widths: Vec<usize>,
    bad: usize,
    warnings: usize,
}

fn main() -> ExitCode {
    ExitCode::from(run(std::env::args_os()))
}

/// Runs the command, and returns its exit code. `python -m feedline check` calls this too.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match check(&Options::parse_from(arguments)) {
        Ok(0) => 0,
        Ok(_) => 1,
        Err(error) => {
            eprintln!("error: {error}\nto try an option that it names, see --help");
            2
        }
    }
}

/// Returns how many faults it has reported.
fn check(options: &Options) -> Result<usize> {
    let splits = open::splits(options)?;
    let mut copies = Copies::default();
    let mut faults = 0;
    for (number, split) in splits.iter().enumerate() {
        if splits.len() > 1 {
            println!("split {}", split.name.escape_debug());
        }
        let findings = check_split(split, number, &mut copies)?;
        faults += findings.bad + findings.warnings;
    }
    let names: Vec<_> = splits.into_iter().map(|split| split.name).collect();
    let conflicts = copies.conflicts(&names);
    for conflict in &conflicts {
        println!("{conflict}");
    }
    Ok(faults + conflicts.len())
}

/// Hashes a sample's file, which `decode` does not keep.
fn with_digest(sample: Sample<Vec<String>>) -> Sample<Noted> {
    let digest = Digest::of(sample.encoded_bytes().unwrap_or_default());
    sample.map_label(|classes| Noted { classes, digest })
}

fn check_split(split: &Split, number: usize, copies: &mut Copies) -> Result<Findings> {
    let samples = split.samples.map(with_digest).decode().prefetch(Auto);
    let bar = match samples.len() {
        Some(len) => ProgressBar::new(len as u64),
        None => ProgressBar::new_spinner(),
    };
    let mut findings = Findings::default();
    for sample in bar.wrap_iter(samples.epoch(0)) {
        match sample {
            Ok(sample) => {
                findings.add(&sample)?;
                let Noted { classes, digest } = sample.label();
                let name = sample.name().to_owned();
                copies.add(
                    *digest,
                    Listing {
                        split: number,
                        name,
                        classes: classes.clone(),
                    },
                );
            }
            Err(error) => {
                let rest = if error.ends_pass() {
                    " (nothing after it was read)"
                } else {
                    ""
                };
                bar.suspend(|| println!("bad: {error}{rest}"));
                findings.bad += 1;
            }
        }
    }
    bar.finish_and_clear();
    for warning in samples.warnings() {
        println!("warning: {warning}");
        findings.warnings += 1;
    }
    if findings.bad > 0 || findings.warnings > 0 {
        println!("to try an option that a message names, see --help");
    }
    findings.print();
    Ok(findings)
}

impl Findings {
    fn add(&mut self, sample: &Sample<Noted>) -> Result<()> {
        let image = sample.image()?;
        self.heights.push(image.height());
        self.widths.push(image.width());
        for class in &sample.label().classes {
            *self.classes.entry(class.clone()).or_default() += 1;
        }
        Ok(())
    }

    fn print(&mut self) {
        for (class, count) in &self.classes {
            println!("class {}: {count}", class.escape_debug());
        }
        if self.classes.is_empty() && !self.heights.is_empty() {
            println!("no labels");
        }
        print_range("height", &mut self.heights);
        print_range("width", &mut self.widths);
        println!("{} good, {} bad", self.heights.len(), self.bad);
    }
}

fn print_range(name: &str, sides: &mut [usize]) {
    if sides.is_empty() {
        return;
    }
    sides.sort_unstable();
    let least = sides[0];
    let most = sides[sides.len() - 1];
    let median = sides[sides.len() / 2];
    println!("{name}: {least} to {most}, median {median}");
}
