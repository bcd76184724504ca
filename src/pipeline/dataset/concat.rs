//! One dataset after another. `a.concat(b).concat(c)` is one stage with three parts, so that the time to build it
//! and to find an element, and the depth of the stack, do not grow with every part.

use std::sync::{Arc, OnceLock};

use super::{Cursor, Dataset, Element, Lookup, Outline, Pass, Position, Unsharded};
use crate::error::{Error, Result};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::SharedList;

/// Keeps the second part's ids apart from those that `batch`, `zip` and `flat_map` mix from others.
const SECOND_PART: u64 = u64::from_le_bytes(*b"2nd part");
/// Each level of concatenations within concatenations takes some of a worker's stack.
const DEEPEST: usize = 200;

/// A concatenation's parts. They are laid out when first read, since most are only steps towards a longer one.
pub(super) struct Chain<T> {
    list: SharedList<Dataset<T>>,
    parts: OnceLock<Vec<Dataset<T>>>,
}

impl<T: Send + 'static> Dataset<T> {
    /// These elements, then those of `other`, which get their own draws even if they have the same names.
    ///
    /// Sources that give one label to different classes are refused: open both with one list of classes.
    /// To join thousands, add each to the end: `whole = whole.concat(&part)`.
    pub fn concat(&self, other: &Self) -> Self {
        let (mut outline, salt) = self.outline.join("concat", &other.outline);
        outline.len = self.len().zip(other.len()).and_then(|(ours, theirs)| ours.checked_add(theirs));
        outline.is_endless = self.outline.is_endless || other.outline.is_endless;
        outline.may_have_copies = true;
        outline.origins = self.outline.origins.and(&other.outline.origins);
        let first_depth = self.outline.concat_depth + usize::from(self.chain.is_none());
        outline.concat_depth = first_depth.max(other.outline.concat_depth + 1);
        if outline.concat_depth > DEEPEST {
            let reason = format!(
                "more than {DEEPEST} concatenations lie within each other: add each part to the end, as in \
                 whole.concat(part), with no other stage between"
            );
            return Self::refused(outline, Error::invalid(reason));
        }
        let outline = outline.matching_classes(&self.outline, &other.outline);

        let mut list = match &self.chain {
            Some(chain) => chain.list.clone(),
            None => SharedList::of(self.clone()),
        };
        list.push(other.as_later_part(salt));
        let chain = Arc::new(Chain { list, parts: OnceLock::new() });
        let lookup = chain.lookup(self, other, |part| part.lookup.as_ref());
        let whole = chain.lookup(self, other, |part| part.unsharded.as_ref().map(|all| &all.lookup));
        let world_of = |part: &Self| part.unsharded.as_ref().map_or(1, |all| all.world);
        let unsharded = whole.map(|lookup| Unsharded { lookup, world: world_of(self).max(world_of(other)) });
        let opened = chain.clone();
        let joined = Self::stream(outline, move |pass, from| opened.open(pass, from));
        Self { chain: Some(chain), ..joined.with_lookup(lookup).with_unsharded(unsharded) }
    }

    fn as_later_part(&self, salt: u64) -> Self {
        let own_seed = self.outline.settings.seed.unwrap_or(0);
        self.opened_with(|pass| pass.rekeyed(pass.request)).elementwise(
            Outline::clone(&self.outline),
            move |request| request.branch(mix([salt, own_seed])),
            move |_, element: Element<T>| {
                element.retagged(|tag| tag.changed(&|tag| tag.key.id = mix([SECOND_PART, salt, tag.key.id])))
            },
        )
    }
}

impl<T: Send + 'static> Chain<T> {
    fn parts(&self) -> &[Dataset<T>] {
        self.parts.get_or_init(|| self.list.iter().cloned().collect())
    }

    /// Random access to the chain that `first` and `second` make, if both have it.
    fn lookup(
        self: &Arc<Self>,
        first: &Dataset<T>,
        second: &Dataset<T>,
        lookup_of: fn(&Dataset<T>) -> Option<&Lookup<T>>,
    ) -> Option<Lookup<T>> {
        let len = lookup_of(first)?.len.checked_add(lookup_of(second)?.len)?;
        let chain = self.clone();
        let table = OnceLock::new();
        Some(Lookup::new(len, move |request, index| {
            let table = table.get_or_init(|| with_starts(chain.parts().iter().filter_map(lookup_of)));
            let (start, part) = &table[table.partition_point(|(start, _)| *start <= index) - 1];
            part.get(request, index - start)
        }))
    }

    fn open(self: &Arc<Self>, pass: &Pass, mut from: Position) -> Result<Cursor<T>> {
        let last = self.parts().len() - 1;
        let mut part = pop_part(&mut from, last);
        let mut cursor = self.parts()[part].open(pass, from)?;
        let chain = self.clone();
        let pass = pass.clone();
        Ok(Cursor::new(move || {
            loop {
                if let Some(mut element) = cursor.next()? {
                    push_part(&mut element.position, part, last);
                    return Ok(Some(element));
                }
                if part == last {
                    return Ok(None);
                }
                part += 1;
                cursor = chain.parts()[part].open(&pass, Position::default())?;
            }
        }))
    }
}

fn with_starts<'a, T: 'a>(lookups: impl Iterator<Item = &'a Lookup<T>>) -> Vec<(usize, Lookup<T>)> {
    let mut table = Vec::new();
    let mut start = 0;
    for lookup in lookups {
        table.push((start, lookup.clone()));
        start += lookup.len;
    }
    table
}

/// Each call of `concat` counts 0 in its first input and 1 in its second, so a position means the same whether or
/// not a cache parts the chain. Two or more zeros in a row are written as their number.
fn push_part(position: &mut Position, part: usize, last: usize) {
    if part > 0 {
        position.push(1);
    }
    push_zeros(position, last - part);
}

fn push_zeros(position: &mut Position, zeros: usize) {
    match zeros {
        0 => {}
        1 => position.push(0),
        _ => position.push(zeros),
    }
}

fn pop_part(position: &mut Position, last: usize) -> usize {
    let mut part = last;
    while part > 0 {
        let zeros = match position.pop() {
            1 => break,
            counter => counter.max(1),
        };
        // The rest belong to a concatenation within the first part.
        push_zeros(position, zeros.saturating_sub(part));
        part = part.saturating_sub(zeros);
    }
    part
}
