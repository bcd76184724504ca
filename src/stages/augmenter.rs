//! A recipe at its place in a pipeline, on its device: draws for samples, and pulls their pixels.

use super::device::Engines;
use super::rows::Row;
use crate::augment::{Drawn, Plan, Program};
use crate::cpu::Pixels;
use crate::error::{Error, Result};
use crate::gpu::{self, Executor, Input};
use crate::image::{Format, Image, Rect};
use crate::pipeline::dataset::{Call, Request};
use crate::pipeline::random::Key;
use crate::pipeline::runtime::{Buffer, Run, Stage};
use crate::sample::{Content, Picture, Sample};

pub(super) struct Augmenter {
    pub program: Program,
    pub engines: Engines,
    pub stage: Stage,
    /// The place of the recipe's first random operation among the pipeline's.
    pub place: u64,
}

/// A picture, and what the recipe's first phase does with it.
#[derive(Clone)]
pub(super) struct Planned {
    pub picture: Picture,
    pub plan: Plan,
    /// What it reads, once the plan has been narrowed to that.
    pub region: Option<Rect>,
}

impl Augmenter {
    /// Fails if the recipe would make too much of a sample's shape. It costs nothing for a usual one.
    pub fn admits<L>(&self, request: Request, key: Key, sample: &Sample<L>) -> Result<()> {
        match &sample.content {
            Content::Decoded(picture) if self.program.may_refuse(picture.format().size) => {
                self.draw(request, key, picture).map(drop).map_err(|error| sample.blame(error))
            }
            _ => Ok(()),
        }
    }

    /// This is the only place that draws for a sample.
    fn draw(&self, request: Request, key: Key, picture: &Picture) -> Result<Drawn> {
        let draws = request.draws(key);
        self.program.draw(picture.format(), |nth| draws(self.place + nth))
    }

    pub fn plan<L>(&self, request: Request, key: Key, sample: Sample<L>) -> Result<(Row<L>, Planned)> {
        let (content, origin, label) = sample.into_parts();
        let picture = content.into_picture().map_err(|error| origin.blame(error))?;
        let drawn = self.draw(request, key, &picture);
        let Drawn { phases, parameters } = drawn.map_err(|error| origin.blame(error))?;
        let mut phases = phases.into_iter();
        let first = phases.next().expect("a program has a phase");
        let row = Row {
            origin,
            label,
            parameters,
            unmixed: first.output,
            mixings: phases.collect(),
            fallback: None,
        };
        Ok((row, Planned { picture, plan: first.plan, region: None }))
    }

    /// The format in which a phase's result is kept: the last one's is the tensor's.
    pub fn format_after<L>(&self, phase: usize, row: &Row<L>) -> Format {
        if phase < row.mixings.len() {
            return row.output(phase);
        }
        Format { depth: self.program.dtype.into(), layout: self.program.layout, ..row.output(phase) }
    }

    /// Runs a plan on this thread.
    pub fn run_on_cpu(&self, plan: &Plan, [image, partner]: [Pixels; 2], format: Format) -> Buffer {
        let mut output = self.engines.pool.take(format.bytes());
        self.engines.cpu.run(plan, image, partner, format, output.values_mut());
        output
    }

    /// Adds a row that is too large for the shaders. The CPU runs its plan, or what comes before the user's WGSL.
    pub fn help_the_gpu(
        &self,
        executor: &Executor,
        jobs: &mut gpu::Rows,
        plan: &Plan,
        image: &Image,
        output: Format,
    ) -> Result<()> {
        let Some([first, rest]) = plan.split_at_wgsl() else {
            jobs.push_finished(self.run_on_cpu(plan, [image.into(); 2], output));
            return Ok(());
        };
        let format =
            Format { size: first.last().size(), channels: first.last().written, ..output.unrounded() };
        let halfway = Image::new(format, self.run_on_cpu(&first, [image.into(); 2], format));
        if executor.try_lower(jobs, &rest, Input::Pixels(&halfway), output) {
            return Ok(());
        }
        Self::check_that_the_cpu_can_run(plan)
    }

    pub fn check_that_the_cpu_can_run(plan: &Plan) -> Result<()> {
        let Some([first, _]) = plan.split_at_wgsl() else { return Ok(()) };
        Err(Error::invalid(format!(
            "wgsl: an image {} is too large for the shaders, and the CPU cannot run it: resize earlier in the recipe",
            first.last().size()
        )))
    }

    /// The augmented sample, rounded to the depth that it came with.
    pub fn sample<L>(&self, Call { run, request, key }: Call, sample: Sample<L>) -> Result<Sample<L>> {
        let (row, planned) = self.plan(request, key, sample)?;
        let format = Format { depth: planned.picture.format().depth, ..row.unmixed };
        let (image, plan) = planned.pull(run).map_err(|error| row.origin.blame(error))?;
        let values = run.work(self.stage, || Ok(self.run_on_cpu(&plan, [(&image).into(); 2], format)))?;
        Ok(Sample::from_parts(Image::new(format, values), row.origin, row.label))
    }
}

impl Planned {
    /// What its picture holds on the host.
    pub fn heap_bytes(&self) -> usize {
        match &self.picture {
            Picture::Pixels(image) | Picture::Resident(image, _) => image.heap_bytes(),
            Picture::Lazy(image) => image.heap_bytes(),
            Picture::ResidentFile(_) => 0,
        }
    }

    /// Decodes what the plan reads, if that is still to do, and adapts the plan to those pixels.
    pub fn pull(self, run: &Run) -> Result<(Image, Plan)> {
        let Self { picture, mut plan, region } = self;
        let lazy = match picture {
            Picture::Lazy(lazy) => lazy,
            Picture::Pixels(image) | Picture::Resident(image, _) => {
                region.unwrap_or_else(|| plan.narrow());
                return Ok((image, plan));
            }
            Picture::ResidentFile(image) => {
                return Self { picture: image.on_host(run)?, plan, region }.pull(run);
            }
        };
        let reduction = lazy.reduction(plan.most_reduction());
        if let Some(reduction) = reduction {
            plan.reduce_input(reduction);
        }
        let region = region.unwrap_or_else(|| plan.narrow());
        let image = lazy.read(run, region, reduction)?;
        plan.crop_input();
        Ok((image, plan))
    }
}
