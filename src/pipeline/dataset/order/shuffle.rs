//! Stages that put elements in a random order.

use super::buffer::ShuffleBuffer;
use crate::pipeline::dataset::{Cursor, Dataset, Lookup};
use crate::pipeline::random::{Rng, permute};

impl<T: Send + 'static> Dataset<T> {
    /// Puts all the elements in a new random order each epoch, with no buffer.
    ///
    /// It needs random access, so it must come before any stage that makes a stream: `filter`,
    /// `skip_errors`, `batch`, `flat_map`, `interleave`, `prefetch`.
    pub fn shuffle(&self) -> Self {
        let mut outline = self.outline.with_arrangement("shuffle", []).tied_to_world();
        let place = outline.take_order();
        if self.lookup.is_none() {
            return Self::refused(
                outline,
                self.outline.needs_random_access("use shuffle_buffer"),
            );
        }
        self.reindexed_for_all_ranks(outline, move |whole, _| {
            Some(Lookup::new(whole.len, move |request, index| {
                whole.get(request, permute(index, whole.len, request.order_key(place)))
            }))
        })
    }

    /// Shuffles a stream as tf.data does: keeps `size` elements, and gives a random one of them.
    ///
    /// No element comes out more than `size` places early, so the buffer must be large against any
    /// order in the data: one that holds at most half of a source that is sorted by class is
    /// refused, unless it is [`intended`](Self::intended). Where only reading tells the labels, as
    /// with shards, a pass ends with that error once its first classes have given way to others.
    ///
    /// Work that is still deferred, such as decoding, is done after it.
    pub fn shuffle_buffer(&self, size: usize) -> Self {
        let mut outline = self
            .outline
            .with_arrangement("shuffle_buffer", [size as u64])
            .require(size > 0, "the size must be at least 1")
            .tied_to_world();
        if outline
            .facts
            .sorted_by_class
            .is_some_and(|len| (1..=len / 2).contains(&size))
        {
            outline = outline.refuse_unless_intended(&format!(
                "the samples are sorted by class, and a buffer of {size} leaves each batch with \
                 one or a few classes: call shuffle() on the source, which mixes them all and \
                 needs no buffer"
            ));
        }
        outline.last.watches_classes = true;
        let place = outline.take_order();
        self.moving(move |input| {
            let input = input.clone();
            Self::stream(outline.clone(), move |pass, from| {
                let rng = Rng::new(pass.request.order_key(place));
                let mut buffer = ShuffleBuffer::open(&input, size, rng, pass, from)?;
                Ok(Cursor::new(move || buffer.next()))
            })
        })
    }
}
