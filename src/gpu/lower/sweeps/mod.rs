//! Turns the sweeps of one plan into jobs.
//!
//! A sweep becomes one *pass* over the pixels, or two if its filter is wide, or six for a JPEG.
//! Costly colours before a sampler get one more. Each statistic adds a
//! `measure` and a `resolve` job before it, and each separable filter a `weigh` job.

mod samplers;

use super::constants;
use super::fields::{reading, width_and_height};
use super::work::{holes_a_pixel, reads_a_pixel, work_a_read};
use crate::augment::{Colour, Plan, Slot, Statistic, Sweep, View};
use crate::gpu::memory::limits::{MOST_THREAD_WORK, MOST_WORKGROUPS, Needs};
use crate::gpu::shaders::colour::statistic_kind;
use crate::gpu::shaders::job::{
    self, BINS, ImageJob, Instruction, PIXELS_A_THREAD, WORKGROUP_SIZE, colours_in_own_pass,
};
use crate::gpu::shaders::{ShaderKernel, Specialization, StoreFormat};
use crate::image::{Depth, Format, Layout, Size};

/// The most that a row may take of each scratch buffer. It keeps one huge image from making a card
/// hold far more than its batches need.
const MOST_SCRATCH_WORDS: usize = (48 << 20) / 4;
const SLOTS: usize = Slot::Blend as usize + 1;
/// The `step` of a pass's sweep.
const AFTER_ALL_STATISTICS: u32 = u32::MAX;

/// Says when a job runs. Jobs with the same order and the same buffers share a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct JobOrder {
    /// The first pass reads the row's input, and each other reads what the one before wrote.
    pub pass: u32,
    /// Counts the pass's statistics, each of which may depend on the one before.
    pub step: u32,
    pub kernel: ShaderKernel,
}

/// A job, with what a submission must know to dispatch it.
pub(crate) struct RowJob {
    pub order: JobOrder,
    pub job: ImageJob,
    pub workgroups: u32,
    pub writes_tensor: bool,
}

/// Where a pass writes.
#[derive(Clone, Copy, PartialEq)]
enum PassTarget {
    Tensor,
    /// At this word of the row's scratch.
    Scratch(u32),
}

/// Adds one row's jobs and instructions to those of its range.
pub(crate) struct PlanLowering<'a> {
    usual: &'a Specialization,
    jobs: &'a mut Vec<RowJob>,
    program: &'a mut Vec<Instruction>,
    /// Where in `program` the row's own instructions begin.
    first_instruction: usize,
    /// The number of the pass that is being lowered.
    pass: u32,
    /// The room in the scratch for each image that is put aside.
    slot_words: usize,
    /// The work that holes add to each pixel of the sweep that is being lowered.
    hole_work: usize,
    needs: Needs,
    is_too_large: bool,
}

impl<'a> PlanLowering<'a> {
    pub fn new(
        usual: &'a Specialization,
        jobs: &'a mut Vec<RowJob>,
        program: &'a mut Vec<Instruction>,
    ) -> Self {
        let first_instruction = program.len();
        Self {
            usual,
            jobs,
            program,
            first_instruction,
            pass: 0,
            slot_words: 0,
            hole_work: 0,
            needs: Needs::default(),
            is_too_large: false,
        }
    }

    /// Adds the plan's jobs, and returns what they need. The first sweep reads `view` of `input`,
    /// in place of its own view.
    ///
    /// Returns `None` if a thread or a dispatch would have too much to do, or a pass too much to
    /// keep. The caller must then remove what was added.
    pub fn lower(
        mut self,
        plan: &Plan,
        mut input: Format,
        mut view: View,
        output: Format,
    ) -> Option<Needs> {
        let put_aside = plan
            .sweeps
            .iter()
            .filter(|sweep| sweep.route.output.is_some());
        self.slot_words = put_aside
            .map(|sweep| output_of(sweep).values())
            .max()
            .unwrap_or(0);

        for (index, sweep) in plan.sweeps.iter().enumerate() {
            let mut job = reading(input, view);
            if index > 0 {
                job.source = self.place_of(sweep.route.input);
            }
            if sweep.route.partner.is_some() {
                job.partner = self.place_of(sweep.route.partner);
            }
            self.hole_work = holes_a_pixel(sweep);
            let mut job = self.with_colours(job, sweep);
            if colours_in_own_pass(sweep) {
                job = self.colour_first(job, sweep);
            }
            let job = self.with_sampler(job, sweep);
            let Some(next) = plan.sweeps.get(index + 1) else {
                self.end_pass(job, output, PassTarget::Tensor);
                break;
            };
            input = output_of(sweep);
            view = next.view;
            let place = self.place_of(sweep.route.output);
            self.end_pass(job, input, PassTarget::Scratch(place));
            if sweep.route.output.is_some() {
                self.copy_to_other_scratch(input, place);
            }
        }
        if self.is_too_large {
            return None;
        }
        Some(Needs {
            instructions: self.own_program().len(),
            ..self.needs
        })
    }

