//! Turns one image's plan into jobs. Their places count from zero, until a submission moves them.

use super::colour::measuring;
use super::job::{
    self, BINS, Instruction, Job, PIXELS_A_THREAD, WORKGROUP_SIZE, depth_code, edges, sampling,
};
use super::kernels::{Kernel, Store};
use super::limits::{MOST_THREAD_WORK, MOST_WORKGROUPS, Needs, bump};
use super::specialization::Specialization;
use crate::augment::{self, Axis, Plan, Sampler, Slot, Sweep, View, Warp};
use crate::image::{Depth, Format, Layout, Size};

/// A filter with more taps than this runs as two passes, one for each axis. With 16, `deit_train` would execute
/// 2% fewer instructions, but write half as much scratch again, which takes a second submission.
const MOST_FUSED_TAPS: usize = 36;
/// Shaders place pixels in 32-bit fixed point, which drifts along a longer side, and then overflows.
const LONGEST_RESIZED: usize = 1 << 22;
/// Of each scratch buffer. It keeps one huge image from making a card hold far more than its batches need.
const MOST_SCRATCH_WORDS: usize = (48 << 20) / 4;
const SLOTS: usize = Slot::Blend as usize + 1;

/// When a job runs. Jobs of one turn share a dispatch if they have the same buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    /// The first reads the row's input, and each other reads what the one before wrote.
    pub pass: u32,
    /// Counts the pass's statistics. Its sweep comes after them all.
    pub step: u32,
    pub kernel: Kernel,
}

pub(super) struct Task {
    pub turn: Turn,
    pub job: Job,
    pub workgroups: u32,
    pub writes_tensor: bool,
}

/// One row's work so far.
pub(super) struct Lowering<'a> {
    usual: &'a Specialization,
    tasks: &'a mut Vec<Task>,
    program: &'a mut Vec<Instruction>,
    /// Where the row's own instructions begin.
    first_instruction: usize,
    pass: u32,
    /// The room for each image that is put aside.
    slot_words: usize,
    needs: Needs,
    is_too_large: bool,
}

impl<'a> Lowering<'a> {
    pub fn new(
        usual: &'a Specialization,
        tasks: &'a mut Vec<Task>,
        program: &'a mut Vec<Instruction>,
    ) -> Self {
        let first_instruction = program.len();
        Self {
            usual,
            tasks,
            program,
            first_instruction,
            pass: 0,
            slot_words: 0,
            needs: Needs::default(),
            is_too_large: false,
        }
    }

    /// Adds the plan's tasks, with `view` of `input` in place of its first view. `None` if a
    /// thread or a dispatch would have too much to do, or a pass too much to keep.
    pub fn lower(mut self, plan: &Plan, mut input: Format, mut view: View, output: Format) -> Option<Needs> {
        let put_aside = plan.sweeps.iter().filter(|sweep| sweep.route.output.is_some());
        self.slot_words =
            put_aside.map(|sweep| floats(sweep.size(), sweep.written).values()).fold(0, usize::max);
        for (index, sweep) in plan.sweeps.iter().enumerate() {
            let route = sweep.route;
            let source = if index == 0 { 0 } else { self.place_of(route.input) };
            let partner = route.partner.map_or(0, |slot| self.place_of(Some(slot)));
            let job = self.with_colours(Job { source, partner, ..reading(input, view) }, sweep);
            let (job, reads) = self.with_sampler(job, sweep);
            let Some(next) = plan.sweeps.get(index + 1) else {
                self.sweep(job, reads, output, None);
                break;
            };
            (input, view) = (floats(sweep.size(), sweep.written), next.view);
            let place = self.place_of(route.output);
            self.sweep(job, reads, input, Some(place));
            if route.output.is_some() {
                // Passes take turns with the two scratch buffers, so a slot must be in both.
                let copy =
                    Job { kind: job::SAMPLE_COPY, source: place, ..reading(input, View::of(input.size)) };
                self.sweep(copy, 1, input, Some(place));
            }
        }
        self.needs.instructions = self.program().len();
        (!self.is_too_large).then_some(self.needs)
    }

    /// Where in the row's scratch a slot is, or else what one pass hands to the next.
    fn place_of(&self, slot: Option<Slot>) -> u32 {
        (slot.map_or(SLOTS, |slot| slot as usize) * self.slot_words) as u32
    }

    fn program(&self) -> &[Instruction] {
        &self.program[self.first_instruction..]
    }

