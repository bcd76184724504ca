//! Finds the least share of the JPEGs that the GPU must decode, and stays there.
//!
//! It only sees which side the batches wait for, and buffers make that late. So each change of
//! direction halves its step, and each time that the cores prove too slow it rests twice as long
//! before it tries them again.

/// The share is searched as its log-odds, since a step in those changes either side's time by at
/// most the same factor, even if one side is dozens of times slower. At this bound the share is 1.
const MOST_ODDS: f64 = 5.0;
const LARGEST_STEP: f64 = 1.0;
const LEAST_STEP: f64 = 1.0 / 32.0;
/// After this many steps past where it last turned back, the best share has moved, and the step
/// grows.
const LONG_STREAK: u32 = 4;
const GROWTH: f64 = 1.5;
/// The most observations that it waits before it tries the cores again.
const LONGEST_REST: u32 = 32;
/// A side that is waited for less than this share of the time keeps up.
const NEGLIGIBLE_WAIT: f64 = 0.05;
/// How much faster the consumer is presumed to be after each observation with waiting.
const PRESUMED_SPEEDUP: f64 = 0.01;
/// Falling behind by less than this share of an observation's batches is noise.
const NEGLIGIBLE_LAG: f64 = 0.1;
/// How much of the consumer's pace each observation decides.
const SMOOTHING: f64 = 0.25;

/// A few batches in a row.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    pub seconds_a_batch: f64,
    /// The shares of that time that were spent waiting for each side.
    pub for_cores: f64,
    pub for_gpu: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ShareReason {
    Unmeasured,
    CoresAreBehind,
    GpuIsBehind,
    BothKeepUp,
}

#[derive(Clone, Copy, PartialEq)]
enum DecodingSide {
    Cores,
    Gpu,
}

impl DecodingSide {
    fn sign(self) -> f64 {
        if self == Self::Gpu { 1.0 } else { -1.0 }
    }
}

pub(super) struct ShareSearch {
    log_odds: f64,
    step: f64,
    /// The side that the last step gave work to.
    heading: DecodingSide,
    /// For each side, the log-odds at which it last proved to have too much.
    turns: [f64; 2],
    /// How many steps have gone past that.
    streak: u32,
    /// How many observations in a row must show no waiting before the cores get more.
    rest: u32,
    /// How many have.
    rested: u32,
    /// The seconds a batch while both sides keep up.
    consumers_pace: Option<f64>,
    /// How far ahead of that pace the batches have got, since they last kept up.
    lead: f64,
    pub reason: ShareReason,
}

impl Default for ShareSearch {
    /// The GPU begins with all of it, since the cores also have to index a first epoch's files.
    fn default() -> Self {
        Self {
            log_odds: MOST_ODDS,
            step: LARGEST_STEP,
            heading: DecodingSide::Cores,
            turns: [-MOST_ODDS, MOST_ODDS],
            streak: 0,
            rest: 0,
            rested: 0,
            consumers_pace: None,
            lead: 0.0,
            reason: ShareReason::Unmeasured,
        }
    }
}

impl ShareSearch {
    /// The share of the JPEGs that the GPU should decode, from 0 to 1.
    pub fn share(&self) -> f64 {
        if self.log_odds >= MOST_ODDS {
            return 1.0;
        }
        if self.log_odds <= -MOST_ODDS {
            return 0.0;
        }
        1.0 / (1.0 + (-self.log_odds).exp())
    }

    pub fn observe(
        &mut self,
        Observation {
            seconds_a_batch,
            for_cores,
            for_gpu,
        }: Observation,
    ) {
        if for_cores.max(for_gpu) < NEGLIGIBLE_WAIT {
            self.reason = ShareReason::BothKeepUp;
            let pace = self.consumers_pace.get_or_insert(seconds_a_batch);
            *pace += SMOOTHING * (seconds_a_batch - *pace);
            self.lead = 0.0;
            self.rest_or_try_the_cores();
            return;
        }
        self.compare_with_consumer(seconds_a_batch);
        // A prefetch waits for its input until its buffer is full, however well that keeps up.
        if self.consumers_pace.is_some() && self.lead > -NEGLIGIBLE_LAG {
            return;
        }
        self.lead = 0.0;
        self.rested = 0;
        if for_cores > for_gpu {
            self.reason = ShareReason::CoresAreBehind;
            self.give_more_to(DecodingSide::Gpu);
        } else {
            self.reason = ShareReason::GpuIsBehind;
            self.give_more_to(DecodingSide::Cores);
        }
    }

    fn compare_with_consumer(&mut self, seconds_a_batch: f64) {
        let Some(pace) = &mut self.consumers_pace else {
            return;
        };
        self.lead += 1.0 - seconds_a_batch / *pace;
        // The longer the waiting lasts, the likelier it is that the consumer has become faster.
        *pace *= 1.0 - PRESUMED_SPEEDUP;
    }

    fn rest_or_try_the_cores(&mut self) {
        if self.rested < self.rest {
            self.rested += 1;
            return;
        }
        self.rested = 0;
        self.give_more_to(DecodingSide::Cores);
    }

    fn give_more_to(&mut self, side: DecodingSide) {
        let sign = side.sign();
        if sign * self.log_odds >= MOST_ODDS {
            return;
        }
        if side == self.heading {
            self.go_on();
        } else {
            self.turn_to(side);
        }
        self.log_odds = (self.log_odds + sign * self.step).clamp(-MOST_ODDS, MOST_ODDS);
    }

    /// Prepares another step in the same direction.
    fn go_on(&mut self) {
        let past_the_turn =
            self.heading.sign() * (self.log_odds - self.turns[self.heading as usize]);
        if past_the_turn < 0.0 {
            return;
        }
        self.streak += 1;
        if self.streak < LONG_STREAK {
            return;
        }
        self.step = (self.step * GROWTH).min(LARGEST_STEP);
        if self.heading == DecodingSide::Cores {
            self.rest /= 2;
        }
    }

    /// Prepares a step back, since the other side has proved to have too much.
    fn turn_to(&mut self, side: DecodingSide) {
        self.turns[self.heading as usize] = self.log_odds;
        self.heading = side;
        self.streak = 0;
        self.step = (self.step / 2.0).max(LEAST_STEP);
        if side == DecodingSide::Gpu {
            self.rest = (2 * self.rest).clamp(4, LONGEST_REST);
        }
    }
}
