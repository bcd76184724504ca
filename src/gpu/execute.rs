//! Fills a tensor: packs the rows' jobs into submissions, uploads and dispatches.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::context::Workspace;
use super::job::Job;
use super::kernels::Kernel;
use super::lower::Destination;
use super::staging::Staging;
use super::submission::{BINDING_ALIGNMENT, Input, JOBS_AT, PIXELS_AT, PROGRAM_AT, Submission, Upload};
use super::{Gpu, GpuBuffer};
use crate::augment::Plan;
use crate::cpu::{Cpu, Pixels};
use crate::error::Result;
use crate::image::{Depth, Format, Layout, Size};
use crate::profile::Meter;
use crate::runtime::{Buffer, Run};

/// How many of the values that the CPU twin made go into one job.
const VALUES_A_PIECE: usize = 1 << 20;

/// One image of a batch.
pub(crate) struct Row<'plan, 'a> {
    pub plan: &'plan Plan,
    pub input: Input<'a>,
    pub partner: Input<'a>,
}

/// The timeline's rows, if the pass is profiled.
#[derive(Clone, Default)]
pub(crate) struct Meters {
    pub upload: Option<Meter>,
    pub gpu: Option<Meter>,
}

struct Filler<'a> {
    gpu: &'a Arc<Gpu>,
    run: &'a Arc<Run>,
    meters: &'a Meters,
    workspace: &'a Workspace,
    tensor: &'a GpuBuffer,
    needs_clearing: bool,
}

struct Dispatch {
    kernel: Kernel,
    /// Where its jobs begin, in bytes.
    offset: usize,
    jobs: usize,
    workgroups: u32,
}

impl Gpu {
    /// Submits the work that makes a tensor of `rows`, each in `format`, and does not wait for it.
    /// An image too large for a submission goes through `twin`; if it is not on the host, there
    /// is no tensor.
    pub fn execute(
        self: &Arc<Self>,
        run: &Arc<Run>,
        meters: &Meters,
        twin: Cpu,
        rows: &[Row],
        format: Format,
    ) -> Result<Option<GpuBuffer>> {
        let (workspace, tensor) = (self.workspace()?, self.tensor_buffer(rows.len() * format.bytes())?);
        let needs_clearing = format.depth != Depth::F32;
        let mut filler =
            Filler { gpu: self, run, meters, workspace: &workspace, tensor: &tensor, needs_clearing };
        let mut open = Submission::default();
        for (index, row) in rows.iter().enumerate() {
            let destination = Destination { offset: index * format.bytes(), format };
            if !filler.add(&mut open, row, destination)? {
                let Some(images) = row.input.on_host().zip(row.partner.on_host()) else { return Ok(None) };
                filler.add_through(twin, row.plan, images, destination)?;
            }
        }
        filler.submit(open)?;
        Ok(Some(tensor))
    }
}