    /// Returns where in the row's scratch a slot is. After the slots comes what one pass hands to
    /// the next, which is the place for `None`.
    fn place_of(&self, slot: Option<Slot>) -> u32 {
        let index = slot.map_or(SLOTS, |slot| slot as usize);
        (index * self.slot_words) as u32
    }

    /// Passes take turns with the two scratch buffers, and any later pass may read a slot. So a
    /// slot must be in both.
    fn copy_to_other_scratch(&mut self, image: Format, place: u32) {
        let copy = ImageJob {
            kind: job::SAMPLE_COPY,
            source: place,
            ..reading(image, View::of(image.size))
        };
        self.end_pass(copy, image, PassTarget::Scratch(place));
    }

    fn own_program(&self) -> &[Instruction] {
        &self.program[self.first_instruction..]
    }

    fn next_instruction(&self) -> u32 {
        self.own_program().len() as u32
    }

    /// Adds the sweep's colour program and its statistics, and returns the job that runs it.
    fn with_colours(&mut self, job: ImageJob, sweep: &Sweep) -> ImageJob {
        let first = self.next_instruction();
        let mut statistics = 0;
        for colour in sweep.before.iter().chain(&sweep.after) {
            if let Some(kind) = statistic_kind(colour) {
                // It is taken of what the instructions so far make of the view.
                let middle = self.next_instruction();
                self.add_statistic(
                    ImageJob {
                        kind,
                        first,
                        middle,
                        last: middle,
                        ..job
                    },
                    colour,
                    statistics,
                );
                statistics += 1;
            }
            self.program.push(colour.into());
        }
        let middle = first + sweep.before.len() as u32;
        let last = self.next_instruction();
        self.add_constants(sweep);
        ImageJob {
            first,
            middle,
            last,
            ..job
        }
    }

    /// Adds the constants of the sweep whose instructions were added last.
    fn add_constants(&mut self, sweep: &Sweep) {
        let middle = self.program.len() - sweep.after.len();
        constants::append(self.program, &constants::of_sampler(&sweep.sampler));
        for (index, colour) in (middle..).zip(&sweep.after) {
            if let Colour::Holes(holes) = colour {
                // It counts from `middle`, which moves with the row's program.
                self.program[index].rect[0] = (self.program.len() - middle) as u32;
                constants::append(self.program, &constants::of_holes(holes));
            }
        }
    }

    /// Adds a job that measures, and one that turns its totals into an instruction's arguments.
    fn add_statistic(&mut self, mut job: ImageJob, colour: &Colour, step: u32) {
        let [width, height] = job.view_size;
        let mut threads = (width as usize * height as usize).div_ceil(PIXELS_A_THREAD as usize);
        let mut pixels_a_thread = PIXELS_A_THREAD as usize;
        let mut histograms = if job.kind == job::MEASURE_EQUALIZE {
            3
        } else {
            0
        };
        let mut resolving_threads = 1;
        if let Colour::Measured(Statistic::Clahe(tiles)) = colour {
            // Each tile has a workgroup in both jobs.
            histograms = tiles.grid.area();
            threads = histograms * WORKGROUP_SIZE as usize;
            pixels_a_thread = tiles.tile.area().div_ceil(WORKGROUP_SIZE as usize);
            resolving_threads = threads;
        }
        let table_words = histograms * BINS as usize;
        job.columns.table = self.needs.take_table_words(table_words) as u32;
        // Without histograms, each channel has two words.
        job.destination = self.needs.take_totals_words(table_words.max(3 * 2)) as u32;
        let is_usual = self.usual.try_assign_slots(&mut job, self.own_program());

        let order = JobOrder {
            pass: self.pass,
            step,
            kernel: ShaderKernel::Measure { is_usual },
        };
        self.push(order, job, threads, pixels_a_thread * work_a_read(&job));
        self.push(
            JobOrder {
                kernel: ShaderKernel::Resolve,
                ..order
            },
            job,
            resolving_threads,
            0,
        );
    }

