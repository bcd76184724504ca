//! A range of a batch as a worker leaves it, with all that a submission needs of each row.

use std::ops::Range;

use super::input::{RowInput, RowSource};
use super::sweeps::{PlanLowering, RowJob};
use super::uploads::RowUpload;
use crate::augment::{Plan, View};
use crate::gpu::memory::limits::Needs;
use crate::gpu::shaders::Specialization;
use crate::gpu::shaders::job::Instruction;
use crate::image::Format;
use crate::pipeline::runtime::Buffer;

/// Consecutive rows of a batch. They share their lists, so that a row allocates nothing.
#[derive(Default)]
pub(crate) struct LoweredRows {
    pub rows: Vec<LoweredRow>,
    jobs: Vec<RowJob>,
    program: Vec<Instruction>,
}

pub(crate) struct LoweredRow {
    pub source: RowSource,
    pub needs: Needs,
    /// Its parts of the range's two lists.
    jobs: Range<usize>,
    instructions: Range<usize>,
}

impl LoweredRows {
    pub fn with_capacity(rows: usize) -> Self {
        Self {
            rows: Vec::with_capacity(rows),
            jobs: Vec::with_capacity(rows),
            program: Vec::with_capacity(rows),
        }
    }

    /// Adds a row. Returns false, and adds nothing, if the row is too large for a submission.
    pub fn try_push(
        &mut self,
        usual: &Specialization,
        plan: &Plan,
        input: RowInput,
        output: Format,
    ) -> bool {
        let view = plan.sweeps[0].view;
        let Some(input) = input.lower(view.rect) else {
            return false;
        };
        let first_job = self.jobs.len();
        let first_instruction = self.program.len();
        let lowering = PlanLowering::new(usual, &mut self.jobs, &mut self.program);
        let plan_needs = lowering.lower(
            plan,
            input.format,
            View {
                rect: input.rect,
                ..view
            },
            output,
        );
        if let Some(needs) = plan_needs.map(|needs| needs + input.needs)
            && needs.fit()
        {
            self.rows.push(LoweredRow {
                source: input.source,
                needs,
                jobs: first_job..self.jobs.len(),
                instructions: first_instruction..self.program.len(),
            });
            return true;
        }
        self.jobs.truncate(first_job);
        self.program.truncate(first_instruction);
        false
    }

    /// Adds a row whose values, in the tensor's format, the CPU has made.
    pub fn push_finished(&mut self, values: Buffer) {
        let source = RowSource::Finished(values);
        self.rows.push(LoweredRow {
            source,
            needs: Needs::default(),
            jobs: 0..0,
            instructions: 0..0,
        });
    }

    /// Returns the values of the `nth` row, if the CPU has made them.
    pub fn finished(&self, nth: usize) -> Option<&[u8]> {
        match &self.rows[nth].source {
            RowSource::Finished(values) => Some(values.values()),
            _ => None,
        }
    }

    pub fn jobs_of(&self, row: &LoweredRow) -> &[RowJob] {
        &self.jobs[row.jobs.clone()]
    }

    pub fn program_of(&self, row: &LoweredRow) -> &[Instruction] {
        &self.program[row.instructions.clone()]
    }

    pub fn uploads_mut(&mut self) -> impl Iterator<Item = &mut RowUpload> {
        self.rows
            .iter_mut()
            .filter_map(|row| row.source.upload_mut())
    }

    /// Returns how much the rows send through staging buffers.
    pub fn upload_bytes(&self) -> usize {
        let uploads = self.rows.iter().filter_map(|row| row.source.upload());
        uploads.map(RowUpload::bytes).sum()
    }

    /// Returns how much the rows keep on the host until they are submitted.
    pub fn heap_bytes(&self) -> usize {
        let images: usize = self.rows.iter().map(|row| row.source.heap_bytes()).sum();
        images + size_of_val(&self.jobs[..])
    }
}
