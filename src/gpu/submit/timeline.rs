//! Puts a submission on the profiler's timeline. In a pass that is not profiled, this only submits.

use std::sync::Arc;
use std::time::Duration;

use crate::error::Result;
use crate::gpu::device::{Fence, PassTimer, TimedPass};
use crate::gpu::state::Gpu;
use crate::pipeline::profile::{Meter, Role, Span};
use crate::pipeline::runtime::Run;

const UPLOAD: Role = Role::Transfer {
    remedy: "shrink the images before the upload, with a resize and a cache",
};
const SUBMISSION: Role = Role::Queued {
    remedy: "use a cheaper recipe, or augment on the CPU",
};

/// Starts to time the host's work on an upload, if the pass is profiled.
pub(crate) fn start_upload_span(run: &Run) -> Option<Span> {
    run.meter_for("upload", UPLOAD).map(Meter::start)
}

/// The clocks of one submission. A pass that is not profiled has neither.
pub(super) struct SubmissionTiming {
    uploading: Option<Span>,
    timer: Option<PassTimer>,
}

impl SubmissionTiming {
    pub fn begin(gpu: &Gpu, run: &Run) -> Result<Self> {
        let uploading = start_upload_span(run);
        let timer = if uploading.is_some() {
            gpu.timers()?.try_take()
        } else {
            None
        };
        Ok(Self { uploading, timer })
    }

    pub fn timestamps(&mut self, pass: TimedPass) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        self.timer.as_mut().map(|timer| timer.timestamps(pass))
    }

    /// Call this after encoding the passes.
    pub fn encode_end(&self, encoder: &mut wgpu::CommandEncoder) {
        if let Some(timer) = &self.timer {
            timer.encode_end(encoder);
        }
    }

    /// Submits the commands. In a profiled pass, a thread then waits for them to end.
    pub fn submit(
        self,
        gpu: &Arc<Gpu>,
        run: &Arc<Run>,
        commands: wgpu::CommandBuffer,
    ) -> Result<()> {
        let Self {
            uploading,
            mut timer,
        } = self;
        // A driver may block in `submit` while it is busy, and that time is not the upload's.
        drop(uploading);
        let queued = run.meter_for("GPU", SUBMISSION).map(Meter::start);
        gpu.queue.submit([commands]);
        let Some(queued) = queued else {
            return Ok(());
        };
        let ended = match &mut timer {
            Some(timer) => timer.map(),
            None => Fence::after_submitted(&gpu.queue),
        };
        // Only a poll tells when a submission ends, and nothing else polls that promptly.
        let gpu = gpu.clone();
        let watched_run = run.clone();
        run.spawn_watcher(move || {
            // The pass itself reports a failure.
            let _ = gpu.guarded(|| watch(&gpu, &watched_run, &ended, queued, timer));
        })
    }
}

/// Waits for a submission to end, and records how long it and its passes took.
fn watch(
    gpu: &Gpu,
    run: &Run,
    ended: &Fence,
    queued: Span,
    timer: Option<PassTimer>,
) -> Result<()> {
    gpu.poll_until(ended, || run.check())?;
    drop(queued);
    let Some(timer) = timer else {
        return Ok(());
    };
    // The GPU's clock is not the host's, so the passes are drawn as ending where the submission
    // did.
    let augmenting = timer.read(gpu, TimedPass::Augment);
    if let Some(decoding) = timer.read(gpu, TimedPass::Decode) {
        record_pass(run, "GPU decode", decoding, augmenting.unwrap_or_default());
    }
    if let Some(augmenting) = augmenting {
        record_pass(run, "GPU augment", augmenting, Duration::ZERO);
    }
    Ok(())
}

fn record_pass(run: &Run, name: &'static str, time: Duration, ended_ago: Duration) {
    if let Some(meter) = run.meter_for(name, Role::Detail) {
        meter.record(time, ended_ago);
    }
}
