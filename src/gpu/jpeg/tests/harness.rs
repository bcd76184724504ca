//! Runs the decoder's kernels alone, on a device with wgpu's default limits.

use std::io::Write;
use std::sync::LazyLock;

use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, RgbImage};
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use crate::decode::Turned;
use crate::decode::baseline::IndexedJpeg;
use crate::gpu::jpeg::{
    DecodeOffsets, DecoderTuning, JpegBuffers, JpegCrop, JpegDispatches, JpegKernels, JpegRecord,
    JpegShape, RecordLayout, SlabGather,
};
use crate::image::Rect;
use crate::simd::Simd;

/// Resident files are dealt out over this many slabs, which takes two dispatches to gather from.
const SLABS: usize = 8;
/// What the buffers hold beforehand, and so between the outputs afterwards.
const STALE: u8 = 0xa5;
/// The bytes left between two outputs.
const GAP: usize = 16;

static DEVICE: LazyLock<Option<(wgpu::Device, wgpu::Queue)>> = LazyLock::new(|| {
    let gpu = crate::gpu::list().into_iter().next()?;
    Some(pollster::block_on(gpu.adapter.request_device(&Default::default())).unwrap())
});

/// One region to decode.
#[derive(Clone, Copy)]
pub struct CropRequest<'a> {
    pub jpeg: &'a IndexedJpeg,
    pub orientation: Orientation,
    /// A part of the upright picture.
    pub rect: Rect,
    pub grey: bool,
    pub is_resident: bool,
}

impl CropRequest<'_> {
    /// Decodes the whole image on the CPU, and has the `image` crate turn it, before cropping it.
    pub fn expected(&self) -> Vec<u8> {
        let width = self.jpeg.width();
        let height = self.jpeg.height();
        let mut stored = vec![0; width * height * if self.grey { 1 } else { 3 }];
        self.jpeg.read(
            Simd::available()[0],
            self.jpeg.coding().layout.whole(),
            1,
            self.grey,
            &mut stored,
        );
        let mut image: DynamicImage = if self.grey {
            GrayImage::from_raw(width as u32, height as u32, stored)
                .unwrap()
                .into()
        } else {
            RgbImage::from_raw(width as u32, height as u32, stored)
                .unwrap()
                .into()
        };
        image.apply_orientation(self.orientation);
        rows_of(
            image.as_bytes(),
            image.width() as usize,
            image.color().channel_count().into(),
            self.rect,
        )
    }
}

fn rows_of(pixels: &[u8], width: usize, channels: usize, rect: Rect) -> Vec<u8> {
    let row = |y| &pixels[(y * width + rect.left) * channels..][..rect.width * channels];
    rect.rows().map(row).collect::<Vec<_>>().concat()
}

pub struct DecoderHarness {
    device: &'static wgpu::Device,
    queue: &'static wgpu::Queue,
    kernels: JpegKernels,
}

impl DecoderHarness {
    /// Returns `None` if there is no adapter. With `FEEDLINE_REQUIRE_GPU` set, that is a failure.
    pub fn new(tuning: DecoderTuning) -> Option<Self> {
        assert!(
            DEVICE.is_some() || std::env::var_os("FEEDLINE_REQUIRE_GPU").is_none(),
            "there is no GPU adapter"
        );
        let Some((device, queue)) = DEVICE.as_ref() else {
            // The built-in runner can skip nothing at run time, and hides what `eprintln!` prints.
            let test = std::thread::current();
            writeln!(
                std::io::stderr(),
                "skipped without a GPU adapter: {}",
                test.name().unwrap_or("")
            )
            .unwrap();
            return None;
        };
        Some(Self {
            device,
            queue,
            kernels: JpegKernels::new(device, tuning),
        })
    }

    /// Decodes all the regions in one submission, and checks that nothing is written between them.
    pub fn decode(&self, requests: &[CropRequest]) -> Vec<Vec<u8>> {
        let mut records = Vec::new();
        let mut slabs = vec![vec![STALE; GAP]; SLABS];
        let mut jobs = Vec::new();
        let mut gathers = Vec::new();
        let mut outputs = Vec::new();
        let mut next = DecodeOffsets {
            record: 0,
            samples: 0,
            pixels: 0,
        };
        for (number, request) in requests.iter().enumerate() {
            let shape = JpegShape::of(request.jpeg);
            let crop = JpegCrop::new(
                shape,
                Turned(request.orientation),
                request.rect,
                request.grey,
            );
            let layout = if request.is_resident {
                let slab = number % SLABS;
                let record = JpegRecord::whole(request.jpeg, shape);
                // The host keeps only these two of a resident file.
                let layout = RecordLayout::whole(shape, record.layout.bytes);
                gathers.push((
                    slab,
                    crop.gather_job(&layout, slabs[slab].len())
                        .moved(next.record),
                ));
                append(&mut slabs[slab], &record);
                records.resize(records.len() + layout.bytes, STALE);
                layout
            } else {
                let record = JpegRecord::new(request.jpeg, crop.record_layout(request.jpeg));
                append(&mut records, &record);
                record.layout
            };
            jobs.push(crop.decode_job(&layout).moved(next));
            let output = next.pixels..next.pixels + crop.pixel_bytes();
            next = DecodeOffsets {
                record: records.len(),
                samples: next.samples + crop.sample_bytes(),
                pixels: output.end + GAP,
            };
            outputs.push((output, crop));
        }

        let slabs: Vec<_> = slabs.iter().map(|slab| self.buffer(slab)).collect();
        let mut gathers: Vec<_> = gathers
            .into_iter()
            .map(|(slab, job)| SlabGather {
                slab: &slabs[slab],
                job,
            })
            .collect();
        let dispatches = JpegDispatches::new(&self.kernels, &jobs, &mut gathers);
        let pixels = self.run(&dispatches, &records, next);

        let mut regions = Vec::new();
        for (bytes, crop) in outputs {
            assert_eq!(pixels[bytes.end..][..GAP], [STALE; GAP]);
            regions.push(rows_of(
                &pixels[bytes],
                crop.size().width,
                crop.channels(),
                crop.rect(),
            ));
        }
        regions
    }

    /// Runs the dispatches on buffers that reach to `ends`, and returns the buffer of pixels.
    fn run(&self, dispatches: &JpegDispatches, records: &[u8], ends: DecodeOffsets) -> Vec<u8> {
        let buffers = JpegBuffers {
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
        readable.map_async(wgpu::MapMode::Read, .., move |result| {
            sender.send(result).unwrap()
        });
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        outcome.recv().unwrap().expect("the device was lost");
        readable.get_mapped_range(..).unwrap().to_vec()
    }

    fn buffer(&self, contents: &[u8]) -> wgpu::Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        self.device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }
}

fn append(bytes: &mut Vec<u8>, record: &JpegRecord) {
    let start = bytes.len();
    bytes.resize(start + record.layout.bytes, STALE);
    record.write((&mut bytes[start..]).into());
}
