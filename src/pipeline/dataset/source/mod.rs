//! The stages that begin a pipeline. Those in this file have random access.

mod generator;

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::element::ElementIdentity;
use super::order::sorted_by_class;
use super::{Dataset, Element, Lookup, Outline, ReadChecksums, Request, SourceRecord, Tag, Value};
use crate::error::Result;
use crate::pipeline::profile::Role;
use crate::pipeline::random::{hash_bytes, mix};
use crate::pipeline::runtime::Stage;

/// Your own data, with random access. Over a source, shuffling is global and resuming is a seek.
///
/// ```
/// use feedline::{Dataset, Source};
///
/// struct Squares;
///
/// impl Source for Squares {
///     type Item = usize;
///
///     fn len(&self) -> usize {
///         4
///     }
///
///     fn get(&self, index: usize) -> feedline::Result<usize> {
///         Ok(index * index)
///     }
/// }
///
/// let squares: Result<Vec<_>, _> = Dataset::from_source(Squares).epoch(0).collect();
/// assert_eq!(squares?, [0, 1, 4, 9]);
/// # Ok::<(), feedline::Error>(())
/// ```
pub trait Source: Send + Sync + 'static {
    /// The type of the elements.
    type Item: Send + 'static;

    /// The number of elements. It must not change.
    fn len(&self) -> usize;

    /// Reads an element. Called from several threads at once; an `Err` is a bad sample.
    fn get(&self, index: usize) -> Result<Self::Item>;

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A name that no other element has; give all elements one, or none. Splits, draws and caches
    /// follow the name, so they stay the same when elements are added. Without it they follow the
    /// index.
    fn name(&self, _index: usize) -> Option<Cow<'_, str>> {
        None
    }

    /// The element's class, for stratified splits and balanced sampling.
    fn class(&self, _index: usize) -> Option<usize> {
        None
    }

    /// What each class is called, so that [`concat`](Dataset::concat) can refuse sources that
    /// number them differently.
    fn class_names(&self) -> Option<&[String]> {
        None
    }

    /// A number that is the same for all elements, of any source, that are read from one file, such
    /// as a hash of its absolute path. Give all elements one, or none. A split keeps such elements
    /// on one side. Without it, elements are of one file if they have the same name in sources that
    /// list the same names.
    fn origin(&self, _index: usize) -> Option<u64> {
        None
    }

    /// A number that changes whenever the element does, such as a hash of a file's size and time.
    /// A disk cache recomputes an entry whose version has changed.
    fn version(&self, _index: usize) -> u64 {
        0
    }
}

/// What one of feedline's own sources knows of its files, besides what [`Source`] asks for.
#[derive(Default)]
pub(crate) struct SourceFiles {
    /// How many bytes all the names begin with that a split must not depend on.
    pub common_folder: usize,
    pub checksums: Option<ReadChecksums>,
    /// Gives every element's [version](Source::version), sooner than asking for each in turn would.
    pub all_versions: Option<Box<dyn Fn() -> Vec<u64> + Send + Sync>>,
    /// Whether each read is a request to a server.
    pub are_remote: bool,
}

impl<T: Send + 'static> Dataset<T> {
    /// The elements of a [`Source`], in its order.
    pub fn from_source(source: impl Source<Item = T>) -> Self {
        let names = || (0..source.len()).map_while(|index| source.name(index));
        let are_absolute = names()
            .next()
            .is_some_and(|name| Path::new(&*name).is_absolute());
        let common_folder = if are_absolute {
            common_folder_len(names())
        } else {
            0
        };
        Self::from_source_of_files(
            source,
            SourceFiles {
                common_folder,
                ..SourceFiles::default()
            },
        )
    }

    pub(crate) fn from_source_of_files(source: impl Source<Item = T>, files: SourceFiles) -> Self {
        let source = Arc::new(source);
        let len = source.len();
        let has_names = len > 0 && source.name(0).is_some();
        let ids = (0..if has_names { len } else { 0 }).map(|index| id_of(&*source, index, 0));
        let mut outline = Outline::beginning_with("read", Role::Read)
            .fingerprinting("read", [len as u64].into_iter().chain(ids));
        outline.last.is_opaque = !has_names;
        outline.last.may_list_copies = len > 0 && source.origin(0).is_some();
        outline
            .facts
            .classes
            .set_names(source.class_names().unwrap_or_default());
        outline.facts.sorted_by_class = sorted_by_class(len, |index| source.class(index));
        let versioned = source.clone();
        outline.sources.push(SourceRecord {
            has_common_folder: files.common_folder > 0,
            version: Some(Arc::new(move || {
                let Some(all_versions) = &files.all_versions else {
                    return mix((0..len).map(|index| stamp_of(&*versioned, index)));
                };
                let versions = all_versions().into_iter().enumerate();
                mix(versions.map(|(index, version)| stamp_at(&*versioned, index, version)))
            })),
            labels: hash_of_classes(&*source),
            checksums: files.checksums,
            ..SourceRecord::default()
        });
        if files.are_remote {
            outline = outline.asking_a_server();
        }

        let stage = outline.stage();
        let tagger = Tagger {
            common_folder: files.common_folder,
            // Without names, nothing says that two sources hold the same data.
            listing: if has_names {
                outline.fingerprint
            } else {
                stage.id
            },
        };
        let lookup = Lookup::new(len, move |request, index| {
            let tag = tagger.tag(&*source, request, index);
            let source = source.clone();
            Element::new(
                tag,
                Value::deferred(move |run| run.work(stage, || read(&*source, index))),
            )
        });
        Self::indexed(outline, lookup)
    }

    /// Clones of the vector's items, in order.
    pub fn from_vec(items: Vec<T>) -> Self
    where
        T: Clone + Sync,
    {
        let mut outline = Outline::beginning_with("from_vec", Role::Buffer)
            .fingerprinting("from_vec", [items.len() as u64]);
        outline.last.is_opaque = true;
        let stage = outline.stage();
        let items = Arc::new(items);
        let lookup = Lookup::new(items.len(), move |request, index| {
            let items = items.clone();
            let value = Value::deferred(move |_| Ok(items[index].clone()));
            Element::new(numbered_tag(stage, index, request), value)
        });
        Self::indexed(outline, lookup)
    }
}

