//! One batch on a GPU: workers plan the rows and get their pixels ready, and delivery submits them.

use std::marker::PhantomData;
use std::sync::Arc;

use super::augmenter::{Augmenter, Planned};
use super::rows::{self, Row, Rows, partner_of};
use super::tensor::Storage;
use super::{Batch, Tensor};
use crate::augment::Plan;
use crate::dataset::{Assembly, Pass, Request, Tag};
use crate::error::Result;
use crate::gpu::{self, Gpu, Input, Meters, Resident};
use crate::image::{Format, Image};
use crate::profile::Role;
use crate::random::Key;
use crate::runtime::Run;
use crate::sample::{Picture, Sample};

/// The pixels that one batch waits to upload take at most one such share of the memory budget.
const SHARES_OF_THE_BUDGET: usize = 4;

pub(super) struct OnGpu<L> {
    augmenter: Arc<Augmenter>,
    gpu: Arc<Gpu>,
    run: Arc<Run>,
    request: Request,
    /// A row with more is run on the CPU at once, if that makes it smaller.
    most_row_bytes: usize,
    label: PhantomData<fn(L)>,
}

pub(super) struct Ready {
    image: Image,
    resident: Option<Arc<Resident>>,
    plan: Plan,
}

impl<L> OnGpu<L> {
    pub fn new(augmenter: Arc<Augmenter>, gpu: Arc<Gpu>, pass: &Pass, capacity: usize) -> Self {
        let most_row_bytes = pass.run.memory.limit / SHARES_OF_THE_BUDGET / capacity.max(1);
        Self {
            augmenter,
            gpu,
            run: pass.run.clone(),
            request: pass.request,
            most_row_bytes,
            label: PhantomData,
        }
    }

    fn ready(&self, planned: Planned, output: Format) -> Result<Ready> {
        let resident = match &planned.picture {
            Picture::Resident(_, resident) if Arc::ptr_eq(&resident.gpu, &self.gpu) => Some(resident.clone()),
            Picture::Resident(..) | Picture::Pixels(_) | Picture::Lazy(_) => None,
        };
        let (image, plan) = planned.pull(&self.run)?;
        if resident.is_some() || image.format().bytes() <= self.most_row_bytes.max(output.bytes()) {
            return Ok(Ready { image, resident, plan });
        }
        let image = self.augmenter.run_on_cpu(&plan, &image, output);
        Ok(Ready { image, resident, plan: Plan::copying(output.size, output.channels) })
    }

    /// `None` if an image that is not on the host is too large for a submission.
    fn submit(&self, work: &[gpu::Row], format: Format) -> Result<Option<Tensor>> {
        let meter = |name, role| self.run.meter_for(name, role);
        let meters = Meters { upload: meter("upload", Role::Upload), gpu: meter("GPU", Role::Gpu) };
        let engines = &self.augmenter.engines;
        let values = self.gpu.execute(&self.run, &meters, engines.cpu, work, format)?;
        let storage = values.map(|values| Arc::new(Storage::Gpu(values, engines.pool.clone())));
        Ok(storage.map(|storage| Tensor { len: work.len(), format, storage }))
    }

    fn mix(&self, rows: &[Row<L>], mixing: usize, before: &Tensor) -> Result<Tensor> {
        let mut work = Vec::with_capacity(rows.len());
        for (index, row) in rows.iter().enumerate() {
            let (input, partner) = (before.input(index)?, before.input(partner_of(index, rows.len()))?);
            work.push(gpu::Row { plan: &row.mixings[mixing].plan, input, partner });
        }
        match self.submit(&work, self.augmenter.format_after(mixing + 1, &rows[0]))? {
            Some(mixed) => Ok(mixed),
            None => self.mix(rows, mixing, &before.to_host()?),
        }
    }
}

impl Ready {
    fn row(&self) -> gpu::Row<'_, '_> {
        let (format, pixels) = (self.image.format(), (&self.image).into());
        let input = match self.resident.as_deref() {
            Some(Resident { buffer, offset, .. }) => {
                Input::Resident { buffer, offset: *offset, format, on_host: Some(pixels) }
            }
            None => Input::Host(pixels),
        };
        gpu::Row { plan: &self.plan, input, partner: input }
    }
}

impl<L: Send + 'static> Assembly for OnGpu<L> {
    type Member = Sample<L>;
    type Rows = Rows<L, Vec<Ready>>;
    type Output = Batch<L>;

    fn make(&self, first: usize, keys: &[Key], samples: Vec<Sample<L>>) -> Result<Self::Rows> {
        let (mut rows, mut pixels) = (Vec::with_capacity(keys.len()), Vec::with_capacity(keys.len()));
        for (&key, sample) in keys.iter().zip(samples) {
            self.run.check()?;
            let (row, planned) = self.augmenter.plan(self.request, key, sample)?;
            pixels.push(self.ready(planned, row.unmixed).map_err(|error| row.origin.blame(error))?);
            rows.push(row);
        }
        Ok(Rows { first, rows, pixels })
    }

    fn weigh(range: &Self::Rows) -> usize {
        range
            .pixels
            .iter()
            .filter(|ready| ready.resident.is_none())
            .map(|ready| ready.image.heap_bytes())
            .sum()
    }

    fn review(&self, ranges: &mut [Self::Rows]) -> Result<bool> {
        rows::first_if_all_alike(ranges).map(|_| false)
    }

    fn deliver(&self, tag: &Tag, ranges: Vec<Self::Rows>) -> Result<Batch<L>> {
        let work: Vec<_> = ranges.iter().flat_map(|range| &range.pixels).map(Ready::row).collect();
        let unmixed = self.submit(&work, self.augmenter.format_after(0, &ranges[0].rows[0]))?;
        let mut images = unmixed.expect("every sample's image is on the host");
        let rows: Vec<_> = ranges.into_iter().flat_map(|range| range.rows).collect();
        for mixing in 0..rows[0].mixings.len() {
            images = self.mix(&rows, mixing, &images)?;
        }
        Ok(rows::into_batch(images, tag, rows.into_iter()))
    }
}
