use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::element::Value;
use super::{Element, Tag};
use crate::error::Result;
use crate::random::{Key, Rng, mix};
use crate::runtime::{Budgets, Run};

/// Keeps the draws for values and for orders apart.
const VALUE_DRAWS: u64 = 1;
const ORDER_DRAWS: u64 = 2;

pub(super) type IsCached = Arc<dyn Fn(&Tag) -> bool + Send + Sync>;

/// What a stage is told by the stages after it, when it is opened or looked up.
#[derive(Clone)]
pub(crate) struct Pass {
    pub run: Arc<Run>,
    pub(super) seed: u64,
    pub(super) epoch: u64,
    /// The occurrence that sources give their elements.
    pub(super) occurrence: u64,
    /// Sets apart the repeats inside each `flat_map` or interleave, whose places all count from zero.
    pub(super) scope: u64,
    /// How many elements the consumer takes at a time.
    pub(super) burst: usize,
    /// From a later stage to an earlier one that can use it. It is dropped by every stage that
    /// shows values to the user, keeps them or changes their keys.
    pub hint: Option<Arc<dyn Any + Send + Sync>>,
    /// Which elements a later cache has, so that stages before it need not compute them.
    pub(super) is_cached: Option<IsCached>,
    pub(super) wants_stamps: bool,
    /// Present before a cache. Set if the elements' order turns out not to be safe to replay.
    pub(super) forbids_replay: Option<Arc<AtomicBool>>,
}

impl Pass {
    pub(super) fn new(run: Arc<Run>, seed: u64, epoch: u64) -> Self {
        Self {
            run,
            seed,
            epoch,
            occurrence: 0,
            scope: 0,
            burst: 0,
            hint: None,
            is_cached: None,
            wants_stamps: false,
            forbids_replay: None,
        }
    }

    /// A pass in which tags are looked at and nothing is computed.
    pub(super) fn for_listing() -> Self {
        Self::new(Run::new(Budgets::default(), None, HashMap::new()), 0, 0)
    }

    /// The draws of one sample at the pipeline's `place`th random operation.
    pub fn draws(&self, key: Key) -> impl Fn(u64) -> Rng + Send + Sync + use<> {
        let sample = mix([VALUE_DRAWS, self.seed, self.epoch, key.id, key.occurrence]);
        move |place| Rng::new(mix([sample, place]))
    }

    /// The key of the pipeline's `place`th random order.
    pub(super) fn order_key(&self, place: u64) -> u64 {
        mix([ORDER_DRAWS, self.seed, self.epoch, self.occurrence, place])
    }

    /// The pass for the `nth` copy that the pipeline's `place`th repeating stage makes.
    pub(super) fn repetition(&self, place: u64, nth: u64) -> Self {
        // A sum, so that a cache can take the occurrence off a key and put another on.
        let step = if nth == 0 { 0 } else { mix([place ^ self.scope, nth]) };
        Self { occurrence: self.occurrence.wrapping_add(step), ..self.clone() }
    }

    /// The pass for an input whose draws must differ from its sibling's.
    pub(super) fn branch(&self, salt: u64) -> Self {
        Self { seed: mix([self.seed, salt]), ..self.rekeyed() }
    }

    /// The pass for the dataset that the pipeline's `place`th nesting stage makes of `origin`.
    pub(super) fn nested(&self, place: u64, origin: Key) -> Self {
        let scope = mix([self.scope, place]);
        Self { occurrence: origin.occurrence, scope, burst: 0, ..self.branch(origin.id) }
    }

    /// Keeps a later cache from replaying this pass's order.
    pub(super) fn forbid_replay(&self) {
        self.forbids_replay.iter().for_each(|flag| flag.store(true, Ordering::SeqCst));
    }

    /// The pass for the input of a stage that gives its elements new keys.
    pub(super) fn rekeyed(&self) -> Self {
        Self { is_cached: None, ..self.without_hint() }
    }

    pub fn with_hint(&self, hint: Arc<dyn Any + Send + Sync>) -> Self {
        Self { hint: Some(hint), ..self.clone() }
    }

    pub fn without_hint(&self) -> Self {
        Self { hint: None, ..self.clone() }
    }

    /// Computes an element, unless a later cache will supply its value.
    pub(super) fn settle<T: Send + 'static>(&self, element: Element<T>) -> Result<Element<T>> {
        let is_ready = matches!(element.value, Value::Ready(_));
        if is_ready || self.is_cached.as_ref().is_some_and(|is_cached| is_cached(&element.tag)) {
            Ok(element)
        } else {
            element.computed()
        }
    }
}
