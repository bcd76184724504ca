//! Deals out a cache's room, from a few large buffers. A shuffled batch needs a binding for each.

use super::limits::bump;

const LEAST_SLAB_BYTES: usize = 64 << 20;
const WORD: usize = 4;

/// It never takes anything back.
pub(super) struct Slabs<S> {
    /// With its size, and how much of it is used.
    newest: Option<(S, usize, usize)>,
    largest: usize,
    /// What is left of the user's limit.
    room: usize,
    pub allocated: usize,
    /// Whether the device has refused even the least slab.
    pub is_out_of_memory: bool,
}

impl<S: Clone> Slabs<S> {
    pub fn new(limit: usize, largest: usize) -> Self {
        Self { newest: None, largest, room: limit - limit % WORD, allocated: 0, is_out_of_memory: false }
    }

    /// A slab, and where in it there is room. `allocate` makes a slab of a size, if the device can.
    pub fn reserve(
        &mut self,
        bytes: usize,
        alignment: usize,
        allocate: impl Fn(usize) -> Option<S>,
    ) -> Option<(S, usize)> {
        let fits = |(_, size, used): &(S, usize, usize)| used.next_multiple_of(alignment) + bytes <= *size;
        if !self.newest.as_ref().is_some_and(fits) {
            self.grow(bytes, allocate)?;
        }
        let (slab, _, used) = self.newest.as_mut()?;
        *used = used.next_multiple_of(alignment);
        Some((slab.clone(), bump(used, bytes)))
    }

    /// Slabs grow with the cache, so that there are few, and at most a third of it is unused.
    fn grow(&mut self, bytes: usize, allocate: impl Fn(usize) -> Option<S>) -> Option<()> {
        let mut size = (self.allocated / 2)
            .next_multiple_of(WORD)
            .max(LEAST_SLAB_BYTES)
            .min(self.largest)
            .min(self.room);
        while bytes <= size && !self.is_out_of_memory {
            if let Some(slab) = allocate(size) {
                self.newest = Some((slab, size, 0));
                (self.room, self.allocated) = (self.room - size, self.allocated + size);
                return Some(());
            }
            self.is_out_of_memory = size <= LEAST_SLAB_BYTES;
            size = (size / 2).next_multiple_of(WORD).max(LEAST_SLAB_BYTES);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const GB: usize = 1_000_000_000;
    const FILE: usize = 110_000;

    /// Stores files on a card of `card` bytes until one is refused. Returns the slabs' sizes, and the files' bytes.
    fn fill(slabs: &mut Slabs<usize>, card: usize) -> (Vec<usize>, usize) {
        let (sizes, mut stored, mut last) = (RefCell::new(Vec::new()), 0, None);
        let allocate = |size| {
            let mut sizes = sizes.borrow_mut();
            let fits = sizes.iter().sum::<usize>() + size <= card;
            fits.then(|| sizes.push(size)).map(|()| sizes.len() - 1)
        };
        while let Some((slab, offset)) = slabs.reserve(FILE, 16, allocate) {
            assert!(offset % 16 == 0 && offset + FILE <= sizes.borrow()[slab]);
            assert!(last.is_none_or(|end| end <= (slab, offset)));
            (stored, last) = (stored + FILE, Some((slab, offset + FILE)));
        }
        (sizes.into_inner(), stored)
    }

    #[test]
    fn a_full_card_ends_the_growth_with_few_slabs() {
        let mut slabs = Slabs::new(usize::MAX, 1 << 31);
        let (sizes, stored) = fill(&mut slabs, 80 * GB);
        assert!(slabs.is_out_of_memory && sizes.len() < 55 && stored > 79 * GB, "{stored} in {sizes:?}");
        assert_eq!(slabs.reserve(FILE, 16, |_| panic!("the device is asked again")), None);
    }

    #[test]
    fn the_limit_is_kept_and_is_no_shortage() {
        let mut slabs = Slabs::new(GB, 128 << 20);
        let (sizes, stored) = fill(&mut slabs, 80 * GB);
        assert!(!slabs.is_out_of_memory && sizes.iter().all(|&size| size <= 128 << 20));
        assert!(sizes.iter().sum::<usize>() <= GB && stored > GB / 100 * 99);
    }
}
