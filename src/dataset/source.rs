//! Datasets with random access.

use std::any::type_name;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::element::Value;
use super::shuffle::sorted_by_class;
use super::{Dataset, Element, Lookup, Outline, Tag};
use crate::error::Result;
use crate::profile::Role;
use crate::random::{hash_bytes, mix};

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

    /// A number that changes whenever the element does, such as a hash of a file's size and time.
    /// A disk cache recomputes an entry whose version has changed.
    fn version(&self, _index: usize) -> u64 {
        0
    }
}

fn id_of(source: &impl Source, index: usize) -> u64 {
    source.name(index).map_or(index as u64, |name| hash_bytes(&*name))
}

fn stamp_of(source: &impl Source, index: usize) -> u64 {
    mix([source.version(index), source.class(index).map_or(u64::MAX, |class| class as u64)])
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
        let (len, source) = (source.len(), Arc::new(source));
        let named = if len > 0 && source.name(0).is_some() { len } else { 0 };
        let ids = (0..named).map(|index| id_of(&*source, index));
        let mut outline =
            Outline::default().with_transform("read", Role::Read, [len as u64].into_iter().chain(ids));
        if named == 0 {
            outline.source_types.push(std::any::type_name_of_val(&*source));
        }
        outline.sorted_by_class = sorted_by_class(len, |index| source.class(index));
        let versioned = source.clone();
        outline.versions.push(Arc::new(move || mix((0..len).map(|index| stamp_of(&*versioned, index)))));
        let stage = outline.stage();
        let lookup = Lookup::new(len, move |request, index| {
            let stamp = if request.wants_stamps { stamp_of(&*source, index) } else { 0 };
            let name = if request.wants_names { source.name(index) } else { None };
            let tag = Tag {
                stamp,
                name: name.map(|name| Box::new(name.into_owned())),
                class: source.class(index),
                ..Tag::new(id_of(&*source, index), request.occurrence)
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
        outline.source_types.push(type_name::<Vec<T>>());
        let items = Arc::new(items);
        let lookup = Lookup::new(items.len(), move |request, index| {
            let items = items.clone();
            Element::new(
                Tag::new(index as u64, request.occurrence),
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
        let lookup = Lookup::new(range.len(), move |request, index| {
            let value = range.start + index;
            Element::new(Tag::new(value as u64, request.occurrence), Value::Ready(Ok(value)))
        });
        Self::indexed(outline, lookup)
    }
}
