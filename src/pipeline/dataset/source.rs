//! Datasets with random access.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::element::Value;
use super::shuffle::sorted_by_class;
use super::{Dataset, Element, Lookup, Outline, Request, Tag};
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

    /// What each class is called, so that [`concat`](Dataset::concat) can refuse sources that number them
    /// differently.
    fn class_names(&self) -> Option<&[String]> {
        None
    }

    /// A number that is the same for all elements, of any source, that are read from one file, such as a hash of its
    /// absolute path. Give all elements one, or none. A split keeps such elements on one side. Without it, elements
    /// are of one file if they have the same name in sources that list the same names.
    fn origin(&self, _index: usize) -> Option<u64> {
        None
    }

    /// A number that changes whenever the element does, such as a hash of a file's size and time.
    /// A disk cache recomputes an entry whose version has changed.
    fn version(&self, _index: usize) -> u64 {
        0
    }
}

/// It leaves out the name's first `omitted` bytes.
fn id_of(source: &impl Source, index: usize, omitted: usize) -> u64 {
    source.name(index).map_or(index as u64, |name| hash_bytes(name.get(omitted..).unwrap_or(&name)))
}

/// The bytes of the folders that all the paths begin with.
pub(crate) fn common_folder_len(mut paths: impl Iterator<Item: AsRef<str>>) -> usize {
    let Some(first) = paths.next() else { return 0 };
    let mut common = first.as_ref().as_bytes();
    for path in paths {
        let shared =
            common.iter().zip(path.as_ref().bytes()).take_while(|&(&ours, theirs)| ours == theirs).count();
        common = &common[..shared];
    }
    common.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)
}

fn stamp_of(source: &impl Source, index: usize) -> u64 {
    mix([source.version(index), source.class(index).map_or(u64::MAX, |class| class as u64)])
}

fn numbered_tag(source: Stage, number: usize, request: Request) -> Tag {
    let origin = if request.wants_origins { mix([source.id, number as u64]) } else { 0 };
    Tag { origin, ..Tag::new(number as u64, request.occurrence) }
}

fn read<S: Source>(source: &S, index: usize) -> Result<S::Item> {
    source.get(index).map_err(|error| match (error.file(), error.record()) {
        (None, None) => {
            error.with_record(source.name(index).map_or_else(|| format!("element {index}"), Cow::into_owned))
        }
        _ => error,
    })
}

impl<T: Send + 'static> Dataset<T> {
    /// The elements of a [`Source`], in its order.
    pub fn from_source(source: impl Source<Item = T>) -> Self {
        let names = || (0..source.len()).map_while(|index| source.name(index));
        let are_absolute = names().next().is_some_and(|name| Path::new(&*name).is_absolute());
        let common_folder = if are_absolute { common_folder_len(names()) } else { 0 };
        Self::from_source_in_folder(source, common_folder)
    }

    /// For a source whose names all begin with `common_folder` bytes that a split must not depend on.
    pub(crate) fn from_source_in_folder(source: impl Source<Item = T>, common_folder: usize) -> Self {
        let len = source.len();
        let source = Arc::new(source);
        let named = if len > 0 && source.name(0).is_some() { len } else { 0 };
        let ids = (0..named).map(|index| id_of(&*source, index, 0));
        let mut outline =
            Outline::default().with_transform("read", Role::Read, [len as u64].into_iter().chain(ids));
        outline.is_opaque = named == 0;
        outline.has_common_folder = common_folder > 0;
        outline.classes = outline.classes.named(source.class_names().unwrap_or_default());
        outline.may_have_copies = len > 0 && source.origin(0).is_some();
        // Without names, nothing says that two sources hold the same data.
        let listing = if named == 0 { outline.stage().id } else { outline.fingerprint };
        outline.sorted_by_class = sorted_by_class(len, |index| source.class(index));
        let versioned = source.clone();
        outline.versions.push(Arc::new(move || mix((0..len).map(|index| stamp_of(&*versioned, index)))));
        let stage = outline.stage();
        let lookup = Lookup::new(len, move |request, index| {
            let stamp = if request.wants_stamps { stamp_of(&*source, index) } else { 0 };
            let name = if request.wants_names { source.name(index) } else { None };
            let id = id_of(&*source, index, if request.omits_common_folder { common_folder } else { 0 });
            let origin = if request.wants_origins {
                source.origin(index).unwrap_or_else(|| mix([listing, id]))
            } else {
                0
            };
            let tag = Tag {
                stamp,
                origin,
                name: name.map(|name| Box::new(name.into_owned())),
                class: source.class(index),
                ..Tag::new(id, request.occurrence)
            };
            let source = source.clone();
            Element::new(tag, Value::deferred(move |run| run.work(stage, || read(&*source, index))))
        });
        Self::indexed(outline, lookup)
    }

    /// Clones of the vector's items, in order.
    pub fn from_vec(items: Vec<T>) -> Self
    where
        T: Clone + Sync,
    {
        let mut outline = Outline::default().with_arrangement("from_vec", [items.len() as u64]);
        outline.is_opaque = true;
        let stage = outline.stage();
        let items = Arc::new(items);
        let lookup = Lookup::new(items.len(), move |request, index| {
            let items = items.clone();
            Element::new(
                numbered_tag(stage, index, request),
                Value::deferred(move |_| Ok(items[index].clone())),
            )
        });
        Self::indexed(outline, lookup)
    }
}

impl Dataset<usize> {
    /// The integers of a range, in order.
    pub fn range(range: Range<usize>) -> Self {
        let outline = Outline::default().with_arrangement("range", [range.start as u64, range.end as u64]);
        let stage = outline.stage();
        let lookup = Lookup::new(range.len(), move |request, index| {
            let value = range.start + index;
            Element::new(numbered_tag(stage, value, request), Value::Ready(Ok(value)))
        });
        Self::indexed(outline, lookup)
    }
}
