use super::{Dataset, Outline};

const DIFFERS_BY_EPOCH: &str = "switch_at_epoch gives other values in later epochs, and a cache would freeze the \
    first: move the cache before it";

impl<T: Send + 'static> Dataset<T> {
    /// These elements in the epochs before `epoch`, and from then on those of `later`: say, larger images.
    ///
    /// Build both on one dataset, and they share its caches and indexes. Each shuffles and draws as it
    /// does alone, and a checkpoint from any epoch resumes. They must have the same seed and shard. The
    /// length is known if it is the same for both, and the result has no random access.
    ///
    /// ```
    /// let numbers = feedline::Dataset::range(1..3);
    /// let growing = numbers.switch_at_epoch(5, &numbers.map(|x| 10 * x));
    /// assert!(growing.epoch(4).chain(growing.epoch(5)).map(Result::unwrap).eq([1, 2, 10, 20]));
    /// ```
    pub fn switch_at_epoch(&self, epoch: u64, later: &Self) -> Self {
        let (ours, theirs) = (&self.outline, &later.outline);
        let (joined, _) = ours.join("switch_at_epoch", theirs);
        let mut outline = Outline {
            len: self.len().filter(|_| self.len() == later.len()),
            is_endless: ours.is_endless || theirs.is_endless,
            uncacheable: Some(DIFFERS_BY_EPOCH),
            last_switch: epoch,
            ..joined.fingerprinting("epoch", [epoch])
        };
        // A position is one input's own, so it suits other worlds if theirs do.
        if let (Some(both), Some(ours), Some(theirs)) =
            (&mut outline.sharding, ours.sharding, theirs.sharding)
        {
            both.is_portable = ours.is_portable && theirs.is_portable;
        }
        let seat = |outline: &Outline| outline.sharding.map(|sharding| (sharding.rank, sharding.world));
        let seed = |outline: &Outline| outline.settings.seed.unwrap_or(0);
        let outline = outline
            .matching_classes(ours, theirs)
            .require(seed(ours) == seed(theirs), "the datasets have different seeds: set it before they part")
            .require(seat(ours) == seat(theirs), "the datasets have different shards: shard before they part")
            .require(
                epoch >= ours.last_switch,
                "an earlier switch has a later epoch: add them in rising order",
            );
        let (earlier, later) = (self.clone(), later.clone());
        let (weigh_earlier, weigh_later) = (earlier.weigh.clone(), later.weigh.clone());
        Self::stream(outline, move |pass, from| {
            let current = if pass.request.epoch < epoch { &earlier } else { &later };
            current.open(pass, from)
        })
        .weighed_by(move |value| weigh_earlier(value).max(weigh_later(value)))
    }
}
