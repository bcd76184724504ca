//! Turns one image's plan into jobs.

use super::job::{self, BINS, Instruction, Job, PIXELS_A_THREAD, depth_code, edges};
use super::kernels::Kernel;
use super::submission::{Input, Submission, Transfer, Turn, Upload};
use crate::augment::{Colour, Plan, Sampler, Sweep, Taps, View};
use crate::image::{Depth, Format, Layout, Rect, Size};

/// A filter with more taps than this runs as two passes, one for each axis.
const MOST_FUSED_TAPS: usize = 36;
const STATISTIC_BYTES: usize = 3 * BINS as usize * 4;

/// An image in the arena, with channels interleaved.
#[derive(Clone, Copy)]
struct Placed {
    offset: usize,
    format: Format,
}

/// Where a plan's result goes: a byte offset in the tensor, and its format there.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub offset: usize,
    pub format: Format,
}

impl<'a> Submission<'a> {
    pub fn add(&mut self, plan: &Plan, input: Input<'a>, partner: Input<'a>, destination: Destination) {
        let first = &plan.sweeps[0];
        let (mut source, rect) = self.place(input, first.view.rect);
        let mut view = View { rect, ..first.view };
        let partner = matches!(first.sampler, Sampler::Mix { .. }).then(|| self.place(partner, rect).0);
        for (index, sweep) in plan.sweeps.iter().enumerate() {
            let job =
                Job { partner: partner.map_or(0, |partner| word(partner.offset)), ..reading(source, view) };
            let job = self.with_colours(job, index, sweep);
            let (job, reads) = self.with_sampler(job, index, sweep);
            let job = match plan.sweeps.get(index + 1) {
                Some(next) => {
                    (source, view) = (self.scratch(sweep.size(), sweep.written), next.view);
                    writing_scratch(job, source)
                }
                None => {
                    let Destination { offset, format } = destination;
                    let offset = self.used.bind_tensor(offset, format.bytes());
                    Job { destination_kind: depth_code(format.depth), ..writing(job, offset, format) }
                }
            };
            self.push(Turn { sweep: index, step: usize::MAX, kernel: Kernel::Sweep }, job, reads);
        }
    }

    /// Brings at least `rect` of an input into the arena, and says where `rect` is in what came.
    fn place(&mut self, input: Input<'a>, rect: Rect) -> (Placed, Rect) {
        match input {
            Input::Host(pixels) => {
                let format = Format { size: rect.size(), ..pixels.format };
                let offset = self.used.reserve_pixels(format.bytes());
                self.uploads.push(Upload { pixels, rect, to: offset });
                (Placed { offset, format }, rect.size().as_rect())
            }
            Input::Resident { buffer, offset, format, .. } => {
                // Whole rows, from one that starts a word.
                let (word, row) =
                    (wgpu::COPY_BUFFER_ALIGNMENT as usize, format.size.width * format.pixel_bytes());
                let skipped = rect.top - rect.top % word;
                let format =
                    Format { size: Size { height: rect.rows().end - skipped, ..format.size }, ..format };
                let (to, bytes) =
                    (self.used.reserve_scratch(format.bytes()), format.bytes().next_multiple_of(word));
                self.transfers.push(Transfer { from: buffer, offset: offset + skipped * row, bytes, to });
                (Placed { offset: to, format }, Rect { top: rect.top - skipped, ..rect })
            }
        }
    }

    fn scratch(&mut self, size: Size, channels: usize) -> Placed {
        let format = Format { size, channels, depth: Depth::F32, layout: Layout::Nhwc };
        Placed { offset: self.used.reserve_scratch(format.bytes()), format }
    }

    /// Adds the sweep's colour program, and two jobs for each statistic in it.
    fn with_colours(&mut self, job: Job, index: usize, sweep: &Sweep) -> Job {
        let first = self.program.len() as u32;
        let mut statistics = 0..;
        for colour in sweep.before.iter().chain(&sweep.after) {
            let mut instruction = Instruction::from(colour);
            if let Colour::Measured(_) = colour {
                if instruction.kind == job::MEASURE_EQUALIZE {
                    instruction.word = word(self.used.reserve_scratch(STATISTIC_BYTES));
                }
                let (middle, destination) =
                    (self.program.len() as u32, word(self.used.reserve_totals(STATISTIC_BYTES)));
                let measuring = Job { first, middle, last: middle, destination, ..job };
                let turn = Turn {
                    sweep: index,
                    step: statistics.next().unwrap_or_default(),
                    kernel: Kernel::Measure,
                };
                self.push(turn, measuring, PIXELS_A_THREAD as usize);
                self.push(Turn { kernel: Kernel::Resolve, ..turn }, measuring, 0);
            }
            self.program.push(instruction);
        }
        Job { first, middle: first + sweep.before.len() as u32, last: self.program.len() as u32, ..job }
    }

