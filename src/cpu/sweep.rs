//! Runs one sweep: takes its statistics, then pulls rows through its sampler.

use super::colour::{Linear, Program};
use super::fetch::{Input, fetch};
use super::measure::{Resolved, Totals};
use super::rows::{Row, Rows};
use super::{Cpu, Pixels, mix, pad, separable, sharpen, warp};
use crate::augment::{Colour, Sampler, Sweep, View};
use crate::image::{Depth, Size};

/// Up to this size, rows coloured for a statistic are kept instead of being coloured again.
const MOST_KEPT_BYTES: usize = 4 << 20;

/// Takes each row of the output, in any order.
pub(super) type Sink<'a> = dyn FnMut(usize, &mut Row) + 'a;

/// As [`Sink`], but with the last instruction still to do, if that is linear.
pub(super) type Output<'a> = dyn FnMut(usize, &mut Row, Option<&Linear>) + 'a;

#[derive(Default)]
pub(super) struct Scratch {
    kept: Rows,
    working: [Rows; 4],
}

impl Scratch {
    pub fn buffers(&mut self) -> impl Iterator<Item = &mut Rows> {
        std::iter::once(&mut self.kept).chain(&mut self.working)
    }
}

/// Gives the rows of a view, with a colour program applied.
pub(super) struct Reader<'a> {
    pub cpu: Cpu,
    pub channels: usize,
    input: Input<'a>,
    view: View,
    program: Program<'a>,
}

impl<'a> Reader<'a> {
    pub fn size(&self) -> Size {
        self.view.rect.size()
    }

    pub fn read(&self, y: usize, row: &mut Row) {
        let mut program = self.program;
        fetch(self.cpu, self.input, self.view, y, &mut program, row);
        if !program.colours.is_empty() {
            program.apply(self.cpu, y, row);
        }
    }

    /// The input, if reading would only scale its bytes.
    pub fn plain_bytes(&self) -> Option<(Pixels<'a>, View)> {
        let Input::Pixels(pixels) = self.input else { return None };
        let is_plain = pixels.format.depth == Depth::U8 && pixels.format.channels == self.channels;
        (is_plain && self.program.colours.is_empty()).then_some((pixels, self.view))
    }

    /// The input, if reading would only copy its rows through a linear instruction.
    pub fn plain_rows(&self) -> Option<(&'a Rows, View, Linear)> {
        let Input::Rows(rows) = self.input else { return None };
        let mut program = self.program;
        let linear = program.pop_linear().unwrap_or(Linear::IDENTITY);
        let is_whole = rows.width == self.view.rect.width && rows.channels == self.channels;
        (is_whole && !self.view.flip_x && program.colours.is_empty()).then_some((rows, self.view, linear))
    }

    /// Shapes `rows` to hold `height` of this reader's.
    pub fn shape(&self, rows: &mut Rows, height: usize) {
        rows.reshape(Size { height, ..self.size() }, self.channels);
    }
}

pub(super) fn run(
    cpu: Cpu,
    sweep: &Sweep,
    input: Input,
    partner: Input,
    scratch: &mut Scratch,
    output: &mut Output,
) {
    let Scratch { kept, working } = scratch;
    let source = Reader {
        cpu,
        channels: sweep.channels,
        input,
        view: sweep.view,
        program: Program { colours: &sweep.before, resolved: &[] },
    };
    let (resolved, kept_after) = take_statistics(&source, kept, &mut working[0]);
    let before = match kept_after {
        Some(done) => Program { colours: &sweep.before[done..], resolved: &resolved[resolved.len() - 1..] },
        None => Program { colours: &sweep.before, resolved: &resolved },
    };
    if kept_after.is_some() && matches!(sweep.sampler, Sampler::Copy) && sweep.after.is_empty() {
        let sink = &mut sink_through(cpu, before, output);
        return (0..source.size().height).for_each(|y| sink(y, &mut kept.row_mut(y)));
    }
    let reader = match kept_after {
        Some(_) => {
            Reader { input: Input::Rows(kept), view: View::of(source.size()), program: before, ..source }
        }
        None => Reader { program: before, ..source },
    };
    let sink = &mut sink_through(cpu, Program { colours: &sweep.after, resolved: &[] }, output);
    match &sweep.sampler {
        Sampler::Copy => {
            reader.shape(&mut working[0], 1);
            for y in 0..reader.size().height {
                let row = &mut working[0].row_mut(0);
                reader.read(y, row);
                sink(y, row);
            }
        }
        Sampler::Separable { rows, columns, fill, clamp: false } if !rows.filters() && !columns.filters() => {
            pad::run(&reader, [rows, columns], *fill, working, sink);
        }
        Sampler::Separable { rows, columns, fill, clamp } => {
            separable::run(&reader, [rows.taps(), columns.taps()], *fill, *clamp, working, sink);
        }
        Sampler::Warp(warp) => warp::run(&reader, warp, working, sink),
        Sampler::Sharpen(factor) => sharpen::run(&reader, *factor, working, sink),
        Sampler::Mix { weight, rect } => {
            mix::run(&reader, &Reader { input: partner, ..reader }, *weight, *rect, working, sink);
        }
    }
}

/// Runs `program` on each row, but leaves a last linear instruction to `output`.
fn sink_through(cpu: Cpu, mut program: Program, output: &mut Output) -> impl FnMut(usize, &mut Row) {
    let (others, last) = program.colours.split_at(program.colours.len().saturating_sub(1));
    let resolved = &program.resolved[program.resolved.len().saturating_sub(1)..];
    let last = Program { colours: last, resolved }.pop_linear();
    if last.is_some() {
        program.colours = others;
    }
    move |y, row| {
        if !program.colours.is_empty() {
            program.apply(cpu, y, row);
        }
        output(y, row, last.as_ref());
    }
}

/// Resolves each measured instruction with a pass over the view. If `kept` then holds the view as it
/// is before the last of them, also returns that one's index.
fn take_statistics(source: &Reader, kept: &mut Rows, spare: &mut Rows) -> (Vec<Resolved>, Option<usize>) {
    let (size, cpu, colours) = (source.size(), source.cpu, source.program.colours);
    let can_keep = size.area() * source.channels * size_of::<f32>() <= MOST_KEPT_BYTES;
    // So that the rows which are wanted first are those still in the cache.
    let upwards = Reader { view: View { flip_y: !source.view.flip_y, ..source.view }, ..*source };
    let (mut resolved, mut kept_after) = (Vec::new(), None);
    for (index, colour) in colours.iter().enumerate() {
        let Colour::Measured(statistic) = *colour else { continue };
        // With nothing before the statistic, reading the input again is cheaper than keeping it.
        let keeps = can_keep && index > 0;
        let rows = if keeps { &mut *kept } else { &mut *spare };
        source.shape(rows, if keeps { size.height } else { 1 });
        let mut totals = Totals::new(statistic, source.channels);
        for (from_bottom, y) in (0..size.height).rev().enumerate() {
            let row = &mut rows.row_mut(if keeps { y } else { 0 });
            match kept_after {
                Some(done) => {
                    Program { colours: &colours[done..index], resolved: &resolved[resolved.len() - 1..] }
                        .apply(cpu, y, row)
                }
                None => {
                    Reader { program: Program { colours: &colours[..index], resolved: &resolved }, ..upwards }
                        .read(from_bottom, row)
                }
            }
            totals.add(cpu, row);
        }
        resolved.push(totals.resolve(size.area()));
        kept_after = keeps.then_some(index);
    }
    (resolved, kept_after)
}
