//! Lowers each row's first phase, and chooses whether the cores or the shaders decode and run it.
//!
//! Which of them runs the plan never depends on which of them decodes, so neither do the values.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::placer::without_decoder;
use super::{GpuBackend, GpuView, check_that_the_cpu_can_run};
use crate::augment::Plan;
use crate::cpu::Pixels;
use crate::decode::{Indexed, Placement};
use crate::error::Result;
use crate::gpu::{Executor, LoweredRows, RowInput};
use crate::image::{Format, Image, Rect};
use crate::sample::SampleImage;
use crate::stages::assembly::crop::{CropReader, RowPlan};
use crate::stages::resident::{ResidentFile, ResidentPixels};

/// How many rows' shares of the memory budget a JPEG's crop may take. It is bounded because with
/// `Placement::Cpu` every such crop waits as pixels.
const MOST_SHARES_OF_A_JPEG: usize = 8;
const TOO_LARGE_FOR_THE_BUDGET: &str = "The cores decode and augment some crops that are too \
    large for the shaders: up to 40 MiB, a larger memory_budget or smaller batches let the GPU \
    have them.";

impl GpuBackend {
    /// Adds the row at `index` to `jobs`. `plan` may be narrowed but is not adapted to a crop, so
    /// the CPU can still run it on the whole image.
    pub(super) fn lower_first_phase(
        &self,
        jobs: &mut LoweredRows,
        index: usize,
        plan: &mut RowPlan,
        reader: &mut CropReader,
        output: Format,
    ) -> Result<()> {
        let GpuView {
            augmenter,
            executor,
            ..
        } = &*self.view;
        let image = reader.image;
        let share = self.row_share.max(output.unrounded().bytes());
        let Some(input) = self.input_for_shaders(image) else {
            reader.report_unused_device();
            return self.lower_from_host(jobs, plan, reader, output, share);
        };
        let most_bytes = match input {
            RowInput::Resident(..) => usize::MAX,
            _ => share
                .saturating_mul(MOST_SHARES_OF_A_JPEG)
                .min(Executor::MOST_INPUT_BYTES),
        };
        let decoded_bytes = plan.narrow().size().area() * image.format()?.pixel_bytes();
        if decoded_bytes > most_bytes {
            if let Some(profiler) = self.setup.run.profiler() {
                profiler.note("large crops", TOO_LARGE_FOR_THE_BUDGET.into());
            }
            return self.lower_from_host(jobs, plan, reader, output, most_bytes);
        }
        let decoded_on = self.choose_decoder(image, index, decoded_bytes.saturating_sub(share))?;
        if decoded_on == DecodedOn::Gpu {
            let lower = || Ok(executor.try_lower(jobs, &plan.plan, input, output));
            let is_lowered = self.setup.run.work(augmenter.stage, lower)?;
            if is_lowered {
                return Ok(());
            }
        }
        self.lower_from_host(jobs, plan, reader, output, most_bytes)
    }