impl Dataset<usize> {
    /// The integers of a range, in order.
    pub fn range(range: Range<usize>) -> Self {
        let bounds = [range.start as u64, range.end as u64];
        let outline =
            Outline::beginning_with("range", Role::Buffer).fingerprinting("range", bounds);
        let stage = outline.stage();
        let lookup = Lookup::new(range.len(), move |request, index| {
            let value = range.start + index;
            Element::new(numbered_tag(stage, value, request), Value::Ready(Ok(value)))
        });
        Self::indexed(outline, lookup)
    }
}

/// Makes the tags of a [`Source`]'s elements.
struct Tagger {
    common_folder: usize,
    /// The same for sources that list the same names.
    listing: u64,
}

impl Tagger {
    fn tag(&self, source: &impl Source, request: Request, index: usize) -> Tag {
        let omitted = if request.omits_common_folder {
            self.common_folder
        } else {
            0
        };
        let id = id_of(source, index, omitted);
        let mut tag = Tag::new(id, request.occurrence);
        tag.class = source.class(index);
        tag.index = index.try_into().ok();
        if request.wants_stamps {
            tag.stamp = stamp_of(source, index);
        }
        if request.wants_names {
            let name = source.name(index).map(Cow::into_owned);
            tag.identity = Some(Box::new(ElementIdentity { name, origin: 0 }));
        } else if request.wants_origins {
            let origin = source
                .origin(index)
                .unwrap_or_else(|| mix([self.listing, id]));
            tag.identity = Some(Box::new(ElementIdentity { name: None, origin }));
        }
        tag
    }
}

/// The tag of an element that is known only by its number.
fn numbered_tag(source: Stage, number: usize, request: Request) -> Tag {
    let mut tag = Tag::new(number as u64, request.occurrence);
    tag.index = number.try_into().ok();
    if request.wants_origins {
        let origin = mix([source.id, number as u64]);
        tag.identity = Some(Box::new(ElementIdentity { name: None, origin }));
    }
    tag
}

/// An element's id: a hash of its name without the first `omitted` bytes, or else its index.
fn id_of(source: &impl Source, index: usize, omitted: usize) -> u64 {
    match source.name(index) {
        Some(name) => hash_bytes(name.get(omitted..).unwrap_or(&name)),
        None => index as u64,
    }
}

fn stamp_of(source: &impl Source, index: usize) -> u64 {
    stamp_at(source, index, source.version(index))
}

fn stamp_at(source: &impl Source, index: usize, version: u64) -> u64 {
    mix([version, class_as_number(source, index)])
}

fn class_as_number(source: &impl Source, index: usize) -> u64 {
    source.class(index).map_or(u64::MAX, |class| class as u64)
}

/// `None` for a source without classes.
fn hash_of_classes(source: &impl Source) -> Option<u64> {
    if source.len() == 0 || source.class(0).is_none() {
        return None;
    }
    Some(mix(
        (0..source.len()).map(|index| class_as_number(source, index))
    ))
}

/// Reads an element, and names it in an error that names nothing.
fn read<S: Source>(source: &S, index: usize) -> Result<S::Item> {
    source.get(index).map_err(|error| {
        if error.file().is_some() || error.record().is_some() {
            return error;
        }
        match source.name(index) {
            Some(name) => error.with_record(name),
            None => error.with_record(format!("element {index}")),
        }
    })
}

/// How many bytes of folders all the paths begin with.
pub(crate) fn common_folder_len(mut paths: impl Iterator<Item: AsRef<str>>) -> usize {
    let Some(first) = paths.next() else { return 0 };
    let mut common = first.as_ref().as_bytes();
    for path in paths {
        let pairs = common.iter().zip(path.as_ref().as_bytes());
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        common = &common[..shared];
    }
    common
        .iter()
        .rposition(|&byte| byte == b'/')
        .map_or(0, |slash| slash + 1)
}
