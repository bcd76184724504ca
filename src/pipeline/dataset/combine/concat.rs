//! One dataset after another.
//!
//! `a.concat(b).concat(c)` is one stage with three parts. So neither the time to build it and to
//! find an element, nor the depth of the stack, grows with every part.

use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};
use crate::pipeline::dataset::{
    Cursor, Dataset, Element, Lookup, Outline, Pass, Position, Unsharded,
};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::SharedList;

/// Keeps the second part's ids apart from those that `batch`, `zip` and `flat_map` mix from others.
const SECOND_PART: u64 = u64::from_le_bytes(*b"2nd part");
/// Each level of concatenations within concatenations takes some of a worker's stack.
const DEEPEST: usize = 200;

impl<T: Send + 'static> Dataset<T> {
    /// These elements, then those of `other`, which get their own draws even if they have the same
    /// names.
    ///
    /// Sources that give one label to different classes are refused: open both with one list of
    /// classes. To join thousands, add each to the end: `whole = whole.concat(&part)`.
    pub fn concat(&self, other: &Self) -> Self {
        let (mut outline, salt) = self.outline.with_second_input("concat", &other.outline);
        outline.len = sum(self.len(), other.len());
        outline.last.may_list_copies = true;
        outline.origins = self.outline.origins.and(&other.outline.origins);
        // A concatenation that is extended gets no deeper.
        let first_depth =
            self.outline.facts.concat_depth + usize::from(self.concatenation.is_none());
        outline.facts.concat_depth = first_depth.max(other.outline.facts.concat_depth + 1);
        if outline.facts.concat_depth > DEEPEST {
            let reason = format!(
                "more than {DEEPEST} concatenations lie within each other: add each part to the \
                 end, as in whole.concat(part), with no other stage between"
            );
            return Self::refused(outline, Error::invalid(reason));
        }
        let outline = outline.matching_classes(&self.outline, &other.outline);

        let mut list = match &self.concatenation {
            Some(earlier) => earlier.list.clone(),
            None => SharedList::of(self.clone()),
        };
        list.push(other.as_later_part(salt));
        let lengths = ConcatLengths {
            own: sum(self.lookup_len(), other.lookup_len()),
            of_all_ranks: sum(self.unsharded_len(), other.unsharded_len()),
            world: self.unsharded_world().max(other.unsharded_world()),
        };
        let finished = Concatenation::build(outline.clone(), list.clone(), lengths, Self::clone);
        finished.offering(move || {
            Concatenation::build(outline.clone(), list.clone(), lengths, Self::unfinished)
        })
    }

    /// Gives the elements other ids and draws than any earlier part's.
    fn as_later_part(&self, salt: u64) -> Self {
        let branch = mix([salt, self.outline.seed()]);
        let rename = move |_, element: Element<T>| {
            element.retagged(|tag| {
                tag.changed(&|tag| tag.key.id = mix([SECOND_PART, salt, tag.key.id]))
            })
        };
        self.moving_as(move |input| {
            let outline = Outline::clone(&input.outline);
            let rekeyed = input.opened_with(|pass| pass.rekeyed(pass.request));
            rekeyed.elementwise(outline, move |request| request.branch(branch), rename)
        })
    }

    fn lookup_len(&self) -> Option<usize> {
        self.lookup.as_ref().map(|lookup| lookup.len)
    }

    fn unsharded_len(&self) -> Option<usize> {
        self.unsharded.as_ref().map(|all| all.lookup.len)
    }

    fn unsharded_world(&self) -> usize {
        self.unsharded.as_ref().map_or(1, |all| all.world)
    }
}

fn sum(first: Option<usize>, second: Option<usize>) -> Option<usize> {
    first?.checked_add(second?)
}

/// The lengths of a concatenation's lookups, if all its parts have them.
#[derive(Clone, Copy)]
struct ConcatLengths {
    own: Option<usize>,
    of_all_ranks: Option<usize>,
    world: usize,
}

/// A concatenation's parts.
pub(crate) struct Concatenation<T> {
    list: SharedList<Dataset<T>>,
    /// Gives a part's finished or unfinished form.
    form: fn(&Dataset<T>) -> Dataset<T>,
    /// Laid out when they are first read, since most concatenations are only steps to a longer one.
    parts: OnceLock<Vec<Dataset<T>>>,
}

impl<T: Send + 'static> Concatenation<T> {
    fn build(
        outline: Outline,
        list: SharedList<Dataset<T>>,
        lengths: ConcatLengths,
        form: fn(&Dataset<T>) -> Dataset<T>,
    ) -> Dataset<T> {
        let this = Arc::new(Self {
            list,
            form,
            parts: OnceLock::new(),
        });
        let lookup = lengths
            .own
            .map(|len| this.lookup(len, |part| part.lookup.as_ref()));
        let unsharded = lengths.of_all_ranks.map(|len| Unsharded {
            lookup: this.lookup(len, |part| part.unsharded.as_ref().map(|all| &all.lookup)),
            world: lengths.world,
        });
        let opened = this.clone();
        let stream = Dataset::stream(outline, move |pass, from| opened.open(pass, from));
        Dataset {
            concatenation: Some(this),
            ..stream.with_lookup(lookup).with_unsharded(unsharded)
        }
    }

    fn parts(&self) -> &[Dataset<T>] {
        self.parts
            .get_or_init(|| self.list.iter().map(self.form).collect())
    }

    /// Random access to the lookups that `lookup_of` finds in the parts, which are `len` long in
    /// all.
    fn lookup(
        self: &Arc<Self>,
        len: usize,
        lookup_of: fn(&Dataset<T>) -> Option<&Lookup<T>>,
    ) -> Lookup<T> {
        let this = self.clone();
        let table = OnceLock::new();
        Lookup::new(len, move |request, index| {
            let table =
                table.get_or_init(|| with_starts(this.parts().iter().filter_map(lookup_of)));
            let (start, part) = &table[table.partition_point(|(start, _)| *start <= index) - 1];
            part.get(request, index - start)
        })
    }

    fn open(self: &Arc<Self>, pass: &Pass, mut from: Position) -> Result<Cursor<T>> {
        let last = self.parts().len() - 1;
        let mut part = pop_part(&mut from, last);
        let mut cursor = self.parts()[part].open(pass, from)?;
        let this = self.clone();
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
                cursor = this.parts()[part].open(&pass, Position::default())?;
            }
        }))
    }
}

/// Each lookup, with the index at which it starts.
fn with_starts<'a, T: 'a>(lookups: impl Iterator<Item = &'a Lookup<T>>) -> Vec<(usize, Lookup<T>)> {
    let mut table = Vec::new();
    let mut start = 0;
    for lookup in lookups {
        table.push((start, lookup.clone()));
        start += lookup.len;
    }
    table
}

/// Adds the number of a part to a position.
///
/// Each call of `concat` counts 0 in its first input and 1 in its second, so a position means the
/// same whether or not a cache stands between two calls. Two or more zeros in a row are written as
/// their number.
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

/// Undoes [`push_part`].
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
