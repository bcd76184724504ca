//! Turns a submission into commands: copies out of the staging buffers, a compute pass that
//! decodes, and one that augments.

use std::sync::Arc;

use super::submission::{PlacedUpload, QueuedJob, Submission, dispatches};
use super::timeline::SubmissionTiming;
use crate::error::Result;
use crate::gpu::device::{Receipt, TimedPass};
use crate::gpu::jpeg::{JpegBuffers, JpegDispatches};
use crate::gpu::lower::{RowUpload, StagingChunk};
use crate::gpu::memory::{GpuWorkspace, StagingBuffer, StagingWriter, aligned};
use crate::gpu::shaders::job::ImageJob;
use crate::gpu::shaders::{RecipePipelines, grid};
use crate::gpu::state::Gpu;
use crate::pipeline::runtime::Run;

/// What the submissions of one batch share.
pub(crate) struct Submitter<'a> {
    pub gpu: &'a Arc<Gpu>,
    pub run: &'a Arc<Run>,
    pub workspace: &'a GpuWorkspace,
    pub pipelines: &'a RecipePipelines,
    /// The staging buffers that the workers filled.
    pub chunks: &'a [StagingChunk],
}

/// One submission's commands, while they are being encoded.
struct SubmissionEncoder<'a, 's> {
    gpu: &'a Gpu,
    workspace: &'a GpuWorkspace,
    /// Takes the lists, and the uploads that no worker staged.
    staging: &'s StagingBuffer,
    encoder: wgpu::CommandEncoder,
    timing: SubmissionTiming,
    receipt: Receipt<'a>,
}

/// A copy from a staging buffer to the workspace's uploads.
struct UploadCopy<'a> {
    buffer: &'a wgpu::Buffer,
    from: usize,
    to: usize,
    bytes: usize,
}

impl UploadCopy<'_> {
    /// Whether `next` starts where this one ends, in both buffers.
    fn is_continued_by(&self, next: &Self) -> bool {
        self.buffer == next.buffer
            && self.from + self.bytes == next.from
            && self.to + self.bytes == next.to
    }
}

impl Submitter<'_> {
    /// Encodes and submits the commands. It waits only if both of the workspace's staging buffers
    /// are still in the queue.
    pub fn submit(&self, mut submission: Submission) -> Result<()> {
        let gpu = self.gpu;
        let mut staging = self.workspace.ring.take(gpu, self.run)?;
        let mut commands = SubmissionEncoder {
            gpu,
            workspace: self.workspace,
            staging: &staging,
            timing: SubmissionTiming::begin(gpu, self.run)?,
            receipt: gpu.new_receipt()?,
            encoder: gpu.encoder(),
        };
        submission.arrange();
        commands.copy_uploads(&submission.uploads, self.chunks)?;
        commands.copy_jobs_and_program(&submission)?;
        if !submission.decodings.is_empty() {
            commands.decode(&mut submission)?;
        }
        commands.augment(&submission.queue, self.pipelines);

        let SubmissionEncoder {
            mut encoder,
            timing,
            receipt,
            ..
        } = commands;
        timing.encode_end(&mut encoder);
        receipt.encode_end(&mut encoder);
        let finished = encoder.finish();
        staging.unmap();
        timing.submit(gpu, self.run, finished)?;
        receipt.check_when_ended()?;
        gpu.counts.submissions.add(1);
        Ok(())
    }
}

impl SubmissionEncoder<'_, '_> {
    fn copy_uploads(&mut self, uploads: &[PlacedUpload], chunks: &[StagingChunk]) -> Result<()> {
        let mut copies = Vec::<UploadCopy>::new();
        for &PlacedUpload { upload, offset: to } in uploads {
            let bytes = upload.bytes();
            let copy = match upload {
                RowUpload::Staged { chunk, offset, .. } => UploadCopy {
                    buffer: &chunks[*chunk].staging.buffer,
                    from: *offset,
                    to,
                    bytes,
                },
                RowUpload::Waiting(data) => {
                    // The staging buffer has room for all the uploads, each at its own offset.
                    data.write(&mut StagingWriter::new(&self.staging.buffer, to, bytes)?);
                    UploadCopy {
                        buffer: &self.staging.buffer,
                        from: to,
                        to,
                        bytes,
                    }
                }
            };
            // A worker stages a range's rows end to end, so most join the copy before them.
            match copies.last_mut() {
                Some(last) if last.is_continued_by(&copy) => last.bytes += bytes,
                _ => copies.push(copy),
            }
        }
        let target = &self.workspace.uploads.buffer;
        for UploadCopy {
            buffer,
            from,
            to,
            bytes,
        } in copies
        {
            self.encoder.copy_buffer_to_buffer(
                buffer,
                from as u64,
                target,
                to as u64,
                bytes as u64,
            );
            self.gpu.counts.pixel_bytes_uploaded.add(bytes as u64);
        }
        Ok(())
    }

