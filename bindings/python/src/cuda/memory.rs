//! The memory behind arrays, which is used again only when their readers' streams are done with it.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use feedline::{Result, Tensor};

use super::driver::{Allocation, Card, Event, Stream};
use crate::lock;

/// Four batches' images and labels, for each view. Past that the next batch waits, so that a host which
/// runs ahead of its card does not fill it.
const MOST_RETIRING: usize = 8;
/// Bound what stays allocated after a user drops many collected batches.
const MOST_IDLE_BYTES: usize = 1 << 30;
const MOST_IDLE: usize = 64;

pub struct Pool {
    pub card: &'static Card,
    /// How many tensors of images a batch has.
    views: usize,
    /// Both have the oldest first.
    idle: Mutex<VecDeque<Allocation>>,
    retiring: Mutex<VecDeque<(Vec<Event>, Storage)>>,
}

pub enum Storage {
    Own(Allocation),
    /// A buffer of the shaders. The tensor is dropped last, since it lets Vulkan's memory go.
    Shared(Arc<Allocation>, #[expect(dead_code)] Tensor),
}

/// One array's values, which have all been written.
pub struct Memory {
    pub pool: Arc<Pool>,
    /// `None` only while it is dropped.
    storage: Option<Storage>,
    readers: Mutex<Vec<Stream>>,
}

impl Pool {
    pub fn new(card: &'static Card, views: usize) -> Arc<Self> {
        Arc::new(Self { card, views, idle: Mutex::default(), retiring: Mutex::default() })
    }

    pub fn adopt(self: &Arc<Self>, storage: Storage) -> Memory {
        Memory { pool: self.clone(), storage: Some(storage), readers: Mutex::default() }
    }

    pub fn upload(self: &Arc<Self>, values: &[u8], stream: Stream) -> Result<Memory> {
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
        let mut idle = lock(&self.idle);
        let fitting = idle.iter().enumerate().filter(|(_, idle)| (bytes..=2 * bytes).contains(&idle.bytes));
        let best = fitting.min_by_key(|(_, idle)| idle.bytes).map(|(index, _)| index);
        if let Some(allocation) = best.and_then(|index| idle.remove(index)) {
            return Ok(allocation);
        }
        drop(idle);
        self.card.allocate(bytes).or_else(|_| {
            // On a full card, what this pool holds may be all that is in the way.
            self.collect(0)?;
            lock(&self.idle).clear();
            self.card.allocate(bytes)
        })
    }

    /// Leaves at most `most` retiring. After an error they stay so, and are never freed.
    fn collect(&self, most: usize) -> Result<()> {
        // No lock is held while waiting, since the trainer's thread takes this one to drop an array.
        let mut unchecked = std::mem::take(&mut *lock(&self.retiring));
        let (mut unread, mut outcome) = (VecDeque::new(), Ok(()));
        while let Some((events, storage)) = unchecked.pop_front() {
            match have_passed(&events, unchecked.len() >= most) {
                Ok(true) => self.recycle(storage),
                state => {
                    outcome = outcome.and(state.map(drop));
                    unread.push_back((events, storage));
                }
            }
        }
        let mut retiring = lock(&self.retiring);
        unread.append(&mut retiring);
        *retiring = unread;
        outcome
    }

    fn recycle(&self, storage: Storage) {
        let Storage::Own(allocation) = storage else { return };
        let mut idle = lock(&self.idle);
        idle.push_back(allocation);
        // The newest stay whatever their size, or very large batches would never be recycled.
        while idle.len() > MOST_IDLE
            || (idle.len() > 4 && idle.iter().map(|idle| idle.bytes).sum::<usize>() > MOST_IDLE_BYTES)
        {
            idle.pop_front();
        }
    }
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
        let retiring = self.retiring.get_mut().into_iter().flat_map(std::mem::take);
        for (events, storage) in retiring {
            if matches!(have_passed(&events, false), Ok(true)) {
                continue;
            }
            // The caller may hold the GIL, and so must not wait. If no thread starts, the memory is lost.
            let storage = ManuallyDrop::new(storage);
            drop(std::thread::Builder::new().name("feedline".into()).spawn(move || {
                if have_passed(&events, true).is_ok() {
                    drop(ManuallyDrop::into_inner(storage));
                }
            }));
        }
    }
}

impl Memory {
    pub fn allocation(&self) -> &Allocation {
        match self.storage.as_ref().expect("it is not being dropped") {
            Storage::Own(allocation) => allocation,
            Storage::Shared(allocation, _) => allocation,
        }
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
        let (Some(storage), card) = (self.storage.take(), self.pool.card) else { return };
        if card.is_from_before_a_fork() {
            return std::mem::forget(storage);
        }
        // Nothing can queue more work on it now, so these come after the last that reads it.
        let events: Result<Vec<_>> =
            lock(&self.readers).iter().map(|&stream| card.event_after(stream)).collect();
        match events {
            Ok(events) => lock(&self.pool.retiring).push_back((events, storage)),
            Err(_) => std::mem::forget(storage),
        }
    }
}
