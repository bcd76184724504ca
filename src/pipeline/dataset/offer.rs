//! Values that are left unfinished, for a later stage that can finish them more cheaply.
//!
//! A dataset's values are finished: a user may look at them. A stage may also *offer* the same
//! elements unfinished, as `decode` offers images of which no pixel is decoded yet. A stage that
//! only moves values passes the offer on, and any other stage drops it. So an offer flows forward,
//! and whoever takes it does so once, when the pipeline is built. Dropping one costs only speed.
//!
//! Taking an offer builds the stages that passed it on a second time, over the unfinished input.
//! Both forms have one outline, and so the same fingerprint, logs and tuners.

use std::sync::Arc;

use super::{Call, Dataset, Element, Lookup, Outline, Pass, Value};
use crate::error::Result;

/// Builds a stage again, with unfinished values.
pub(super) trait Offer<T>: Send + Sync {
    /// Builds the stage. Those on the way that deal with bad samples apply `check`.
    fn take(&self, check: ValueCheck<T>) -> Dataset<T>;

    /// As [`take`](Self::take), with a check of the members that `batch` has put in the values.
    fn take_checking_members(&self, _check: ValueCheck<T::Member>) -> Dataset<T>
    where
        T: Group,
    {
        self.take(ValueCheck::none())
    }
}

/// What `batch` makes. It lets [`Offer`] name the type of the members.
pub(crate) trait Group {
    type Member;
}

impl<T> Group for Vec<T> {
    type Member = T;
}

/// A test by which the taker of an offer turns values that it cannot use into bad samples.
///
/// `batch` applies it, so that such a value never gets a row. So do `skip_errors` and
/// `replace_errors`, which then treat it like any other bad sample.
pub(crate) struct ValueCheck<T>(Option<Arc<TestValue<T>>>);

type TestValue<T> = dyn Fn(Call, &T) -> Result<()> + Send + Sync;

impl<T> ValueCheck<T> {
    pub fn new(test: impl Fn(Call, &T) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(test)))
    }

    /// A check that every value passes.
    pub fn none() -> Self {
        Self(None)
    }

    /// Makes the element a bad sample, if its value is computed and fails the test.
    pub(super) fn apply(&self, pass: &Pass, element: &mut Element<T>) {
        let Some(test) = &self.0 else { return };
        let Value::Ready(Ok(value)) = &element.value else {
            return;
        };
        let call = Call {
            run: &pass.run,
            request: pass.request,
            key: element.tag.key,
        };
        if let Err(error) = test(call, value) {
            element.value = Value::Ready(Err(error));
        }
    }
}

impl<T> Clone for ValueCheck<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Offers the dataset that `build` makes as the unfinished form of this one.
    ///
    /// It must have the same elements, positions and random access.
    pub(crate) fn offering(self, build: impl Fn() -> Self + Send + Sync + 'static) -> Self {
        self.with_offer(OwnOffer(build))
    }

    pub(super) fn with_offer(self, offer: impl Offer<T> + 'static) -> Self {
        Self {
            offer: Some(Arc::new(offer)),
            ..self
        }
    }

    /// Adds the stage that `build` makes of its input, and passes the input's offer on.
    ///
    /// The stage must not look at values, keep them, or change their keys.
    pub(crate) fn moving(&self, build: impl Fn(&Self) -> Self + Send + Sync + 'static) -> Self {
        if self.offer.is_none() {
            return build(self);
        }
        self.moving_and_checking(move |input, _| build(input))
    }

    /// As [`moving`](Self::moving), for a stage that gives the values another type, or other keys.
    /// The taker's check goes no further back than this.
    pub(crate) fn moving_as<U: Send + 'static>(
        &self,
        build: impl Fn(&Self) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let stage = build(self);
        if self.offer.is_none() {
            return stage;
        }
        let input = self.clone();
        stage.offering(move || build(&input.unfinished()))
    }

    /// As [`moving`](Self::moving), for a stage that applies the taker's check.
    pub(super) fn moving_and_checking(
        &self,
        build: impl Fn(&Self, ValueCheck<T>) -> Self + Send + Sync + 'static,
    ) -> Self {
        let stage = build(self, ValueCheck::none());
        stage.with_offer(PassedOffer {
            input: self.clone(),
            build,
        })
    }

    /// As [`moving`](Self::moving), for a stage that only makes a lookup of its input's, which
    /// must have one.
    pub(super) fn reindexed(
        &self,
        outline: Outline,
        derive: impl Fn(Lookup<T>) -> Lookup<T> + Send + Sync + 'static,
    ) -> Self {
        self.moving(move |input| {
            let whole = input
                .lookup
                .clone()
                .expect("the caller has checked for random access");
            Self::indexed(outline.clone(), derive(whole))
        })
    }

    /// Takes the offer. Without one, this is the dataset as it is.
    pub(crate) fn unfinished(&self) -> Self {
        self.unfinished_checking(ValueCheck::none())
    }

    pub(super) fn unfinished_checking(&self, check: ValueCheck<T>) -> Self {
        match &self.offer {
            Some(offer) => self.in_form(offer.take(check)),
            None => self.clone(),
        }
    }

    /// Takes the offer of a dataset of batches. Members that fail `check` are bad samples.
    pub(crate) fn unfinished_checking_members(&self, check: ValueCheck<T::Member>) -> Self
    where
        T: Group,
    {
        match &self.offer {
            Some(offer) => self.in_form(offer.take_checking_members(check)),
            None => self.clone(),
        }
    }

    /// Copies later settings, such as the seed, to a dataset that was built again.
    fn in_form(&self, form: Self) -> Self {
        Self {
            outline: self.outline.clone(),
            weigh: self.weigh.clone(),
            offer: None,
            ..form
        }
    }
}

/// The offer of a stage that builds its own unfinished form.
struct OwnOffer<F>(F);

impl<T, F: Fn() -> Dataset<T> + Send + Sync> Offer<T> for OwnOffer<F> {
    fn take(&self, _: ValueCheck<T>) -> Dataset<T> {
        (self.0)()
    }
}

/// The offer of a stage that passes its input's on.
struct PassedOffer<T, F> {
    input: Dataset<T>,
    build: F,
}

impl<T, F> Offer<T> for PassedOffer<T, F>
where
    T: Send + 'static,
    F: Fn(&Dataset<T>, ValueCheck<T>) -> Dataset<T> + Send + Sync,
{
    fn take(&self, check: ValueCheck<T>) -> Dataset<T> {
        (self.build)(&self.input.unfinished_checking(check.clone()), check)
    }

    fn take_checking_members(&self, check: ValueCheck<T::Member>) -> Dataset<T>
    where
        T: Group,
    {
        (self.build)(
            &self.input.unfinished_checking_members(check),
            ValueCheck::none(),
        )
    }
}
