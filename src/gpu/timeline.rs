//! A submission's rows on the profiler's timeline. In a pass that is not profiled this only submits.

use std::sync::Arc;
use std::time::Duration;

use super::Gpu;
use super::fence::Fence;
use super::stopwatch::{Part, Stopwatch};
use crate::error::Result;
use crate::pipeline::profile::{Meter, Role, Span};
use crate::pipeline::runtime::Run;

pub(super) struct Timing {
    uploading: Option<Span>,
    stopwatch: Option<Stopwatch>,
}

pub(super) fn uploading(run: &Run) -> Option<Span> {
    run.meter_for("upload", Role::Upload).map(Meter::start)
}

impl Timing {
    pub fn begin(gpu: &Gpu, run: &Run) -> Result<Self> {
        let uploading = uploading(run);
        let stopwatch = if uploading.is_some() { gpu.stopwatches()?.try_take() } else { None };
        Ok(Self { uploading, stopwatch })
    }

    pub fn timestamps(&mut self, part: Part) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        self.stopwatch.as_mut().map(|stopwatch| stopwatch.timestamps(part))
    }

    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        if let Some(stopwatch) = &self.stopwatch {
            stopwatch.encode(encoder);
        }
    }

    pub fn submit(self, gpu: &Arc<Gpu>, run: &Arc<Run>, commands: wgpu::CommandBuffer) -> Result<()> {
        let Self { uploading, mut stopwatch } = self;
        // A driver may block in `submit` while it is busy, and that time is not the upload's.
        drop(uploading);
        let queued = run.meter_for("GPU", Role::Gpu).map(Meter::start);
        gpu.queue.submit([commands]);
        let Some(queued) = queued else { return Ok(()) };
        let ended = stopwatch.as_mut().map_or_else(|| Fence::after_submitted(&gpu.queue), Stopwatch::map);
        // Only a poll tells when a submission ends, and nothing else polls that promptly.
        let (gpu, watched) = (gpu.clone(), run.clone());
        run.spawn_watcher(move || {
            // The pass itself reports a failure.
            let _ = gpu.guarded(|| watch(&gpu, &watched, &ended, queued, stopwatch));
        })
    }
}

fn watch(gpu: &Gpu, run: &Run, ended: &Fence, queued: Span, stopwatch: Option<Stopwatch>) -> Result<()> {
    gpu.poll_until(ended, || run.check())?;
    drop(queued);
    let Some(stopwatch) = stopwatch else { return Ok(()) };
    let (decoding, augmenting) = (stopwatch.read(gpu, Part::Decode), stopwatch.read(gpu, Part::Augment));
    // The GPU's clock is not the host's, so they are drawn as ending where the submission did.
    let parts = [
        ("GPU decode", decoding, augmenting.unwrap_or_default()),
        ("GPU augment", augmenting, Duration::ZERO),
    ];
    for (name, time, ago) in parts {
        if let Some((time, meter)) = time.and_then(|time| Some((time, run.meter_for(name, Role::Shaders)?))) {
            meter.record(time, ago);
        }
    }
    Ok(())
}
