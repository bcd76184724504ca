use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::{self, ByteLimit};
use super::listing::{image_files, name_of, numbered};
use super::zipped::Zip;
use crate::dataset::{Dataset, InTags, Source};
use crate::error::{Error, Result};
use crate::sample::Sample;

const LAYOUT: &str = "it must have one subfolder of images for each class, such as Cat/1.jpg and Dog/1.jpg";

/// Images in one subfolder for each class, such as `PetImages/Cat/1.jpg`, on disk or in a zip.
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
#[must_use]
pub struct ImageFolder {
    listing: Arc<Listing>,
    limit: ByteLimit,
}

struct Listing {
    /// Absolute, so that changing the working directory later does no harm.
    root: PathBuf,
    archive: Option<Zip>,
    classes: Vec<String>,
    files: Vec<Entry>,
}

struct Entry {
    name: Box<str>,
    place: Place,
    label: usize,
}

enum Place {
    /// The name spells the path.
    Named,
    Path(Box<Path>),
    Member(usize),
}

impl ImageFolder {
    /// Lists the images under `root`: a folder, a zip archive, or a folder inside one, such as
    /// `data.zip/train`.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::list(root.as_ref(), None)
    }

    /// As [`open`](Self::open), with labels numbered by `classes`, so that a validation folder that
    /// lacks a class keeps the training folder's labels. A class that is not listed is an error.
    pub fn open_with_classes(root: impl AsRef<Path>, classes: &[impl AsRef<str>]) -> Result<Self> {
        Self::list(root.as_ref(), Some(classes.iter().map(|class| class.as_ref().to_owned()).collect()))
    }

    /// The images under `root`, in subfolders or not, without labels: a test set.
    pub fn unlabelled(root: impl AsRef<Path>) -> Result<Dataset<Sample<()>>> {
        Self::unlabelled_with_byte_limit(root, ByteLimit::default().0)
    }

    /// As [`unlabelled`](Self::unlabelled), with another [`byte_limit`](Self::byte_limit).
    pub fn unlabelled_with_byte_limit(root: impl AsRef<Path>, bytes: u64) -> Result<Dataset<Sample<()>>> {
        let files = Self { listing: Arc::new(Listing::sorted(root.as_ref())?), limit: ByteLimit(bytes) };
        Ok(files.dataset().relabelled("unlabelled", [], |_| Ok(())))
    }

    fn list(root: &Path, classes: Option<Vec<String>>) -> Result<Self> {
        let mut listing = Listing::sorted(root)?;
        listing.label(classes).map_err(|error| error.with_file(root))?;
        Ok(Self { listing: Arc::new(listing), limit: ByteLimit::default() })
    }

    /// Makes a file of more than `bytes`, as decompressed, a bad sample that is not read. The
    /// default is 1 GiB.
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self { limit: ByteLimit(bytes), ..self }
    }

    /// The classes' names. A label is an index into these.
    pub fn classes(&self) -> &[String] {
        &self.listing.classes
    }

    /// Each file's path relative to the folder, in the dataset's order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.listing.files.iter().map(|file| &*file.name)
    }

    /// Each file's label, in the dataset's order.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = usize> {
        self.listing.files.iter().map(|file| file.label)
    }

    /// The files as encoded samples, in the order of their names.
    pub fn dataset(&self) -> Dataset<Sample> {
        Dataset::from_source(Files(self.listing.clone(), self.limit))
            .weighed_by(Sample::heap_bytes)
            .listed_as(InTags::ALL)
    }
}

impl Listing {
    fn sorted(root: &Path) -> Result<Self> {
        let mut listing = Self::of(root)?;
        listing.files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        if listing.files.is_empty() {
            return Err(
                Error::invalid(format!("there are no images in the folder: {LAYOUT}")).with_file(root)
            );
        }
        match listing.files.array_windows().find(|[a, b]| a.name == b.name) {
            Some([twice, _]) => {
                Err(Error::data(format!("two files are named {}", twice.name)).with_file(root))
            }
            None => Ok(listing),
        }
    }

    fn of(root: &Path) -> Result<Self> {
        let absolute = |path: &Path| std::path::absolute(path).map_err(|cause| Error::io(root, cause));
        let Some(archive) = root.ancestors().find(|path| path.is_file()) else {
            let entry = |path: PathBuf| {
                let name = name_of(&path).into();
                Entry {
                    name,
                    place: if path.to_str().is_some() { Place::Named } else { Place::Path(path.into()) },
                    label: 0,
                }
            };
            let files = image_files(root)?.into_iter().map(entry).collect();
            return Ok(Self { root: absolute(root)?, archive: None, classes: Vec::new(), files });
        };
        let (zip, inside) = (Zip::open(archive)?, name_of(root.strip_prefix(archive).unwrap_or(root)));
        let (folder, members) = zip.image_files(&inside).map_err(|error| error.with_file(archive))?;
        let entry = |(number, name): (usize, String)| Entry {
            name: name.into(),
            place: Place::Member(number),
            label: 0,
        };
        let (archive, files) = (absolute(archive)?, members.into_iter().map(entry).collect());
        Ok(Self { root: archive.join(folder), archive: Some(zip), classes: Vec::new(), files })
    }

    fn label(&mut self, classes: Option<Vec<String>>) -> Result<()> {
        let files = &mut self.files;
        if let Some(stray) = files.iter().find(|file| file.class().is_none()) {
            return Err(Error::invalid(format!("{} is in no class's subfolder: {LAYOUT}", stray.name)));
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
        self.classes = classes.unwrap_or_else(found);
        let labels = numbered(&self.classes)?;
        for file in files {
            let class = file.class().unwrap_or_default();
            let unlisted =
                || Error::invalid(format!("its subfolder \"{class}\" is not in the list of classes"));
            file.label = *labels.get(class).ok_or_else(unlisted)?;
        }
        Ok(())
    }

    fn path(&self, file: &Entry) -> PathBuf {
        match &file.place {
            Place::Path(path) => self.root.join(path),
            Place::Named | Place::Member(_) => self.root.join(&*file.name),
        }
    }
}

impl Entry {
    fn class(&self) -> Option<&str> {
        self.name.split_once('/').map(|(class, _)| class)
    }
}

struct Files(Arc<Listing>, ByteLimit);

impl Source for Files {
    type Item = Sample;

    fn len(&self) -> usize {
        self.0.files.len()
    }

    fn get(&self, index: usize) -> Result<Sample> {
        let file = &self.0.files[index];
        let path = self.0.path(file);
        let bytes = match (&self.0.archive, &file.place) {
            (Some(zip), Place::Member(number)) => {
                zip.read(*number, self.1).map_err(|error| error.with_file(&path))?
            }
            _ => files::read(&path, self.1)?,
        };
        Ok(Sample::encoded(&*file.name, bytes, file.label).read_from(&path))
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.0.files[index].name))
    }

    fn class(&self, index: usize) -> Option<usize> {
        Some(self.0.files[index].label)
    }

    fn version(&self, index: usize) -> u64 {
        match &self.0.archive {
            Some(zip) => zip.version(),
            None => files::version(&self.0.path(&self.0.files[index])),
        }
    }
}

impl fmt::Debug for ImageFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Listing { root, classes, files, .. } = &*self.listing;
        f.debug_struct("ImageFolder")
            .field("root", root)
            .field("classes", &classes.len())
            .field("files", &files.len())
            .finish()
    }
}
