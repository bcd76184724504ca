//! Where a row's pixels come from, and what it takes to bring them to the first sweep.

use std::sync::Arc;

use super::uploads::{RowUpload, UploadData};
use crate::decode::{IndexedJpeg, Turned};
use crate::gpu::jpeg::{DecodeJob, GatherJob, JpegCrop, JpegShape, QUAD, RecordLayout};
use crate::gpu::memory::limits::{MOST_ROW_BYTES, Needs};
use crate::gpu::resident::{Resident, ResidentJpeg};
use crate::image::{Depth, Format, Image, Layout, Rect};
use crate::pipeline::runtime::Buffer;

/// A row's image, as a stage has it.
pub(crate) enum RowInput<'a> {
    /// Pixels on the host.
    Pixels(&'a Image),
    /// Pixels in the GPU's memory.
    Resident(&'a Arc<Resident>, Format),
    /// A file on the host, for shaders to decode.
    Jpeg {
        jpeg: &'a Arc<IndexedJpeg>,
        turned: Turned,
        grey: bool,
    },
    /// A file in the GPU's memory, for shaders to decode.
    ResidentJpeg {
        jpeg: &'a Arc<ResidentJpeg>,
        turned: Turned,
        grey: bool,
    },
    /// The same row of the phase before, and the index of its partner there.
    Earlier { format: Format, partner: usize },
}

/// What a submission needs to get a row's image. It owns all that it refers to.
pub(crate) enum RowSource {
    Pixels(RowUpload),
    Resident(Arc<Resident>),
    /// The segments of a JPEG that the crop needs.
    Segments {
        upload: RowUpload,
        decode: DecodeJob,
    },
    ResidentJpeg {
        file: Arc<ResidentJpeg>,
        gather: GatherJob,
        decode: DecodeJob,
    },
    Earlier {
        row_bytes: usize,
        partner: usize,
    },
    /// The CPU has run the plan, and these are the row's final values.
    Finished(Buffer),
}

/// A [`RowInput`], made ready for a submission.
pub(super) struct LoweredInput {
    pub source: RowSource,
    pub needs: Needs,
    /// The format of the image that the first sweep finds on the GPU.
    pub format: Format,
    /// Where the plan's first view lies in that image.
    pub rect: Rect,
}

impl RowInput<'_> {
    /// Prepares the region `rect` of the image. Returns `None` if no shader could reach all of it.
    pub(super) fn lower(self, rect: Rect) -> Option<LoweredInput> {
        let lowered = match self {
            Self::Pixels(image) => LoweredInput::uploaded(image, rect),
            Self::Resident(image, format) => {
                LoweredInput::in_place(RowSource::Resident(image.clone()), format, rect)
            }
            // The CPU may have made a row that is too large to be bound.
            Self::Earlier { format, .. } if format.bytes() > MOST_ROW_BYTES => return None,
            Self::Earlier { format, partner } => {
                let source = RowSource::Earlier {
                    row_bytes: format.bytes(),
                    partner,
                };
                LoweredInput::in_place(source, format, rect)
            }
            Self::Jpeg { jpeg, turned, grey } => {
                let crop = JpegCrop::new(JpegShape::of(jpeg), turned, rect, grey);
                let layout = crop.record_layout(jpeg);
                let decode = crop.decode_job(&layout);
                let upload_bytes = layout.bytes;
                let upload = RowUpload::Waiting(UploadData::Segments(jpeg.clone(), layout));
                LoweredInput::decoded(&crop, RowSource::Segments { upload, decode }, upload_bytes)
            }
            Self::ResidentJpeg { jpeg, turned, grey } => {
                let crop = JpegCrop::new(jpeg.shape, turned, rect, grey);
                let layout = RecordLayout::whole(jpeg.shape, jpeg.bytes);
                let source = RowSource::ResidentJpeg {
                    file: jpeg.clone(),
                    gather: crop.gather_job(&layout, jpeg.at.offset),
                    decode: crop.decode_job(&layout),
                };
                // It is gathered among the uploads, where it may have to move on to a whole quad.
                LoweredInput::decoded(&crop, source, jpeg.bytes + QUAD)
            }
        };
        Some(lowered)
    }
}

impl LoweredInput {
    /// Only the region is uploaded, so on the GPU it is the whole image.
    fn uploaded(image: &Image, rect: Rect) -> Self {
        let upload = RowUpload::Waiting(UploadData::Pixels(image.clone(), rect));
        Self {
            needs: Needs {
                upload_bytes: upload.bytes(),
                ..Needs::default()
            },
            source: RowSource::Pixels(upload),
            format: Format {
                size: rect.size(),
                ..image.format()
            },
            rect: rect.size().as_rect(),
        }
    }

    fn in_place(source: RowSource, format: Format, rect: Rect) -> Self {
        Self {
            source,
            needs: Needs::default(),
            format,
            rect,
        }
    }

    fn decoded(crop: &JpegCrop, source: RowSource, upload_bytes: usize) -> Self {
        let needs = Needs {
            upload_bytes,
            sample_bytes: crop.sample_bytes(),
            decoded_bytes: crop.pixel_bytes(),
            ..Needs::default()
        };
        let format = Format {
            size: crop.size(),
            channels: crop.channels(),
            depth: Depth::U8,
            layout: Layout::Nhwc,
        };
        Self {
            source,
            needs,
            format,
            rect: crop.rect(),
        }
    }
}

impl RowSource {
    /// Returns what it sends through staging buffers, if anything.
    pub fn upload(&self) -> Option<&RowUpload> {
        match self {
            Self::Pixels(upload) | Self::Segments { upload, .. } => Some(upload),
            Self::Resident(_)
            | Self::ResidentJpeg { .. }
            | Self::Earlier { .. }
            | Self::Finished(_) => None,
        }
    }

    pub fn upload_mut(&mut self) -> Option<&mut RowUpload> {
        match self {
            Self::Pixels(upload) | Self::Segments { upload, .. } => Some(upload),
            Self::Resident(_)
            | Self::ResidentJpeg { .. }
            | Self::Earlier { .. }
            | Self::Finished(_) => None,
        }
    }

    /// Returns how much it keeps on the host until it is submitted.
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Pixels(upload) | Self::Segments { upload, .. } => upload.heap_bytes(),
            Self::Finished(values) => values.values::<u8>().len(),
            Self::Resident(_) | Self::ResidentJpeg { .. } | Self::Earlier { .. } => 0,
        }
    }
}
