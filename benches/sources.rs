//! Measures how opening a folder and a label list grows with the number of files.
//!
//! ```text
//! cargo bench --bench sources -- [MOST_FILES]
//! ```

mod support;

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use feedline::{Error, ImageFolder, Manifest, Result};

const CLASSES: usize = 1000;

fn main() -> Result<()> {
    let arguments = support::arguments();
    // This is how `lists` calls the program again.
    if let [list, folder] = &arguments[..] {
        return open_list(list, folder);
    }
    let most = match arguments.first() {
        Some(most) => most.parse().map_err(Error::other)?,
        None => 1_000_000,
    };
    listing(most)
}

/// Lists a folder of empty files, which grows tenfold twice.
fn listing(most: usize) -> Result<()> {
    let root = tempfile::tempdir()?;
    for class in 0..CLASSES {
        fs::create_dir(root.path().join(format!("n{class:08}")))?;
    }
    let mut made = 0;
    let before = support::peak_megabytes();
    for files in [most / 100, most / 10, most] {
        for file in made..files {
            fs::File::create(root.path().join(name_of(file)))?;
        }
        made = files;
        let start = Instant::now();
        let listed = ImageFolder::open(&root)?
            .dataset()
            .len()
            .unwrap_or_default();
        report(&format!("listing {listed} files"), start, before);
    }
    lists(root.path(), most)
}

fn name_of(file: usize) -> String {
    format!("n{0:08}/n{0:08}_{file}.JPEG", file % CLASSES)
}

/// Opens a list of each kind. Each gets a new process, since a peak of memory never falls.
fn lists(root: &Path, rows: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for kind in ["csv", "txt", "jsonl"] {
        let path = folder.path().join("list").with_extension(kind);
        let mut list = BufWriter::new(fs::File::create(&path)?);
        if kind == "csv" {
            writeln!(list, "id,label")?;
        }
        for row in 0..rows {
            let name = name_of(row);
            let class = row % CLASSES;
            match kind {
                "csv" => writeln!(list, "{name},{class}")?,
                "txt" => writeln!(list, "{name} {class}")?,
                _ => writeln!(list, r#"{{"id": "{name}", "label": {class}}}"#)?,
            }
        }
        list.flush()?;
        Command::new(std::env::current_exe()?)
            .arg(path)
            .arg(root)
            .status()?;
    }
    Ok(())
}

fn open_list(list: &str, folder: &str) -> Result<()> {
    let before = support::peak_megabytes();
    let start = Instant::now();
    let samples = if list.ends_with(".txt") {
        Manifest::open(list, folder, 0)?.labelled(1)?
    } else {
        Manifest::open(list, folder, "id")?.labelled("label")?
    };
    let rows = samples.len().unwrap_or_default();
    let kind = list.rsplit('.').next().unwrap_or_default();
    report(
        &format!("a {kind} list of {rows} rows, with its folder"),
        start,
        before,
    );
    Ok(())
}

fn report(what: &str, start: Instant, megabytes_before: Option<f64>) {
    print!("{what}: {:.3} s", start.elapsed().as_secs_f64());
    match support::peak_megabytes().zip(megabytes_before) {
        Some((peak, before)) => println!(", {:.0} MB at the peak", peak - before),
        None => println!(),
    }
}
