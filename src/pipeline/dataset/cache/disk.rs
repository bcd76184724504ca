//! A cache's store on disk, with a file for each value.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::{DirEntry, WalkDir};

use super::file_format::{self, FORMAT_VERSION, HEADER_BYTES};
use super::store::{CacheKey, CacheStore, RecordedOrder};
use crate::error::{Error, Result};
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
    /// feedline cannot see into closures, generators, `from_vec`'s items or a `Source` without
    /// names, so `tag` stands for them: give each such source a tag of its own, and change it when
    /// they change. A tag that was not changed is an error if one of the few entries that are
    /// computed again shows it.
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
        Self {
            limit: Some(bytes),
            ..self
        }
    }

    /// Serves the entries without computing any again: for values that differ from run to run.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self {
            is_checked: false,
            ..self
        }
    }
}

pub(super) struct DiskStore {
    /// This pipeline's subfolder of the cache's folder.
    folder: PathBuf,
    fingerprint: u64,
    limit: Option<u64>,
    /// The bytes of its files. Without a limit, only those that this process wrote.
    used: AtomicU64,
    is_prepared: OnceLock<()>,
    stage: Stage,
}

/// Where a value is kept, and what its file must begin with.
struct CacheFile {
    path: PathBuf,
    header: Vec<u8>,
}

impl DiskStore {
    pub fn new(cache: &DiskCache, outline: &Outline) -> Self {
        let fingerprint = mix([outline.fingerprint, hash_bytes(&cache.tag)]);
        Self {
            folder: cache
                .folder
                .join(format!("v{FORMAT_VERSION}-{fingerprint:016x}")),
            fingerprint,
            limit: cache.limit,
            used: AtomicU64::new(0),
            is_prepared: OnceLock::new(),
            stage: outline.stage(),
        }
    }

    fn value_file(&self, CacheKey { id, stamp }: CacheKey) -> CacheFile {
        // There are subfolders, since some file systems slow down with millions of files in one.
        let path = self.folder.join(format!("{:02x}/{id:016x}", id as u8));
        CacheFile {
            path,
            header: file_format::header(self.fingerprint, id, stamp),
        }
    }

    fn order_file(&self, name: u64) -> CacheFile {
        let path = self.folder.join(format!("orders/{name:016x}"));
        CacheFile {
            path,
            header: file_format::header(self.fingerprint, name, 0),
        }
    }

    fn read<T: DeserializeOwned>(&self, run: &Run, file: CacheFile) -> Option<T> {
        let bytes = fs::read(&file.path).ok()?;
        match file_format::decode(&file.header, &bytes)? {
            Ok(value) => Some(value),
            Err(cause) => {
                self.warn(run, &file.path, &cause);
                None
            }
        }
    }

    fn write(
        &self,
        run: &Run,
        CacheFile { path, header }: CacheFile,
        value: &impl Serialize,
    ) -> Result<()> {
        let is_full = self
            .limit
            .is_some_and(|limit| self.used.load(SeqCst) >= limit);
        if is_full && !path.exists() {
            return Ok(());
        }
        let bytes = file_format::encode(header, value).map_err(|cause| {
            Error::invalid(format!(
                "the element, or its label, cannot be serialized or pickled ({cause}): put the \
                 cache before the function that makes it"
            ))
        })?;
        let replaced = fs::metadata(&path).map_or(0, |old| old.len());
        if !self.try_reserve(bytes.len() as u64, replaced) {
            return Ok(());
        }
        // A full disk must not end the training run: the entry is computed again next time.
        if let Err(cause) = self.publish(&path, &bytes) {
            self.warn(run, &path, &cause);
        }
        Ok(())
    }

    /// Counts a file of `added` bytes that takes the place of one of `removed`, if it fits the
    /// limit.
    fn try_reserve(&self, added: u64, removed: u64) -> bool {
        let grow = |used: u64| {
            let grown = (used + added).saturating_sub(removed);
            self.limit
                .is_none_or(|limit| grown <= limit)
                .then_some(grown)
        };
        self.used.fetch_update(SeqCst, SeqCst, grow).is_ok()
    }

    /// Writes a file under another name and renames it, so that readers see all of it or none.
    fn publish(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let unfinished = self.folder.join("unfinished");
        fs::create_dir_all(&unfinished)?;
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        // It is made as any file is, so that the umask decides who else can share the cache.
        let mut file =
            tempfile::Builder::new().make_in(unfinished, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    }

    fn warn(&self, run: &Run, path: &Path, cause: &dyn std::error::Error) {
        let text = format!(
            "cache: {}: {cause}; such entries are computed again",
            path.display()
        );
        run.warnings.raise(self.stage, "lost entries", &text);
    }

    fn remove_abandoned_files(&self) {
        for unfinished in files_in(&self.folder.join("unfinished")) {
            if age_of(&unfinished) > Some(ABANDONED_AFTER) {
                // Another process may have removed it first.
                let _ = fs::remove_file(unfinished.path());
            }
        }
    }

    fn count_used_bytes(&self) {
        let sizes = files_in(&self.folder).filter_map(|file| Some(file.metadata().ok()?.len()));
        self.used.store(sizes.sum(), SeqCst);
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|found| found.file_type().is_file())
}

fn age_of(file: &DirEntry) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

impl<T: Serialize + DeserializeOwned> CacheStore<T> for DiskStore {
    fn is_durable(&self) -> bool {
        true
    }

    fn prepare(&self, run: &Run) -> Result<()> {
        if self.is_prepared.get().is_some() {
            return Ok(());
        }
        if let Err(cause) = fs::create_dir_all(&self.folder) {
            // A full disk only costs time. Any other failure is a mistake in the folder's name.
            if !matches!(
                cause.kind(),
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
            ) {
                return Err(Error::io(&self.folder, cause).ending_pass());
            }
            self.warn(run, &self.folder, &cause);
        }
        self.is_prepared.get_or_init(|| {
            self.remove_abandoned_files();
            if self.limit.is_some() {
                self.count_used_bytes();
            }
        });
        Ok(())
    }

    fn is_empty(&self) -> bool {
        fs::read_dir(&self.folder).is_ok_and(|mut entries| entries.next().is_none())
    }

    fn holds(&self, key: CacheKey) -> bool {
        let CacheFile { path, header } = self.value_file(key);
        let mut found = [0; HEADER_BYTES];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut found));
        read.is_ok() && header == found
    }

    fn get(&self, run: &Run, key: CacheKey) -> Option<T> {
        self.read(run, self.value_file(key))
    }

    fn put(&self, run: &Run, key: CacheKey, value: &T) -> Result<()> {
        self.write(run, self.value_file(key), value)
    }

    fn get_order(&self, run: &Run, name: u64) -> Option<RecordedOrder> {
        self.read(run, self.order_file(name))
    }

    fn put_order(&self, run: &Run, name: u64, order: RecordedOrder) {
        self.write(run, self.order_file(name), &order)
            .expect("tags and positions always serialize");
    }
}
