//! A recipe at its place in a pipeline, on its device: draws for samples, and runs the plans.

use std::borrow::Cow;
use std::sync::Arc;

use super::device::Engines;
use super::tensor::Storage;
use super::{Batch, Mix, Tensor};
use crate::augment::{Drawn, Plan, Program};
use crate::cpu::Pixels;
use crate::dataset::{Pass, Tag};
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu, Input, Meters, Resident};
use crate::image::{Content, DecodeRegion, Format, Image, Preparation, Rect, Sample};
use crate::profile::Role;
use crate::runtime::Stage;

/// A batch within these bounds takes a few milliseconds at most, and shares badly among threads.
const MOST_THUMBNAIL_PIXELS: usize = 64 * 64;
const MOST_BRIEF_PIXELS: usize = 512 * 32 * 32;

/// How many threads work on one batch.
#[derive(Clone, Copy)]
pub(super) enum Threads {
    All,
    /// The others work on the next batches.
    One,
}

/// It is also the hint that its stage sends upstream, so that `decode` can run it early.
pub(super) struct Augmenter {
    pub program: Program,
    pub engines: Engines,
    pub stage: Stage,
    /// The place of the recipe's first random operation among the pipeline's.
    pub place: u64,
    /// How many decoded samples wait for each other before the stage runs.
    pub batch_size: usize,
}

/// A sample with its plans.
struct Planned<'a> {
    source: Source<'a>,
    /// The sample's format as it was decoded.
    original: Format,
    drawn: Drawn,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Decoded(&'a Image),
    /// Only ever for the CPU.
    Postponed(&'a DecodeRegion, Rect),
}

impl<'a> Source<'a> {
    fn image(self) -> Result<Cow<'a, Image>> {
        match self {
            Self::Decoded(image) => Ok(Cow::Borrowed(image)),
            Self::Postponed(decode, region) => decode(region).map(Cow::Owned),
        }
    }
}

impl Augmenter {
    pub fn draw(&self, pass: &Pass, tag: &Tag, input: Format) -> Result<Drawn> {
        let draws = pass.draws(tag.key);
        self.program.draw(input, |nth| draws(self.place + nth))
    }

    /// Runs a plan on this thread.
    pub fn run_on_cpu(&self, plan: &Plan, image: &Image, format: Format) -> Image {
        let mut output = self.engines.pool.take(format.bytes());
        self.engines.cpu.run(plan, image.into(), image.into(), format, output.values_mut());
        Image::new(format, output)
    }

