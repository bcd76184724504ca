//! A range of a batch, as a worker leaves it: all that a submission needs of each row.

use std::ops::Range;
use std::sync::Arc;

use super::job::Instruction;
use super::jpeg::{self, Contents, Crop, QUAD, Shape};
use super::limits::Needs;
use super::lower::{Lowering, Task};
use super::resident::{Resident, ResidentJpeg};
use super::shelf::{Cargo, Upload};
use super::specialization::Specialization;
use crate::augment::{Plan, View};
use crate::decode::{IndexedJpeg, Turned};
use crate::image::{Depth, Format, Image, Layout, Rect};
use crate::pipeline::runtime::Buffer;

/// Where a row's pixels are to come from.
pub(crate) enum Input<'a> {
    Pixels(&'a Image),
    Resident(&'a Arc<Resident>, Format),
    Jpeg {
        jpeg: &'a Arc<IndexedJpeg>,
        turned: Turned,
        grey: bool,
    },
    ResidentJpeg {
        jpeg: &'a Arc<ResidentJpeg>,
        turned: Turned,
        grey: bool,
    },
    /// The same row of the phase before, and its partner there.
    Earlier {
        format: Format,
        partner: usize,
    },
}

#[derive(Default)]
pub(crate) struct Rows {
    pub(super) rows: Vec<Row>,
    pub(super) tasks: Vec<Task>,
    pub(super) program: Vec<Instruction>,
}

pub(super) struct Row {
    pub supply: Supply,
    pub tasks: Range<usize>,
    pub instructions: Range<usize>,
    pub needs: Needs,
}

/// An [`Input`], ready to be submitted.
pub(super) enum Supply {
    Pixels(Upload),
    Resident(Arc<Resident>),
    Segments(Upload, jpeg::Job),
    ResidentJpeg(Arc<ResidentJpeg>, jpeg::Gather, jpeg::Job),
    Earlier {
        bytes: usize,
        partner: usize,
    },
    /// The CPU has run the plan.
    Finished(Buffer),
}

/// What an input becomes, and where the plan's first view then lies.
struct Supplied {
    supply: Supply,
    needs: Needs,
    format: Format,
    rect: Rect,
}

impl Rows {
    pub fn with_capacity(rows: usize) -> Self {
        Self {
            rows: Vec::with_capacity(rows),
            tasks: Vec::with_capacity(rows),
            program: Vec::with_capacity(rows),
        }
    }

    /// Adds a row, unless it is too large for a submission.
    pub(super) fn try_push(
        &mut self,
        usual: &Specialization,
        plan: &Plan,
        input: Input,
        output: Format,
    ) -> bool {
        let view = plan.sweeps[0].view;
        let Supplied { supply, needs, format, rect } = input.supplying(view.rect);
        let (first_task, first_instruction) = (self.tasks.len(), self.program.len());
        let lowering = Lowering::new(usual, &mut self.tasks, &mut self.program);
        let lowered = lowering.lower(plan, format, View { rect, ..view }, output);
        let Some(needs) = lowered.map(|lowered| lowered + needs).filter(Needs::fit) else {
            self.tasks.truncate(first_task);
            self.program.truncate(first_instruction);
            return false;
        };
        let (tasks, instructions) = (first_task..self.tasks.len(), first_instruction..self.program.len());
        self.rows.push(Row { supply, tasks, instructions, needs });
        true
    }

    /// Adds a row whose values, in the tensor's format, the CPU has made.
    pub fn push_finished(&mut self, values: Buffer) {
        let supply = Supply::Finished(values);
        self.rows.push(Row { supply, tasks: 0..0, instructions: 0..0, needs: Needs::default() });
    }

    /// The values of the `nth` row, if the CPU has made them.
    pub fn finished(&self, nth: usize) -> Option<&[u8]> {
        match &self.rows[nth].supply {
            Supply::Finished(values) => Some(values.values()),
            _ => None,
        }
    }

    /// What it sends through staging buffers.
    pub(super) fn upload_bytes(&self) -> usize {
        let uploaded = self.rows.iter().map(|row| match &row.supply {
            Supply::Pixels(upload) | Supply::Segments(upload, _) => upload.bytes(),
            _ => 0,
        });
        uploaded.sum()
    }

    /// What it keeps on the host until it is submitted.
    pub fn heap_bytes(&self) -> usize {
        let held = self.rows.iter().map(|row| match &row.supply {
            Supply::Pixels(upload) | Supply::Segments(upload, _) => upload.heap_bytes(),
            Supply::Finished(values) => values.values::<u8>().len(),
            Supply::Resident(_) | Supply::ResidentJpeg(..) | Supply::Earlier { .. } => 0,
        });
        held.sum::<usize>() + size_of_val(&self.tasks[..])
    }

    pub(super) fn uploads(&mut self) -> impl Iterator<Item = &mut Upload> {
        self.rows.iter_mut().filter_map(|row| match &mut row.supply {
            Supply::Pixels(upload) | Supply::Segments(upload, _) => Some(upload),
            Supply::Resident(_) | Supply::ResidentJpeg(..) | Supply::Earlier { .. } | Supply::Finished(_) => {
                None
            }
        })
    }
}

impl Input<'_> {
    fn supplying(self, rect: Rect) -> Supplied {
        let in_place = |supply, format| Supplied { supply, needs: Needs::default(), format, rect };
        match self {
            Self::Pixels(image) => {
                let upload = Upload::Waiting(Cargo::Pixels(image.clone(), rect));
                Supplied {
                    needs: Needs { upload_bytes: upload.bytes(), ..Needs::default() },
                    supply: Supply::Pixels(upload),
                    format: Format { size: rect.size(), ..image.format() },
                    rect: rect.size().as_rect(),
                }
            }
            Self::Resident(image, format) => in_place(Supply::Resident(image.clone()), format),
            Self::Earlier { format, partner } => {
                in_place(Supply::Earlier { bytes: format.bytes(), partner }, format)
            }
            Self::Jpeg { jpeg, turned, grey } => {
                let crop = Crop::new(Shape::of(jpeg), turned, rect, grey);
                let contents = crop.contents(jpeg);
                let (job, bytes) = (crop.job(&contents), contents.bytes);
                let upload = Upload::Waiting(Cargo::Segments(jpeg.clone(), contents));
                decoded(&crop, Supply::Segments(upload, job), bytes)
            }
            Self::ResidentJpeg { jpeg, turned, grey } => {
                let crop = Crop::new(jpeg.shape, turned, rect, grey);
                let contents = Contents::whole(jpeg.shape, jpeg.bytes);
                let (gather, job) = (crop.gather(&contents, jpeg.at.offset), crop.job(&contents));
                // With room to start on a whole quad.
                decoded(&crop, Supply::ResidentJpeg(jpeg.clone(), gather, job), jpeg.bytes + QUAD)
            }
        }
    }
}

fn decoded(crop: &Crop, supply: Supply, upload_bytes: usize) -> Supplied {
    let (sample_bytes, decoded_bytes) = (crop.sample_bytes(), crop.pixel_bytes());
    Supplied {
        supply,
        needs: Needs { upload_bytes, sample_bytes, decoded_bytes, ..Needs::default() },
        format: Format {
            size: crop.size(),
            channels: crop.channels(),
            depth: Depth::U8,
            layout: Layout::Nhwc,
        },
        rect: crop.rect(),
    }
}
