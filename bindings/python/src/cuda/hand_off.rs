//! The routes from a tensor to the card, and the check that each must pass before it is used.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use feedline::__python::{device_error, device_of, exported, hand_off, pinned};
use feedline::{Augment, Batch, DType, Dataset, Device, Image, Layout, Result, Sample, Tensor};

use super::driver::{Allocation, Card};
use super::memory::{Memory, Pool, Storage};
use crate::lock;

/// A test pattern of this size is large enough for its memory to be recycled, and so pinned.
const PATTERN_SIDE: usize = 128;
/// The second pattern is in memory that the first has used.
const PATTERNS: usize = 2;

/// From the fastest to the simplest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// CUDA imports the buffer that the shaders wrote.
    Shared,
    /// The values are copied from host memory that stays page-locked.
    Pinned,
    /// The values are copied from any host memory.
    Pageable,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shared => "shared",
            Self::Pinned => "pinned",
            Self::Pageable => "pageable",
        }
    }
}

#[derive(Default)]
struct RouteState {
    /// The outcome of its check.
    checked: OnceLock<Result<()>>,
    is_given_up: AtomicBool,
}

/// What one pipeline knows of its way to a card.
pub struct HandOff {
    pool: Arc<Pool>,
    /// A `Route` is an index into these.
    routes: [RouteState; 3],
    warnings: Mutex<Vec<String>>,
}

impl HandOff {
    /// `views` is how many tensors of images an element has.
    pub fn new(card: &'static Card, views: usize) -> Self {
        Self {
            pool: Pool::new(card, views),
            routes: Default::default(),
            warnings: Mutex::default(),
        }
    }

    /// Returns the warnings that have not been taken before.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    /// Puts the values on the card by the fastest route that works.
    pub fn send(&self, tensor: &Tensor) -> Result<(Memory, Route)> {
        self.pool.keep_pace()?;
        // This comes before any route, so that none is blamed for a GPU that has failed.
        feedline::wgpu30::wait_until_ready(tensor)?;
        if !tensor.is_on_gpu() {
            return self.send_from_host(tensor);
        }
        let otherwise = "batches cannot be shared with CUDA, and go through the host";
        match self.attempt(Route::Shared, tensor, otherwise, || self.share(tensor)) {
            Some(memory) => Ok((memory, Route::Shared)),
            None => self.send_from_host(&tensor.to_host()?),
        }
    }

    pub fn upload_labels(&self, values: &[u8]) -> Result<Memory> {
        self.pool.upload(values, self.pool.card.for_labels)
    }

    fn send_from_host(&self, tensor: &Tensor) -> Result<(Memory, Route)> {
        // This comes first, so that a card on which nothing works is not blamed on pinned memory.
        self.check(Route::Pageable, tensor)?;
        let otherwise = "batches are copied to CUDA from pageable memory, which is slower";
        let route = self.attempt(Route::Pinned, tensor, otherwise, || self.pin(tensor));
        Ok((self.copy(tensor)?, route.unwrap_or(Route::Pageable)))
    }

    /// Takes a `step` of a route. After the route's first failure, it warns of what happens
    /// `otherwise`, and does not try the route again.
    fn attempt<T>(
        &self,
        route: Route,
        tensor: &Tensor,
        otherwise: &str,
        step: impl FnOnce() -> Result<T>,
    ) -> Option<T> {
        let state = &self.routes[route as usize];
        if state.is_given_up.load(Relaxed) {
            return None;
        }
        let reason = match self.check(route, tensor).and_then(|()| step()) {
            Ok(result) => return Some(result),
            Err(reason) => reason,
        };
        let was_given_up = state.is_given_up.swap(true, Relaxed);
        if !was_given_up {
            lock(&self.warnings).push(format!("{otherwise}: {reason}"));
        }
        None
    }

    fn share(&self, tensor: &Tensor) -> Result<Memory> {
        let card = self.pool.card;
        // The import stays with the buffer, so a recycled one is imported only once.
        let (export, import) = exported::<OnceLock<Result<Arc<Allocation>>>>(tensor)?;
        if export.device != card.uuid {
            let index = card.index;
            return Err(device_error(format!(
                "they are made on another card than device {index}: augment on Device.for_cuda() \
                 with the same index"
            )));
        }
        let import = import
            .get_or_init(|| card.import(export).map(Arc::new))
            .clone()?;
        feedline::wgpu30::wait_until_ready(tensor)?;
        Ok(self.pool.adopt(Storage::Shared {
            import,
            _tensor: tensor.clone(),
        }))
    }

    /// Page-locks a tensor's memory, and returns the route that a copy from it will take.
    fn pin(&self, tensor: &Tensor) -> Result<Route> {
        match pinned(tensor, |allocation| self.pool.card.pin(allocation)) {
            Some(Ok(_)) => Ok(Route::Pinned),
            Some(Err(reason)) => Err(reason.clone()),
            // The memory is not recycled. It would be pinned for one copy, or a whole cache would
            // be pinned.
            None => Ok(Route::Pageable),
        }
    }

    fn copy(&self, tensor: &Tensor) -> Result<Memory> {
        self.pool
            .upload(tensor.as_bytes()?, self.pool.card.for_images)
    }

    /// Sends test patterns down a route, once, from the device that made `like`.
    fn check(&self, route: Route, like: &Tensor) -> Result<()> {
        let send_patterns = || {
            let device = device_of(like);
            (0..PATTERNS).try_for_each(|nth| self.check_pattern(route, &device, nth))
        };
        self.routes[route as usize]
            .checked
            .get_or_init(send_patterns)
            .clone()
    }

    fn check_pattern(&self, route: Route, device: &Device, nth: usize) -> Result<()> {
        // The period is a prime, so that values at a wrong offset differ from the right ones.
        let value_at = |at: usize| ((at + 101 * nth) % 251) as u8;
        let pattern: Vec<_> = (0..PATTERN_SIDE * PATTERN_SIDE * 3).map(value_at).collect();
        let batch = batch_of(&pattern, device)?;
        let tensor = batch.images();
        let memory = match route {
            Route::Shared => self.share(tensor)?,
            Route::Pinned => {
                self.pin(tensor)?;
                self.copy(tensor)?
            }
            Route::Pageable => self.copy(tensor)?,
        };
        if memory.download(pattern.len())? != pattern {
            let name = route.name();
            return Err(device_error(format!(
                "a test pattern came out wrong from {name} memory"
            )));
        }
        drop(memory);
        self.pool.keep_pace()
    }
}

/// Makes a batch of one pattern, in the same kind of memory as a pipeline's batches.
fn batch_of(pattern: &[u8], device: &Device) -> Result<Batch<()>> {
    let sample = Sample::new(
        "pattern",
        Image::from_u8([PATTERN_SIDE; 2], 3, pattern)?,
        (),
    );
    let unchanged = Augment::new().dtype(DType::U8).layout(Layout::Nhwc);
    let batches = Dataset::from_vec(vec![sample])
        .threads(1)
        .batch(1)
        .augment_on(device, &unchanged);
    hand_off(&batches, "pattern", Ok)
        .epoch(0)
        .next()
        .expect("there is a sample")
}
