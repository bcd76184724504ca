//! Proof that a submission ran to its end.
//!
//! A fence is no proof. wgpu lets it pass on a lost device, and takes a command buffer that Metal
//! killed for done. A recycled buffer would then be delivered with an earlier batch in it. wgpu
//! also gives each compute pass a command buffer of its own, and any one of those may be killed.
//!
//! So each submission leaves a *receipt*. After its uploads it copies a serial number to a counter,
//! each pass adds 1 as its last dispatch, and the host reads the sum back.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender, unbounded};
use wgpu::BufferUsages;

use super::context::GpuContext;
use super::errors::lost;
use super::fence::Fence;
use super::layouts::bind_group;
use crate::error::{Error, Result};
use crate::pipeline::runtime::lock;

pub(crate) const RECEIPT_WGSL: &str = include_str!("../../../shaders/receipt.wgsl");

const WORD: usize = size_of::<u32>();
/// There are far more serial numbers than buffers to read them through, so that a buffer is not
/// expected to hold the sum that it held last.
const SERIALS: usize = 1024;
/// This is more than a submission has passes, so that no sum is another submission's.
const BETWEEN_SERIALS: u32 = 256;
/// This is more than there are submissions in the queue, so that timing does not change how many
/// buffers are made.
const READABLES: usize = 16;
const ABANDONED: &str = "the GPU abandoned a batch's work, as after a time-out or a reset";

/// What all the receipts of one device share.
pub(crate) struct Receipts {
    /// The shader that adds 1 to the counter, and its binding.
    stamp: wgpu::ComputePipeline,
    binding: wgpu::BindGroup,
    /// A table of the serial numbers. A copy from it is in order with the passes, which a write
    /// through the queue would not be.
    serials: wgpu::Buffer,
    counter: wgpu::Buffer,
    issued: AtomicUsize,
    /// The buffers through which sums are read, while no receipt has them.
    free: Receiver<wgpu::Buffer>,
    give_back: Sender<wgpu::Buffer>,
    outstanding: Mutex<Vec<Fence>>,
}

/// One submission's receipt, while that submission is being encoded.
pub(crate) struct Receipt<'a> {
    context: &'a GpuContext,
    receipts: &'a Receipts,
    readable: wgpu::Buffer,
    /// Which of the serial numbers it has.
    index: usize,
    passes: u32,
}

impl Receipts {
    pub fn new(context: &GpuContext) -> Result<Self> {
        let device = &context.device;
        let serials = table_of_serials(context)?;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let counter = context.create_buffer("feedline counter", WORD, usage)?;
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("feedline receipt"),
            source: wgpu::ShaderSource::Wgsl(RECEIPT_WGSL.into()),
        });
        let stamp = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("stamp"),
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions::default(),
            cache: None,
        });
        let binding = bind_group(
            device,
            &stamp.get_bind_group_layout(0),
            &[counter.as_entire_buffer_binding()],
        );

        let (give_back, free) = unbounded();
        for _ in 0..READABLES {
            give_back
                .send(new_readable(context)?)
                .expect("both ends are here");
        }
        let issued = AtomicUsize::new(0);
        Ok(Self {
            stamp,
            binding,
            serials,
            counter,
            issued,
            free,
            give_back,
            outstanding: Mutex::default(),
        })
    }

    /// Begins the receipt of a new submission.
    pub fn issue<'a>(&'a self, context: &'a GpuContext) -> Result<Receipt<'a>> {
        let readable = match self.free.try_recv() {
            Ok(readable) => readable,
            Err(_) => new_readable(context)?,
        };
        let index = self.issued.fetch_add(1, Relaxed) % SERIALS;
        Ok(Receipt {
            context,
            receipts: self,
            readable,
            index,
            passes: 0,
        })
    }

    /// Returns a fence for each submission that is not yet known to have ended. It passes only if
    /// that submission's sum is right.
    pub fn outstanding(&self) -> Vec<Fence> {
        lock(&self.outstanding).clone()
    }

    fn add_outstanding(&self, fence: Fence) {
        let mut outstanding = lock(&self.outstanding);
        // One that has failed can go too, since it has marked the device as failed.
        outstanding.retain(|fence| matches!(fence.has_passed(), Ok(false)));
        outstanding.push(fence);
    }
}

impl Receipt<'_> {
    /// Encodes a compute pass that the receipt vouches for. It also vouches for the copies that
    /// come before the first.
    pub fn encode_pass(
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

    /// Encodes the copy of the sum. It must be the submission's last command.
    pub fn encode_end(&self, encoder: &mut wgpu::CommandEncoder) {
        if self.passes == 0 {
            self.reset_counter(encoder);
        }
        encoder.copy_buffer_to_buffer(&self.receipts.counter, 0, &self.readable, 0, WORD as u64);
    }

    fn reset_counter(&self, encoder: &mut wgpu::CommandEncoder) {
        let Receipts {
            serials, counter, ..
        } = self.receipts;
        encoder.copy_buffer_to_buffer(serials, (self.index * WORD) as u64, counter, 0, WORD as u64);
    }

    /// Call this after submitting. Whichever thread polls the device once the submission has ended
    /// checks the sum, and then either passes the returned fence or marks the device as failed.
    ///
    /// It fails at once if wgpu has refused the submission, since the buffer then cannot be mapped.
    pub fn check_when_ended(self) -> Result<Fence> {
        let Self {
            context,
            receipts,
            readable,
            index,
            passes,
        } = self;
        let expected = match context.backend {
            // This back end runs nothing. It serves to time the host's side alone.
            wgpu::Backend::Noop => None,
            _ => Some(serial(index) + passes),
        };
        let (fence, signal) = Fence::new();
        let failure = context.failure.clone();
        let give_back = receipts.give_back.clone();
        readable
            .clone()
            .map_async(wgpu::MapMode::Read, .., move |mapping| {
                let checked = match mapping {
                    Ok(()) => check_sum_and_unmap(&readable, expected),
                    Err(_) => Err(lost()),
                };
                if let Err(cause) = checked {
                    failure.get_or_init(|| cause);
                    return;
                }
                // The receiver is gone if the device was dropped first.
                let _ = give_back.send(readable);
                signal.pass();
            });
        receipts.add_outstanding(fence.clone());
        context.check_not_failed()?;
        Ok(fence)
    }
}

fn serial(index: usize) -> u32 {
    (index as u32 + 1) * BETWEEN_SERIALS
}

fn table_of_serials(context: &GpuContext) -> Result<wgpu::Buffer> {
    let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
    let table = context.create_buffer("feedline serials", SERIALS * WORD, usage)?;
    let numbers: Vec<_> = (0..SERIALS).map(serial).collect();
    let mut view = table.get_mapped_range_mut(..).map_err(|_| lost())?;
    view.copy_from_slice(bytemuck::cast_slice(&numbers));
    drop(view);
    table.unmap();
    Ok(table)
}

fn new_readable(context: &GpuContext) -> Result<wgpu::Buffer> {
    context.create_buffer(
        "feedline receipt",
        WORD,
        BufferUsages::MAP_READ | BufferUsages::COPY_DST,
    )
}

fn check_sum_and_unmap(readable: &wgpu::Buffer, expected: Option<u32>) -> Result<()> {
    let view = readable.get_mapped_range(..).map_err(|_| lost())?;
    let sum: u32 = bytemuck::pod_read_unaligned(&view);
    drop(view);
    readable.unmap();
    if expected.is_some_and(|expected| sum != expected) {
        return Err(Error::device(ABANDONED));
    }
    Ok(())
}
