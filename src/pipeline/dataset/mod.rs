//! [`Dataset`] and its stages, one file each. Nothing here knows of images.
//!
//! A stage is a function that opens a [`Cursor`] at a [`Position`] and, if it has random access,
//! a [`Lookup`]. Both give [`Element`]s whose values are not computed until a stage needs them.

mod access;
mod admission;
mod assemble;
mod bad_samples;
mod batch;
mod cache;
mod checkpoint;
mod classes;
mod concat;
mod cursor;
mod element;
mod filter;
mod fingerprint;
mod flat_map;
pub(crate) mod for_python;
mod generator;
mod interleave;
mod iter;
mod listing;
mod lots;
mod map;
mod outline;
mod parallel;
mod parts;
mod pass;
mod prefetch;
mod ranks;
mod repeat;
mod repeat_each;
mod request;
mod sampling;
mod select;
mod settings;
mod shard;
mod shuffle;
mod source;
mod split;
mod switch;
mod take;
mod unsharded;
mod weigh;
mod zip;

use std::fmt;
use std::sync::Arc;

pub(crate) use access::ShardStream;
pub(crate) use assemble::Assembly;
pub use cache::DiskCache;
pub use checkpoint::Checkpoint;
use concat::Chain;
pub(crate) use cursor::{Cursor, Lookup, Position};
pub use element::Mark;
pub(crate) use element::{Element, Tag, Value};
pub(crate) use fingerprint::{Survey, SurveyFiles};
pub use iter::{Iter, Stopper};
pub(crate) use listing::InTags;
pub(crate) use map::Call;
pub(crate) use outline::Outline;
use parts::OpenParts;
pub(crate) use pass::Pass;
pub(crate) use request::Request;
pub use shard::ShardPolicy;
pub use source::Source;
pub(crate) use source::common_folder_len;
pub use split::Splitter;
use unsharded::Unsharded;
use weigh::Weigh;

use crate::error::{Error, Result};
use crate::pipeline::runtime::{SharedList, Warning};

type Open<T> = Arc<dyn Fn(&Pass, Position) -> Result<Cursor<T>> + Send + Sync>;

