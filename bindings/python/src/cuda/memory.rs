//! The memory behind arrays, which is used again only when their readers' streams are done with it.
//!
//! When an array is dropped, an event is recorded on each stream that read it, and its memory is
//! *retiring*. Once those events have passed, the memory is *idle*, and can be taken again.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use feedline::{Result, Tensor};

use super::driver::{Allocation, Card, Event, Stream};
use crate::lock;

/// This is four batches' images and labels, for each view. Past that the next batch waits, so that
/// a host which runs ahead of its card does not fill it.
const MOST_RETIRING: usize = 8;
// These bound what stays allocated after a user drops many batches that were collected.
const MOST_IDLE_BYTES: usize = 1 << 30;
const MOST_IDLE: usize = 64;
/// This many stay whatever their size, or very large batches would never be recycled.
const LEAST_IDLE: usize = 4;

pub struct Pool {
    pub card: &'static Card,
    /// How many tensors of images an element has.
    views: usize,
    // Both queues have the oldest first.
    idle: Mutex<VecDeque<Allocation>>,
    retiring: Mutex<VecDeque<Retiring>>,
}

pub enum Storage {
    Own(Allocation),
    /// A buffer of the shaders. The tensor is dropped last, since it lets Vulkan's memory go.
    Shared {
        import: Arc<Allocation>,
        _tensor: Tensor,
    },
}

/// Memory that streams may still be reading.
struct Retiring {
    events: Vec<Event>,
    storage: Storage,
}

/// One array's values, which have all been written.
pub struct Memory {
    pool: Arc<Pool>,
    /// It is `None` only while this is dropped.
    storage: Option<Storage>,
    readers: Mutex<Vec<Stream>>,
}

impl Pool {
    pub fn new(card: &'static Card, views: usize) -> Arc<Self> {
        Arc::new(Self {
            card,
            views,
            idle: Mutex::default(),
            retiring: Mutex::default(),
        })
    }

    pub fn adopt(self: &Arc<Self>, storage: Storage) -> Memory {
        Memory {
            pool: self.clone(),
            storage: Some(storage),
            readers: Mutex::default(),
        }
    }

    pub fn upload(self: &Arc<Self>, values: &[u8], stream: Stream) -> Result<Memory> {
        // The driver refuses an allocation of no bytes.
        let allocation = self.take(values.len().max(1))?;
        self.card.upload(values, &allocation, stream)?;
        Ok(self.adopt(Storage::Own(allocation)))
    }

    /// Takes back what has been read, and waits if the readers are far behind.
    pub fn keep_pace(&self) -> Result<()> {
        self.collect(MOST_RETIRING * self.views)
    }

    fn take(&self, bytes: usize) -> Result<Allocation> {
        self.collect(usize::MAX)?;
        if let Some(allocation) = self.take_idle(bytes) {
            return Ok(allocation);
        }
        if let Ok(allocation) = self.card.allocate(bytes) {
            return Ok(allocation);
        }
        // On a full card, what this pool holds may be all that is in the way.
        self.collect(0)?;
        lock(&self.idle).clear();
        self.card.allocate(bytes)
    }

    /// Takes the smallest idle allocation that is large enough, and at most twice as large.
    fn take_idle(&self, bytes: usize) -> Option<Allocation> {
        let mut idle = lock(&self.idle);
        let fitting =
            (0..idle.len()).filter(|&index| (bytes..=2 * bytes).contains(&idle[index].bytes));
        let best = fitting.min_by_key(|&index| idle[index].bytes)?;
        idle.remove(best)
    }

    /// Recycles what has been read, and waits until at most `most` are still retiring.
    ///
    /// Memory whose events fail stays retiring, and is never freed.
    fn collect(&self, most: usize) -> Result<()> {
        // No lock is held while waiting, since the trainer's thread takes it to drop an array.
        let mut unchecked = std::mem::take(&mut *lock(&self.retiring));
        let mut unread = VecDeque::new();
        let mut first_error = None;
        while let Some(oldest) = unchecked.pop_front() {
            let must_wait = unchecked.len() >= most;
            match have_passed(&oldest.events, must_wait) {
                Ok(true) => self.recycle(oldest.storage),
                Ok(false) => unread.push_back(oldest),
                Err(error) => {
                    first_error.get_or_insert(error);
                    unread.push_back(oldest);
                }
            }
        }
        // Arrays that were dropped meanwhile are newer, and so go last.
        let mut retiring = lock(&self.retiring);
        unread.append(&mut retiring);
        *retiring = unread;
        first_error.map_or(Ok(()), Err)
    }

    fn recycle(&self, storage: Storage) {
        // The shaders recycle their own buffers.
        let Storage::Own(allocation) = storage else {
            return;
        };
        let mut idle = lock(&self.idle);
        idle.push_back(allocation);
        while is_too_much(&idle) {
            idle.pop_front();
        }
    }
}

fn is_too_much(idle: &VecDeque<Allocation>) -> bool {
    if idle.len() <= LEAST_IDLE {
        return false;
    }
    let bytes: usize = idle.iter().map(|allocation| allocation.bytes).sum();
    idle.len() > MOST_IDLE || bytes > MOST_IDLE_BYTES
}

fn have_passed(events: &[Event], must_wait: bool) -> Result<bool> {
    for event in events {
        if must_wait {
            event.wait()?;
        } else if !event.has_passed()? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Drop for Pool {
    fn drop(&mut self) {
        let Ok(retiring) = self.retiring.get_mut() else {
            return;
        };
        for Retiring { events, storage } in retiring.drain(..) {
            if !matches!(have_passed(&events, false), Ok(true)) {
                free_when_read(events, storage);
            }
        }
    }
}

/// Waits on a thread of its own, since the caller may hold the GIL.
fn free_when_read(events: Vec<Event>, storage: Storage) {
    // If no thread starts or the wait fails, the memory is lost, which is better than freeing it
    // under a reader.
    let storage = ManuallyDrop::new(storage);
    let thread = std::thread::Builder::new().name("feedline".into());
    drop(thread.spawn(move || {
        if have_passed(&events, true).is_ok() {
            drop(ManuallyDrop::into_inner(storage));
        }
    }));
}

impl Memory {
    pub fn card(&self) -> &'static Card {
        self.pool.card
    }

    pub fn allocation(&self) -> &Allocation {
        match self.storage.as_ref().expect("it is not being dropped") {
            Storage::Own(allocation) => allocation,
            Storage::Shared { import, .. } => import,
        }
    }

    /// Copies its first `bytes` to the host.
    pub fn download(&self, bytes: usize) -> Result<Vec<u8>> {
        self.card().download(self.allocation(), bytes)
    }

    pub fn note_reader(&self, stream: Stream) {
        let mut readers = lock(&self.readers);
        if !readers.contains(&stream) {
            readers.push(stream);
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let Some(storage) = self.storage.take() else {
            return;
        };
        let card = self.card();
        if card.is_from_before_a_fork() {
            std::mem::forget(storage);
            return;
        }
        // Nothing can queue more work on it now, so these come after the last that reads it.
        let events = lock(&self.readers)
            .iter()
            .map(|&stream| card.event_after(stream))
            .collect();
        match events {
            Ok(events) => lock(&self.pool.retiring).push_back(Retiring { events, storage }),
            // With no way to tell when it has been read, it is never used again.
            Err(_) => std::mem::forget(storage),
        }
    }
}
