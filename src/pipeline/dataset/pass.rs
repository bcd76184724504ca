use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::admission::Admits;
use super::element::Value;
use super::{Element, Request, Tag};
use crate::error::Result;
use crate::pipeline::runtime::Run;

pub(super) type IsCached = Arc<dyn Fn(&Tag) -> bool + Send + Sync>;

/// What a stage is told by the stages after it, when it is opened.
#[derive(Clone)]
pub(crate) struct Pass {
    pub run: Arc<Run>,
    pub request: Request,
    /// How many elements the consumer takes at a time.
    pub(super) burst: usize,
    /// Which elements a later cache has, so that stages before it need not compute them.
    pub(super) is_cached: Option<IsCached>,
    /// Present before a cache. Set if the elements' order turns out not to be safe to replay.
    pub(super) forbids_replay: Option<Arc<AtomicBool>>,
    /// Which values a stage after `batch` can take.
    pub(super) admits: Option<Admits>,
    /// Whether the elements of all ranks are wanted, as if there were no `shard`.
    pub(super) spans_ranks: bool,
}

impl Pass {
    pub(super) fn new(run: Arc<Run>, seed: u64, epoch: u64) -> Self {
        let request = Request { seed, epoch, ..Request::default() };
        Self {
            run,
            request,
            burst: 0,
            is_cached: None,
            forbids_replay: None,
            admits: None,
            spans_ranks: false,
        }
    }

    pub(super) fn with_request(&self, request: Request) -> Self {
        Self { request, ..self.clone() }
    }

    /// The pass for the input of a stage that gives its elements new keys.
    pub(super) fn rekeyed(&self, request: Request) -> Self {
        Self { request, is_cached: None, admits: None, ..self.clone() }
    }

    /// Keeps a later cache from replaying this pass's order.
    pub(super) fn forbid_replay(&self) {
        if let Some(flag) = &self.forbids_replay {
            flag.store(true, Ordering::SeqCst);
        }
    }

    /// Computes an element, unless a later cache will supply its value.
    pub(super) fn settle<T: Send + 'static>(&self, element: Element<T>) -> Result<Element<T>> {
        let is_ready = matches!(element.value, Value::Ready(_));
        if is_ready || self.is_cached.as_ref().is_some_and(|is_cached| is_cached(&element.tag)) {
            Ok(element)
        } else {
            element.computed(&self.run)
        }
    }
}
