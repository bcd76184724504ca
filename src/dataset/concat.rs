use super::{Cursor, Dataset, Element, Lookup, Outline, Position, Unsharded};
use crate::random::mix;

/// Keeps the second part's ids apart from those that `batch`, `zip` and `flat_map` mix from others.
const SECOND_PART: u64 = u64::from_le_bytes(*b"2nd part");

impl<T: Send + 'static> Dataset<T> {
    /// These elements, then those of `other`, which count as different samples even if they have
    /// the same names.
    pub fn concat(&self, other: &Self) -> Self {
        let (outline, salt) = self.outline.join("concat", &other.outline);
        let len = self.len().zip(other.len()).and_then(|(ours, theirs)| ours.checked_add(theirs));
        let outline =
            Outline { len, is_endless: self.outline.is_endless || other.outline.is_endless, ..outline };
        let own_seed = other.outline.settings.seed.unwrap_or(0);
        let first = self.clone();
        let second = other.opened_with(|pass| pass.rekeyed(pass.request)).elementwise(
            outline.clone(),
            move |request| request.branch(mix([salt, own_seed])),
            move |_, element: Element<T>| {
                element.retagged(|tag| tag.changed(&|tag| tag.key.id = mix([SECOND_PART, salt, tag.key.id])))
            },
        );
        let lookup = first
            .lookup
            .clone()
            .zip(second.lookup.clone())
            .and_then(|(first, second)| chained(first, second));
        let unsharded = first.unsharded.clone().zip(second.unsharded.clone()).and_then(|(first, second)| {
            let world = first.world.max(second.world);
            Some(Unsharded { lookup: chained(first.lookup, second.lookup)?, world })
        });
        let parts = [first, second];
        Self::stream(outline, move |pass, mut from| {
            let (parts, pass, mut part) = (parts.clone(), pass.clone(), from.pop().min(1));
            let mut cursor = parts[part].open(&pass, from)?;
            Ok(Cursor::new(move || {
                loop {
                    match cursor.next()? {
                        None if part == 0 => (part, cursor) = (1, parts[1].open(&pass, Position::default())?),
                        element => return Ok(element.map(|element| element.counted(part))),
                    }
                }
            }))
        })
        .with_lookup(lookup)
        .with_unsharded(unsharded)
    }
}

fn chained<T: Send + 'static>(first: Lookup<T>, second: Lookup<T>) -> Option<Lookup<T>> {
    Some(Lookup::new(first.len.checked_add(second.len)?, move |request, index| {
        match index.checked_sub(first.len) {
            None => first.get(request, index),
            Some(index) => second.get(request, index),
        }
    }))
}
