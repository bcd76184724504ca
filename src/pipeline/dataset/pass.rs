//! What a stage is given when it is opened.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::distribute::{ReadCount, Tallies};
use super::element::{Element, Tag, Value};
use super::request::Request;
use super::shortcut::FileLengths;
use crate::error::Result;
use crate::pipeline::runtime::Run;

pub(super) type IsCached = Arc<dyn Fn(&Tag) -> bool + Send + Sync>;

/// One iteration over a dataset, as a stage sees it.
#[derive(Clone)]
pub(crate) struct Pass {
    pub run: Arc<Run>,
    pub request: Request,
    /// How many elements the consumer takes at a time.
    pub(super) burst: usize,
    /// Says which elements a later cache has, so that the stages before it need not compute them.
    pub(super) is_cached: Option<IsCached>,
    /// Present before a cache. It is set if the elements' order proves not to be safe to replay.
    pub(super) forbids_replay: Option<Arc<AtomicBool>>,
    /// Whether the elements of all ranks are wanted, as if there were no `shard`.
    pub(super) spans_ranks: bool,
    /// Present before a buffer, as far back as no stage needs every value.
    pub(super) lengths: Option<Arc<FileLengths>>,
    /// Present if only the elements' positions are wanted, as they are if no sample is bad. A stage
    /// then computes no value, or else `distribute` refuses it.
    pub(super) forecast: Option<Arc<Tallies>>,
    /// Present in a forecast, and in a worker's pass.
    pub(super) reads: Option<Arc<ReadCount>>,
}

impl Pass {
    pub(super) fn new(run: Arc<Run>, seed: u64, epoch: u64) -> Self {
        let request = Request {
            seed,
            epoch,
            ..Request::default()
        };
        Self {
            run,
            request,
            burst: 0,
            is_cached: None,
            forbids_replay: None,
            spans_ranks: false,
            lengths: None,
            forecast: None,
            reads: None,
        }
    }

    #[inline]
    pub fn is_forecast(&self) -> bool {
        self.forecast.is_some()
    }

    /// Is called for each element that is read in order from a stage with random access.
    #[inline]
    pub(super) fn count_read(&self) -> Result<()> {
        match &self.reads {
            Some(reads) => reads.add(),
            None => Ok(()),
        }
    }

    pub(super) fn with_request(&self, request: Request) -> Self {
        Self {
            request,
            ..self.clone()
        }
    }

    /// The pass for the input of a stage that takes `burst` elements at a time. Zero is a steady
    /// flow.
    pub(super) fn with_burst(&self, burst: usize) -> Self {
        Self {
            burst,
            ..self.clone()
        }
    }

    /// The pass for the input of a stage that gives its elements new keys, by which no later
    /// cache knows them.
    pub(super) fn rekeyed(&self, request: Request) -> Self {
        Self {
            request,
            is_cached: None,
            ..self.clone()
        }
    }

    /// The pass for an input of which every file must be read, even for elements that a later
    /// buffer has given already.
    pub(super) fn reading_every_file(&self) -> Self {
        Self {
            lengths: None,
            ..self.clone()
        }
    }

    /// Keeps a later cache from replaying this pass's order.
    pub(super) fn forbid_replay(&self) {
        if let Some(flag) = &self.forbids_replay {
            flag.store(true, Ordering::SeqCst);
        }
    }

    /// Computes an element's value, unless a later cache will supply it.
    pub(super) fn compute_unless_cached<T: Send + 'static>(
        &self,
        element: &mut Element<T>,
    ) -> Result<()> {
        if matches!(element.value, Value::Ready(_)) || self.is_forecast() {
            return Ok(());
        }
        if self
            .is_cached
            .as_ref()
            .is_some_and(|is_cached| is_cached(&element.tag))
        {
            return Ok(());
        }
        element.compute(&self.run)
    }
}
