use super::{Cursor, Dataset, Lookup, Position};
use crate::error::Error;
use crate::random::{Rng, permute};

impl<T: Send + 'static> Dataset<T> {
    /// Puts all the elements in a new random order each epoch, with no buffer.
    ///
    /// It needs random access, so it must come before any stage that makes a stream: `filter`,
    /// `skip_errors`, `batch`, `flat_map`, `interleave`, `prefetch`.
    pub fn shuffle(&self) -> Self {
        let mut outline = self.outline.with_arrangement("shuffle", []).tied_to_world();
        let place = outline.take_order();
        let Some(upstream) = self.lookup.clone() else {
            return Self::refused(outline, needs_random_access(", or use shuffle_buffer"));
        };
        let len = upstream.len;
        Self::indexed(
            outline,
            Lookup::new(len, move |request, index| {
                upstream.get(request, permute(index, len, request.order_key(place)))
            }),
        )
    }

    /// Shuffles a stream as tf.data does: keeps `size` elements, and gives a random one of them.
    ///
    /// No element comes out more than `size` places early, so the buffer must be large against any
    /// order in the data. Work that is still deferred, such as decoding, is done after it.
    pub fn shuffle_buffer(&self, size: usize) -> Self {
        let outline = self.outline.with_arrangement("shuffle_buffer", [size as u64]);
        let mut outline = outline.require(size > 0, "the size must be at least 1").tied_to_world();
        let (upstream, place) = (self.clone(), outline.take_order());
        Self::stream(outline, move |pass, from| {
            let mut input = upstream.open(pass, Position::default())?;
            let (mut buffer, mut rng) = (Vec::new(), Rng::new(pass.request.order_key(place)));
            let shuffled = Cursor::new(move || {
                while buffer.len() < size {
                    let Some(element) = input.next()? else { break };
                    buffer.push(element);
                }
                Ok((!buffer.is_empty()).then(|| buffer.swap_remove(rng.below(buffer.len()))))
            });
            Ok(shuffled.replayed_to(from))
        })
    }
}

pub(super) fn needs_random_access(other_cure: &str) -> Error {
    Error::invalid(format!(
        "it needs random access, which generators lack and filter, skip_errors, replace_errors, batch, flat_map, \
         interleave and prefetch take away: move it before those{other_cure}"
    ))
}
