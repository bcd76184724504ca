//! Makes a batch on the CPU when the GPU has no room for it.
//!
//! Only the submission finds that out, so each row keeps its image until then. The batches that
//! were begun by that time are made on the consumer's thread. For the rest of the pass the workers
//! make the rows, and the next pass tries the GPU again.

use super::{GpuBackend, GpuRange};
use crate::cpu::Pixels;
use crate::error::Result;
use crate::image::Format;
use crate::pipeline::runtime::Buffer;
use crate::sample::SampleImage;
use crate::stages::Tensor;
use crate::stages::assembly::crop::{CropReader, RowPlan};
use crate::stages::assembly::rows;

/// What the CPU can make a row from.
pub(super) struct Fallback {
    image: SampleImage,
    plan: RowPlan,
}

impl Fallback {
    pub fn heap_bytes(&self) -> usize {
        self.image.heap_bytes()
    }
}

impl GpuBackend {
    pub(super) fn cpu_can_run_the_recipe(&self) -> bool {
        self.view.augmenter.program.wgsl.is_empty()
    }

    /// What to keep of a row that is left to the shaders.
    pub(super) fn fallback_for(
        &self,
        image: &SampleImage,
        mut plan: RowPlan,
    ) -> Result<Option<Fallback>> {
        if !self.cpu_can_run_the_recipe() {
            return Ok(None);
        }
        // A crop that is smaller than a large file is kept in the file's place. Decoding it costs
        // little beside reading the file.
        if let SampleImage::Jpeg(jpeg) = image
            && jpeg.heap_bytes() > self.row_share
            && plan.clone().narrow().size().area() * jpeg.format().pixel_bytes() < jpeg.heap_bytes()
        {
            let crop = CropReader::for_one_view(&self.setup.run, image).read(&mut plan)?;
            return Ok(Some(Fallback {
                image: SampleImage::Pixels(crop.into_owned()),
                plan,
            }));
        }
        Ok(Some(Fallback {
            image: image.clone(),
            plan,
        }))
    }

    pub(super) fn first_phase_on_cpu(
        &self,
        plan: &mut RowPlan,
        reader: &mut CropReader,
        output: Format,
    ) -> Result<Buffer> {
        let augmenter = &self.view.augmenter;
        let crop = reader.read(plan)?;
        let pixels = Pixels::from(&*crop);
        self.setup.run.work(augmenter.stage, || {
            Ok(augmenter.run_on_cpu(&plan.plan, pixels, pixels, output))
        })
    }

    pub(super) fn all_phases_on_cpu(&self, ranges: &[&mut GpuRange]) -> Result<Tensor> {
        let augmenter = &self.view.augmenter;
        let mut images = self.phase_on_cpu(ranges, 0, |range, nth, format, output| {
            self.write_unmixed(range, nth, format, output)
        })?;
        for mixing in 0..ranges[0].rows[0].mixings.len() {
            let before = images;
            images = self.phase_on_cpu(ranges, mixing + 1, |range, nth, format, output| {
                let index = range.first + nth;
                let plan = &range.rows[nth].mixings[mixing].plan;
                let partner = before.row(augmenter.partner_of(index, before.len))?;
                augmenter
                    .engines
                    .cpu
                    .run(plan, before.row(index)?, partner, format, output);
                Ok(())
            })?;
        }
        Ok(images)
    }

    /// Writes the result of the first phase for a range's `nth` row.
    fn write_unmixed(
        &self,
        range: &GpuRange,
        nth: usize,
        format: Format,
        output: &mut [u8],
    ) -> Result<()> {
        let Some(fallback) = &range.pixels.fallbacks[nth] else {
            let values = range
                .pixels
                .first_phase
                .finished(nth)
                .expect("any other row has a fallback");
            output.copy_from_slice(values);
            return Ok(());
        };
        let mut plan = fallback.plan.clone();
        let mut reader = CropReader::for_one_view(&self.setup.run, &fallback.image);
        let crop = reader
            .read(&mut plan)
            .map_err(|error| range.rows[nth].origin.blame(error))?;
        let pixels = Pixels::from(&*crop);
        self.view
            .augmenter
            .engines
            .cpu
            .run(&plan.plan, pixels, pixels, format, output);
        Ok(())
    }

    /// Makes one phase's tensor. `write` fills in the values of a range's `nth` row.
    fn phase_on_cpu(
        &self,
        ranges: &[&mut GpuRange],
        phase: usize,
        write: impl Fn(&GpuRange, usize, Format, &mut [u8]) -> Result<()>,
    ) -> Result<Tensor> {
        let augmenter = &self.view.augmenter;
        let is_for_export = self.setup.is_for_export;
        let format = augmenter.format_after(phase, &ranges[0].rows[0]);
        let len = rows::count(ranges);
        let mut values = augmenter
            .engines
            .pool_for(is_for_export)
            .take_for_batch(len * format.bytes());
        let mut outputs = values.values_mut().chunks_exact_mut(format.bytes());
        for range in ranges {
            for (nth, output) in outputs.by_ref().take(range.len).enumerate() {
                self.setup.run.check()?;
                write(range, nth, format, output)?;
            }
        }
        Ok(Tensor::on_host(len, format, values, is_for_export))
    }
}
