//! Runs the decoder's kernels alone, on a device with wgpu's default limits.

use std::io::Write;
use std::sync::LazyLock;

use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, RgbImage};
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::super::crop::Crop;
use super::super::dispatch::{Buffers, Dispatches};
use super::super::job::Places;
use super::super::kernels::{Kernels, Tuning};
use super::super::record::{Contents, Record, Shape};
use crate::decode::Turned;
use crate::decode::baseline::IndexedJpeg;
use crate::image::Rect;
use crate::pipeline::runtime::Simd;

/// Resident files are dealt out over this many, which takes two dispatches to gather from.
const SLABS: usize = 8;
/// What the buffers hold beforehand, and so between the outputs afterwards.
const STALE: u8 = 0xa5;
const GAP: usize = 16;

static DEVICE: LazyLock<Option<(wgpu::Device, wgpu::Queue)>> = LazyLock::new(|| {
    let gpu = crate::gpu::list().into_iter().next()?;
    Some(pollster::block_on(gpu.adapter.request_device(&wgpu::DeviceDescriptor::default())).unwrap())
});

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub jpeg: &'a IndexedJpeg,
    pub orientation: Orientation,
    /// Of the upright picture.
    pub rect: Rect,
    pub grey: bool,
    pub is_resident: bool,
}

impl Request<'_> {
    /// The CPU decoder's whole image, turned and cropped by the `image` crate.
    pub fn expected(&self) -> Vec<u8> {
        let (width, height) = (self.jpeg.width(), self.jpeg.height());
        let mut stored = vec![0; width * height * if self.grey { 1 } else { 3 }];
        self.jpeg.read(
            Simd::available()[0].into(),
            self.jpeg.coding().layout.whole(),
            1,
            self.grey,
            &mut stored,
        );
        let mut image: DynamicImage = if self.grey {
            GrayImage::from_raw(width as u32, height as u32, stored).unwrap().into()
        } else {
            RgbImage::from_raw(width as u32, height as u32, stored).unwrap().into()
        };
        image.apply_orientation(self.orientation);
        rows_of(image.as_bytes(), image.width() as usize, image.color().channel_count().into(), self.rect)
    }
}

fn rows_of(pixels: &[u8], width: usize, channels: usize, rect: Rect) -> Vec<u8> {
    let row = |y| &pixels[(y * width + rect.left) * channels..][..rect.width * channels];
    rect.rows().map(row).collect::<Vec<_>>().concat()
}

pub struct Rig {
    device: &'static wgpu::Device,
    queue: &'static wgpu::Queue,
    kernels: Kernels,
}

impl Rig {
    /// `None` without an adapter, unless `FEEDLINE_REQUIRE_GPU` is set.
    pub fn new(tuning: Tuning) -> Option<Self> {
        assert!(
            DEVICE.is_some() || std::env::var_os("FEEDLINE_REQUIRE_GPU").is_none(),
            "there is no GPU adapter"
        );
        let Some((device, queue)) = DEVICE.as_ref() else {
            // The built-in runner can skip nothing at run time, and hides what `eprintln!` prints.
            let test = std::thread::current();
            writeln!(std::io::stderr(), "skipped without a GPU adapter: {}", test.name().unwrap_or(""))
                .unwrap();
            return None;
        };
        Some(Self { device, queue, kernels: Kernels::new(device, tuning) })
    }

    /// Decodes all in one submission, and checks that nothing is written between their outputs.
    pub fn decode(&self, requests: &[Request]) -> Vec<Vec<u8>> {
        let (mut records, mut slabs) = (Vec::new(), vec![vec![STALE; GAP]; SLABS]);
        let (mut jobs, mut gathers, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        let mut places = Places { record: 0, samples: 0, pixels: 0 };
        for (number, request) in requests.iter().enumerate() {
            let shape = Shape::of(request.jpeg);
            let crop = Crop::new(shape, Turned(request.orientation), request.rect, request.grey);
            let contents = if request.is_resident {
                let (slab, record) = (&mut slabs[number % SLABS], Record::whole(request.jpeg, shape));
                let contents = Contents::whole(shape, record.contents.bytes);
                gathers.push((number % SLABS, crop.gather(&contents, slab.len()).moved(places.record)));
                append(slab, &record);
                records.resize(records.len() + contents.bytes, STALE);
                contents
            } else {
                let record = Record::new(request.jpeg, crop.contents(request.jpeg));
                append(&mut records, &record);
                record.contents
            };
            jobs.push(crop.job(&contents).moved(places));
            let (samples, pixels) =
                (places.samples + crop.sample_bytes(), places.pixels + crop.pixel_bytes());
            outputs.push((places.pixels..pixels, crop));
            places = Places { record: records.len(), samples, pixels: pixels + GAP };
        }
        let slabs: Vec<_> = slabs.iter().map(|slab| self.buffer(slab)).collect();
        let mut gathers: Vec<_> = gathers.into_iter().map(|(slab, gather)| (&slabs[slab], gather)).collect();
        let pixels = self.run(&Dispatches::new(&self.kernels, &jobs, &mut gathers), &records, places);
        let cropped = outputs.into_iter().map(|(bytes, crop)| {
            assert_eq!(pixels[bytes.end..][..GAP], [STALE; GAP]);
            rows_of(&pixels[bytes], crop.size().width, crop.channels(), crop.rect())
        });
        cropped.collect()
    }

    fn run(&self, dispatches: &Dispatches, records: &[u8], ends: Places) -> Vec<u8> {
        let buffers = Buffers {
            table: &self.buffer(&dispatches.table),
            records: &self.buffer(records),
            samples: &self.buffer(&vec![STALE; ends.samples]),
            pixels: &self.buffer(&vec![STALE; ends.pixels]),
        };
        let readable = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: ends.pixels as u64,
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        dispatches.encode(
            self.device,
            &self.kernels,
            &buffers,
            &mut encoder.begin_compute_pass(&Default::default()),
        );
        encoder.copy_buffer_to_buffer(buffers.pixels, 0, &readable, 0, None);
        self.queue.submit([encoder.finish()]);
        let (sender, outcome) = std::sync::mpsc::channel();
        readable.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap());
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        outcome.recv().unwrap().expect("the device was lost");
        readable.get_mapped_range(..).unwrap().to_vec()
    }

    fn buffer(&self, contents: &[u8]) -> wgpu::Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        self.device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
    }
}

fn append(bytes: &mut Vec<u8>, record: &Record) {
    let start = bytes.len();
    bytes.resize(start + record.contents.bytes, STALE);
    record.write((&mut bytes[start..]).into());
}
