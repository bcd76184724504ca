//! The `switch_at_epoch` stage.

use crate::pipeline::dataset::offer::{Group, Offer};
use crate::pipeline::dataset::{Dataset, Outline, ValueCheck};

const DIFFERS_BY_EPOCH: &str = "switch_at_epoch gives other values in later epochs, and a cache \
    would freeze the first: move the cache before it";

impl<T: Send + 'static> Dataset<T> {
    /// These elements in the epochs before `epoch`, and from then on those of `later`: say, larger
    /// images.
    ///
    /// Build both on one dataset, and they share its caches and indexes. Each shuffles and draws as
    /// it does alone, and a checkpoint from any epoch resumes. They must have the same seed and
    /// shard. The length is known if it is the same for both, and the result has no random access.
    ///
    /// ```
    /// let numbers = feedline::Dataset::range(1..3);
    /// let growing = numbers.switch_at_epoch(5, &numbers.map(|x| 10 * x));
    /// assert!(growing.epoch(4).chain(growing.epoch(5)).map(Result::unwrap).eq([1, 2, 10, 20]));
    /// ```
    pub fn switch_at_epoch(&self, epoch: u64, later: &Self) -> Self {
        let outline = outline_of_switch(&self.outline, epoch, &later.outline);
        let switch = Switch {
            outline,
            epoch,
            earlier: self.clone(),
            later: later.clone(),
        };
        let weigh_earlier = self.weigh.clone();
        let weigh_later = later.weigh.clone();
        switch
            .build(Self::clone)
            .with_offer(switch)
            .weighed_by(move |value| weigh_earlier(value).max(weigh_later(value)))
    }
}

fn outline_of_switch(earlier: &Outline, epoch: u64, later: &Outline) -> Outline {
    let (joined, _) = earlier.with_second_input("switch_at_epoch", later);
    let mut outline = joined.fingerprinting("epoch", [epoch]);
    outline.len = if earlier.len == later.len {
        earlier.len
    } else {
        None
    };
    outline.last.why_uncacheable = Some(DIFFERS_BY_EPOCH);
    outline.last.switch_epoch = Some(epoch);
    // A position is one input's own, so it suits other worlds if both inputs' positions do.
    if let Some(both) = &mut outline.facts.sharding {
        let is_portable = |input: &Outline| input.facts.sharding.is_some_and(|own| own.is_portable);
        both.is_portable = is_portable(earlier) && is_portable(later);
    }
    let share = |input: &Outline| input.facts.sharding.map(|own| (own.rank, own.world));
    let is_in_order = !earlier.any_stage(|stage| stage.switch_epoch > Some(epoch));
    outline
        .matching_classes(earlier, later)
        .require(
            earlier.seed() == later.seed(),
            "the datasets have different seeds: set it before they part",
        )
        .require(
            share(earlier) == share(later),
            "the datasets have different shards: shard before they part",
        )
        .require(
            is_in_order,
            "an earlier switch has a later epoch: add them in rising order",
        )
}

struct Switch<T> {
    outline: Outline,
    epoch: u64,
    earlier: Dataset<T>,
    later: Dataset<T>,
}

impl<T: Send + 'static> Switch<T> {
    /// Builds the stage over one `form` of both inputs.
    fn build(&self, form: impl Fn(&Dataset<T>) -> Dataset<T>) -> Dataset<T> {
        let epoch = self.epoch;
        let earlier = form(&self.earlier);
        let later = form(&self.later);
        Dataset::stream(self.outline.clone(), move |pass, from| {
            let current = if pass.request.epoch < epoch {
                &earlier
            } else {
                &later
            };
            current.open(pass, from)
        })
    }
}

impl<T: Send + 'static> Offer<T> for Switch<T> {
    fn take(&self, check: ValueCheck<T>) -> Dataset<T> {
        self.build(|input| input.unfinished_checking(check.clone()))
    }

    fn take_checking_members(&self, check: ValueCheck<T::Member>) -> Dataset<T>
    where
        T: Group,
    {
        self.build(|input| input.unfinished_checking_members(check.clone()))
    }
}
