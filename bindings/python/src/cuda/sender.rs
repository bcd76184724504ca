//! The work of the `to_cuda` stage.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use feedline::__python::{trainers_card, unpinned};
use feedline::{Device, Result};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::batch::CudaBatch;
use super::driver::{Card, check_index};
use super::hand_off::HandOff;
use crate::values::{AnyBatch, Batch, tensor_bytes};

/// A batch that is on a CUDA device, or that is still where it was made.
#[derive(Clone)]
pub enum Sent {
    OnCuda(CudaBatch),
    /// If it is the first that an adapter's `to_cuda` left behind, `failure` says why.
    Unsent {
        batch: AnyBatch,
        failure: Option<String>,
    },
}

impl Sent {
    pub fn unsent(batch: AnyBatch) -> Self {
        Self::Unsent {
            batch,
            failure: None,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::OnCuda(batch) => batch.nbytes(),
            Self::Unsent { batch, .. } => tensor_bytes(batch.images()),
        }
    }

    pub fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        match self {
            Self::OnCuda(batch) => batch.into_bound_py_any(py),
            Self::Unsent { batch, failure } => Batch::new(batch, failure)?.into_bound_py_any(py),
        }
    }
}

/// Puts one stage's batches on a card.
pub struct Sender {
    /// Without an index, the card is the trainer's.
    index: Option<usize>,
    /// It is opened at the first batch, since only then may this process know its rank.
    hand_off: OnceLock<Result<Arc<HandOff>>>,
    /// Recycles the batches that stay on the host. It is `None` if a failure is an error.
    fallback: Option<Device>,
    has_given_up: AtomicBool,
}

impl Sender {
    pub fn new(index: Option<usize>, may_fall_back: bool) -> Result<Self> {
        check_index(index.unwrap_or(0))?;
        Ok(Self {
            index,
            hand_off: OnceLock::new(),
            fallback: if may_fall_back {
                Some(Device::cpu())
            } else {
                None
            },
            has_given_up: AtomicBool::new(false),
        })
    }

    /// Sends one of the `views` batches that an element has.
    pub fn send(&self, batch: Sent, views: usize) -> Result<Sent> {
        let Sent::Unsent { batch, .. } = batch else {
            return Ok(batch);
        };
        let Some(cpu) = &self.fallback else {
            return self.try_send(batch, views);
        };
        if self.has_given_up.load(Relaxed) {
            return unpinned(batch, cpu).map(Sent::unsent);
        }
        let reason = match self.try_send(batch.clone(), views) {
            Ok(sent) => return Ok(sent),
            Err(reason) => reason,
        };
        // This fails too if it is the shaders' GPU that has failed.
        let batch = unpinned(batch, cpu)?;
        self.has_given_up.store(true, Relaxed);
        Ok(Sent::Unsent {
            batch,
            failure: Some(reason.to_string()),
        })
    }

    fn try_send(&self, batch: AnyBatch, views: usize) -> Result<Sent> {
        let open = || {
            let card = Card::open(self.index.unwrap_or_else(trainers_card))?;
            Ok(Arc::new(HandOff::new(card, views)))
        };
        let hand_off = self.hand_off.get_or_init(open).clone()?;
        CudaBatch::send(batch, hand_off).map(Sent::OnCuda)
    }
}
