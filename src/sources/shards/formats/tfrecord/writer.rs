//! Writes samples to TFRecord shards.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use image::{DynamicImage, ImageFormat};
use tempfile::TempPath;

use super::example::encode_example;
use super::framing::write_record;
use crate::disk;
use crate::error::{Error, Result};
use crate::sample::Sample;

/// Packs samples into TFRecord shards named `PREFIX-00000-of-00012`, with the features
/// `image/encoded`, `image/filename` and `image/class/label`. See [`Shards`](crate::Shards) for an
/// example.
#[derive(Clone, Debug)]
#[must_use]
pub struct TfRecordWriter {
    prefix: PathBuf,
    samples_per_shard: usize,
    compresses: bool,
}

impl TfRecordWriter {
    /// Makes a writer of uncompressed shards, with 1,024 samples in each.
    pub fn new(prefix: impl Into<PathBuf>) -> Self {
        Self {
            prefix: disk::expand_home(&prefix.into()),
            samples_per_shard: 1024,
            compresses: false,
        }
    }

    /// Sets how many samples go into each shard but the last.
    pub fn samples_per_shard(self, samples_per_shard: usize) -> Self {
        Self {
            samples_per_shard,
            ..self
        }
    }

    /// Compresses each shard with gzip, which gains little on JPEGs and rules out random access.
    pub fn gzip(self) -> Self {
        Self {
            compresses: true,
            ..self
        }
    }

    /// Writes the samples in order, so shuffle them first, and returns the shards' paths.
    ///
    /// An encoded image is stored as it is, and a decoded one as PNG. The shards get their names
    /// only when all are written: an error leaves none. Shards that have this prefix already are
    /// an error, since a pattern would read old and new together.
    pub fn write(&self, samples: impl IntoIterator<Item = Result<Sample>>) -> Result<Vec<PathBuf>> {
        if self.samples_per_shard == 0 {
            return Err(Error::invalid("a shard must hold at least one sample"));
        }
        let folder = self.prepare_folder()?;
        let mut samples = samples.into_iter().peekable();
        let mut unfinished = Vec::new();
        while samples.peek().is_some() {
            let share = samples.by_ref().take(self.samples_per_shard);
            unfinished.push(self.write_shard(&folder, share)?);
        }
        let count = unfinished.len();
        let mut paths = Vec::with_capacity(count);
        for (index, shard) in unfinished.into_iter().enumerate() {
            let path = self.with_suffix(&format!("-{index:05}-of-{count:05}"));
            shard
                .persist(&path)
                .map_err(|cause| Error::io(&path, cause.error))?;
            paths.push(path);
        }
        Ok(paths)
    }

    fn with_suffix(&self, suffix: &str) -> PathBuf {
        let mut path = self.prefix.clone();
        path.as_mut_os_string().push(suffix);
        path
    }

    /// Makes the shards' folder and returns it, unless it has shards with this prefix already.
    fn prepare_folder(&self) -> Result<PathBuf> {
        disk::output_path(&self.prefix)?;
        let first = std::path::absolute(self.with_suffix("-00000-of-"))
            .map_err(|cause| Error::io(&self.prefix, cause))?;
        let folder = first.parent().unwrap_or(&first);
        let failed = |cause| Error::io(folder, cause);
        fs::create_dir_all(folder).map_err(failed)?;
        for entry in fs::read_dir(folder).map_err(failed)?.flatten() {
            let path = entry.path();
            if path
                .as_os_str()
                .as_encoded_bytes()
                .starts_with(first.as_os_str().as_encoded_bytes())
            {
                let reason = "shards with this prefix exist: remove them, or choose another";
                return Err(Error::invalid(reason).with_file(path));
            }
        }
        Ok(folder.to_owned())
    }

    /// Writes a shard under a temporary name. Dropping the result deletes the file.
    fn write_shard(
        &self,
        folder: &Path,
        samples: impl Iterator<Item = Result<Sample>>,
    ) -> Result<TempPath> {
        let failed = |cause: io::Error| Error::io(&self.prefix, cause);
        // The crate's own files can be read only by their owner, and a shard must not be so.
        let unfinished = tempfile::Builder::new()
            .make_in(folder, |path| File::create_new(path))
            .map_err(failed)?;
        let write_all = |out: &mut dyn Write| -> Result<()> {
            for sample in samples {
                write_record(out, &example_of(&sample?)?).map_err(failed)?;
            }
            Ok(())
        };
        let mut file = BufWriter::new(unfinished.as_file());
        if self.compresses {
            let mut compressed = GzEncoder::new(&mut file, Compression::default());
            write_all(&mut compressed)?;
            compressed.finish().map_err(failed)?;
        } else {
            write_all(&mut file)?;
        }
        file.flush().map_err(failed)?;
        drop(file);
        unfinished.as_file().sync_all().map_err(failed)?;
        Ok(unfinished.into_temp_path())
    }
}

fn example_of(sample: &Sample) -> Result<Vec<u8>> {
    let label = i64::try_from(*sample.label()).map_err(|cause| sample.blame(Error::data(cause)))?;
    if let Some(file) = sample.encoded_bytes() {
        return Ok(encode_example(sample.name(), file.to_vec(), label));
    }
    let mut file = io::Cursor::new(Vec::new());
    DynamicImage::from(sample.image()?)
        .write_to(&mut file, ImageFormat::Png)
        .map_err(|cause| sample.blame(Error::data(cause)))?;
    Ok(encode_example(sample.name(), file.into_inner(), label))
}
