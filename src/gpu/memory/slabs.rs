//! Deals out a cache's room from a few large buffers, which are called slabs.
//!
//! They must be few, because a shuffled batch needs a binding for each slab that it reads.

const LEAST_SLAB_BYTES: usize = 64 << 20;
const WORD: usize = 4;

/// Hands out regions of slabs of type `S`, one after another. It never takes one back.
pub(crate) struct SlabAllocator<S> {
    newest: Option<OpenSlab<S>>,
    /// The size of the largest slab that the device can bind.
    largest: usize,
    /// What is left of the user's limit.
    room: usize,
    /// The size of all slabs so far.
    pub allocated: usize,
    /// Whether the device has refused even the smallest slab.
    pub is_out_of_memory: bool,
}

struct OpenSlab<S> {
    slab: S,
    size: usize,
    used: usize,
}

pub(crate) struct SlabRegion<S> {
    pub slab: S,
    pub offset: usize,
}

impl<S: Clone> SlabAllocator<S> {
    pub fn new(limit: usize, largest: usize) -> Self {
        Self {
            newest: None,
            largest: largest - largest % WORD,
            room: limit - limit % WORD,
            allocated: 0,
            is_out_of_memory: false,
        }
    }

    /// Returns room for `bytes`, if there is any. `allocate` makes a slab of a size, if it can.
    pub fn reserve(
        &mut self,
        bytes: usize,
        alignment: usize,
        allocate: impl Fn(usize) -> Option<S>,
    ) -> Option<SlabRegion<S>> {
        if let Some(newest) = &mut self.newest
            && let Some(region) = newest.take(bytes, alignment)
        {
            return Some(region);
        }
        let slab = self.new_slab(bytes, allocate)?;
        self.newest.insert(slab).take(bytes, alignment)
    }

    /// Makes a slab that holds at least `bytes`. If the device refuses, it tries half the size.
    fn new_slab(
        &mut self,
        bytes: usize,
        allocate: impl Fn(usize) -> Option<S>,
    ) -> Option<OpenSlab<S>> {
        let half_of = |size: usize| (size / 2).next_multiple_of(WORD).max(LEAST_SLAB_BYTES);
        // Slabs grow with the cache, so that there are few, and at most a third of it is unused.
        let mut size = half_of(self.allocated).min(self.largest).min(self.room);
        while bytes <= size && !self.is_out_of_memory {
            if let Some(slab) = allocate(size) {
                self.room -= size;
                self.allocated += size;
                return Some(OpenSlab {
                    slab,
                    size,
                    used: 0,
                });
            }
            self.is_out_of_memory = size <= LEAST_SLAB_BYTES;
            size = half_of(size);
        }
        None
    }
}

impl<S: Clone> OpenSlab<S> {
    fn take(&mut self, bytes: usize, alignment: usize) -> Option<SlabRegion<S>> {
        let offset = self.used.next_multiple_of(alignment);
        if offset + bytes > self.size {
            return None;
        }
        self.used = offset + bytes;
        Some(SlabRegion {
            slab: self.slab.clone(),
            offset,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const GB: usize = 1_000_000_000;
    const FILE: usize = 110_000;

    /// Stores files on a card of `card` bytes until one is refused. A slab is its own number.
    /// Returns the slabs' sizes, and the bytes of all the files.
    fn fill(slabs: &mut SlabAllocator<usize>, card: usize) -> (Vec<usize>, usize) {
        let sizes = RefCell::new(Vec::new());
        let allocate = |size| {
            let mut sizes = sizes.borrow_mut();
            if sizes.iter().sum::<usize>() + size > card {
                return None;
            }
            sizes.push(size);
            Some(sizes.len() - 1)
        };
        let mut stored = 0;
        let mut last_end = (0, 0);
        while let Some(SlabRegion { slab, offset }) = slabs.reserve(FILE, 16, allocate) {
            assert!(offset % 16 == 0 && offset + FILE <= sizes.borrow()[slab]);
            assert!(last_end <= (slab, offset));
            stored += FILE;
            last_end = (slab, offset + FILE);
        }
        (sizes.into_inner(), stored)
    }

    #[test]
    fn a_full_card_ends_the_growth_with_few_slabs() {
        let mut slabs = SlabAllocator::new(usize::MAX, 1 << 31);
        let (sizes, stored) = fill(&mut slabs, 80 * GB);
        assert!(
            slabs.is_out_of_memory && sizes.len() < 55 && stored > 79 * GB,
            "{stored} in {sizes:?}"
        );
        assert!(
            slabs
                .reserve(FILE, 16, |_| panic!("the device is asked again"))
                .is_none()
        );
    }

    #[test]
    fn the_limit_is_kept_and_is_no_shortage() {
        let mut slabs = SlabAllocator::new(GB, 128 << 20);
        let (sizes, stored) = fill(&mut slabs, 80 * GB);
        assert!(!slabs.is_out_of_memory && sizes.iter().all(|&size| size <= 128 << 20));
        assert!(sizes.iter().sum::<usize>() <= GB && stored > GB / 100 * 99);
    }
}
