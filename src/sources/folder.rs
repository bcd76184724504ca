use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::listing::{image_files, name_of};
use crate::dataset::{Dataset, Source};
use crate::error::{Error, Result};
use crate::image::Sample;
use crate::random::mix;

/// A file larger than this is refused without being read.
const MOST_FILE_BYTES: u64 = 2 << 30;

/// Images in one subfolder for each class, such as `PetImages/Cat/1.jpg`.
///
/// Classes are numbered in the order of their names. Files are found at any depth by their
/// extension, in any letter case; hidden files and folders are left out. Opening lists the files
/// and reads none of them.
///
/// ```
/// let pets = feedline::ImageFolder::open("assets/pets")?;
/// assert_eq!(pets.classes(), ["Cat", "Dog"]);
/// let first = pets.dataset().decode().epoch(0).next().unwrap()?;
/// assert_eq!((first.name(), *first.label()), ("Cat/chelsea.jpg", 0));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
pub struct ImageFolder(Arc<Listing>);

struct Listing {
    root: PathBuf,
    classes: Vec<String>,
    files: Vec<Entry>,
}

struct Entry {
    name: Box<str>,
    /// Only where the name does not spell it.
    path: Option<Box<Path>>,
    label: usize,
}

impl ImageFolder {
    /// Lists the images under `root`.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::list(root.as_ref(), None)
    }

    /// As [`open`](Self::open), with labels numbered by `classes`, so that a validation folder that
    /// lacks a class keeps the training folder's labels. A class that is not listed is an error.
    pub fn open_with_classes(root: impl AsRef<Path>, classes: &[impl AsRef<str>]) -> Result<Self> {
        Self::list(root.as_ref(), Some(classes.iter().map(|class| class.as_ref().to_owned()).collect()))
    }

    fn list(root: &Path, classes: Option<Vec<String>>) -> Result<Self> {
        let entry = |path: PathBuf| Entry {
            name: name_of(&path).into(),
            path: path.to_str().is_none().then(|| path.into()),
            label: 0,
        };
        let mut files: Vec<_> = image_files(root)?.into_iter().map(entry).collect();
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let refusal = |reason: String| Error::invalid(reason).with_file(root);
        let layout = "it must have one subfolder of images for each class, such as Cat/1.jpg and Dog/1.jpg";
        if files.is_empty() {
            return Err(refusal(format!("there are no images in the folder: {layout}")));
        }
        if let Some(stray) = files.iter().find(|file| file.class().is_none()) {
            return Err(refusal(format!("{} is in no class's subfolder: {layout}", stray.name)));
        }
        let found = || {
            files
                .iter()
                .filter_map(Entry::class)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(str::to_owned)
                .collect()
        };
        let classes: Vec<String> = classes.unwrap_or_else(found);
        let labels: HashMap<_, _> = classes.iter().map(String::as_str).zip(0..).collect();
        if labels.len() < classes.len() {
            return Err(refusal("the list of classes has a name twice".into()));
        }
        for file in &mut files {
            let class = file.class().unwrap_or_default();
            file.label = *labels
                .get(class)
                .ok_or_else(|| refusal(format!("its subfolder \"{class}\" is not in the list of classes")))?;
        }
        // Absolute, so that changing the working directory later does no harm.
        let root = std::path::absolute(root).map_err(|cause| Error::io(root, cause))?;
        Ok(Self(Arc::new(Listing { root, classes, files })))
    }

    /// The classes' names. A label is an index into these.
    pub fn classes(&self) -> &[String] {
        &self.0.classes
    }

    /// Each file's path relative to the folder, in the dataset's order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.files.iter().map(|file| &*file.name)
    }

    /// Each file's label, in the dataset's order.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.files.iter().map(|file| file.label)
    }

    /// The files as encoded samples, in the order of their names.
    pub fn dataset(&self) -> Dataset<Sample> {
        Dataset::from_source(Files(self.0.clone())).weigh_with(Sample::heap_bytes)
    }
}

impl Entry {
    fn class(&self) -> Option<&str> {
        self.name.split_once('/').map(|(class, _)| class)
    }
}

struct Files(Arc<Listing>);

impl Files {
    fn path(&self, index: usize) -> PathBuf {
        let file = &self.0.files[index];
        self.0.root.join(file.path.as_deref().unwrap_or(Path::new(&*file.name)))
    }
}

impl Source for Files {
    type Item = Sample;

    fn len(&self) -> usize {
        self.0.files.len()
    }

    fn get(&self, index: usize) -> Result<Sample> {
        let (file, path) = (&self.0.files[index], self.path(index));
        let bytes = read(&path).map_err(|error| error.with_file(&path))?;
        Ok(Sample::encoded(&*file.name, bytes, file.label).read_from(&path))
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.0.files[index].name))
    }

    fn class(&self, index: usize) -> Option<usize> {
        Some(self.0.files[index].label)
    }

    fn version(&self, index: usize) -> u64 {
        fs::metadata(self.path(index)).map_or(0, |file| version_of(&file))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    let len = file.metadata()?.len();
    if len > MOST_FILE_BYTES {
        return Err(Error::data(format!(
            "the file has {len} bytes, and an image file may have {MOST_FILE_BYTES}"
        )));
    }
    let mut bytes = Vec::with_capacity(len as usize);
    file.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn version_of(file: &Metadata) -> u64 {
    let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    // Copying and unpacking can keep the modification time; nothing can keep the change time.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        mix([file.ctime() as u64, file.ctime_nsec() as u64])
    };
    #[cfg(not(unix))]
    let changed = 0;
    mix([file.len(), modified.map_or(0, |time| time.as_nanos() as u64), changed])
}

impl fmt::Debug for ImageFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Listing { root, classes, files } = &*self.0;
        f.debug_struct("ImageFolder")
            .field("root", root)
            .field("classes", &classes.len())
            .field("files", &files.len())
            .finish()
    }
}
