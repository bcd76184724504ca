//! [`Dataset`] and its stages.
//!
//! A stage is a function that opens a [`Cursor`] at a [`Position`] and, if it has random access,
//! a [`Lookup`]. Both give [`Element`]s whose values are not computed until a stage needs them.
//!
//! The files here are what all stages share. The stages themselves are in the folders.

mod assemble;
mod batch;
mod cache;
mod checkpoint;
mod combine;
mod cursor;
pub(crate) mod distribute;
mod element;
pub(crate) mod hooks;
mod iter;
mod listing;
mod offer;
mod order;
mod outline;
mod parallel;
mod pass;
mod position;
mod request;
mod settings;
mod shortcut;
mod source;
mod split;
mod transform;
mod weigh;

use std::fmt;
use std::sync::Arc;

pub(crate) use assemble::Assembly;
pub(crate) use batch::Inbox;
use batch::OpenParts;
pub use batch::{BadRow, PoppedBatch, PushedBatch};
pub use cache::DiskCache;
pub use checkpoint::Checkpoint;
use combine::Concatenation;
pub(crate) use combine::RecordFile;
pub(crate) use cursor::{Cursor, Lookup};
pub(crate) use distribute::PackedTag;
pub use element::Mark;
pub(crate) use element::{Element, Tag, Value};
pub use iter::{Iter, Stopper};
use offer::Offer;
pub(crate) use offer::ValueCheck;
pub(crate) use order::Portion;
pub use order::ShardPolicy;
use order::Unsharded;
pub(crate) use outline::{
    ErrorLog, FileChecksums, InTags, Outline, ReadChecksums, SourceKind, SourceRecord,
};
pub(crate) use pass::Pass;
pub(crate) use position::Position;
pub(crate) use request::{Call, Request};
pub use source::Source;
pub(crate) use source::{SourceFiles, common_folder_len};
pub use split::Splitter;
use weigh::Weigh;

use crate::error::{Error, Result};
use crate::pipeline::runtime::{SharedList, Warning};

type OpenCursor<T> = Arc<dyn Fn(&Pass, Position) -> Result<Cursor<T>> + Send + Sync>;

/// An immutable description of a sequence of `T`. Each stage returns a new one, cloning is cheap,
/// and nothing runs until [`epoch`](Self::epoch).
///
/// A stage that is given a wrong argument, or that cannot follow the ones before it, does not
/// panic: the mistake is the only item of every pass, and [`check`](Self::check) returns it.
///
/// ```
/// use feedline::{Auto, Dataset};
///
/// let batches = Dataset::range(0..10).par_map(Auto, |x| x * x).batch(4).prefetch(Auto);
/// assert_eq!(batches.len(), Some(3));
/// let first = batches.epoch(0).next().unwrap()?;
/// assert_eq!(first, [0, 1, 4, 9]);
/// # Ok::<(), feedline::Error>(())
/// ```
#[must_use = "a dataset does nothing until it is iterated"]
pub struct Dataset<T> {
    pub(crate) outline: Arc<Outline>,
    open: OpenCursor<T>,
    /// Present if the stage has random access.
    lookup: Option<Lookup<T>>,
    /// `lookup` as it would be without `shard`, so that substitutes do not depend on the rank.
    unsharded: Option<Unsharded<T>>,
    /// Present if the last stage makes batches, and can give their members before each is full.
    parts: Option<OpenParts<T>>,
    /// Present if the last stage is `concat`, so that another `concat` can extend it.
    concatenation: Option<Arc<Concatenation<T>>>,
    /// Present if the elements can also be had with their values unfinished.
    offer: Option<Arc<dyn Offer<T>>>,
    weigh: Weigh<T>,
}

