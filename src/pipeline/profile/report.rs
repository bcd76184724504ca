//! Totals for each stage, and a guess at the bottleneck.

use std::fmt;
use std::time::Duration;

use super::meter::{LockWait, ProfileRow, Recording};
use super::role::Role;

/// Below this share of time spent waiting, a faster input would not be noticed.
const NEGLIGIBLE_WAIT: f64 = 0.05;
/// The share of a stage's time, or of the consumer's, from which a global lock is worth naming.
const NOTABLE_LOCK_SHARE: f64 = 0.25;

/// Where the time went: totals for each stage, and a sentence on the bottleneck.
///
/// It prints as a table.
#[derive(Clone, Debug)]
pub struct Report {
    stages: Vec<StageReport>,
    waited: Duration,
    trained: Duration,
    bottleneck: Option<String>,
    advice: String,
}

/// One stage's totals in a [`Report`].
#[derive(Clone, Debug)]
pub struct StageReport {
    name: String,
    elements: u64,
    busy: Duration,
    waiting: Duration,
    buffered_bytes: usize,
    workers: usize,
    depth: usize,
}

impl Report {
    pub(super) fn of(recording: &Recording) -> Self {
        let rows: Vec<&ProfileRow> = recording
            .rows_in_order()
            .into_iter()
            .map(|(_, row)| row)
            .collect();
        let total = |role| {
            rows.iter()
                .filter(|row| row.role == role)
                .map(|row| row.busy)
                .sum()
        };
        let stages = rows
            .iter()
            .filter(|row| !matches!(row.role, Role::Wait | Role::Epoch));
        let mut report = Self {
            stages: stages.map(|row| StageReport::of(row)).collect(),
            waited: total(Role::Wait),
            trained: total(Role::Train),
            bottleneck: None,
            advice: String::new(),
        };
        report.diagnose(&rows);
        for note in report
            .note_on_lock(&rows)
            .iter()
            .chain(recording.notes.values())
        {
            report.advice = format!("{} {note}", report.advice);
        }
        report
    }

    /// Finds the bottleneck, and writes the advice's first sentences.
    fn diagnose(&mut self, rows: &[&ProfileRow]) {
        if (self.waited + self.trained).is_zero() {
            self.advice = "No pass has run.".into();
            return;
        }
        let waited = format!(
            "The trainer waited for input {:.0}% of the time",
            100.0 * self.waiting_share()
        );
        if self.waiting_share() < NEGLIGIBLE_WAIT {
            self.advice =
                format!("{waited}: the input keeps up, and the training step is the bottleneck.");
            return;
        }
        let candidates = rows.iter().filter_map(|row| Some((row, remedy(row)?)));
        let Some((slowest, remedy)) = candidates.max_by_key(|(row, _)| load(row)) else {
            self.advice = format!("{waited}, on no stage that is timed.");
            return;
        };
        // A prefetch helps only if there is a training step to overlap.
        let has_prefetch = rows
            .iter()
            .any(|row| row.role == Role::Buffer && row.name.starts_with("prefetch"));
        let first_step = if has_prefetch || self.waiting_share() > 1.0 - NEGLIGIBLE_WAIT {
            ""
        } else {
            "end the pipeline with prefetch, so that it overlaps the training step; then "
        };
        self.advice = format!(
            "{waited}. The bottleneck is \"{}\": {first_step}{remedy}.",
            slowest.name
        );
        self.bottleneck = Some(slowest.name.clone());
    }

    /// Names a stage that holds a global lock for long. A training step that is slow because it
    /// waits for that lock looks like any other slow step.
    fn note_on_lock(&self, rows: &[&ProfileRow]) -> Option<String> {
        let takers = rows.iter().filter_map(|row| Some((row, row.lock_wait?)));
        let (row, wait) = takers.max_by_key(|(row, wait)| time_with_lock(row, *wait))?;
        let share = time_with_lock(row, wait)
            .div_duration_f64(self.waited + self.trained)
            .min(1.0);
        if share < NOTABLE_LOCK_SHARE {
            return None;
        }
        Some(format!(
            "\"{}\" ran {} {:.0}% of the time, and the training step waits whenever that holds {}.",
            row.name,
            wait.lock.guards,
            100.0 * share,
            wait.lock.name
        ))
    }

    /// The stages from source to consumer, then the consumer (`train`) and your own spans.
    pub fn stages(&self) -> &[StageReport] {
        &self.stages
    }

    /// The stage of that name.
    pub fn stage(&self, name: &str) -> Option<&StageReport> {
        self.stages.iter().find(|stage| stage.name == name)
    }

    /// The share of the consumer's time, from 0 to 1, that it spent waiting for an element.
    pub fn waiting_share(&self) -> f64 {
        self.waited.as_secs_f64()
            / (self.waited + self.trained)
                .as_secs_f64()
                .max(f64::MIN_POSITIVE)
    }

    /// The stage that held the consumer up, or `None` if the input kept up.
    pub fn bottleneck(&self) -> Option<&str> {
        self.bottleneck.as_deref()
    }

    /// A sentence that names the bottleneck and what to try, and any that stages have to add.
    pub fn advice(&self) -> &str {
        &self.advice
    }
}

