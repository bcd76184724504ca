//! Finds out what a recipe's own shaders need to do.
//!
//! Those shaders have only the samplers that the recipe uses. Its colour functions are written out
//! in a row of *slots*, and a job switches on the ones that it drew. Some trial draws show which
//! are needed. A job that the trials did not foresee runs on the general shaders, which interpret
//! any program.

use super::colour::statistic_kind;
use super::job::{self, ImageJob, Instruction, SAMPLE_COPY, colours_in_own_pass, sampler_kind};
use crate::augment::{Colour, Program, Sampler, Sweep, WarpEdge};
use crate::image::{Depth, Format, Layout, Size};
use crate::pipeline::random::{Rng, mix};

/// How many draws show what a recipe usually does.
const TRIALS: u64 = 64;
/// Few recipes ask for these sides. That matters because a resize to the same size is left out.
const TRIAL_PHOTO: Format = Format {
    size: Size {
        height: 373,
        width: 499,
    },
    channels: 3,
    depth: Depth::U8,
    layout: Layout::Nhwc,
};
/// This is enough for `color_jitter` in all its orders. Far more would bloat a filter's inner loop.
const MOST_SLOTS: usize = 16;

/// What a recipe's own shaders can do. The default is nothing, which sends every job to the general
/// shaders.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Specialization {
    /// Has a bit for each `ImageJob::kind`.
    kinds: u32,
    /// Whether a warp may have OpenCV's edges, or a displacement. Those slow down every warp.
    pub pads_or_displaces: bool,
    /// The function in each slot before the sampler.
    pub before: Vec<u32>,
    /// The function in each slot after the sampler.
    pub after: Vec<u32>,
}

impl Specialization {
    pub fn of(program: &Program) -> Self {
        let mut usual = Self::default();
        for trial in 0..TRIALS {
            // A recipe that fails on the trial photo may still suit the user's images.
            let Ok(drawn) = program.draw(TRIAL_PHOTO, |nth| Rng::new(mix([trial, nth]))) else {
                continue;
            };
            for sweep in drawn.phases.iter().flat_map(|phase| &phase.plan.sweeps) {
                usual.learn(sweep);
            }
        }
        usual
    }

    /// Adds what the sweep needs, unless that takes too many slots.
    fn learn(&mut self, sweep: &Sweep) {
        let before = widened(&self.before, &sweep.before);
        let after = widened(&self.after, &sweep.after);
        if before.len().max(after.len()) > MOST_SLOTS {
            return;
        }
        self.before = before;
        self.after = after;
        self.kinds |= 1 << sampler_kind(&sweep.sampler);
        if let Sampler::Warp(warp) = &sweep.sampler {
            let is_padded = matches!(warp.edge, WarpEdge::Padded(_));
            self.pads_or_displaces |= is_padded || warp.displacement.is_some();
        }
        if colours_in_own_pass(sweep) {
            self.kinds |= 1 << SAMPLE_COPY;
        }
        for kind in sweep.before.iter().filter_map(statistic_kind) {
            self.kinds |= 1 << kind;
        }
    }

    /// Whether the shaders can run this kind of job.
    pub fn has(&self, kind: u32) -> bool {
        self.kinds & (1 << kind) != 0
    }

    /// Switches on the slots that a job needs, if these shaders can run it. Returns whether they
    /// can.
    pub fn try_assign_slots(&self, job: &mut ImageJob, program: &[Instruction]) -> bool {
        if !self.has(job.kind) || (pads_or_displaces(job) && !self.pads_or_displaces) {
            return false;
        }
        let Some(before) = filled(
            &self.before,
            &program[job.first as usize..job.middle as usize],
        ) else {
            return false;
        };
        let Some(after) = filled(
            &self.after,
            &program[job.middle as usize..job.last as usize],
        ) else {
            return false;
        };
        job.slots_before = before;
        job.slots_after = after;
        true
    }
}

fn pads_or_displaces(job: &ImageJob) -> bool {
    let is_projected = matches!(job.rows.kernel, job::PLACE_AFFINE | job::PLACE_PERSPECTIVE);
    job.kind == job::SAMPLE_WARP && (job.columns.kernel == job::WARP_PADDED || !is_projected)
}

/// Returns the slots, with more put in until the colours fit them in order.
fn widened(slots: &[u32], colours: &[Colour]) -> Vec<u32> {
    let mut slots = slots.to_vec();
    let mut next = 0;
    for colour in colours {
        let function = Instruction::from(colour).kind;
        match slots[next..].iter().position(|&slot| slot == function) {
            Some(skipped) => next += skipped,
            None => slots.insert(next, function),
        }
        next += 1;
    }
    slots
}

/// Returns a bit for each slot that the program fills, or `None` if it does not fit them in order.
fn filled(slots: &[u32], program: &[Instruction]) -> Option<u32> {
    let mut bits = 0;
    let mut next = 0;
    for instruction in program {
        next += slots[next..]
            .iter()
            .position(|&slot| slot == instruction.kind)?;
        bits |= 1 << next;
        next += 1;
    }
    Some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLOURS: [Colour; 3] = [
        Colour::Hue(0.1),
        Colour::Saturation(0.5),
        Colour::Posterize(4.0),
    ];

    #[test]
    fn a_program_that_was_learned_switches_on_its_own_functions_in_order() {
        let orders = [
            [0, 1, 2],
            [2, 1, 0],
            [1, 0, 2],
            [0, 2, 1],
            [2, 0, 1],
            [1, 2, 0],
        ];
        let programs = orders.map(|order| order.map(|index| COLOURS[index].clone()));
        let slots = programs
            .iter()
            .fold(Vec::new(), |slots, program| widened(&slots, program));
        for program in programs {
            let program = program.each_ref().map(Instruction::from);
            let bits = filled(&slots, &program).unwrap();
            let on = (0..slots.len())
                .filter(|slot| bits & (1 << slot) != 0)
                .map(|slot| slots[slot]);
            assert!(on.eq(program.map(|instruction| instruction.kind)));
        }
    }

    #[test]
    fn a_program_in_another_order_is_unusual() {
        let reversed = [&COLOURS[1], &COLOURS[0]].map(Instruction::from);
        assert_eq!(filled(&widened(&[], &COLOURS), &reversed), None);
    }
}
