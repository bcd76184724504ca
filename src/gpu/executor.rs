//! Runs one recipe on one GPU.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::device::OnDemand;
use super::lower::{BatchStaging, LoweredRows, RowInput};
use super::memory::BufferPurpose;
use super::memory::limits::UPLOAD_BYTES;
use super::shaders::{RecipePipelines, Specialization, StoreFormat};
use super::state::Gpu;
use super::submit::{Submitter, fill_tensor, start_upload_span};
use super::tensor::GpuBuffer;
use crate::augment::{Plan, Program};
use crate::error::Result;
use crate::image::Format;
use crate::pipeline::runtime::Run;

/// Makes a recipe's batches.
///
/// A worker calls [`try_lower`](Self::try_lower) for each row of a range, and then
/// [`stage`](Self::stage). When all the ranges are done, one thread calls [`submit`](Self::submit).
pub(crate) struct Executor {
    pub gpu: Arc<Gpu>,
    usual: Specialization,
    /// The bodies of the user's functions.
    wgsl: BTreeSet<String>,
    output: StoreFormat,
    pipelines: OnDemand<RecipePipelines>,
}

impl Executor {
    /// The most bytes of pixels that a row can upload and still be run by shaders.
    pub const MOST_INPUT_BYTES: usize = UPLOAD_BYTES;

    /// Uses the shaders that all recipes share. A single batch does not repay compiling others.
    pub fn general(gpu: Arc<Gpu>, program: &Program) -> Self {
        Self::new(gpu, program, Specialization::default())
    }

    /// Uses shaders of the recipe's own, which are compiled for its first batch.
    pub fn specialized(gpu: Arc<Gpu>, program: &Program) -> Self {
        Self::new(gpu, program, Specialization::of(program))
    }

    fn new(gpu: Arc<Gpu>, program: &Program, usual: Specialization) -> Self {
        let output = StoreFormat::new(program.dtype.into(), program.layout);
        Self {
            gpu,
            usual,
            wgsl: program.wgsl.clone(),
            output,
            pipelines: OnDemand::default(),
        }
    }

    /// Adds a row's jobs to `rows`. Returns false, and adds nothing, if the row is too large for
    /// the shaders.
    #[must_use]
    pub fn try_lower(
        &self,
        rows: &mut LoweredRows,
        plan: &Plan,
        input: RowInput,
        output: Format,
    ) -> bool {
        rows.try_push(&self.usual, plan, input, output)
    }

    /// Compiles the decoder's shaders, if that is still to do.
    pub fn prepare_to_decode(&self) -> Result<()> {
        self.gpu.decoder()?;
        Ok(())
    }

    /// Copies what the rows upload to the batch's staging buffers, on this thread.
    pub fn stage(&self, run: &Run, rows: &mut LoweredRows, staging: &BatchStaging) -> Result<()> {
        let span = start_upload_span(run);
        let staged = staging.stage(&self.gpu, rows.uploads_mut());
        if let Some(span) = span {
            span.end_uncounted();
        }
        staged
    }

    /// Submits the work that makes a tensor of rows in `format`, and does not wait for it.
    ///
    /// `earlier` is the tensor of the phase before. If this fails because the GPU is out of memory,
    /// the device still works.
    pub fn submit(
        &self,
        run: &Arc<Run>,
        ranges: &[&LoweredRows],
        staging: &BatchStaging,
        earlier: Option<&GpuBuffer>,
        format: Format,
        is_for_export: bool,
    ) -> Result<GpuBuffer> {
        let gpu = &self.gpu;
        let resources = &gpu.resources;
        let purpose = if is_for_export {
            BufferPurpose::Export
        } else {
            BufferPurpose::Tensor
        };
        gpu.guarded(|| {
            // Buffers come before shaders. A full card refuses a buffer harmlessly, but may lose
            // the device over a shader.
            gpu.small_read_back()?;
            let needs = ranges
                .iter()
                .flat_map(|range| &range.rows)
                .map(|row| row.needs);
            let tensor_bytes = needs.clone().count() * format.bytes();
            let workspace =
                resources
                    .workspace
                    .get_for(gpu, &resources.pool, needs, tensor_bytes)?;
            let pipelines = self.pipelines()?;

            let chunks = staging.close();
            let submitter = Submitter {
                gpu,
                run,
                workspace: &workspace,
                pipelines,
                chunks: &chunks,
            };
            let tensor = fill_tensor(&submitter, ranges, earlier, format, purpose)?;

            let uploaded_bytes = ranges.iter().map(|range| range.upload_bytes()).sum();
            resources.chunks.grow_for(gpu, uploaded_bytes)?;
            Ok(tensor)
        })
    }

    fn pipelines(&self) -> Result<&RecipePipelines> {
        let gpu = &self.gpu;
        let cache = &gpu.resources.pipelines;
        self.pipelines.get(gpu, || {
            RecipePipelines::new(gpu, cache, &self.usual, &self.wgsl, self.output)
        })
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        if self.gpu.is_forked() {
            std::mem::forget(std::mem::take(&mut self.pipelines));
        }
    }
}