/// How long the stage alone would take, at the parallelism that it reached.
fn load(row: &ProfileRow) -> Duration {
    // Calls that overlap are only queued behind each other.
    if matches!(row.role, Role::Queued { .. }) {
        return row.covered;
    }
    // A stage that waits for a lock is held up by whichever has it.
    if let Some(wait) = row.lock_wait
        && is_contended(row, wait)
    {
        return time_with_lock(row, wait);
    }
    // Stages fused into one set of workers are all nearly always running on one of them, so for
    // those the sum of the calls tells them apart where the time covered does not.
    (row.covered + row.busy / row.lanes.len().max(1) as u32) / 2
}

fn time_with_lock(row: &ProfileRow, wait: LockWait) -> Duration {
    row.covered.min(row.busy.saturating_sub(wait.time))
}

fn is_contended(row: &ProfileRow, wait: LockWait) -> bool {
    wait.time > row.busy.mul_f64(NOTABLE_LOCK_SHARE)
}

/// What to try if the row is the bottleneck. It is `None` for a row that cannot be.
fn remedy(row: &ProfileRow) -> Option<&'static str> {
    if let Some(wait) = row.lock_wait {
        if is_contended(row, wait) {
            return Some(wait.lock.remedy_if_contended);
        }
        if matches!(row.role, Role::SerialMap | Role::ParallelMap) {
            return Some(wait.lock.remedy);
        }
    }
    Some(match row.role {
        Role::Open | Role::Read if row.lanes.len() <= 1 => {
            "read several files at once with par_interleave or par_map, or cache what is read"
        }
        Role::Open | Role::Read => {
            "cache what is read, read more at once, or move the data to faster storage"
        }
        Role::SerialMap if row.lanes.len() <= 1 => {
            "run it with par_map, or once a batch with map_batched"
        }
        Role::SerialMap | Role::ParallelMap => {
            "cache its results if it draws nothing, give it more cores, or make it cheaper"
        }
        Role::Cache => "keep the cache in memory, or on a faster disk",
        Role::Transfer { remedy } | Role::Queued { remedy } => remedy,
        Role::Detail | Role::Buffer | Role::Wait | Role::Train | Role::Epoch | Role::User => {
            return None;
        }
    })
}

impl StageReport {
    fn of(row: &ProfileRow) -> Self {
        let buffer = row.buffer.unwrap_or_default();
        Self {
            name: row.name.clone(),
            elements: if row.role == Role::Buffer {
                buffer.delivered
            } else {
                row.calls
            },
            busy: row.busy,
            waiting: buffer.waited_for,
            buffered_bytes: buffer.peak_bytes,
            workers: if row.buffer.is_some() {
                buffer.workers
            } else {
                row.lanes.len()
            },
            depth: buffer.depth,
        }
    }

    /// The stage's name, numbered if the pipeline has several, or the one given with
    /// [`named`](crate::Dataset::named).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many elements it worked on.
    pub fn elements(&self) -> u64 {
        self.elements
    }

    /// The time in its own work, summed over threads.
    pub fn busy(&self) -> Duration {
        self.busy
    }

    /// How long the next stage waited on this one's buffer. Zero if it has none.
    pub fn waiting(&self) -> Duration {
        self.waiting
    }

    /// The most bytes that its buffer held.
    pub fn buffered_bytes(&self) -> usize {
        self.buffered_bytes
    }

    /// The workers last chosen for it or, if it runs on another stage's, its most calls at once.
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// The depth last chosen for its buffer, in elements. Zero if it has none.
    pub fn depth(&self) -> usize {
        self.depth
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .stages
            .iter()
            .map(|stage| stage.name.chars().count())
            .fold(5, usize::max);
        writeln!(
            f,
            "{:width$}  elements    busy s  waited for s  buffered MB  workers  depth",
            "stage"
        )?;
        for stage in &self.stages {
            let StageReport {
                name,
                elements,
                workers,
                depth,
                ..
            } = stage;
            let busy = stage.busy.as_secs_f64();
            let waiting = stage.waiting.as_secs_f64();
            let megabytes = stage.buffered_bytes as f64 / 1e6;
            writeln!(
                f,
                "{name:width$}{elements:10}{busy:10.3}{waiting:14.3}{megabytes:13.1}{workers:9}{depth:7}"
            )?;
        }
        f.write_str(&self.advice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::profile::Profiler;

    #[test]
    fn a_transfer_that_waits_for_a_busy_device_is_not_blamed() {
        let profiler = Profiler::new();
        let rows = [
            ("device", Role::Queued { remedy: "" }, 56, 3),
            ("read_back", Role::Transfer { remedy: "" }, 51, 1),
            ("wait", Role::Wait, 45, 1),
        ];
        for (index, (name, role, seconds, lanes)) in rows.into_iter().enumerate() {
            drop(profiler.meter(name, role).start());
            let row = &mut profiler.recording().rows[index];
            row.busy = Duration::from_secs(seconds);
            row.covered = row.busy;
            row.lanes = vec![false; lanes];
        }
        assert_eq!(profiler.report().bottleneck(), Some("device"));
    }
}