    fn plan<'a, L>(&self, pass: &Pass, tag: &Tag, sample: &'a Sample<L>) -> Result<Planned<'a>> {
        let original = match sample.content {
            Content::Prepared { original, .. } | Content::Postponed { original, .. } => original,
            _ => sample.image()?.format(),
        };
        let mut drawn = self.draw(pass, tag, original).map_err(|error| sample.blame(error))?;
        let plan = &mut drawn.phases[0].plan;
        let region = plan.narrow();
        let source = match &sample.content {
            Content::Postponed { decode, .. } => {
                plan.crop_input();
                Source::Postponed(&**decode, region)
            }
            Content::Prepared { image, step, .. } => {
                match step {
                    Preparation::Cropped => plan.crop_input(),
                    Preparation::Augmented => *plan = Plan::copying(image.format().size, image.channels()),
                }
                Source::Decoded(image)
            }
            _ => Source::Decoded(sample.image()?),
        };
        Ok(Planned { source, original, drawn })
    }

    /// The augmented sample, rounded to the depth that it came with.
    pub fn sample<L>(&self, pass: &Pass, tag: &Tag, sample: Sample<L>) -> Result<Sample<L>> {
        let Planned { source, original, drawn } = self.plan(pass, tag, &sample)?;
        let phase = &drawn.phases[0];
        let image =
            self.run_on_cpu(&phase.plan, &*source.image()?, Format { depth: original.depth, ..phase.output });
        Ok(sample.with_image(image))
    }

    pub fn threads_for<L>(&self, pass: &Pass, tag: &Tag, samples: &[Sample<L>]) -> Threads {
        let most_pixels = MOST_THUMBNAIL_PIXELS.min(MOST_BRIEF_PIXELS / samples.len().max(1));
        let is_small = |format: Format| format.size.area() <= most_pixels;
        let thumbnail = |sample: &Sample<L>| match &sample.content {
            Content::Decoded(image) => Some(image.format()).filter(|&format| is_small(format)),
            _ => None,
        };
        // A phase's outputs all have one size, so any draw tells it.
        let stays_small = |input| {
            self.draw(pass, tag, input)
                .is_ok_and(|drawn| drawn.phases.iter().all(|phase| is_small(phase.output)))
        };
        let is_brief = self.engines.gpu.is_none()
            && samples.iter().all(|sample| thumbnail(sample).is_some())
            && samples.first().and_then(thumbnail).is_some_and(stays_small);
        if is_brief { Threads::One } else { Threads::All }
    }

    pub fn batch<L>(
        &self,
        pass: &Pass,
        tag: &Tag,
        samples: Vec<Sample<L>>,
        threads: Threads,
    ) -> Result<Batch<L>> {
        let tags = tag.of_members(samples.len());
        let rows: Vec<_> = samples
            .iter()
            .zip(&tags)
            .map(|(sample, tag)| self.plan(pass, tag, sample))
            .collect::<Result<_>>()?;
        let phases = rows
            .first()
            .ok_or_else(|| Error::invalid("a batch needs at least one sample"))?
            .drawn
            .phases
            .len();
        let mut images = None;
        for phase in 0..phases {
            let mut format = common_format(&rows, &samples, phase)?;
            if phase + 1 == phases {
                format = Format { depth: self.program.dtype.into(), layout: self.program.layout, ..format };
            }
            images = Some(self.run_phase(pass, &rows, phase, images.as_ref(), format, threads)?);
        }
        let mix = |phase: usize, index: usize| Mix {
            partner: partner_of(index, rows.len()),
            weight: rows[index].drawn.phases[phase].weight,
        };
        let mixes =
            (1..phases).map(|phase| (0..rows.len()).map(|index| mix(phase, index)).collect()).collect();
        let parameters = rows.into_iter().map(|row| row.drawn.parameters).collect();
        let (names, labels) = samples.into_iter().map(Sample::into_name_and_label).unzip();
        let marks = tags.iter().map(|tag| tag.mark).collect();
        Ok(Batch { images: images.expect("a program has a phase"), labels, names, marks, parameters, mixes })
    }

    /// The first phase reads the samples, and each later one the tensor that the one before made.
    fn run_phase(
        &self,
        pass: &Pass,
        rows: &[Planned],
        phase: usize,
        before: Option<&Tensor>,
        format: Format,
        threads: Threads,
    ) -> Result<Tensor> {
        let storage = match &self.engines.gpu {
            Some(gpu) => self.phase_on_gpu(gpu, pass, rows, phase, before, format)?,
            None => self.phase_on_cpu(pass, rows, phase, before, format, threads)?,
        };
        Ok(Tensor { len: rows.len(), format, storage: Arc::new(storage) })
    }

    fn phase_on_cpu(
        &self,
        pass: &Pass,
        rows: &[Planned],
        phase: usize,
        before: Option<&Tensor>,
        format: Format,
        threads: Threads,
    ) -> Result<Storage> {
        let mut values = self.engines.pool.take_for_batch(rows.len() * format.bytes());
        let mut outputs = values.values_mut::<u8>().chunks_exact_mut(format.bytes()).enumerate();
        let fill = |(index, output): (usize, &mut [u8])| {
            let image;
            let [own, partner] = match before {
                Some(tensor) => [tensor.row(index)?, tensor.row(partner_of(index, rows.len()))?],
                None => {
                    image = rows[index].source.image()?;
                    [Pixels::from(&*image); 2]
                }
            };
            pass.run.work(self.stage, || {
                self.engines.cpu.run(&rows[index].drawn.phases[phase].plan, own, partner, format, output);
                Ok(())
            })
        };
        match threads {
            Threads::All => pass.run.for_each(outputs, fill)?,
            Threads::One => outputs.try_for_each(|output| pass.run.check().and_then(|()| fill(output)))?,
        }
        Ok(Storage::Host(values))
    }

    fn phase_on_gpu(
        &self,
        gpu: &Arc<Gpu>,
        pass: &Pass,
        rows: &[Planned],
        phase: usize,
        before: Option<&Tensor>,
        format: Format,
    ) -> Result<Storage> {
        let input = |index: usize| match (before, rows[index].source) {
            (Some(tensor), _) => tensor.input(index),
            (None, Source::Decoded(image)) => Ok(input_of(image, gpu)),
            (None, Source::Postponed(..)) => unreachable!("decoding is postponed only for the CPU"),
        };
        let row = |index: usize| {
            let plan = &rows[index].drawn.phases[phase].plan;
            Ok(gpu::Row { plan, input: input(index)?, partner: input(partner_of(index, rows.len()))? })
        };
        let work: Vec<_> = (0..rows.len()).map(row).collect::<Result<_>>()?;
        let meter = |name, role| pass.run.meter_for(name, role);
        let meters = Meters { upload: meter("upload", Role::Upload), gpu: meter("GPU", Role::Gpu) };
        match gpu.execute(&pass.run, &meters, self.engines.cpu, &work, format)? {
            Some(values) => Ok(Storage::Gpu(values, self.engines.pool.clone())),
            // Too large to mix on the GPU.
            None => self.phase_on_gpu(
                gpu,
                pass,
                rows,
                phase,
                before.map(Tensor::to_host).transpose()?.as_ref(),
                format,
            ),
        }
    }
}

fn input_of<'a>(image: &'a Image, ours: &Arc<Gpu>) -> Input<'a> {
    match image.on_device.as_ref().and_then(|copy| copy.downcast_ref()) {
        Some(Resident { gpu, buffer, offset }) if Arc::ptr_eq(gpu, ours) => {
            Input::Resident { buffer, offset: *offset, format: image.format(), on_host: Some(image.into()) }
        }
        _ => Input::Host(image.into()),
    }
}

/// The row before, as in torchvision.
fn partner_of(index: usize, len: usize) -> usize {
    (index + len - 1) % len
}

fn common_format<L>(rows: &[Planned], samples: &[Sample<L>], phase: usize) -> Result<Format> {
    let format = |index: usize| rows[index].drawn.phases[phase].output;
    let Some(odd) = (1..rows.len()).find(|&index| format(index) != format(0)) else { return Ok(format(0)) };
    let (ours, theirs, first) = (format(odd), format(0), samples[0].name());
    let reason = if ours.size != theirs.size {
        let place = if phase + 1 < rows[0].drawn.phases.len() { " before the mixing" } else { "" };
        format!(
            "it is {}, and {first} in the same batch is {}: give the recipe a resize or a crop{place}",
            ours.size, theirs.size
        )
    } else {
        format!(
            "it has {} channels, and {first} in the same batch has {}: decode() makes them equal",
            ours.channels, theirs.channels
        )
    };
    Err(samples[odd].blame(Error::invalid(reason)))
}