    /// Adds the sweep's colour program, and two jobs for each statistic in it.
    fn with_colours(&mut self, job: Job, sweep: &Sweep) -> Job {
        let (first, mut step) = (self.program().len() as u32, 0);
        for colour in sweep.before.iter().chain(&sweep.after) {
            if let Some(kind) = measuring(colour) {
                let middle = self.program().len() as u32;
                self.measure(Job { kind, first, middle, last: middle, ..job }, step);
                step += 1;
            }
            self.program.push(colour.into());
        }
        Job { first, middle: first + sweep.before.len() as u32, last: self.program().len() as u32, ..job }
    }

    fn measure(&mut self, mut job: Job, step: u32) {
        let mut totals = 3 * 2;
        if job.kind == job::MEASURE_EQUALIZE {
            totals = 3 * BINS as usize;
            job.columns.table = bump(&mut self.needs.table_words, totals) as u32;
        }
        job.destination = bump(&mut self.needs.totals_words, totals) as u32;
        let threads = (job.view_size[0] * job.view_size[1]).div_ceil(PIXELS_A_THREAD) as usize;
        let kernel = Kernel::Measure { is_usual: self.switch_on_slots(&mut job) };
        let turn = Turn { pass: self.pass, step, kernel };
        self.push(turn, job, threads, PIXELS_A_THREAD as usize * work_a_read(&job));
        self.push(Turn { kernel: Kernel::Resolve, ..turn }, job, 1, 0);
    }

    /// Also returns how many pixels it reads for each that it writes.
    fn with_sampler(&mut self, job: Job, sweep: &Sweep) -> (Job, usize) {
        let job = Job { kind: sampling(&sweep.sampler), ..job };
        match &sweep.sampler {
            Sampler::Copy => (job, 1),
            Sampler::Sharpen(factor) => (Job { amount: *factor, ..job }, 10),
            Sampler::Mix { weight, rect } => {
                let (amount, rect) = rect.map_or((*weight, sweep.size().as_rect()), |rect| (0.0, rect));
                (Job { amount, rect: edges(rect), ..job }, 2)
            }
            Sampler::Warp(warp) => (warping(job, warp), warp.taps().pow(2)),
            Sampler::Separable { rows, columns, fill, clamp } => {
                let job = Job { fill: *fill, amount: sigma(rows), ..job };
                let flags = flag_if(*clamp, job::CLAMPS);
                let taps = columns.count() * rows.count();
                if taps <= MOST_FUSED_TAPS {
                    return (self.with_axes(Job { flags, ..job }, columns, rows), taps);
                }
                let halfway =
                    floats(Size { height: sweep.view.rect.height, width: columns.out }, sweep.channels);
                let along = Job { last: job.middle, ..job };
                let along = self.with_axes(along, columns, &Axis::identity(halfway.size.height));
                let source = self.place_of(None);
                self.sweep(along, columns.count(), halfway, Some(source));

                let Job { kind, fill, amount, middle, last, .. } = job;
                let second = Job { source, ..reading(halfway, View::of(halfway.size)) };
                let down = Job { kind, fill, amount, flags, first: middle, middle, last, ..second };
                (self.with_axes(down, &Axis::identity(columns.out), rows), rows.count())
            }
        }
    }

    fn with_axes(&mut self, job: Job, columns: &Axis, rows: &Axis) -> Job {
        let [columns, rows] = [columns, rows].map(|axis| {
            self.is_too_large |=
                matches!(axis.kernel, augment::Kernel::Resize(_)) && axis.resized > LONGEST_RESIZED;
            job::Axis::new(axis, bump(&mut self.needs.table_words, axis.out * (1 + axis.count())))
        });
        Job { columns, rows, flags: job.flags | filter_loop(&job), ..job }
    }

    /// Ends a pass, which writes at this place in the scratch, or else to the tensor.
    fn sweep(&mut self, job: Job, reads: usize, output: Format, place: Option<u32>) {
        let job = Job { destination: place.unwrap_or(0), ..job };
        let mut job = Job { size: pair(output.size), channels: output.channels as u32, ..job };
        if job.kind == job::SAMPLE_SEPARABLE {
            self.weigh(job);
        }
        let store = Store::new(output.depth, output.layout);
        let kernel =
            Kernel::Sweep { is_usual: self.switch_on_slots(&mut job), stores_floats: store == Store::FLOATS };
        let work = store.values_a_word * (reads * work_a_read(&job) + (job.last - job.middle) as usize);
        let threads = output.size.area().div_ceil(store.values_a_word);
        self.push(Turn { pass: self.pass, step: u32::MAX, kernel }, job, threads, work).writes_tensor =
            place.is_none();
        if let Some(place) = place {
            let scratch = &mut self.needs.scratch_words[self.pass as usize % 2];
            *scratch = (place as usize + output.values()).max(*scratch);
            self.is_too_large |= *scratch > MOST_SCRATCH_WORDS;
        }
        self.pass += 1;
    }

