//! One recipe on one GPU.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::buffers::Purpose;
use super::context::OnDemand;
use super::encode::Submitter;
use super::kernels::{Pipelines, Store};
use super::limits::UPLOAD_BYTES;
use super::specialization::Specialization;
use super::{Gpu, GpuBuffer, Input, Rows, Shelf, batch, timeline};
use crate::augment::{Plan, Program};
use crate::error::Result;
use crate::image::Format;
use crate::pipeline::runtime::Run;

pub(crate) struct Executor {
    pub gpu: Arc<Gpu>,
    usual: Specialization,
    wgsl: BTreeSet<String>,
    output: Store,
    pipelines: OnDemand<Pipelines>,
}

impl Executor {
    /// The most bytes of pixels that a row can read and still be run by shaders, wherever they come from.
    pub const MOST_INPUT_BYTES: usize = UPLOAD_BYTES;

    /// With the shaders that all recipes share, since a single batch does not repay compiling.
    pub fn general(gpu: Arc<Gpu>, program: &Program) -> Self {
        let output = Store::new(program.dtype.into(), program.layout);
        Self {
            gpu,
            usual: Specialization::default(),
            wgsl: program.wgsl.clone(),
            output,
            pipelines: OnDemand::default(),
        }
    }

    /// With shaders of the recipe's own.
    pub fn specialized(gpu: Arc<Gpu>, program: &Program) -> Self {
        let mut executor = Self::general(gpu, program);
        executor.usual = Specialization::of(program);
        executor
    }

    /// Adds a row, unless it is too large for a submission.
    #[must_use]
    pub fn try_lower(&self, rows: &mut Rows, plan: &Plan, input: Input, output: Format) -> bool {
        rows.try_push(&self.usual, plan, input, output)
    }

    /// Compiles the decoder's shaders, if that is still to do.
    pub fn prepare_to_decode(&self) -> Result<()> {
        self.gpu.decoder().map(drop)
    }

    /// Copies what the rows upload to the batch's shelf, on this thread.
    pub fn stage(&self, run: &Run, rows: &mut Rows, shelf: &Shelf) -> Result<()> {
        let span = timeline::uploading(run);
        let staged = shelf.stage(&self.gpu, rows.uploads());
        if let Some(span) = span {
            span.end_uncounted();
        }
        staged
    }

    /// Submits the work that makes a tensor of rows in `format`, and does not wait for it.
    /// `earlier` is the tensor of the phase before. The device still works after a failure for want of room.
    pub fn submit(
        &self,
        run: &Arc<Run>,
        ranges: &[&Rows],
        shelf: &Shelf,
        earlier: Option<&GpuBuffer>,
        format: Format,
        is_for_export: bool,
    ) -> Result<GpuBuffer> {
        let (gpu, purpose) = (&self.gpu, if is_for_export { Purpose::Export } else { Purpose::Tensor });
        gpu.guarded(|| {
            // Buffers come before shaders. A card that has no room for the one may lose the device over the other.
            gpu.window()?;
            let needs = ranges.iter().flat_map(|range| &range.rows).map(|row| row.needs);
            let workspace = &gpu.workspace_for(needs.clone(), needs.count() * format.bytes())?;
            let pipelines =
                self.pipelines.get(gpu, || Pipelines::new(gpu, &self.usual, &self.wgsl, self.output))?;
            let chunks = shelf.close();
            let submitter = Submitter { gpu, run, workspace, pipelines, chunks: &chunks };
            let tensor = batch::fill(gpu, &submitter, ranges, earlier, format, purpose)?;
            gpu.size_chunks_for(ranges.iter().map(|range| range.upload_bytes()).sum())?;
            Ok(tensor)
        })
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        // As in `Gpu`'s own `drop`.
        if self.gpu.check_not_forked().is_err() {
            std::mem::forget(std::mem::take(&mut self.pipelines));
        }
    }
}
