//! The `prefetch` stage.

use std::sync::Arc;

use crate::pipeline::dataset::Dataset;
use crate::pipeline::dataset::outline::Pace;
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::{Amount, Tuner};

impl<T: Send + 'static> Dataset<T> {
    /// Runs the stages before it on another thread, keeping up to `depth` elements ready, so that
    /// they overlap the consumer's work. [`Auto`](crate::Auto) starts with 2 and deepens when the
    /// consumer runs a full buffer dry.
    pub fn prefetch(&self, depth: impl Into<Amount>) -> Self {
        let depth = depth.into();
        let mut outline = self
            .outline
            .with_neutral_stage("prefetch", Role::Buffer)
            .require(
                depth.0 != Some(0),
                "the depth must be at least 1, or automatic",
            )
            .with_demand_met();
        // Its own thread reads the input, even if that is a generator.
        outline.facts.pace = Pace::MayBlock;
        let stage = outline.stage();
        let tuner = Arc::<Tuner>::default();
        self.moving(move |input| {
            let input = input.clone();
            let tuner = tuner.clone();
            Self::stream(outline.clone(), move |pass, from| {
                if pass.is_forecast() {
                    return input.open(pass, from);
                }
                let cursor = input.open_parallel(&pass.with_burst(0), from)?;
                input.run_ahead(pass, stage, depth, &tuner, cursor)
            })
        })
    }
}