impl Filler<'_> {
    /// Adds a row to `open`, or to a new submission after that one. False if it fits in none.
    fn add<'a>(
        &mut self,
        open: &mut Submission<'a>,
        row: &Row<'_, 'a>,
        destination: Destination,
    ) -> Result<bool> {
        let add =
            |submission: &mut Submission<'a>| submission.add(row.plan, row.input, row.partner, destination);
        if open.try_add(add) {
            return Ok(true);
        }
        self.submit(std::mem::take(open))?;
        Ok(open.try_add(add))
    }

    /// Augments a row on the CPU, and uploads its values as a plain run of them.
    fn add_through(
        &mut self,
        twin: Cpu,
        plan: &Plan,
        (image, partner): (Pixels, Pixels),
        Destination { offset, format }: Destination,
    ) -> Result<()> {
        let unrounded = Format { depth: Depth::F32, ..format };
        let mut values = Buffer::zeroed(unrounded.bytes());
        twin.run(plan, image, partner, unrounded, values.values_mut());
        let mut open = Submission::default();
        for (index, piece) in values.values::<f32>().chunks(VALUES_A_PIECE).enumerate() {
            let flat = Format {
                size: Size { height: 1, width: piece.len() },
                channels: 1,
                depth: Depth::F32,
                layout: Layout::Nhwc,
            };
            let input = Input::Host(Pixels { format: flat, bytes: bytemuck::cast_slice(piece) });
            let offset = offset + index * VALUES_A_PIECE * format.depth.bytes();
            let destination = Destination { offset, format: Format { depth: format.depth, ..flat } };
            let plan = Plan::copying(flat.size, 1);
            let fits = self.add(&mut open, &Row { plan: &plan, input, partner: input }, destination)?;
            debug_assert!(fits, "a piece is far below every limit");
        }
        self.submit(open)
    }

    fn submit(&mut self, mut submission: Submission) -> Result<()> {
        if submission.jobs.is_empty() {
            return Ok(());
        }
        let (gpu, staging) = (self.gpu, self.workspace.ring.take(self.gpu, self.run)?);
        let uploading = self.meters.upload.clone().map(Meter::start);
        let (dispatches, jobs) = dispatches(&mut submission);
        for upload in &submission.uploads {
            staging.write(upload.to, rows_of(upload))?;
        }
        let running = gpu.guarded(|| {
            let commands = self.encode(&submission, &dispatches, &jobs, &staging)?;
            // A driver may block in `submit` while it is busy, and that time is not the upload's.
            drop(uploading);
            let running = self.meters.gpu.clone().map(Meter::start);
            staging.submit(gpu, commands);
            Ok(running)
        })?;
        gpu.submissions.fetch_add(1, Relaxed);
        gpu.pixel_bytes_uploaded.fetch_add(submission.used.pixel_bytes as u64, Relaxed);
        gpu.dispatches.fetch_add(dispatches.len() as u64, Relaxed);
        if let Some(span) = running {
            // Only a poll tells when a submission ends, and nothing else polls that promptly.
            let (gpu, run) = (gpu.clone(), self.run.clone());
            let (finished, has_finished) = crossbeam_channel::bounded::<()>(0);
            gpu.queue.on_submitted_work_done(move || drop(finished));
            self.run.spawn(move || {
                let has_finished = || has_finished.try_recv().is_err_and(|state| state.is_disconnected());
                // The pass itself reports a failure.
                let _ = gpu.poll_until(|| run.check().map(|()| has_finished()));
                drop(span);
            })?;
        }
        Ok(())
    }

    fn encode(
        &mut self,
        submission: &Submission,
        dispatches: &[Dispatch],
        jobs: &[u8],
        staging: &Staging,
    ) -> Result<wgpu::CommandBuffer> {
        let (Workspace { arena, totals, program, .. }, used) = (self.workspace, submission.used);
        let mut encoder = self
            .gpu
            .device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("feedline") });
        let lists = [
            (bytemuck::cast_slice(&submission.tables), 0, arena),
            (jobs, JOBS_AT, &self.workspace.jobs),
            (bytemuck::cast_slice(&submission.program), PROGRAM_AT, program),
        ];
        for (bytes, at, to) in lists {
            staging.write(at, std::iter::once(bytes))?;
            encoder.copy_buffer_to_buffer(&staging.buffer, at as u64, to, 0, bytes.len() as u64);
        }
        encoder.copy_buffer_to_buffer(
            &staging.buffer,
            PIXELS_AT as u64,
            arena,
            PIXELS_AT as u64,
            used.pixel_bytes as u64,
        );
        for transfer in &submission.transfers {
            encoder.copy_buffer_to_buffer(
                transfer.from,
                transfer.offset as u64,
                arena,
                transfer.to as u64,
                transfer.bytes as u64,
            );
        }
        encoder.clear_buffer(totals, 0, Some(used.totals_bytes as u64));
        if std::mem::take(&mut self.needs_clearing) {
            encoder.clear_buffer(&self.tensor.buffer, 0, Some(self.tensor.padded_bytes()));
        }

        let (start, end) = used.tensor.expect("every image ends in the tensor");
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        for dispatch in dispatches {
            let bindings = [
                part(&self.workspace.jobs, dispatch.offset, dispatch.jobs * size_of::<Job>()),
                program.as_entire_binding(),
                arena.as_entire_binding(),
                totals.as_entire_binding(),
                part(&self.tensor.buffer, start, end - start),
            ];
            let entries: Vec<_> = (0..)
                .zip(bindings)
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            let descriptor = wgpu::BindGroupDescriptor {
                label: None,
                layout: &self.gpu.kernels.layout,
                entries: &entries,
            };
            pass.set_pipeline(self.gpu.kernels.pipeline(dispatch.kernel));
            pass.set_bind_group(0, &self.gpu.device.create_bind_group(&descriptor), &[]);
            pass.dispatch_workgroups(dispatch.workgroups, dispatch.jobs as u32, 1);
        }
        drop(pass);
        Ok(encoder.finish())
    }
}

/// Groups the jobs by turn, and lays each group out where a binding can start.
fn dispatches(submission: &mut Submission) -> (Vec<Dispatch>, Vec<u8>) {
    submission.jobs.sort_by_key(|(turn, _)| *turn);
    let mut bytes = Vec::new();
    let groups = submission.jobs.chunk_by(|(a, _), (b, _)| a == b);
    let dispatches = groups.map(|group| {
        let (kernel, offset) = (group[0].0.kernel, bytes.len().next_multiple_of(BINDING_ALIGNMENT));
        bytes.resize(offset, 0);
        group.iter().for_each(|(_, job)| bytes.extend_from_slice(bytemuck::bytes_of(job)));
        let workgroups = group.iter().map(|(_, job)| kernel.workgroups(job)).fold(0, u32::max);
        Dispatch { kernel, offset, jobs: group.len(), workgroups }
    });
    (dispatches.collect(), bytes)
}

fn rows_of<'a>(upload: &Upload<'a>) -> impl Iterator<Item = &'a [u8]> + Clone + use<'a> {
    let Upload { pixels: Pixels { format, bytes }, rect, .. } = *upload;
    let pixel = format.pixel_bytes();
    rect.rows().map(move |y| &bytes[(y * format.size.width + rect.left) * pixel..][..rect.width * pixel])
}

fn part(buffer: &wgpu::Buffer, offset: usize, bytes: usize) -> wgpu::BindingResource<'_> {
    wgpu::BindingResource::Buffer(wgpu::BufferBinding {
        buffer,
        offset: offset as u64,
        size: wgpu::BufferSize::new(bytes as u64),
    })
}
