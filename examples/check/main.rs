//! Decodes every sample of a dataset, and reports the bad ones, the classes and the sizes.
//! It exits with 1 after a bad sample or a warning, and with 2 if it cannot begin.
//!
//! ```text
//! cargo run --release --example check -- PetImages
//! cargo run --release --example check --features parquet,remote -- 's3://photos/train-*.parquet'
//! ```

mod lists;
mod open;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use feedline::{Auto, Result, Sample};
use indicatif::ProgressBar;

/// Decodes every sample of a dataset, and reports the bad ones, the classes and the sizes.
#[derive(Parser)]
struct Options {
    /// A folder, zip or tar of classes, a label list, a TensorFlow Datasets folder, or a file or
    /// pattern of TFRecord, tar or Parquet shards
    path: PathBuf,
    /// The column or field of the labels [default: a usual one, if there is one]
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// The column of a list, by name or position, or the field of a record, that gives the image
    /// [default: a usual one]
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// Where a list's images are [default: the folder that it is in]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The split of a TensorFlow Datasets folder
    #[arg(long, value_name = "NAME", default_value = "train")]
    split: String,
    /// Finds the class in a file's name, or in a list's cell
    #[arg(long, value_name = "REGEX")]
    label_pattern: Option<String>,
    /// Splits a list's cell into several labels
    #[arg(long, value_name = "CHARACTER")]
    label_separator: Option<char>,
    /// The classes of a folder or a list, in the order of their labels
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Option<Vec<String>>,
    /// Numbers a folder's classes by their names' values
    #[arg(long)]
    numeric: bool,
    /// Numbers such classes in the order of text, as torchvision does
    #[arg(long, conflicts_with = "numeric")]
    text_order: bool,
    /// Looks for an image in every file of a folder, even in each annotation
    #[arg(long)]
    any_extension: bool,
    /// Takes only a folder's files that have an image's extension
    #[arg(long, conflicts_with = "any_extension")]
    image_extensions_only: bool,
    /// Leaves out all that is named as thumbnails and stray copies are
    #[arg(long)]
    skip_litter: bool,
    /// Takes a folder's thumbnails, recycle bins and stray copies too
    #[arg(long, conflicts_with = "skip_litter")]
    keep_litter: bool,
    /// Leaves out a folder's inner archives, and images of kinds that cannot be read
    #[arg(long)]
    skip_unsupported: bool,
    /// The code page of a zip's names, such as cp932
    #[arg(long, value_name = "NAME")]
    name_encoding: Option<String>,
    /// Reads a folder's images without labels [default: if some are in no subfolder]
    #[arg(long)]
    unlabelled: bool,
}

#[derive(Default)]
struct Tally {
    classes: BTreeMap<String, usize>,
    heights: Vec<usize>,
    widths: Vec<usize>,
    bad: usize,
    warnings: usize,
}

fn main() -> ExitCode {
    ExitCode::from(run(std::env::args_os()))
}

/// Returns the exit code. `python -m feedline check` calls this too.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match check(&Options::parse_from(arguments)) {
        Ok(Tally { bad: 0, warnings: 0, .. }) => 0,
        Ok(_) => 1,
        Err(error) => {
            eprintln!("error: {error}\nto try an option that it names, see --help");
            2
        }
    }
}

fn check(options: &Options) -> Result<Tally> {
    let samples = open::samples(options)?.decode().prefetch(Auto);
    let bar = samples.len().map_or_else(ProgressBar::new_spinner, |len| ProgressBar::new(len as u64));
    let mut tally = Tally::default();
    for sample in bar.wrap_iter(samples.epoch(0)) {
        match sample {
            Ok(sample) => tally.add(&sample)?,
            Err(error) => {
                let rest = if error.ends_pass() { " (nothing after it was read)" } else { "" };
                bar.suspend(|| println!("bad: {error}{rest}"));
                tally.bad += 1;
            }
        }
    }
    bar.finish_and_clear();
    for warning in samples.warnings() {
        println!("warning: {warning}");
        tally.warnings += 1;
    }
    if tally.warnings > 0 {
        println!("to try an option that a warning names, see --help");
    }
    tally.print();
    Ok(tally)
}

impl Tally {
    fn add(&mut self, sample: &Sample<Vec<String>>) -> Result<()> {
        self.heights.push(sample.image()?.height());
        self.widths.push(sample.image()?.width());
        sample.label().iter().for_each(|class| *self.classes.entry(class.clone()).or_default() += 1);
        Ok(())
    }

    fn print(&mut self) {
        for (class, count) in &self.classes {
            println!("class {}: {count}", class.escape_debug());
        }
        if self.classes.is_empty() && !self.heights.is_empty() {
            println!("no labels");
        }
        for (name, sides) in [("height", &mut self.heights), ("width", &mut self.widths)] {
            sides.sort_unstable();
            if let (Some(least), Some(most)) = (sides.first(), sides.last()) {
                println!("{name}: {least} to {most}, median {}", sides[sides.len() / 2]);
            }
        }
        println!("{} good, {} bad", self.heights.len(), self.bad);
    }
}
