//! Stages that turn each element into another.

use std::sync::Arc;

use crate::error::{BoxError, Error, Result};
use crate::pipeline::dataset::{Call, Dataset, Element, InTags, Outline, Request, Value};
use crate::pipeline::profile::Role;
use crate::pipeline::random::Rng;
use crate::pipeline::runtime::Amount;

impl<T: Send + 'static> Dataset<T> {
    /// Applies `f` to each element.
    ///
    /// It asks for no threads. Next to a parallel stage it runs on that stage's workers, so calls
    /// can overlap; `par_map(1, f)` keeps them one at a time.
    pub fn map<U: Send + 'static>(&self, f: impl Fn(T) -> U + Send + Sync + 'static) -> Dataset<U> {
        self.defer(self.map_outline(None), None, move |_, value| Ok(f(value)))
    }

    /// As [`map`](Self::map); an `Err` makes the element a bad sample.
    pub fn try_map<U: Send + 'static, E: Into<BoxError>>(
        &self,
        f: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.defer(self.map_outline(None), None, move |_, value| {
            f(value).map_err(Error::other)
        })
    }

    /// As [`map`](Self::map), with random numbers that depend only on the seed, the epoch and the
    /// sample.
    pub fn map_random<U: Send + 'static>(
        &self,
        f: impl Fn(T, &mut Rng) -> U + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.random_map(None, f)
    }

    /// Applies `f` to several elements at once, and keeps their order.
    ///
    /// A number is the most calls at once, and may exceed the cores. [`Auto`](crate::Auto) makes
    /// as many as keep the CPU budget busy: more than the cores if `f` waits on I/O.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let fetched = feedline::Dataset::range(0..32).par_map(32, |id| {
    ///     std::thread::sleep(Duration::from_millis(10));
    ///     id
    /// });
    /// assert!(fetched.epoch(0).map(Result::unwrap).eq(0..32));
    /// ```
    pub fn par_map<U: Send + 'static>(
        &self,
        calls: impl Into<Amount>,
        f: impl Fn(T) -> U + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.try_par_map(calls, move |value| Ok::<_, Error>(f(value)))
    }

    /// As [`par_map`](Self::par_map); an `Err` makes the element a bad sample.
    pub fn try_par_map<U: Send + 'static, E: Into<BoxError>>(
        &self,
        calls: impl Into<Amount>,
        f: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let calls = Some(calls.into());
        self.defer(self.map_outline(calls), calls, move |_, value| {
            f(value).map_err(Error::other)
        })
    }

    /// As [`par_map`](Self::par_map), with the random numbers of [`map_random`](Self::map_random).
    pub fn par_map_random<U: Send + 'static>(
        &self,
        calls: impl Into<Amount>,
        f: impl Fn(T, &mut Rng) -> U + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.random_map(Some(calls.into()), f)
    }

    fn random_map<U: Send + 'static>(
        &self,
        calls: Option<Amount>,
        f: impl Fn(T, &mut Rng) -> U + Send + Sync + 'static,
    ) -> Dataset<U> {
        let mut outline = self.map_outline(calls).fingerprinting("random", []);
        let place = outline.take_draws(1);
        self.defer(outline, calls, move |call, value| {
            let mut rng = call.request.draws(call.key)(place);
            Ok(f(value, &mut rng))
        })
    }

    /// Adds a stage that calls a function of the user's.
    fn map_outline(&self, calls: Option<Amount>) -> Outline {
        let mut outline = match calls {
            Some(calls) => self
                .outline
                .with_transform("map", Role::ParallelMap, [])
                .in_parallel(calls),
            None => self.outline.with_transform("map", Role::SerialMap, []),
        };
        outline.last.is_opaque = true;
        outline.facts.in_tags = InTags::default();
        outline
    }

    /// Adds `work` to each element's deferred work, as the outline's last stage. If `calls` is a
    /// number, no more than that many run at once.
    pub(crate) fn defer<U: Send + 'static>(
        &self,
        outline: Outline,
        calls: Option<Amount>,
        work: impl Fn(Call, T) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let stage = outline.stage();
        let most_calls = calls.and_then(|calls| calls.0);
        self.intercept(outline, move |call, value| {
            let value = value.compute(call.run)?;
            call.run.limit_calls(stage, most_calls, || {
                call.run.work(stage, || work(call, value))
            })
        })
    }

    /// As [`defer`](Self::defer), but `work` gets the value uncomputed, and may skip computing it.
    /// It must time its own parts, and name its stage in their errors.
    pub(crate) fn intercept<U: Send + 'static>(
        &self,
        outline: Outline,
        work: impl Fn(Call, Value<T>) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let work = Arc::new(work);
        let extend = move |request: Request, element: Element<T>| {
            let key = element.tag.key;
            let work = work.clone();
            element.with_value(|value| {
                Value::deferred(move |run| work(Call { run, request, key }, value))
            })
        };
        self.elementwise(outline, |request| request, extend)
    }

    /// As [`intercept`](Self::intercept), with no stage of its own. The values may be unfinished.
    pub(crate) fn around(
        &self,
        work: impl Fn(Call, Value<T>) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let work = Arc::new(work);
        self.moving(move |input| {
            let work = work.clone();
            input.intercept(Outline::clone(&input.outline), move |call, value| {
                work(call, value)
            })
        })
    }
}
