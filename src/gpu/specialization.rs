//! What a recipe's own shaders can do.
//!
//! They have only the samplers that it uses, and its colour functions written out in a row of
//! *slots*, of which a job switches on those that it drew. That is learned from some trial draws.
//! A job that they did not foresee runs on the general shaders, which interpret any program.

use super::colour::measuring;
use super::job::{Instruction, Job, sampling};
use crate::augment::{Colour, Plan, Program};
use crate::image::{Depth, Format, Layout, Size};
use crate::pipeline::random::{Rng, mix};

/// How many draws show what a recipe usually does.
const TRIALS: u64 = 64;
/// A photo whose sides few recipes ask for, since a resize to the same size is left out.
const TRIAL_PHOTO: Format =
    Format { size: Size { height: 373, width: 499 }, channels: 3, depth: Depth::U8, layout: Layout::Nhwc };
/// Enough for `color_jitter` in all its orders. Far more would only bloat a filter's inner loop.
const MOST_SLOTS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Specialization {
    /// A bit for each `Job::kind`.
    kinds: u32,
    /// The function in each slot.
    pub before: Vec<u32>,
    pub after: Vec<u32>,
}

impl Specialization {
    pub fn of(program: &Program) -> Self {
        let mut usual = Self::default();
        for trial in 0..TRIALS {
            let Ok(drawn) = program.draw(TRIAL_PHOTO, |nth| Rng::new(mix([trial, nth]))) else { continue };
            for phase in &drawn.phases {
                usual.learn(&phase.plan);
            }
        }
        usual
    }

    /// Takes in each sweep of the plan, unless that needs too many slots.
    fn learn(&mut self, plan: &Plan) {
        for sweep in &plan.sweeps {
            let (before, after) = (widened(&self.before, &sweep.before), widened(&self.after, &sweep.after));
            if before.len().max(after.len()) > MOST_SLOTS {
                continue;
            }
            (self.before, self.after) = (before, after);
            for kind in sweep.before.iter().filter_map(measuring).chain([sampling(&sweep.sampler)]) {
                self.kinds |= 1 << kind;
            }
        }
    }

    pub fn has(&self, kind: u32) -> bool {
        self.kinds & (1 << kind) != 0
    }

    /// The slots that a job switches on, before and after sampling. `None` if it is unusual.
    pub fn slots(&self, job: &Job, program: &[Instruction]) -> Option<[u32; 2]> {
        let [first, middle, last] = [job.first, job.middle, job.last].map(|place| place as usize);
        let before = filled(&self.before, &program[first..middle])?;
        let after = filled(&self.after, &program[middle..last])?;
        self.has(job.kind).then_some([before, after])
    }
}

/// The slots, with more put in until the colours fit them in order.
fn widened(slots: &[u32], colours: &[Colour]) -> Vec<u32> {
    let (mut slots, mut next) = (slots.to_vec(), 0);
    for function in colours.iter().map(|colour| Instruction::from(colour).kind) {
        match slots[next..].iter().position(|&slot| slot == function) {
            Some(skipped) => next += skipped,
            None => slots.insert(next, function),
        }
        next += 1;
    }
    slots
}

fn filled(slots: &[u32], program: &[Instruction]) -> Option<u32> {
    let (mut bits, mut next) = (0, 0);
    for instruction in program {
        next += slots[next..].iter().position(|&slot| slot == instruction.kind)?;
        bits |= 1 << next;
        next += 1;
    }
    Some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLOURS: [Colour; 3] = [Colour::Hue(0.1), Colour::Saturation(0.5), Colour::Posterize(4.0)];

    #[test]
    fn a_program_that_was_learned_switches_on_its_own_functions_in_order() {
        let orders = [[0, 1, 2], [2, 1, 0], [1, 0, 2], [0, 2, 1], [2, 0, 1], [1, 2, 0]];
        let programs = orders.map(|order| order.map(|index| COLOURS[index].clone()));
        let slots = programs.iter().fold(Vec::new(), |slots, program| widened(&slots, program));
        for program in programs {
            let program = program.each_ref().map(Instruction::from);
            let bits = filled(&slots, &program).unwrap();
            let on = (0..slots.len()).filter(|slot| bits & (1 << slot) != 0).map(|slot| slots[slot]);
            assert!(on.eq(program.map(|instruction| instruction.kind)));
        }
    }

    #[test]
    fn a_program_in_another_order_is_unusual() {
        let reversed = [&COLOURS[1], &COLOURS[0]].map(Instruction::from);
        assert_eq!(filled(&widened(&[], &COLOURS), &reversed), None);
    }
}
