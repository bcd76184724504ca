//! Collects rows until one submission's limits are reached, and gives each its places.

use super::bindings::{Bindable, Place, Window};
use super::job::{Instruction, Job, Packing, WORKGROUP_SIZE};
use super::jpeg::{self, Places, QUAD};
use super::kernels::Kernel;
use super::limits::Needs;
use super::lower::{Task, Turn};
use super::rows::{Row, Rows, Supply};
use super::shader::grid;
use super::shelf::Upload;
use super::workspace::Workspace;

const LAST_PASS: u32 = u32::MAX - 1;

/// What the jobs of one dispatch have in common. Dispatches run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Dispatch<'a> {
    pub turn: Turn,
    /// With the window that has the partners.
    pub source: Option<[Window<'a>; 2]>,
    pub destination: Option<Window<'a>>,
}

pub(super) struct Queued<'a> {
    pub dispatch: Dispatch<'a>,
    pub workgroups: u32,
    /// Its place in [`Submission::jobs`].
    pub job: usize,
}

pub(super) struct Submission<'a> {
    workspace: &'a Workspace,
    pub used: Needs,
    pub jobs: Vec<Job>,
    pub queue: Vec<Queued<'a>>,
    pub program: Vec<Instruction>,
    /// Each with its place in the workspace.
    pub uploads: Vec<(&'a Upload, usize)>,
    pub decodings: Vec<jpeg::Job>,
    pub gathers: Vec<(&'a wgpu::Buffer, jpeg::Gather)>,
}

/// Where a row's first pass reads, and where its last one writes.
pub(super) struct Ends<'a> {
    pub input: Place<'a>,
    pub partner: Place<'a>,
    pub output: Place<'a>,
}

impl<'a> Submission<'a> {
    pub fn new(workspace: &'a Workspace, rows: usize) -> Self {
        Self {
            workspace,
            used: Needs::default(),
            jobs: Vec::with_capacity(rows),
            queue: Vec::with_capacity(rows),
            program: Vec::with_capacity(rows),
            uploads: Vec::new(),
            decodings: Vec::new(),
            gathers: Vec::new(),
        }
    }

    pub fn has_room_for(&self, needs: Needs) -> bool {
        (self.used + needs).fit()
    }

    /// Returns where the next row's upload will be.
    pub fn upload(&mut self, upload: &'a Upload) -> Place<'a> {
        self.uploads.push((upload, self.used.upload_bytes));
        self.workspace.uploads.at(self.used.upload_bytes)
    }

    /// Has the next row decoded into `decoded`, and returns where.
    pub fn decode(&mut self, supply: &'a Supply, job: &jpeg::Job, decoded: &'a Bindable) -> Place<'a> {
        let mut record = self.used.upload_bytes;
        if let Supply::ResidentJpeg(file, gather, _) = supply {
            record = record.next_multiple_of(QUAD);
            self.gathers.push((&file.at.slab.buffer, gather.moved(record)));
        }
        let (samples, pixels) = (self.used.sample_bytes, self.used.decoded_bytes);
        self.decodings.push(job.moved(Places { record, samples, pixels }));
        decoded.at(pixels)
    }

    pub fn add(&mut self, rows: &Rows, row: &Row, ends: &Ends<'a>) {
        for task in &rows.tasks[row.tasks.clone()] {
            self.add_task(task, ends);
        }
        self.program.extend_from_slice(&rows.program[row.instructions.clone()]);
        self.used = self.used + row.needs;
    }

    fn add_task(&mut self, task: &Task, ends: &Ends<'a>) {
        let (used, turn, workspace) = (self.used, task.turn, self.workspace);
        let scratch = |pass: u32| {
            let side = pass as usize % 2;
            workspace.scratch[side].at(4 * used.scratch_words[side])
        };
        let (input, partner) = match turn.pass.checked_sub(1) {
            Some(before) => (scratch(before), scratch(before)),
            None => (ends.input, ends.partner),
        };
        let output = if task.writes_tensor { ends.output } else { scratch(turn.pass) };
        let is_sweep = matches!(turn.kernel, Kernel::Sweep { .. });
        let dispatch = Dispatch {
            // Nothing waits for a row's last sweep, so those of short and long rows can run together.
            turn: if task.writes_tensor { Turn { pass: LAST_PASS, ..turn } } else { turn },
            source: (!turn.kernel.derives()).then_some([input.window, partner.window]),
            destination: is_sweep.then_some(output.window),
        };
        self.queue.push(Queued { dispatch, workgroups: task.workgroups, job: self.jobs.len() });

        let job = self.jobs.push_mut(task.job);
        job.source += input.word;
        job.partner += partner.word;
        job.destination += if is_sweep { output.word } else { used.totals_words as u32 };
        for instruction in [&mut job.first, &mut job.middle, &mut job.last] {
            *instruction += used.instructions as u32;
        }
        for table in [&mut job.columns.table, &mut job.rows.table] {
            *table += used.table_words as u32;
        }
    }

    /// Sorts the queue into dispatches, and gives each job its place in its dispatch's grid.
    pub fn arrange(&mut self) {
        self.queue.sort_by(|a, b| a.dispatch.cmp(&b.dispatch));
        for dispatch in self.queue.chunk_by(|a, b| a.dispatch == b.dispatch) {
            let entries = grid::entries(dispatch.iter().map(|queued| queued.workgroups));
            for (queued, entry) in dispatch.iter().zip(entries) {
                let job = &mut self.jobs[queued.job];
                job.first_workgroup = entry.first_workgroup;
                job.row_start = entry.row_start;
            }
        }
    }

    /// It runs after all the rows.
    pub fn add_packing(&mut self, packing: Packing, padded: Place<'a>, packed: Place<'a>) {
        let turn = Turn { pass: LAST_PASS + 1, step: self.jobs.len() as u32, kernel: Kernel::Pack };
        let dispatch = Dispatch { turn, source: Some([padded.window; 2]), destination: Some(packed.window) };
        let workgroups = packing.len.div_ceil(4 * WORKGROUP_SIZE);
        self.queue.push(Queued { dispatch, workgroups, job: self.jobs.len() });
        let source = 4 * padded.word + packing.source;
        self.jobs.push(Packing { source, destination: packed.word, ..packing }.into());
        self.used.jobs += 1;
    }
}