    /// Also returns how many pixels each thread reads.
    fn with_sampler(&mut self, job: Job, index: usize, sweep: &Sweep) -> (Job, usize) {
        match &sweep.sampler {
            Sampler::Copy => (Job { sampler_kind: job::SAMPLE_COPY, ..job }, 1),
            Sampler::Sharpen(factor) => {
                (Job { sampler_kind: job::SAMPLE_SHARPEN, amount: *factor, ..job }, 10)
            }
            Sampler::Mix { weight, rect } => {
                let (amount, rect) = rect.map_or((*weight, sweep.size().as_rect()), |rect| (0.0, rect));
                (Job { sampler_kind: job::SAMPLE_MIX, amount, rect: edges(rect), ..job }, 2)
            }
            Sampler::Warp(warp) => {
                let [warp_origin, warp_per_x, warp_per_y] =
                    [warp.origin, warp.per_x, warp.per_y].map(|pair| pair.map(|x| x as f32));
                let (fill, blends_fill) = (warp.fill.unwrap_or_default(), warp.fill.is_some().into());
                let (taps, clamps) = ([warp.taps() as u32; 2], (warp.taps() > 2).into());
                let job = Job {
                    sampler_kind: job::SAMPLE_WARP,
                    warp_origin,
                    warp_per_x,
                    warp_per_y,
                    fill,
                    blends_fill,
                    taps,
                    clamps,
                    ..job
                };
                (job, warp.taps().pow(2))
            }
            Sampler::Separable { rows, columns, fill, clamp } => {
                let (mut job, mut along, down) = (Job { fill: *fill, ..job }, columns.taps(), rows.taps());
                if along.count * down.count > MOST_FUSED_TAPS {
                    let halfway = self
                        .scratch(Size { height: sweep.view.rect.height, width: columns.out }, sweep.channels);
                    let first_pass = self.with_tables(
                        Job { last: job.middle, ..job },
                        &along,
                        &Taps::identity(halfway.format.size.height),
                    );
                    let turn = Turn { sweep: index, step: usize::MAX - 1, kernel: Kernel::Sweep };
                    self.push(turn, writing_scratch(first_pass, halfway), along.count);
                    let second_pass = reading(halfway, View::of(halfway.format.size));
                    job = Job {
                        fill: *fill,
                        first: job.middle,
                        middle: job.middle,
                        last: job.last,
                        ..second_pass
                    };
                    along = Taps::identity(columns.out);
                }
                (
                    self.with_tables(Job { clamps: (*clamp).into(), ..job }, &along, &down),
                    along.count * down.count,
                )
            }
        }
    }

    fn with_tables(&mut self, job: Job, along: &Taps, down: &Taps) -> Job {
        let tables = [along, down].map(|taps| {
            let table = self.tables.len() as u32;
            for (&start, weights) in taps.starts.iter().zip(taps.weights.chunks(taps.count)) {
                self.tables.push(start);
                self.tables.extend_from_slice(bytemuck::cast_slice(weights));
            }
            table
        });
        Job {
            sampler_kind: job::SAMPLE_SEPARABLE,
            tables,
            taps: [along.count as u32, down.count as u32],
            ..job
        }
    }
}

/// An offset that wraps belongs to a submission that does not fit, and is undone.
fn word(byte_offset: usize) -> u32 {
    (byte_offset / 4) as u32
}

fn pair(size: Size) -> [u32; 2] {
    [size.width as u32, size.height as u32]
}

fn reading(source: Placed, view: View) -> Job {
    let (rect, row) = (view.rect, source.format.size.width);
    let (x, step_x) = if view.flip_x { (rect.left + rect.width - 1, -1) } else { (rect.left, 1) };
    let (y, step_y) =
        if view.flip_y { (rect.top + rect.height - 1, -(row as i32)) } else { (rect.top, row as i32) };
    Job {
        source: word(source.offset),
        source_depth: depth_code(source.format.depth),
        source_channels: source.format.channels as u32,
        view_size: pair(rect.size()),
        view_steps: [step_x, step_y],
        view_origin: (y * row + x) as u32,
        ..Job::default()
    }
}

fn writing(job: Job, byte_offset: usize, format: Format) -> Job {
    let (pixel_stride, channel_stride) = format.strides();
    Job {
        size: pair(format.size),
        destination: (byte_offset / format.depth.bytes()) as u32,
        pixel_stride: pixel_stride as u32,
        channel_stride: channel_stride as u32,
        channels: format.channels as u32,
        ..job
    }
}

fn writing_scratch(job: Job, scratch: Placed) -> Job {
    Job { destination_kind: job::TO_ARENA, ..writing(job, scratch.offset, scratch.format) }
}
