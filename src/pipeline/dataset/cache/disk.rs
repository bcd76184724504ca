use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::replay::Order;
use super::{Entry, Store, entry};
use crate::error::{Error, Result};
use crate::language::spelled;
use crate::pipeline::dataset::Outline;
use crate::pipeline::random::{hash_bytes, mix};
use crate::pipeline::runtime::{Run, Stage};

/// An unfinished file this old belongs to a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// Where and how [`cache_on_disk`](crate::Dataset::cache_on_disk) keeps its files.
///
/// Entries are checksummed and appear atomically, so a crash or a full disk costs only recomputing,
/// and any number of processes can share the folder, with no lock. They are tied to the stages
/// before the cache and to each source file's size and times.
///
/// ```
/// use feedline::{Dataset, DiskCache};
///
/// # let folder = tempfile::tempdir()?;
/// let cache = DiskCache::new(folder.path(), "squares, version 1").up_to(1 << 30);
/// let squares = Dataset::range(0..4).map(|x| x * x).cache_on_disk(&cache);
/// assert!(squares.epoch(0).map(Result::unwrap).eq([0, 1, 4, 9]));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DiskCache {
    pub(super) folder: PathBuf,
    tag: String,
    limit: Option<u64>,
    pub(super) is_checked: bool,
}

impl DiskCache {
    /// A cache under `folder`, which is made if need be.
    ///
    /// feedline cannot see into closures, generators, `from_vec`'s items or a `Source` without names,
    /// so `tag` stands for them: give each such source a tag of its own, and change it when they change.
    /// A tag that was not changed is an error if one of the few entries that are computed again shows it.
    pub fn new(folder: impl Into<PathBuf>, tag: &str) -> Self {
        Self {
            folder: crate::disk::expand_home(&folder.into()),
            tag: tag.to_owned(),
            limit: None,
            is_checked: true,
        }
    }

    /// Stops adding entries when this pipeline's files total `bytes`. Each process counts what it
    /// finds at its start and what it writes itself.
    #[must_use]
    pub fn up_to(self, bytes: u64) -> Self {
        Self { limit: Some(bytes), ..self }
    }

    /// Serves the entries without computing any again: for values that differ from run to run.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { is_checked: false, ..self }
    }
}

pub(super) struct DiskStore {
    folder: PathBuf,
    fingerprint: u64,
    limit: Option<u64>,
    used: AtomicU64,
    is_prepared: OnceLock<()>,
    stage: Stage,
}

impl DiskStore {
    pub fn new(cache: &DiskCache, outline: &Outline) -> Self {
        let fingerprint = mix([outline.fingerprint, hash_bytes(&cache.tag)]);
        Self {
            folder: cache.folder.join(format!("v{}-{fingerprint:016x}", entry::FORMAT_VERSION)),
            fingerprint,
            limit: cache.limit,
            used: AtomicU64::new(0),
            is_prepared: OnceLock::new(),
            stage: outline.stage(),
        }
    }

    fn value_file(&self, Entry { id, stamp }: Entry) -> (PathBuf, Vec<u8>) {
        // Spread over subfolders, since some file systems slow down with millions of files in one.
        (self.folder.join(format!("{:02x}/{id:016x}", id as u8)), entry::header(self.fingerprint, id, stamp))
    }

    fn order_file(&self, name: u64) -> (PathBuf, Vec<u8>) {
        (self.folder.join(format!("orders/{name:016x}")), entry::header(self.fingerprint, name, 0))
    }

    fn read<T: DeserializeOwned>(&self, run: &Run, (path, header): (PathBuf, Vec<u8>)) -> Option<T> {
        let decoded = entry::decode(&header, &fs::read(&path).ok()?)?;
        decoded.inspect_err(|cause| self.warn(run, &path, cause)).ok()
    }

    fn write(&self, run: &Run, (path, header): (PathBuf, Vec<u8>), value: &impl Serialize) -> Result<()> {
        if self.limit.is_some_and(|limit| self.used.load(SeqCst) >= limit) && !path.exists() {
            return Ok(());
        }
        let bytes = entry::encode(header, value).map_err(|cause| {
            Error::invalid(spelled(
                format!("the element cannot be serialized with postcard: {cause}"),
                "the element, or its label, cannot be pickled: put the cache before the function that makes it".into(),
            ))
        })?;
        let replaced = fs::metadata(&path).map_or(0, |old| old.len());
        let grown = |used: u64| {
            Some((used + bytes.len() as u64).saturating_sub(replaced))
                .filter(|&sum| self.limit.is_none_or(|limit| sum <= limit))
        };
        if self.used.fetch_update(SeqCst, SeqCst, grown).is_ok() {
            // A full disk must not end the training run: the entry is computed again next time.
            self.publish(&path, &bytes).unwrap_or_else(|cause| self.warn(run, &path, &cause));
        }
        Ok(())
    }

    /// Writes a file under another name and renames it, so that readers see all of it or none.
    fn publish(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let unfinished = self.folder.join("unfinished");
        fs::create_dir_all(&unfinished)?;
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        // Made as any file is, so that the umask decides who else can share the cache.
        let mut file = tempfile::Builder::new().make_in(unfinished, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    }

    fn warn(&self, run: &Run, path: &Path, cause: &dyn std::error::Error) {
        let text = format!("cache: {}: {cause}; such entries are computed again", path.display());
        run.warnings.raise(self.stage, "lost entries", &text);
    }

    fn sweep_and_measure(&self) {
        let files =
            |folder| WalkDir::new(folder).into_iter().flatten().filter(|found| found.file_type().is_file());
        for unfinished in files(self.folder.join("unfinished")) {
            let age = unfinished.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
            if age > Some(ABANDONED_AFTER) {
                // Another process may have swept it first.
                let _ = fs::remove_file(unfinished.path());
            }
        }
        if self.limit.is_some() {
            let sizes = files(self.folder.clone()).filter_map(|found| Some(found.metadata().ok()?.len()));
            self.used.store(sizes.sum(), SeqCst);
        }
    }
}

impl<T: Serialize + DeserializeOwned> Store<T> for DiskStore {
    fn is_durable(&self) -> bool {
        true
    }

    fn prepare(&self, run: &Run) -> Result<()> {
        if self.is_prepared.get().is_none() {
            match fs::create_dir_all(&self.folder) {
                Err(cause)
                    if matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) =>
                {
                    self.warn(run, &self.folder, &cause);
                }
                made => made.map_err(|cause| Error::io(&self.folder, cause).ending_pass())?,
            }
            self.is_prepared.get_or_init(|| self.sweep_and_measure());
        }
        Ok(())
    }

    fn is_empty(&self) -> bool {
        fs::read_dir(&self.folder).is_ok_and(|mut entries| entries.next().is_none())
    }

    fn holds(&self, entry: Entry) -> bool {
        let (path, header) = self.value_file(entry);
        let mut found = [0; entry::HEADER_BYTES];
        File::open(path).and_then(|mut file| file.read_exact(&mut found)).is_ok() && header == found
    }

    fn get(&self, run: &Run, entry: Entry) -> Option<T> {
        self.read(run, self.value_file(entry))
    }

    fn put(&self, run: &Run, entry: Entry, value: &T) -> Result<()> {
        self.write(run, self.value_file(entry), value)
    }

    fn get_order(&self, run: &Run, name: u64) -> Option<Order> {
        self.read(run, self.order_file(name))
    }

    fn put_order(&self, run: &Run, name: u64, order: Order) {
        self.write(run, self.order_file(name), &order).expect("tags and positions always serialize");
    }
}
