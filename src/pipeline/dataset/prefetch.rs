use std::sync::Arc;

use super::outline::Pace;
use super::{Dataset, Pass};
use crate::language::spelled;
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Amount;

impl<T: Send + 'static> Dataset<T> {
    /// Runs the stages before it on another thread, keeping up to `depth` elements ready, so that
    /// they overlap the consumer's work. [`Auto`](crate::Auto) starts with 2 and deepens when the
    /// consumer runs a full buffer dry.
    pub fn prefetch(&self, depth: impl Into<Amount>) -> Self {
        let depth = depth.into();
        let outline = self.outline.with_neutral_stage("prefetch", Role::Buffer).with_demand_met();
        let too_shallow = format!("the depth must be at least 1, or {}", spelled("Auto", "None"));
        let mut outline = outline.require(depth.0 != Some(0), &too_shallow);
        outline.pace = Pace::MayBlock;
        let (upstream, stage, tuner) = (self.clone(), outline.stage(), Arc::default());
        Self::stream(outline, move |pass, from| {
            let cursor = upstream.open_parallel(&Pass { burst: 0, ..pass.clone() }, from)?;
            upstream.run_ahead(pass, stage, depth, &tuner, cursor)
        })
    }
}
