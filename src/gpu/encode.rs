//! Turns a submission into commands: copies out of the staging buffers, and then dispatches.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Gpu;
use super::job::Job;
use super::jpeg;
use super::kernels::Pipelines;
use super::receipts::Receipt;
use super::shader::grid;
use super::shelf::{Chunk, Upload};
use super::staging::{Staging, Writer, aligned};
use super::stopwatch::Part;
use super::submission::{Queued, Submission};
use super::timeline::Timing;
use super::workspace::Workspace;
use crate::error::Result;
use crate::pipeline::runtime::Run;

/// What the submissions of one batch share.
pub(super) struct Submitter<'a> {
    pub gpu: &'a Arc<Gpu>,
    pub run: &'a Arc<Run>,
    pub workspace: &'a Workspace,
    pub pipelines: &'a Pipelines,
    pub chunks: &'a [Chunk],
}

/// From a staging buffer to the workspace's uploads.
struct Transfer<'a> {
    buffer: &'a wgpu::Buffer,
    from: usize,
    to: usize,
    bytes: usize,
}

impl Submitter<'_> {
    pub fn submit(&self, mut submission: Submission) -> Result<()> {
        let gpu = self.gpu;
        let mut staging = self.workspace.ring.take(gpu, self.run)?;
        let mut timing = Timing::begin(gpu, self.run)?;
        let mut receipt = Receipt::new(gpu)?;
        let label = Some("feedline");
        let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label });

        submission.arrange();
        self.copy_uploads(&submission, &staging, &mut encoder)?;
        self.copy_lists(&submission, &staging, &mut encoder)?;
        if !submission.decodings.is_empty() {
            self.decode(&mut submission, &staging, &mut encoder, &mut timing, &mut receipt)?;
        }
        let timestamp_writes = timing.timestamps(Part::Augment);
        let descriptor = wgpu::ComputePassDescriptor { label, timestamp_writes };
        receipt.pass(&mut encoder, &descriptor, |pass| self.augment(&submission, pass));
        timing.encode(&mut encoder);
        receipt.encode(&mut encoder);
        let commands = encoder.finish();

        staging.unmap();
        timing.submit(gpu, self.run, commands)?;
        receipt.expect()?;
        gpu.submissions.fetch_add(1, Relaxed);
        Ok(())
    }

    fn copy_uploads(
        &self,
        submission: &Submission,
        staging: &Staging,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let mut transfers = Vec::<Transfer>::new();
        for &(upload, to) in &submission.uploads {
            let bytes = upload.bytes();
            let (buffer, from) = match upload {
                Upload::Staged { chunk, offset, .. } => (&self.chunks[*chunk].staging.buffer, *offset),
                Upload::Waiting(cargo) => {
                    cargo.write(&mut Writer::new(&staging.buffer, to, bytes)?);
                    (&staging.buffer, to)
                }
            };
            match transfers.last_mut() {
                Some(last)
                    if last.buffer == buffer
                        && [last.from, last.to].map(|at| at + last.bytes) == [from, to] =>
                {
                    last.bytes += bytes;
                }
                _ => transfers.push(Transfer { buffer, from, to, bytes }),
            }
        }
        for Transfer { buffer, from, to, bytes } in transfers {
            encoder.copy_buffer_to_buffer(
                buffer,
                from as u64,
                &self.workspace.uploads.buffer,
                to as u64,
                bytes as u64,
            );
            self.gpu.pixel_bytes_uploaded.fetch_add(bytes as u64, Relaxed);
        }
        Ok(())
    }

    fn copy_lists(
        &self,
        submission: &Submission,
        staging: &Staging,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let Submission { jobs, queue, program, used, .. } = submission;
        let in_order = queue.iter().map(|queued| bytemuck::bytes_of(&jobs[queued.job]));
        self.copy_list(in_order, staging, self.workspace.jobs_at(), &self.workspace.jobs, encoder)?;
        let program = std::iter::once(bytemuck::cast_slice(program));
        self.copy_list(program, staging, self.workspace.program_at(), &self.workspace.program, encoder)?;
        if used.totals_words > 0 {
            encoder.clear_buffer(&self.workspace.totals, 0, Some(4 * used.totals_words as u64));
        }
        Ok(())
    }

    /// Brings the parts, through `staging` at `through`, to the start of `to`.
    fn copy_list<'b>(
        &self,
        parts: impl Iterator<Item = &'b [u8]> + Clone,
        staging: &Staging,
        through: usize,
        to: &wgpu::Buffer,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let bytes = parts.clone().map(<[u8]>::len).sum();
        if bytes == 0 {
            return Ok(());
        }
        let mut writer = Writer::new(&staging.buffer, through, aligned(bytes))?;
        for part in parts {
            writer.put(part);
        }
        encoder.copy_buffer_to_buffer(&staging.buffer, through as u64, to, 0, bytes as u64);
        self.gpu.job_bytes_uploaded.fetch_add(bytes as u64, Relaxed);
        Ok(())
    }

    fn decode(
        &self,
        Submission { decodings, gathers, .. }: &mut Submission,
        staging: &Staging,
        encoder: &mut wgpu::CommandEncoder,
        timing: &mut Timing,
        receipt: &mut Receipt,
    ) -> Result<()> {
        let (gpu, decoder) = (self.gpu, self.gpu.decoder()?);
        let dispatches = jpeg::Dispatches::new(decoder, decodings, gathers);
        self.copy_list(
            std::iter::once(&dispatches.table[..]),
            staging,
            self.workspace.decodings_at(),
            &self.workspace.decodings,
            encoder,
        )?;
        let buffers = jpeg::Buffers {
            table: &self.workspace.decodings,
            records: &self.workspace.uploads.buffer,
            samples: &self.workspace.samples,
            pixels: &self.workspace.decoded.buffer,
        };
        let timestamp_writes = timing.timestamps(Part::Decode);
        let descriptor = wgpu::ComputePassDescriptor { label: Some("feedline JPEG"), timestamp_writes };
        receipt.pass(encoder, &descriptor, |pass| dispatches.encode(&gpu.device, decoder, &buffers, pass));
        gpu.dispatches.fetch_add(dispatches.count() as u64, Relaxed);
        gpu.images_decoded.fetch_add(decodings.len() as u64, Relaxed);
        Ok(())
    }

    fn augment(&self, submission: &Submission, pass: &mut wgpu::ComputePass) {
        let mut first = 0;
        for jobs in submission.queue.chunk_by(|a, b| a.dispatch == b.dispatch) {
            self.dispatch(jobs, first, pass);
            first += jobs.len();
        }
    }

    /// `jobs` share a dispatch, and begin with the `first` of the uploaded list.
    fn dispatch(&self, jobs: &[Queued], first: usize, pass: &mut wgpu::ComputePass) {
        let (dispatch, workspace) = (jobs[0].dispatch, self.workspace);
        let kernel = dispatch.turn.kernel;
        let lists = if kernel.derives() { &workspace.writable_lists } else { &workspace.lists };
        pass.set_pipeline(self.pipelines.get(kernel));
        pass.set_bind_group(0, lists, &[(first * size_of::<Job>()) as u32]);
        if let Some([images, partners]) = dispatch.source {
            images.bind_as_source(self.gpu, partners, pass);
        }
        if let Some(destination) = dispatch.destination {
            destination.bind_as_destination(self.gpu, pass);
        }
        let width = grid::width(jobs.iter().map(|queued| queued.workgroups));
        pass.dispatch_workgroups(width, jobs.len() as u32, 1);
        self.gpu.dispatches.fetch_add(1, Relaxed);
    }
}
