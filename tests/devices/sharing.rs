//! A trainer's own wgpu device.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use feedline::wgpu30::{self, wgpu};
use feedline::{Augment, Batch, Device, ErrorKind, Filter};

use crate::harness::{Suite, tests};
use crate::own_gpu::gpu_of_its_own;
use crate::{assert_inverted, inverting, plain_batches};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu:
        a_trainer_reads_batches_on_its_own_device,
        devices_on_one_adapter_share_it,
        a_buffer_waits_for_its_reader_on_another_queue,
        a_destroyed_device_ends_the_pass_with_an_error,
        a_batch_past_the_devices_limit_is_refused,
        a_device_with_low_limits_is_refused,
    );
}

fn trainers_device(required_limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter =
        pollster::block_on(instance.request_adapter(&wgpu::RequestAdapterOptions::default()))
            .unwrap();
    pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_limits,
        ..Default::default()
    }))
    .unwrap()
}

fn a_trainer_reads_batches_on_its_own_device(other: &Device) {
    let (device, queue) = trainers_device(wgpu::Limits::default());
    let shared = wgpu30::device(device.clone(), queue.clone()).unwrap();
    let batches = plain_batches(6)
        .augment_on(&shared, &inverting())
        .prefetch(2);
    // Two pipelines and the trainer take turns on the one queue.
    for batch in batches
        .epoch(0)
        .zip(batches.epoch(1))
        .flat_map(<[_; 2]>::from)
        .map(Result::unwrap)
    {
        assert!(wgpu30::is_on(batch.images(), &shared) && !wgpu30::is_on(batch.images(), other));
        let images = wgpu30::buffer(batch.images()).unwrap();
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let copy = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: images.size(),
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(images.buffer(), images.offset(), &copy, 0, images.size());
        queue.submit([encoder.finish()]);
        let (mapped, is_mapped) = std::sync::mpsc::channel();
        copy.map_async(wgpu::MapMode::Read, .., move |result| {
            mapped.send(result).unwrap()
        });
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        is_mapped.recv().unwrap().unwrap();
        assert_inverted(
            bytemuck::cast_slice(&copy.get_mapped_range(..).unwrap()),
            &batch,
        );
    }
    assert_eq!(shared.gpu_counters().unwrap().read_backs, 0);
}

fn devices_on_one_adapter_share_it(first: &Device) {
    let second = Device::open(&Device::gpus()[0]).unwrap();
    let batch = plain_batches(1)
        .augment_on(&second, &inverting())
        .epoch(0)
        .next()
        .unwrap()
        .unwrap();
    assert!(wgpu30::is_on(batch.images(), first));
}

fn a_buffer_waits_for_its_reader_on_another_queue(_: &Device) {
    let batches = plain_batches(6).augment_on(&gpu_of_its_own(), &inverting());
    let buffer_of = |batch: &Batch| wgpu30::buffer(batch.images()).unwrap().buffer().clone();
    let first = batches.epoch(0).next().unwrap().unwrap();
    let has_finished = Arc::new(AtomicBool::new(false));
    let lent = buffer_of(&first);
    let readers_flag = has_finished.clone();
    wgpu30::wait_until_ready(first.images()).unwrap();
    wgpu30::release_when(first.images(), move || readers_flag.load(Relaxed));
    drop(first);

    // Each time more batches are alive than before, so every idle buffer is taken.
    let is_used_again = |epochs| {
        let alive: Vec<_> = (0..epochs)
            .flat_map(|epoch| batches.epoch(epoch).flatten())
            .collect();
        alive.iter().any(|batch| buffer_of(batch) == lent)
    };
    assert!(!is_used_again(1));
    has_finished.store(true, Relaxed);
    assert!(is_used_again(2));
}

fn a_destroyed_device_ends_the_pass_with_an_error(_: &Device) {
    let (device, queue) = trainers_device(wgpu::Limits::default());
    let shared = wgpu30::device(device.clone(), queue).unwrap();
    let batches = plain_batches(50)
        .augment_on(&shared, &inverting())
        .prefetch(1);
    let mut pass = batches.epoch(0);
    let held = pass.next().unwrap().unwrap();
    device.destroy();
    for rest in [Vec::from_iter(pass), Vec::from_iter(batches.epoch(1))] {
        assert!(
            rest.len() <= 3,
            "{} batches came from a destroyed device",
            rest.len()
        );
        assert_eq!(
            rest.last().unwrap().as_ref().unwrap_err().kind(),
            ErrorKind::Device
        );
    }
    assert_eq!(
        held.images().to_host().unwrap_err().kind(),
        ErrorKind::Device
    );
}

fn a_batch_past_the_devices_limit_is_refused(_: &Device) {
    let (device, queue) = trainers_device(wgpu::Limits::default());
    let huge = Augment::new().resize([4096, 4096], Filter::Nearest);
    let error = plain_batches(1)
        .augment_on(&wgpu30::device(device, queue).unwrap(), &huge)
        .epoch(0)
        .next()
        .unwrap()
        .unwrap_err();
    assert!(error.to_string().contains("use smaller batches"), "{error}");
}

fn a_device_with_low_limits_is_refused(_: &Device) {
    let (device, queue) = trainers_device(wgpu::Limits::downlevel_defaults());
    assert!(
        wgpu30::device(device, queue)
            .unwrap_err()
            .to_string()
            .contains("default limits")
    );
}
