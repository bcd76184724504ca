//! Proof that a submission ran to its end.
//!
//! A fence is no proof. wgpu lets it pass on a lost device, and takes a command buffer that Metal killed for
//! done, so a recycled buffer would be delivered with an earlier batch in it. wgpu also gives each compute
//! pass a command buffer of its own, any one of which may be killed. So a submission copies a serial number
//! to a counter after its uploads, each pass adds 1 as its last dispatch, and the host reads the sum back.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender, unbounded};
use wgpu::BufferUsages;

use super::Gpu;
use super::context::lost;
use super::fence::Fence;
use crate::error::{Error, Result};
use crate::pipeline::runtime::lock;

const WORD: usize = size_of::<u32>();
/// Far more than there are buffers to read them through, so that none is expected to hold what it held last.
const SERIALS: usize = 1024;
/// More than a submission has passes, so that no sum is another submission's.
const BETWEEN_SERIALS: u32 = 256;
/// More than there are submissions in the queue, so that timing does not change how many buffers are made.
const READABLES: usize = 16;
const ABANDONED: &str = "the GPU abandoned a batch's work, as after a time-out or a reset";

pub(super) struct Receipts {
    stamp: wgpu::ComputePipeline,
    binding: wgpu::BindGroup,
    serials: wgpu::Buffer,
    counter: wgpu::Buffer,
    issued: AtomicUsize,
    give_back: Sender<wgpu::Buffer>,
    free: Receiver<wgpu::Buffer>,
    outstanding: Mutex<Vec<Fence>>,
}

/// One submission's, while that is being encoded.
pub(super) struct Receipt<'a> {
    gpu: &'a Gpu,
    receipts: &'a Receipts,
    readable: wgpu::Buffer,
    index: usize,
    passes: u32,
}

impl Receipts {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
        let serials = gpu.create_buffer("feedline serials", SERIALS * WORD, usage)?;
        let numbers: Vec<_> = (0..SERIALS).map(serial).collect();
        serials.get_mapped_range_mut(..).map_err(|_| lost())?.copy_from_slice(bytemuck::cast_slice(&numbers));
        serials.unmap();

        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let counter = gpu.create_buffer("feedline counter", WORD, usage)?;
        let stamp = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("stamp"),
            layout: None,
            module: &gpu.device.create_shader_module(wgpu::include_wgsl!("../../shaders/receipt.wgsl")),
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions::default(),
            cache: None,
        });
        let binding = gpu.bind_group(&stamp.get_bind_group_layout(0), [counter.as_entire_buffer_binding()]);

        let (give_back, free) = unbounded();
        for _ in 0..READABLES {
            give_back.send(new_readable(gpu)?).expect("both ends are here");
        }
        let issued = AtomicUsize::new(0);
        Ok(Self { stamp, binding, serials, counter, issued, give_back, free, outstanding: Mutex::default() })
    }

    /// A fence for each submission that is not yet known to have ended. It passes only if the sum is right.
    pub fn outstanding(&self) -> Vec<Fence> {
        lock(&self.outstanding).clone()
    }
}

impl<'a> Receipt<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let receipts = gpu.receipts()?;
        let readable = receipts.free.try_recv().or_else(|_| new_readable(gpu))?;
        let index = receipts.issued.fetch_add(1, Relaxed) % SERIALS;
        Ok(Self { gpu, receipts, readable, index, passes: 0 })
    }

    /// Encodes a compute pass that the receipt vouches for, as it does for the copies before the first.
    pub fn pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        descriptor: &wgpu::ComputePassDescriptor,
        encode: impl FnOnce(&mut wgpu::ComputePass),
    ) {
        if self.passes == 0 {
            self.reset_counter(encoder);
        }
        let mut pass = encoder.begin_compute_pass(descriptor);
        encode(&mut pass);
        pass.set_pipeline(&self.receipts.stamp);
        pass.set_bind_group(0, &self.receipts.binding, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        self.passes += 1;
    }

    /// Comes last in the encoder.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        if self.passes == 0 {
            self.reset_counter(encoder);
        }
        encoder.copy_buffer_to_buffer(&self.receipts.counter, 0, &self.readable, 0, WORD as u64);
    }

    fn reset_counter(&self, encoder: &mut wgpu::CommandEncoder) {
        let Receipts { serials, counter, .. } = self.receipts;
        encoder.copy_buffer_to_buffer(serials, (self.index * WORD) as u64, counter, 0, WORD as u64);
    }

    /// Comes after the submission. Whichever thread polls the device once that has ended checks the sum.
    /// This fails at once if wgpu has refused the submission, since the buffer then cannot be mapped.
    pub fn expect(self) -> Result<Fence> {
        let Self { gpu, receipts, readable, index, passes } = self;
        // The back end that times the host's side alone runs nothing.
        let expected = (gpu.backend != wgpu::Backend::Noop).then(|| serial(index) + passes);
        let (fence, signal) = Fence::new();
        let failure = gpu.failure.clone();
        let give_back = receipts.give_back.clone();
        readable.clone().map_async(wgpu::MapMode::Read, .., move |mapping| {
            match mapping.map_err(|_| lost()).and_then(|()| check_sum(&readable, expected)) {
                Ok(()) => {
                    // The others are gone if the device was dropped first.
                    let _ = give_back.send(readable);
                    signal.pass();
                }
                Err(cause) => drop(failure.set(cause)),
            }
        });

        let mut outstanding = lock(&receipts.outstanding);
        outstanding.retain(|fence| matches!(fence.has_passed(), Ok(false)));
        outstanding.push(fence.clone());
        gpu.check_is_sound()?;
        Ok(fence)
    }
}

fn serial(index: usize) -> u32 {
    (index as u32 + 1) * BETWEEN_SERIALS
}

fn new_readable(gpu: &Gpu) -> Result<wgpu::Buffer> {
    gpu.create_buffer("feedline receipt", WORD, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
}

/// Also unmaps the buffer.
fn check_sum(readable: &wgpu::Buffer, expected: Option<u32>) -> Result<()> {
    let sum: u32 = bytemuck::pod_read_unaligned(&readable.get_mapped_range(..).map_err(|_| lost())?);
    readable.unmap();
    if expected.is_some_and(|expected| sum != expected) {
        return Err(Error::device(ABANDONED));
    }
    Ok(())
}