    /// Adds a pass that only colours the view, and returns the job that does the rest.
    fn colour_first(&mut self, whole: ImageJob, sweep: &Sweep) -> ImageJob {
        let coloured = floats(sweep.view.rect.size(), sweep.channels);
        self.pass_before(
            ImageJob {
                kind: job::SAMPLE_COPY,
                ..whole
            },
            coloured,
        )
    }

    /// Adds a pass that does `job` but for the colours after its sampler. Returns a job that reads
    /// the result, and has those colours.
    fn pass_before(&mut self, job: ImageJob, result: Format) -> ImageJob {
        let place = self.place_of(None);
        self.end_pass(
            ImageJob {
                last: job.middle,
                ..job
            },
            result,
            PassTarget::Scratch(place),
        );
        ImageJob {
            kind: job.kind,
            source: place,
            first: job.middle,
            middle: job.middle,
            last: job.last,
            ..reading(result, View::of(result.size))
        }
    }

    /// Adds the job that samples, colours and stores the pass's pixels.
    fn end_pass(&mut self, mut job: ImageJob, output: Format, target: PassTarget) {
        job.size = width_and_height(output.size);
        job.channels = output.channels as u32;
        if let PassTarget::Scratch(place) = target {
            job.destination = place;
            let scratch = &mut self.needs.scratch_words[self.pass as usize % 2];
            *scratch = (place as usize + output.values()).max(*scratch);
            self.is_too_large |= *scratch > MOST_SCRATCH_WORDS;
        }
        if job.kind == job::SAMPLE_SEPARABLE {
            self.add_weighing(job);
        }

        let store = StoreFormat::new(output.depth, output.layout);
        let is_usual = self.usual.try_assign_slots(&mut job, self.own_program());
        let kernel = ShaderKernel::Sweep {
            is_usual,
            stores_floats: store == StoreFormat::FLOATS,
        };
        let order = JobOrder {
            pass: self.pass,
            step: AFTER_ALL_STATISTICS,
            kernel,
        };
        // A thread makes as many pixels as fill a word.
        let threads = output.size.area().div_ceil(store.values_a_word);
        let work_after = (job.last - job.middle) as usize + self.hole_work;
        let pixel_work = reads_a_pixel(&job) * work_a_read(&job) + work_after;
        let added = self.push(order, job, threads, store.values_a_word * pixel_work);
        added.writes_tensor = target == PassTarget::Tensor;
        self.pass += 1;
    }

    /// Adds the job that writes both axes' tables, with a thread for each entry.
    fn add_weighing(&mut self, job: ImageJob) {
        // Each axis has whole workgroups of its own.
        let [columns, rows] = job
            .size
            .map(|outputs| outputs.next_multiple_of(WORKGROUP_SIZE) as usize);
        // The tables depend on no pixels, so one dispatch at the start writes those of all passes.
        let order = JobOrder {
            pass: 0,
            step: 0,
            kernel: ShaderKernel::Weigh,
        };
        self.push(order, job, columns + rows, 0);
    }

    fn push(
        &mut self,
        order: JobOrder,
        job: ImageJob,
        threads: usize,
        thread_work: usize,
    ) -> &mut RowJob {
        let workgroups = threads.div_ceil(WORKGROUP_SIZE as usize);
        self.is_too_large |= thread_work > MOST_THREAD_WORK || workgroups > MOST_WORKGROUPS;
        self.needs.jobs += 1;
        self.needs.work = self
            .needs
            .work
            .saturating_add(threads.saturating_mul(thread_work));
        self.jobs.push_mut(RowJob {
            order,
            job,
            workgroups: workgroups as u32,
            writes_tensor: false,
        })
    }
}

/// Returns the format in which a sweep leaves its result for another.
fn output_of(sweep: &Sweep) -> Format {
    floats(sweep.size(), sweep.written)
}

fn floats(size: Size, channels: usize) -> Format {
    Format {
        size,
        channels,
        depth: Depth::F32,
        layout: Layout::Nhwc,
    }
}