    /// The tables depend on no pixels, so those of all passes are written before the first.
    fn weigh(&mut self, job: Job) {
        let threads = job.size.map(|outputs| outputs.next_multiple_of(WORKGROUP_SIZE) as usize);
        self.push(Turn { pass: 0, step: 0, kernel: Kernel::Weigh }, job, threads[0] + threads[1], 0);
    }

    /// Returns whether the recipe's own shaders can run the job.
    fn switch_on_slots(&self, job: &mut Job) -> bool {
        let slots = self.usual.slots(job, self.program());
        [job.slots_before, job.slots_after] = slots.unwrap_or_default();
        slots.is_some()
    }

    fn push(&mut self, turn: Turn, job: Job, threads: usize, thread_work: usize) -> &mut Task {
        let workgroups = threads.div_ceil(WORKGROUP_SIZE as usize);
        self.is_too_large |= thread_work > MOST_THREAD_WORK || workgroups > MOST_WORKGROUPS;
        self.needs.jobs += 1;
        self.needs.work = self.needs.work.saturating_add(threads.saturating_mul(thread_work));
        self.tasks.push_mut(Task { turn, job, workgroups: workgroups as u32, writes_tensor: false })
    }
}

/// The flag of the quickest loop in `shaders/separable.wgsl` that can read the job's input, if any.
fn filter_loop(job: &Job) -> u32 {
    if job.source_channels != 3 || job.first != job.middle {
        return 0;
    }
    match job.source_depth {
        job::DEPTH_U8 => job::FILTERS_BYTES,
        job::DEPTH_F32 => job::FILTERS_FLOATS,
        _ => 0,
    }
}

fn flag_if(is_set: bool, flag: u32) -> u32 {
    if is_set { flag } else { 0 }
}

fn work_a_read(job: &Job) -> usize {
    1 + (job.middle - job.first) as usize
}

fn floats(size: Size, channels: usize) -> Format {
    Format { size, channels, depth: Depth::F32, layout: Layout::Nhwc }
}

fn pair(size: Size) -> [u32; 2] {
    [size.width as u32, size.height as u32]
}

fn sigma(axis: &Axis) -> f32 {
    if let augment::Kernel::Gaussian { sigma, .. } = axis.kernel { sigma as f32 } else { 0.0 }
}

fn reading(source: Format, view: View) -> Job {
    let (rect, row) = (view.rect, source.size.width);
    let (x, step_x) = if view.flip_x { (rect.left + rect.width - 1, -1) } else { (rect.left, 1) };
    let (y, step_y) =
        if view.flip_y { (rect.top + rect.height - 1, -(row as i32)) } else { (rect.top, row as i32) };
    Job {
        source_depth: depth_code(source.depth),
        source_channels: source.channels as u32,
        view_size: pair(rect.size()),
        view_steps: [step_x, step_y],
        view_origin: (y * row + x) as u32,
        ..Job::default()
    }
}

fn warping(job: Job, warp: &Warp) -> Job {
    let [warp_origin, warp_per_x, warp_per_y] =
        [warp.origin, warp.per_x, warp.per_y].map(|pair| pair.map(|x| x as f32));
    let (kernel, [start, per_x, per_y]) = match warp.depth {
        Some(depth) => (job::WARP_PERSPECTIVE, depth),
        None if warp.is_pillows => (job::WARP_PILLOW, [0.0; 3]),
        None => (job::WARP_FADING, [0.0; 3]),
    };
    Job {
        amount: warp.sharpness(),
        rect: [start, per_x, per_y, 0.0].map(|term| (term as f32).to_bits()),
        warp_origin,
        warp_per_x,
        warp_per_y,
        fill: warp.fill.unwrap_or_default(),
        columns: job::Axis { kernel, taps: warp.taps() as u32, ..job.columns },
        flags: flag_if(warp.fill.is_some(), job::BLENDS_FILL) | flag_if(warp.taps() > 2, job::CLAMPS),
        ..job
    }
}
