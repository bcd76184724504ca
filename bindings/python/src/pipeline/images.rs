//! The stages that make samples' labels, pixels and batches, and that move those to CUDA.

use feedline::__python::{converted, hand_off, may_be_gpu, weighed_by, with_own_function};
use feedline::{Augment, Dataset, Decode, Device, Error};
use pyo3::prelude::*;

use super::augmented::Augmented;
use super::elements::{BatchKind, Elements};
use crate::cuda::Sender;
use crate::interpreter::errors::{Raising, invalid};
use crate::values::Label;

impl Elements {
    pub fn decode(&self, options: Decode) -> PyResult<Self> {
        let decoded = self.samples_to_decode()?.decode_with(options);
        Ok(Self::Samples(decoded, self.label_owner()))
    }

    /// Takes each record's label from one of its fields.
    pub fn label(&self, field: &str, classes: Option<&[String]>) -> PyResult<Self> {
        let fields_of = |label| match label {
            Label::Fields(fields) => Ok(fields),
            _ => Err(Error::other(
                "its label is not a record's fields: label() follows a Shards source, once",
            )),
        };
        let records = with_own_function(&self.samples()?.try_map_label(fields_of));
        let labelled = match classes {
            Some(classes) => records.label_with_classes(field, classes),
            None => records.label(field),
        };
        Ok(Self::labelled(&labelled, Label::Class))
    }

    pub fn augment(&self, recipe: &Augment) -> PyResult<Self> {
        Ok(Self::Samples(
            self.samples()?.augment(recipe),
            self.label_owner(),
        ))
    }

    pub fn augment_on(&self, device: &Device, recipe: &Augment) -> PyResult<Self> {
        let mut batches = self.groups()?.augment_on(device, recipe);
        // NumPy reads only host memory. A later `to_cuda` takes the batches from before this copy.
        if may_be_gpu(device) {
            batches = batches.prefetch(1).read_back();
        }
        Ok(Self::of_batches(
            &converted(&batches, Augmented::one),
            BatchKind::One,
        ))
    }

    pub fn augment_views_on(&self, device: &Device, recipes: &[Augment]) -> PyResult<Self> {
        let mut views = self.groups()?.augment_views_on(device, recipes);
        if may_be_gpu(device) {
            views = views.prefetch(1).read_back_views();
        }
        Ok(Self::of_batches(
            &converted(&views, Augmented::views),
            BatchKind::Views,
        ))
    }

    pub fn collate(&self) -> PyResult<Self> {
        let batches = self.groups()?.collate();
        Ok(Self::of_batches(
            &converted(&batches, Augmented::one),
            BatchKind::One,
        ))
    }

    /// If it `may_fall_back`, batches that cannot be put on the card stay on the host.
    pub fn to_cuda(
        &self,
        py: Python<'_>,
        index: Option<usize>,
        may_fall_back: bool,
    ) -> PyResult<Self> {
        let Self::Batches(batches, BatchKind::One | BatchKind::Views) = self else {
            return Err(invalid(
                "to_cuda takes the batches of augment_on or collate, once: put your functions \
                 after it",
            ));
        };
        // Starting CUDA's driver can take seconds.
        let sender = py.detach(|| Sender::new(index, may_fall_back)).raising()?;
        let sent = hand_off(batches, "to_cuda", move |batch: Augmented| {
            batch.sent_by(&sender)
        });
        Ok(Self::Batches(
            sent.weigh_with(Augmented::bytes).prefetch(1),
            BatchKind::Sent,
        ))
    }

    fn of_batches(batches: &Dataset<Augmented>, kind: BatchKind) -> Self {
        Self::Batches(weighed_by(batches, Augmented::bytes), kind)
    }
}
