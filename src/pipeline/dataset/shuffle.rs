use std::collections::HashSet;

use super::{Cursor, Dataset, Lookup, Position};
use crate::pipeline::random::{Rng, permute};

/// How many pairs of neighbours show whether elements are sorted by class.
const PAIRS_COMPARED: usize = 512;

impl<T: Send + 'static> Dataset<T> {
    /// Puts all the elements in a new random order each epoch, with no buffer.
    ///
    /// It needs random access, so it must come before any stage that makes a stream: `filter`,
    /// `skip_errors`, `batch`, `flat_map`, `interleave`, `prefetch`.
    pub fn shuffle(&self) -> Self {
        let mut outline = self.outline.with_arrangement("shuffle", []).tied_to_world();
        let place = outline.take_order();
        let Some(upstream) = &self.lookup else {
            return Self::refused(outline, self.outline.needs_random_access("use shuffle_buffer"));
        };
        let shuffled = |whole: &Lookup<T>| {
            let (whole, len) = (whole.clone(), whole.len);
            Lookup::new(len, move |request, index| {
                whole.get(request, permute(index, len, request.order_key(place)))
            })
        };
        Self::indexed(outline, shuffled(upstream)).with_lookup_from(self, |whole, _| Some(shuffled(whole)))
    }

    /// Shuffles a stream as tf.data does: keeps `size` elements, and gives a random one of them.
    ///
    /// No element comes out more than `size` places early, so the buffer must be large against any
    /// order in the data: one that holds at most half of a source that is sorted by class is
    /// refused, unless it is [`intended`](Self::intended). Where only reading tells the labels, as with shards, a pass
    /// ends with that error once its first classes have given way to others.
    ///
    /// Work that is still deferred, such as decoding, is done after it.
    pub fn shuffle_buffer(&self, size: usize) -> Self {
        let outline = self.outline.with_arrangement("shuffle_buffer", [size as u64]);
        let mut outline = outline.require(size > 0, "the size must be at least 1").tied_to_world();
        if outline.sorted_by_class.is_some_and(|len| (1..=len / 2).contains(&size)) {
            outline = outline.doubt(&format!(
                "the samples are sorted by class, and a buffer of {size} leaves each batch with one or a few \
                 classes: call shuffle() on the source, which mixes them all and needs no buffer"
            ));
        }
        outline.watches_classes = true;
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

/// `len`, if there are several classes, neighbours mostly share one, and none comes back once it has ended.
pub(super) fn sorted_by_class(len: usize, class_of: impl Fn(usize) -> Option<usize>) -> Option<usize> {
    let (mut begun, mut current, mut looked_at) = (HashSet::new(), None, 0);
    let pairs = (1..len).step_by(len.div_ceil(PAIRS_COMPARED).max(2));
    for index in pairs.flat_map(|second| [second - 1, second]) {
        let class = class_of(index)?;
        if current.replace(class) != Some(class) && !begun.insert(class) {
            return None;
        }
        looked_at += 1;
    }
    (2..=looked_at * 3 / 4).contains(&begun.len()).then_some(len)
}
