//! The ways from a tensor to the card, and the check that each must pass before it is used.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use feedline::__python::{device_error, device_of, exported, hand_off, pinned};
use feedline::{Augment, DType, Dataset, Device, Image, Layout, Result, Sample, Tensor};

use super::driver::{Allocation, Card};
use super::memory::{Memory, Pool, Storage};
use crate::lock;

/// Large enough for its memory to be recycled, and so pinned.
const PATTERN_SIDE: usize = 128;
/// The second is in memory that the first has used.
const PATTERNS: usize = 2;

/// From the fastest to the simplest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Path {
    Shared,
    Pinned,
    Pageable,
}

/// One pipeline's.
pub struct HandOff {
    pub pool: Arc<Pool>,
    /// For each path.
    checks: [OnceLock<Result<()>>; 3],
    is_given_up: [AtomicBool; 3],
    warnings: Mutex<Vec<String>>,
}

impl Path {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shared => "shared",
            Self::Pinned => "pinned",
            Self::Pageable => "pageable",
        }
    }
}

impl HandOff {
    pub fn new(card: &'static Card, views: usize) -> Self {
        Self {
            pool: Pool::new(card, views),
            checks: Default::default(),
            is_given_up: Default::default(),
            warnings: Mutex::default(),
        }
    }

    /// Those that have not been taken before.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    /// Puts the values on the card by the fastest path that works.
    pub fn send(&self, tensor: &Tensor) -> Result<(Memory, Path)> {
        self.pool.keep_pace()?;
        // Before any path, so that none is blamed for a GPU that has failed.
        feedline::wgpu30::wait_until_ready(tensor)?;
        let sharing = "batches cannot be shared with CUDA, and go through the host";
        if tensor.is_on_gpu()
            && let Some(memory) = self.attempt(Path::Shared, tensor, sharing, || self.share(tensor))
        {
            return Ok((memory, Path::Shared));
        }
        let copy = tensor.is_on_gpu().then(|| tensor.to_host()).transpose()?;
        let tensor = copy.as_ref().unwrap_or(tensor);
        // Before pinned memory, so that a card on which nothing works is not blamed on that.
        self.check(Path::Pageable, tensor)?;
        let pinning = "batches are copied to CUDA from pageable memory, which is slower";
        let is_pinned = self.attempt(Path::Pinned, tensor, pinning, || self.pin(tensor)) == Some(true);
        Ok((self.copy(tensor)?, if is_pinned { Path::Pinned } else { Path::Pageable }))
    }

    /// After its first failure, which it warns of, the path is not tried again.
    fn attempt<T>(
        &self,
        path: Path,
        tensor: &Tensor,
        otherwise: &str,
        step: impl FnOnce() -> Result<T>,
    ) -> Option<T> {
        let is_given_up = &self.is_given_up[path as usize];
        if is_given_up.load(Relaxed) {
            return None;
        }
        let outcome = self.check(path, tensor).and_then(|()| step());
        if let Err(reason) = &outcome
            && !is_given_up.swap(true, Relaxed)
        {
            lock(&self.warnings).push(format!("{otherwise}: {reason}"));
        }
        outcome.ok()
    }

    fn share(&self, tensor: &Tensor) -> Result<Memory> {
        let card = self.pool.card;
        let (export, import) = exported::<OnceLock<Result<Arc<Allocation>>>>(tensor)?;
        if export.device != card.uuid {
            let cure = "augment on Device.for_cuda() with the same index";
            return Err(device_error(format!(
                "they are made on another card than device {}: {cure}",
                card.index
            )));
        }
        let import = import.get_or_init(|| card.import(export).map(Arc::new)).clone()?;
        feedline::wgpu30::wait_until_ready(tensor)?;
        Ok(self.pool.adopt(Storage::Shared(import, tensor.clone())))
    }

    /// False for memory that is not recycled: it would be pinned for one copy, or a whole cache would be.
    fn pin(&self, tensor: &Tensor) -> Result<bool> {
        match pinned(tensor, |allocation| self.pool.card.pin(allocation)) {
            Some(Ok(_)) => Ok(true),
            Some(Err(reason)) => Err(reason.clone()),
            None => Ok(false),
        }
    }

    fn copy(&self, tensor: &Tensor) -> Result<Memory> {
        self.pool.upload(tensor.as_bytes()?, self.pool.card.for_images)
    }

    /// Once, on the device that made `like`.
    fn check(&self, path: Path, like: &Tensor) -> Result<()> {
        let check = || {
            let device = device_of(like);
            (0..PATTERNS).try_for_each(|nth| self.check_pattern(path, &device, nth))
        };
        self.checks[path as usize].get_or_init(check).clone()
    }

    fn check_pattern(&self, path: Path, device: &Device, nth: usize) -> Result<()> {
        let pattern: Vec<_> =
            (0..PATTERN_SIDE * PATTERN_SIDE * 3).map(|at| ((at + 101 * nth) % 251) as u8).collect();
        let sample = Sample::new("pattern", Image::from_u8([PATTERN_SIDE; 2], 3, &pattern)?, ());
        let unchanged = Augment::new().dtype(DType::U8).layout(Layout::Nhwc);
        let batches = Dataset::from_vec(vec![sample]).threads(1).batch(1).augment_on(device, &unchanged);
        let batch = hand_off(&batches, "pattern", Ok).epoch(0).next().expect("there is a sample")?;
        let memory = match path {
            Path::Shared => self.share(batch.images())?,
            Path::Pinned => self.pin(batch.images()).and_then(|_| self.copy(batch.images()))?,
            Path::Pageable => self.copy(batch.images())?,
        };
        if self.pool.card.download(memory.allocation(), pattern.len())? != pattern {
            return Err(device_error(format!("a test pattern came out wrong from {} memory", path.name())));
        }
        drop(memory);
        self.pool.keep_pace()
    }
}
