//! How listing grows with the number of files, and how parallel reads hide a server's latency.
//!
//! ```text
//! cargo bench --bench sources --features remote -- [MOST_FILES]
//! ```

#[cfg(feature = "remote")]
#[path = "../tests/support/http_server.rs"]
mod http_server;
mod support;

use std::fs;
use std::time::Instant;

use feedline::{Error, ImageFolder, Result};

const CLASSES: usize = 1000;

fn main() -> Result<()> {
    #[cfg(feature = "remote")]
    latency()?;
    let most =
        support::arguments().first().map_or(Ok(1_000_000), |most| most.parse()).map_err(Error::other)?;
    listing(most)
}

fn listing(most: usize) -> Result<()> {
    let (root, mut made) = (tempfile::tempdir()?, 0);
    (0..CLASSES).try_for_each(|class| fs::create_dir(root.path().join(format!("n{class:08}"))))?;
    let before = support::peak_megabytes();
    for files in [most / 100, most / 10, most] {
        for file in made..files {
            fs::File::create(root.path().join(format!("n{0:08}/n{0:08}_{file}.JPEG", file % CLASSES)))?;
        }
        made = files;
        let start = Instant::now();
        let listed = ImageFolder::open(&root)?.dataset().len().unwrap_or_default();
        print!("listing {listed} files: {:.3} s", start.elapsed().as_secs_f64());
        match support::peak_megabytes().zip(before) {
            Some((peak, before)) => println!(", {:.0} MB at the peak", peak - before),
            None => println!(),
        }
    }
    Ok(())
}

#[cfg(feature = "remote")]
fn latency() -> Result<()> {
    use http_server::{Reply, Server};

    let folder = tempfile::tempdir()?;
    let photos = ImageFolder::open("assets/pets")?.dataset();
    let shard =
        fs::read(&feedline::TfRecordWriter::new(folder.path().join("pets")).write(photos.epoch(0))?[0])?;
    let server = Server::start(move |_, _| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        Reply::Whole(shard.clone())
    });
    let shards = feedline::Shards::tfrecord(format!("http://{}/{{1..8}}", server.address))?;
    let rate = |at_once: usize| {
        let records = shards.clone().interleave(at_once, at_once).stream();
        support::median_rate(std::time::Duration::from_secs(1), || {
            records.epoch(0).map(|record| record.map(|_| 1)).sum()
        })
    };
    let (one, eight) = (rate(1)?, rate(8)?);
    println!(
        "50 ms to first byte: {one:.0} records/s a shard at a time, {eight:.0} with 8 at once: {:.1} times",
        eight / one
    );
    Ok(())
}