/// An immutable recipe for a sequence of `T`. Each stage returns a new one, cloning is cheap, and
/// nothing runs until [`epoch`](Self::epoch).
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
    open: Open<T>,
    lookup: Option<Lookup<T>>,
    /// `lookup` as it would be without `shard`, so that substitutes do not depend on the rank.
    unsharded: Option<Unsharded<T>>,
    /// Present if the last stage makes batches, and can give their members before each is full.
    parts: Option<OpenParts<T>>,
    /// Present if the last stage is `concat`.
    chain: Option<Arc<Chain<T>>>,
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

    /// Accepts the last stage, though it is refused as a likely mistake: say, a `skip` after a shuffle.
    /// An error that this lifts says so.
    ///
    /// ```
    /// let rest = feedline::Dataset::range(0..10).shuffle().skip(3);
    /// assert!(rest.check().is_err());
    /// assert_eq!(rest.intended().epoch(0).count(), 7);
    /// ```
    pub fn intended(&self) -> Self {
        self.configured(|outline| {
            outline.doubt = None;
            // These are refused only once a pass runs.
            match outline.stage().name {
                "shuffle_buffer" => outline.watches_classes = false,
                "shard" => {
                    outline.is_sharded_twice = false;
                    outline.deal = None;
                }
                _ => {}
            }
        })
    }

    /// The trouble that has been worked around so far: when the source was opened, when a stage was added, or in
    /// any pass. The warnings are in the order raised.
    ///
    /// A stage raises one for each cause, however many passes meet it, and says it through `tracing`
    /// too. Datasets made from this one have the same warnings, with the same [ids](Warning::id).
    /// While there are none, asking allocates nothing.
    ///
    /// ```
    /// let numbers = feedline::Dataset::from_vec(vec!["1", "two"]).try_map(str::parse::<u8>).skip_errors(1);
    /// assert!(numbers.warnings().is_empty());
    /// assert_eq!(numbers.epoch(0).count(), 1);
    /// assert!(numbers.warnings()[0].to_string().contains("invalid digit"));
    /// ```
    pub fn warnings(&self) -> Vec<Warning> {
        self.outline.warnings.all()
    }

    /// A stage that can only be read in order.
    pub(crate) fn stream(
        outline: Outline,
        open: impl Fn(&Pass, Position) -> Result<Cursor<T>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            weigh: outline.scales.get(),
            outline: Arc::new(outline),
            open: Arc::new(open),
            lookup: None,
            unsharded: None,
            parts: None,
            chain: None,
        }
    }

    /// A stage with random access, whose position is the next index.
    fn indexed(outline: Outline, lookup: Lookup<T>) -> Self {
        let walked = lookup.clone();
        let outline = Outline { len: Some(lookup.len), ..outline };
        Self::stream(outline, move |pass, from| Ok(walked.walk(pass, from))).with_lookup(Some(lookup))
    }

    fn with_lookup(self, lookup: Option<Lookup<T>>) -> Self {
        let Some(lookup) = lookup else { return self };
        let listed = lookup.clone();
        let list_origins = move || {
            let request = Request { wants_origins: true, ..Request::default() };
            (0..listed.len).map(|index| listed.get(request, index).tag.origin).collect()
        };
        let outline =
            Outline { origins: SharedList::of(Arc::new(list_origins)), ..Outline::clone(&self.outline) };
        let unsharded = Some(Unsharded { lookup: lookup.clone(), world: 1 });
        Self { outline: Arc::new(outline), lookup: Some(lookup), unsharded, ..self }
    }

    /// For the fingerprint of a stage whose positions mean something else with random access, which
    /// a `prefetch` takes away without being in the fingerprint itself.
    fn access(&self) -> u64 {
        self.lookup.is_some().into()
    }

    /// The same elements under another outline.
    fn described(&self, outline: Outline) -> Self {
        Self { outline: Arc::new(outline), ..self.clone() }
    }

    /// A stage that cannot run, for the reason given.
    pub(crate) fn refused(outline: Outline, reason: Error) -> Self {
        let outline = outline.refuse(reason.clone());
        Self::stream(outline, move |_, _| Err(reason.clone()))
    }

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
            chain: None,
            ..self.clone()
        }
    }

    /// The same stage, given the request that `ask` makes of its consumer's.
    fn asking(&self, ask: fn(Request) -> Request) -> Self {
        let parts = self.parts.clone().map(|open| -> OpenParts<T> {
            Arc::new(move |pass, from| open(&pass.with_request(ask(pass.request)), from))
        });
        let asked = self.elementwise(Outline::clone(&self.outline), ask, |_, element| element);
        Self { parts, weigh: self.weigh.clone(), ..asked }
    }

    /// A stage that changes each element by itself, and so keeps random access and positions.
    /// `ask` gives its request to its input.
    fn elementwise<U: Send + 'static>(
        &self,
        outline: Outline,
        ask: impl Fn(Request) -> Request + Copy + Send + Sync + 'static,
        change: impl Fn(Request, Element<T>) -> Element<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let change = Arc::new(change);
        let changed = |lookup: &Lookup<T>| {
            let (lookup, change) = (lookup.clone(), change.clone());
            Lookup::new(lookup.len, move |request, index| change(request, lookup.get(ask(request), index)))
        };
        let lookup = self.lookup.as_ref().map(changed);
        let unsharded =
            self.unsharded.as_ref().map(|all| Unsharded { lookup: changed(&all.lookup), world: all.world });
        let upstream = self.clone();
        let stage = Dataset::stream(outline, move |pass, from| {
            let (request, change) = (pass.request, change.clone());
            let cursor = upstream.open(&pass.with_request(ask(request)), from)?;
            Ok(cursor.map(move |element| Ok(change(request, element))))
        });
        Dataset { lookup, unsharded, ..stage }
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
            chain: self.chain.clone(),
            weigh: self.weigh.clone(),
        }
    }
}

impl<T> fmt::Debug for Dataset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stages: Vec<_> = self.outline.stage_names().into_iter().map(|(_, name)| name).collect();
        f.debug_struct("Dataset").field("stages", &stages).field("len", &self.outline.len).finish()
    }
}
