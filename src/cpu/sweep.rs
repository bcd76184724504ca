//! Runs one sweep: takes its statistics, and then pulls rows through its sampler.

use super::colour::{ColourProgram, Instructions, Linear, Totals};
use super::lanes::Cpu;
use super::reader::{Input, RowReader};
use super::rows::{Row, Rows};
use super::samplers::{self, SamplerBuffers};
use crate::augment::{Colour, Sampler, Statistic, Sweep, View};

/// Up to this size, rows that were coloured for a statistic are kept, and not coloured again.
const MOST_KEPT_BYTES: usize = 4 << 20;

/// Takes each row of the output, in any order, and a last linear instruction that is still to do.
pub(super) type SweepOutput<'a> = dyn FnMut(usize, &mut Row, Option<&Linear>) + 'a;

#[derive(Default)]
pub(super) struct SweepBuffers {
    /// The view, as far as it has been coloured for a statistic.
    kept: Rows,
    sampler: SamplerBuffers,
}

impl SweepBuffers {
    pub fn release_if_large(&mut self) {
        self.kept.release_if_large();
        for rows in &mut self.sampler {
            rows.release_if_large();
        }
    }
}

pub(super) fn run(
    cpu: Cpu,
    sweep: &Sweep,
    input: Input,
    partner: Input,
    buffers: &mut SweepBuffers,
    output: &mut SweepOutput,
) {
    let mut colouring = Colouring {
        cpu,
        sweep,
        input,
        pending: ColourProgram::default(),
        is_kept: false,
    };
    for colour in &sweep.before {
        match *colour {
            Colour::Measured(statistic) => colouring.measure(statistic, buffers),
            _ => colouring.pending.push(colour),
        }
    }
    let before = colouring.pending.instructions();
    let size = sweep.view.rect.size();

    // With nothing to sample, the kept rows can be finished where they lie.
    if colouring.is_kept && matches!(sweep.sampler, Sampler::Copy) && sweep.after.is_empty() {
        let mut sink = sink_through(cpu, before, output);
        for y in 0..size.height {
            sink(y, &mut buffers.kept.row_mut(y));
        }
        return;
    }

    let mut after = ColourProgram::default();
    for colour in &sweep.after {
        after.push(colour);
    }
    let (input, view) = match colouring.is_kept {
        true => (Input::Rows(&buffers.kept), View::of(size)),
        false => (input, sweep.view),
    };
    let read = |input| RowReader::new(cpu, sweep.channels, input, view, before);
    let sink = &mut sink_through(cpu, after.instructions(), output);
    samplers::run(
        &sweep.sampler,
        &read(input),
        || read(partner),
        &mut buffers.sampler,
        sink,
    );
}

/// Runs `program` on each row, but leaves a last linear instruction to `output`.
fn sink_through(
    cpu: Cpu,
    mut program: Instructions,
    output: &mut SweepOutput,
) -> impl FnMut(usize, &mut Row) {
    let last = program.take_last_linear();
    move |y, row| {
        program.apply(cpu, y, row);
        output(y, row, last);
    }
}

/// How far the colour program before the sampler has come.
struct Colouring<'a> {
    cpu: Cpu,
    sweep: &'a Sweep,
    input: Input<'a>,
    /// What is still to do: to the kept rows if there are any, and otherwise to the input.
    pending: ColourProgram<'a>,
    is_kept: bool,
}

impl Colouring<'_> {
    /// Takes a statistic in a pass over the view, and adds the instruction that it turns into.
    fn measure(&mut self, statistic: Statistic, buffers: &mut SweepBuffers) {
        let Sweep { view, channels, .. } = *self.sweep;
        let size = view.rect.size();
        let program = self.pending.instructions();
        // With nothing before the statistic, reading the input again is cheaper than keeping it.
        let keeps =
            !program.is_empty() && size.area() * channels * size_of::<f32>() <= MOST_KEPT_BYTES;

        // The pass goes upwards, so that the rows which are wanted first are still in the cache.
        let upwards = View {
            flip_y: !view.flip_y,
            ..view
        };
        let reader = RowReader::new(self.cpu, channels, self.input, upwards, program);
        let rows = if keeps {
            &mut buffers.kept
        } else {
            &mut buffers.sampler[0]
        };
        reader.shape(rows, if keeps { size.height } else { 1 });

        let mut totals = Totals::new(statistic, size, channels);
        for from_bottom in 0..size.height {
            let y = size.height - 1 - from_bottom;
            let row = &mut rows.row_mut(if keeps { y } else { 0 });
            if self.is_kept {
                program.apply(self.cpu, y, row);
            } else {
                reader.read(from_bottom, row);
            }
            totals.add(self.cpu, y, row);
        }

        if keeps {
            self.is_kept = true;
            self.pending.clear();
        }
        self.pending.push_measured(totals.finish());
    }
}
