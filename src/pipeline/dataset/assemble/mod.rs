//! Makes one value of each batch, a range of rows at a time, with several batches in flight.
//!
//! A worker claims the next few members, of whichever batch is being filled, and works on them. The
//! last range of a batch to end finishes it, so no worker waits for another.
//!
//! The [`Intake`] makes the workers' tasks. Each batch has a [`Progress`], which collects what they
//! make. The [`Outlet`] hands the finished batches to the consumer, in order.

mod intake;
mod outlet;
mod progress;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::unbounded;

use self::intake::Intake;
use self::outlet::Outlet;
use self::progress::AssemblyPass;
use super::outline::Pace;
use super::{Cursor, Dataset, Outline, Pass, Tag};
use crate::error::Result;
use crate::pipeline::random::Key;
use crate::pipeline::runtime::Tuner;

/// The work on one batch. Any error ends the pass, in the batch's turn.
pub(crate) trait Assembly: Send + Sync + 'static {
    type Member: Send + 'static;
    /// What becomes of a range of members.
    type Range: Send + 'static;
    type Output: Send + 'static;

    /// Works on the members from the `first` on. Ranges come on any workers, in any order.
    fn make(&self, first: usize, keys: &[Key], members: Vec<Self::Member>) -> Result<Self::Range>;

    /// The bytes that the batch holds for this range until it is delivered.
    fn weigh(range: &Self::Range) -> usize;

    /// Is called with all the ranges, in order. Returns whether each is to be
    /// [revised](Self::revise), after which this is called again.
    fn review(&self, ranges: &mut [Self::Range]) -> Result<bool>;

    /// Works on a range again, for what needs the whole batch.
    fn revise(&self, _range: &mut Self::Range) -> Result<()> {
        Ok(())
    }

    /// Is called on the consumer's thread when that takes the batch, having `waited` for the
    /// workers.
    fn deliver(
        &self,
        tag: &Tag,
        ranges: Vec<Self::Range>,
        waited: Duration,
    ) -> Result<Self::Output>;
}

/// Begins a batch that has at most this many members.
type BeginBatch<A> = Arc<dyn Fn(&Pass, usize) -> A + Send + Sync>;

impl<T: Send + 'static> Dataset<Vec<T>> {
    /// Runs an [`Assembly`] on each batch, as the outline's last stage.
    pub(crate) fn assemble<A: Assembly<Member = T>>(
        &self,
        outline: Outline,
        begin: impl Fn(&Pass, usize) -> A + Send + Sync + 'static,
    ) -> Dataset<A::Output> {
        let input = self.clone();
        let stage = outline.stage();
        let tuner = Arc::<Tuner>::default();
        let begin: BeginBatch<A> = Arc::new(begin);
        let outline = outline.with_demand_met();
        let is_tied_to_caller = outline.facts.pace == Pace::OnCallersThread;
        Dataset::stream(outline, move |pass, from| {
            let shared = Arc::new(AssemblyPass::new(pass.run.clone(), stage, tuner.clone()));
            let parts = input.open_parts(&pass.rekeyed(pass.request).with_burst(0), from)?;
            let (sender, claimed) = unbounded();
            let intake = Intake::new(shared.clone(), pass.clone(), begin.clone(), parts, sender);
            let mut outlet = Outlet::open(shared, intake, claimed, is_tied_to_caller);
            Ok(Cursor::new(move || outlet.next()))
        })
    }
}