    /// How the shaders read an image that is in this GPU's memory, or that they can decode.
    fn input_for_shaders<'a>(&self, image: &'a SampleImage) -> Option<RowInput<'a>> {
        let gpu = &self.view.executor.gpu;
        if let SampleImage::Jpeg(lazy) = image {
            let options = lazy.options();
            if !options.suits_shaders() {
                return None;
            }
            let Indexed { jpeg, in_file } = lazy.indexed();
            return Some(RowInput::Jpeg {
                jpeg,
                turned: in_file.under(options),
                grey: options.grey,
            });
        }
        if let Some(file) = image.on_device::<ResidentFile>()
            && file.jpeg.is_on(gpu)
        {
            let decoding = file.decoding()?;
            let grey = decoding.format.channels == 1;
            return Some(RowInput::ResidentJpeg {
                jpeg: &file.jpeg,
                turned: decoding.turned,
                grey,
            });
        }
        if let Some(pixels) = image.on_device::<ResidentPixels>()
            && Arc::ptr_eq(&pixels.on_gpu.gpu, gpu)
        {
            return Some(RowInput::Resident(&pixels.on_gpu, pixels.on_host.format()));
        }
        None
    }

    /// Chooses the side that decodes such an image. On the cores, its pixels would take `excess`
    /// bytes beyond a row's share.
    fn choose_decoder(
        &self,
        image: &SampleImage,
        index: usize,
        excess: usize,
    ) -> Result<DecodedOn> {
        let SampleImage::Jpeg(jpeg) = image else {
            return Ok(DecodedOn::Gpu);
        };
        let GpuView {
            executor, placer, ..
        } = &*self.view;
        let placement = jpeg.options().placement;
        self.placement.get_or_init(|| placement);
        match placement {
            Placement::Cpu => return Ok(DecodedOn::Cores),
            Placement::Gpu => return executor.prepare_to_decode().map(|()| DecodedOn::Gpu),
            Placement::Auto => {}
        }
        // The decoder is prepared even if it is not wanted yet, so that no later epoch has to.
        let has_decoder = placer.prepare_decoder(|| self.prepare_or_warn());
        if !has_decoder {
            return Ok(DecodedOn::Cores);
        }
        if placer.sends_to_gpu(index) {
            return Ok(DecodedOn::Gpu);
        }
        let has_room = self.try_reserve_host_bytes(excess);
        Ok(if has_room {
            DecodedOn::Cores
        } else {
            DecodedOn::Gpu
        })
    }

    /// Counts pixels beyond a row's share against the batch's, and returns whether they fit.
    fn try_reserve_host_bytes(&self, excess: usize) -> bool {
        if excess == 0 {
            return true;
        }
        let before = self.excess.fetch_add(excess, Relaxed);
        before + excess <= self.batch_share
    }

    fn prepare_or_warn(&self) -> Result<()> {
        let GpuView {
            augmenter,
            executor,
            ..
        } = &*self.view;
        let prepared = executor.prepare_to_decode();
        if let Err(cause) = &prepared {
            self.setup
                .run
                .warnings
                .raise(augmenter.stage, "decoder", &without_decoder(cause));
        }
        prepared
    }

    /// Adds a row whose pixels are uploaded, unless it reads more than `most_bytes` of them.
    fn lower_from_host(
        &self,
        jobs: &mut LoweredRows,
        plan: &mut RowPlan,
        reader: &mut CropReader,
        output: Format,
        most_bytes: usize,
    ) -> Result<()> {
        let region = plan.region;
        // Decoding adapts a plan to the crop, and the row's fallback needs one that fits the image.
        let mut copy = None;
        let plan = if reader.image.pixels().is_some() {
            plan
        } else {
            copy.insert(plan.clone())
        };
        let pixels = reader.read(plan)?;
        // The pixels may also have what other views read.
        let read = Format {
            size: region.map_or(pixels.format().size, Rect::size),
            ..pixels.format()
        };
        self.setup.run.work(self.view.augmenter.stage, || {
            if read.bytes() <= most_bytes {
                let is_lowered = self.view.executor.try_lower(
                    jobs,
                    &plan.plan,
                    RowInput::Pixels(&pixels),
                    output,
                );
                if is_lowered {
                    return Ok(());
                }
            }
            self.lower_too_large(jobs, &plan.plan, &pixels, output)
        })
    }

    /// Adds a row that is too large for the shaders. The CPU runs its plan, or as much of it as
    /// comes before the user's WGSL.
    fn lower_too_large(
        &self,
        jobs: &mut LoweredRows,
        plan: &Plan,
        image: &Image,
        output: Format,
    ) -> Result<()> {
        let GpuView {
            augmenter,
            executor,
            ..
        } = &*self.view;
        let pixels = Pixels::from(image);
        let Some([before_wgsl, rest]) = plan.split_at_wgsl() else {
            jobs.push_finished(augmenter.run_on_cpu(plan, pixels, pixels, output));
            return Ok(());
        };
        let last = before_wgsl.last();
        let format = Format {
            size: last.size(),
            channels: last.written,
            ..output.unrounded()
        };
        let halfway = Image::new(
            format,
            augmenter.run_on_cpu(&before_wgsl, pixels, pixels, format),
        );
        let is_lowered = executor.try_lower(jobs, &rest, RowInput::Pixels(&halfway), output);
        if is_lowered {
            Ok(())
        } else {
            check_that_the_cpu_can_run(plan)
        }
    }
}

#[derive(PartialEq)]
enum DecodedOn {
    Cores,
    /// Its shaders decode the image, or it has the pixels already.
    Gpu,
}
