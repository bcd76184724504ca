//! The recording, and the handles through which stages add to it.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Profiler;
use super::role::{GlobalLock, Role};

/// Past this many spans (32 MB) the timeline stops growing; the totals go on.
const MOST_SPANS: usize = 1 << 20;

/// All that a profiler has recorded.
#[derive(Default)]
pub(super) struct Recording {
    pub rows: Vec<ProfileRow>,
    pub spans: Vec<RecordedSpan>,
    /// Whether spans were left out, for being too many.
    pub is_cut_short: bool,
    /// What stages have to say in the report, by topic.
    pub notes: BTreeMap<&'static str, String>,
}

/// The totals of one stage, or of one kind of span.
pub(super) struct ProfileRow {
    pub name: String,
    pub role: Role,
    pub calls: u64,
    /// The sum of the calls' times.
    pub busy: Duration,
    /// The time during which at least one call was running.
    pub covered: Duration,
    covered_since: Duration,
    /// Which lanes have a call running. Calls that overlap get different lanes.
    pub lanes: Vec<bool>,
    /// When the row was first active, which puts rows in the pipeline's order.
    pub first_active: Option<Duration>,
    /// Present if the stage works ahead of its consumer.
    pub buffer: Option<BufferTotals>,
    /// Present if its calls take a global lock.
    pub lock_wait: Option<LockWait>,
}

#[derive(Clone, Copy)]
pub(super) struct LockWait {
    pub lock: &'static GlobalLock,
    /// The part of the row's busy time that was spent waiting for it.
    pub time: Duration,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BufferTotals {
    pub delivered: u64,
    pub waited_for: Duration,
    pub peak_bytes: usize,
    pub workers: usize,
    pub depth: usize,
}

#[derive(Clone, Copy)]
pub(super) struct RecordedSpan {
    pub row: u32,
    pub lane: u32,
    /// Microseconds since the profiler was made.
    pub start: f64,
    pub end: f64,
}

/// Records into one row.
#[derive(Clone, Debug)]
pub(crate) struct Meter {
    profiler: Profiler,
    row: usize,
}

/// A stretch of time on the timeline, from [`Profiler::span`] until this is dropped.
#[derive(Debug)]
#[must_use = "a span ends when it is dropped"]
pub struct Span {
    meter: Meter,
    lane: usize,
    start: Duration,
    is_a_call: bool,
}

impl Profiler {
    /// Gives the meter of the row with this name and role, which is added if need be.
    pub(crate) fn meter(&self, name: &str, role: Role) -> Meter {
        let rows = &mut self.recording().rows;
        let known = rows
            .iter()
            .position(|row| row.role == role && row.name == name);
        let row = known.unwrap_or(rows.len());
        if known.is_none() {
            rows.push(ProfileRow::new(name, role));
        }
        Meter {
            profiler: self.clone(),
            row,
        }
    }
}

impl ProfileRow {
    fn new(name: &str, role: Role) -> Self {
        Self {
            name: name.to_owned(),
            role,
            calls: 0,
            busy: Duration::ZERO,
            covered: Duration::ZERO,
            covered_since: Duration::ZERO,
            lanes: Vec::new(),
            first_active: None,
            buffer: None,
            lock_wait: None,
        }
    }

    fn is_idle(&self) -> bool {
        !self.lanes.contains(&true)
    }

    /// Gives a call the first free lane, or a new one.
    fn take_lane(&mut self) -> usize {
        let Some(lane) = self.lanes.iter().position(|is_busy| !is_busy) else {
            self.lanes.push(true);
            return self.lanes.len() - 1;
        };
        self.lanes[lane] = true;
        lane
    }
}

impl Meter {
    /// Begins a call, which ends when the span is dropped.
    pub fn start(self) -> Span {
        let (lane, start) = self.update(|row, now| {
            if row.is_idle() {
                row.covered_since = now;
            }
            (row.take_lane(), now)
        });
        Span {
            meter: self,
            lane,
            start,
            is_a_call: true,
        }
    }

    /// Records a call that took `time`, and ended this long `ago`.
    pub fn record(&self, time: Duration, ago: Duration) {
        let end = self.update(|row, now| {
            row.calls += 1;
            row.busy += time;
            row.covered += time;
            row.lanes.resize(1, false);
            now.saturating_sub(ago)
        });
        self.profiler
            .recording()
            .add_span(self.row, 0, end.saturating_sub(time), end);
    }

    /// Notes that the stage handed on elements, for which its consumer had waited this long.
    pub fn delivered(&self, elements: usize, waited: Duration) {
        self.update(|row, _| {
            let totals = row.buffer.get_or_insert_default();
            totals.delivered += elements as u64;
            totals.waited_for += waited;
        });
    }

    /// Notes that a call took the lock, after waiting this long for it.
    pub fn took_lock(&self, lock: &'static GlobalLock, waited: Duration) {
        self.update(|row, _| {
            row.lock_wait
                .get_or_insert(LockWait {
                    lock,
                    time: Duration::ZERO,
                })
                .time += waited
        });
    }

    /// Notes the workers and the depth that the stage has now, and the bytes in its buffer.
    pub fn buffering(&self, workers: usize, depth: usize, bytes: usize) {
        self.update(|row, _| {
            let totals = row.buffer.get_or_insert_default();
            *totals = BufferTotals {
                workers,
                depth,
                peak_bytes: totals.peak_bytes.max(bytes),
                ..*totals
            };
        });
    }

    fn update<T>(&self, change: impl FnOnce(&mut ProfileRow, Duration) -> T) -> T {
        let row = &mut self.profiler.recording().rows[self.row];
        let now = self.profiler.0.origin.elapsed();
        row.first_active.get_or_insert(now);
        change(row, now)
    }
}

impl Span {
    /// Ends a span that only found the end of a stream, so that it is not counted as an element.
    pub(crate) fn end_uncounted(mut self) {
        self.is_a_call = false;
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let mut recording = self.meter.profiler.recording();
        let end = self.meter.profiler.0.origin.elapsed();
        let row = &mut recording.rows[self.meter.row];
        row.calls += u64::from(self.is_a_call);
        row.busy += end - self.start;
        row.lanes[self.lane] = false;
        if row.is_idle() {
            row.covered += end - row.covered_since;
        }
        recording.add_span(self.meter.row, self.lane, self.start, end);
    }
}

impl Recording {
    fn add_span(&mut self, row: usize, lane: usize, start: Duration, end: Duration) {
        if self.spans.len() < MOST_SPANS {
            let [start, end] = [start, end].map(|time| time.as_secs_f64() * 1e6);
            self.spans.push(RecordedSpan {
                row: row as u32,
                lane: lane as u32,
                start,
                end,
            });
        } else {
            self.is_cut_short = true;
        }
    }

    /// The active rows and their numbers: the stages from source to consumer, then the consumer's.
    pub fn rows_in_order(&self) -> Vec<(u32, &ProfileRow)> {
        let mut rows: Vec<_> = (0..)
            .zip(&self.rows)
            .filter(|(_, row)| row.first_active.is_some())
            .collect();
        // Any other role has no place here, which sorts first.
        let last = [Role::Wait, Role::Train, Role::User, Role::Epoch];
        rows.sort_by_key(|(_, row)| {
            (
                last.iter().position(|&role| role == row.role),
                row.first_active,
            )
        });
        rows
    }
}