    fn copy_jobs_and_program(&mut self, submission: &Submission) -> Result<()> {
        let workspace = self.workspace;
        let sorted_jobs = submission
            .queue
            .iter()
            .map(|queued| bytemuck::bytes_of(&submission.jobs[queued.index]));
        self.copy_list(sorted_jobs, workspace.jobs_at(), &workspace.jobs)?;
        let program = std::iter::once(bytemuck::cast_slice(&submission.program));
        self.copy_list(program, workspace.program_at(), &workspace.program)?;

        // `measure` adds to the totals, so they must start at zero.
        let totals_bytes = 4 * submission.used.totals_words as u64;
        if totals_bytes > 0 {
            self.encoder
                .clear_buffer(&workspace.totals, 0, Some(totals_bytes));
        }
        Ok(())
    }

    /// Writes the parts end to end at `offset` in the staging buffer, and copies them from there to
    /// the start of `target`.
    fn copy_list<'p>(
        &mut self,
        parts: impl Iterator<Item = &'p [u8]> + Clone,
        offset: usize,
        target: &wgpu::Buffer,
    ) -> Result<()> {
        let bytes = parts.clone().map(<[u8]>::len).sum();
        if bytes == 0 {
            return Ok(());
        }
        let mut writer = StagingWriter::new(&self.staging.buffer, offset, aligned(bytes))?;
        for part in parts {
            writer.put(part);
        }
        self.encoder.copy_buffer_to_buffer(
            &self.staging.buffer,
            offset as u64,
            target,
            0,
            bytes as u64,
        );
        self.gpu.counts.job_bytes_uploaded.add(bytes as u64);
        Ok(())
    }

    fn decode(&mut self, submission: &mut Submission) -> Result<()> {
        let gpu = self.gpu;
        let workspace = self.workspace;
        let kernels = gpu.decoder()?;
        let dispatches =
            JpegDispatches::new(kernels, &submission.decodings, &mut submission.gathers);
        let table = std::iter::once(&dispatches.table[..]);
        self.copy_list(table, workspace.decodings_at(), &workspace.decodings)?;

        let buffers = JpegBuffers {
            table: &workspace.decodings,
            records: &workspace.uploads.buffer,
            samples: &workspace.samples,
            pixels: &workspace.decoded.buffer,
        };
        let timestamp_writes = self.timing.timestamps(TimedPass::Decode);
        let descriptor = wgpu::ComputePassDescriptor {
            label: Some("feedline JPEG"),
            timestamp_writes,
        };
        self.receipt
            .encode_pass(&mut self.encoder, &descriptor, |pass| {
                dispatches.encode(&gpu.device, kernels, &buffers, pass);
            });
        gpu.counts.dispatches.add(dispatches.count() as u64);
        gpu.counts
            .images_decoded
            .add(submission.decodings.len() as u64);
        Ok(())
    }

    fn augment(&mut self, queue: &[QueuedJob], pipelines: &RecipePipelines) {
        let timestamp_writes = self.timing.timestamps(TimedPass::Augment);
        let descriptor = wgpu::ComputePassDescriptor {
            label: Some("feedline"),
            timestamp_writes,
        };
        self.receipt
            .encode_pass(&mut self.encoder, &descriptor, |pass| {
                let mut first_job = 0;
                for jobs in dispatches(queue) {
                    pass.set_pipeline(pipelines.get(jobs[0].dispatch.order.kernel));
                    bind_and_dispatch(self.gpu, self.workspace, jobs, first_job, pass);
                    first_job += jobs.len();
                }
            });
    }
}

/// Runs jobs that share a dispatch. They begin at `first_job` in the uploaded list.
fn bind_and_dispatch(
    gpu: &Gpu,
    workspace: &GpuWorkspace,
    jobs: &[QueuedJob],
    first_job: usize,
    pass: &mut wgpu::ComputePass,
) {
    let dispatch = jobs[0].dispatch;
    let lists = if dispatch.order.kernel.derives() {
        &workspace.writable_lists
    } else {
        &workspace.lists
    };
    pass.set_bind_group(0, lists, &[(first_job * size_of::<ImageJob>()) as u32]);
    if let Some([images, partners]) = dispatch.source {
        images.bind_as_source(gpu, partners, pass);
    }
    if let Some(destination) = dispatch.destination {
        destination.bind_as_destination(gpu, pass);
    }
    let width = grid::width(jobs.iter().map(|queued| queued.workgroups));
    pass.dispatch_workgroups(width, jobs.len() as u32, 1);
    gpu.counts.dispatches.add(1);
}
