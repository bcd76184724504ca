//! Stages that turn each element into another.

use std::sync::Arc;

use super::{Dataset, Element, InTags, Outline, Request, Value};
use crate::error::{BoxError, Error, Result};
use crate::pipeline::profile::Role;
use crate::pipeline::random::{Key, Rng};
use crate::pipeline::runtime::{Amount, Run};

/// What a stage's work on one element is given besides the value.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub run: &'a Run,
    pub request: Request,
    pub key: Key,
}

impl<T: Send + 'static> Dataset<T> {
    /// Applies `f` to each element.
    ///
    /// It asks for no threads. Next to a parallel stage it runs on that stage's workers, so calls
    /// can overlap; `par_map(1, f)` keeps them one at a time.
    pub fn map<U: Send + 'static>(&self, f: impl Fn(T) -> U + Send + Sync + 'static) -> Dataset<U> {
        self.user_map(self.map_outline(None), None, move |_, value| Ok(f(value)))
    }

    /// As [`map`](Self::map); an `Err` makes the element a bad sample.
    pub fn try_map<U: Send + 'static, E: Into<BoxError>>(
        &self,
        f: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.user_map(self.map_outline(None), None, move |_, value| f(value).map_err(Error::other))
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
        self.user_map(self.map_outline(calls), calls, move |_, value| f(value).map_err(Error::other))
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
        self.user_map(outline, calls, move |call, value| {
            Ok(f(value, &mut call.request.draws(call.key)(place)))
        })
    }

    fn map_outline(&self, calls: Option<Amount>) -> Outline {
        match calls {
            Some(calls) => self.outline.with_transform("map", Role::ParallelMap, []).in_parallel(calls),
            None => self.outline.with_transform("map", Role::SerialMap, []),
        }
    }

    fn user_map<U: Send + 'static>(
        &self,
        outline: Outline,
        calls: Option<Amount>,
        f: impl Fn(Call, T) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.defer(
            Outline { listed: InTags::default(), is_opaque: true, ..outline },
            calls,
            Request::eager,
            f,
        )
    }

    /// Adds `work` to each element's deferred work, as the outline's last stage. `ask` gives its
    /// request to its input.
    pub(crate) fn defer<U: Send + 'static>(
        &self,
        outline: Outline,
        calls: Option<Amount>,
        ask: fn(Request) -> Request,
        work: impl Fn(Call, T) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let (stage, most_calls) = (outline.stage(), calls.and_then(|calls| calls.0));
        self.defer_untimed(outline, ask, move |call, value| {
            call.run.limit_calls(stage, most_calls, || call.run.work(stage, || work(call, value)))
        })
    }

    /// As [`defer`](Self::defer), for work that times and attributes its own parts.
    pub(crate) fn defer_untimed<U: Send + 'static>(
        &self,
        outline: Outline,
        ask: fn(Request) -> Request,
        work: impl Fn(Call, T) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let work = Arc::new(work);
        self.elementwise(outline, ask, move |request, element| {
            let (key, work) = (element.tag.key, work.clone());
            element.then(move |run, value| work(Call { run, request, key }, value))
        })
    }

    /// For a stage that may do without an element's work so far, which it is given undone.
    pub(crate) fn intercept(
        &self,
        outline: Outline,
        work: impl Fn(Call, Value<T>) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        self.intercept_asking(outline, Request::eager, work)
    }

    /// As [`intercept`](Self::intercept), with no stage of its own, for `work` that takes a value in any form.
    pub(super) fn around(&self, work: impl Fn(Call, Value<T>) -> Result<T> + Send + Sync + 'static) -> Self {
        self.intercept_asking(Outline::clone(&self.outline), |request| request, work)
    }

    fn intercept_asking(
        &self,
        outline: Outline,
        ask: fn(Request) -> Request,
        work: impl Fn(Call, Value<T>) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let work = Arc::new(work);
        self.elementwise(outline, ask, move |request, Element { tag, position, value }| {
            let (key, work) = (tag.key, work.clone());
            Element {
                tag,
                position,
                value: Value::deferred(move |run| work(Call { run, request, key }, value)),
            }
        })
    }
}