impl<T: Send + 'static> Dataset<T> {
    /// The number of elements in a pass without bad samples, if it is known without running one.
    pub fn len(&self) -> Option<usize> {
        self.outline.len
    }

    /// Whether the length is zero, if it is known.
    pub fn is_empty(&self) -> Option<bool> {
        self.len().map(|len| len == 0)
    }

    /// Returns the first mistake in the pipeline's arguments or order, without reading any data.
    pub fn check(&self) -> Result<()> {
        self.outline.check()
    }

    /// Accepts the last stage, though it is refused as a likely mistake: say, a `skip` after a
    /// shuffle. An error that this lifts says so.
    ///
    /// ```
    /// let rest = feedline::Dataset::range(0..10).shuffle().skip(3);
    /// assert!(rest.check().is_err());
    /// assert_eq!(rest.intended().epoch(0).count(), 7);
    /// ```
    pub fn intended(&self) -> Self {
        self.configured(|outline| outline.last.accept_as_intended())
    }

    /// The trouble that has been worked around so far: when the source was opened, when a stage
    /// was added, or in any pass. The warnings are in the order raised.
    ///
    /// A stage raises one for each cause, however many passes meet it, and says it through
    /// `tracing` too. Datasets made from this one have the same warnings, with the same
    /// [ids](Warning::id). While there are none, asking allocates nothing.
    ///
    /// ```
    /// let words = feedline::Dataset::from_vec(vec!["1", "two"]);
    /// let numbers = words.try_map(str::parse::<u8>).skip_errors(1);
    /// assert!(numbers.warnings().is_empty());
    /// assert_eq!(numbers.epoch(0).count(), 1);
    /// assert!(numbers.warnings()[0].to_string().contains("invalid digit"));
    /// ```
    pub fn warnings(&self) -> Vec<Warning> {
        self.outline.facts.warnings.all()
    }

    /// Makes a stage that can only be read in order.
    pub(crate) fn stream(
        outline: Outline,
        open: impl Fn(&Pass, Position) -> Result<Cursor<T>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            weigh: outline.facts.weighers.get(),
            outline: Arc::new(outline),
            open: Arc::new(open),
            lookup: None,
            unsharded: None,
            parts: None,
            concatenation: None,
            offer: None,
        }
    }

    /// Makes a stage with random access, whose position is the next index.
    fn indexed(mut outline: Outline, lookup: Lookup<T>) -> Self {
        outline.len = Some(lookup.len);
        let walked = lookup.clone();
        let stream = Self::stream(outline, move |pass, from| Ok(walked.walk(pass, from)));
        stream.with_lookup(Some(lookup))
    }

    /// Makes a stage that cannot run, for the reason given.
    pub(crate) fn refused(outline: Outline, reason: Error) -> Self {
        let outline = outline.refuse(reason.clone());
        Self::stream(outline, move |_, _| Err(reason.clone()))
    }

    /// Gives a stream random access too, if there is a `lookup`.
    fn with_lookup(mut self, lookup: Option<Lookup<T>>) -> Self {
        let Some(lookup) = lookup else { return self };
        let listed = lookup.clone();
        let list_origins = move || {
            let request = Request {
                wants_origins: true,
                ..Request::default()
            };
            (0..listed.len)
                .map(|index| listed.get(request, index).tag.origin())
                .collect()
        };
        Arc::make_mut(&mut self.outline).origins = SharedList::of(Arc::new(list_origins));
        self.unsharded = Some(Unsharded {
            lookup: lookup.clone(),
            world: 1,
        });
        self.lookup = Some(lookup);
        self
    }

    pub(crate) fn has_random_access(&self) -> bool {
        self.lookup.is_some()
    }

    /// Whether there is random access, as a number for a fingerprint.
    ///
    /// Some stages' positions mean something else with random access, and a `prefetch` takes that
    /// away without being in the fingerprint itself.
    fn access(&self) -> u64 {
        self.lookup.is_some().into()
    }

    /// The same elements, under a changed outline.
    pub(crate) fn configured(&self, change: impl FnOnce(&mut Outline)) -> Self {
        let mut dataset = self.clone();
        change(Arc::make_mut(&mut dataset.outline));
        dataset
    }

    /// Starts to read the elements that follow the position `from`.
    pub(crate) fn open(&self, pass: &Pass, from: Position) -> Result<Cursor<T>> {
        if pass.spans_ranks && self.outline.ranks() > 1 && self.lookup.is_some() {
            return Ok(self.lookup_of_all_ranks()?.walk(pass, from));
        }
        (self.open)(pass, from)
    }

    /// The same stage, opened with the pass that `adjust` makes of the given one.
    fn opened_with(&self, adjust: impl Fn(&Pass) -> Pass + Send + Sync + 'static) -> Self {
        let open = self.open.clone();
        Self {
            open: Arc::new(move |pass, from| open(&adjust(pass), from)),
            parts: None,
            concatenation: None,
            offer: None,
            ..self.clone()
        }
    }

    /// Adds a stage that changes each element by itself, and so keeps random access and positions.
    /// `ask` turns the stage's request into its input's.
    fn elementwise<U: Send + 'static>(
        &self,
        outline: Outline,
        ask: impl Fn(Request) -> Request + Copy + Send + Sync + 'static,
        change: impl Fn(Request, Element<T>) -> Element<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let change = Arc::new(change);
        let changed = |input: &Lookup<T>| {
            let input = input.clone();
            let change = change.clone();
            Lookup::new(input.len, move |request, index| {
                change(request, input.get(ask(request), index))
            })
        };
        let lookup = self.lookup.as_ref().map(changed);
        let unsharded = self.unsharded.as_ref().map(|all| Unsharded {
            lookup: changed(&all.lookup),
            world: all.world,
        });
        let input = self.clone();
        let stream = Dataset::stream(outline, move |pass, from| {
            let request = pass.request;
            let change = change.clone();
            let cursor = input.open(&pass.with_request(ask(request)), from)?;
            Ok(cursor.map(move |element| Ok(change(request, element))))
        });
        Dataset {
            lookup,
            unsharded,
            ..stream
        }
    }
}

impl<T> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self {
            outline: self.outline.clone(),
            open: self.open.clone(),
            lookup: self.lookup.clone(),
            unsharded: self.unsharded.clone(),
            parts: self.parts.clone(),
            concatenation: self.concatenation.clone(),
            offer: self.offer.clone(),
            weigh: self.weigh.clone(),
        }
    }
}

impl<T> fmt::Debug for Dataset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stages: Vec<_> = self
            .outline
            .stage_names()
            .into_iter()
            .map(|(_, name)| name)
            .collect();
        f.debug_struct("Dataset")
            .field("stages", &stages)
            .field("len", &self.outline.len)
            .finish()
    }
}
