//! The two datasets that a split gives.

use std::sync::Arc;

use super::assignment::random_rank;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Cursor, Dataset, Lookup, Outline, Pass, Position, Request};

/// The kept and the held-out elements of `whole`, which has random access.
pub(super) fn sides<T: Send + 'static>(
    whole: &Dataset<T>,
    outline: &Outline,
    held_out: &[bool],
) -> (Dataset<T>, Dataset<T>) {
    let side = |is_held_out: bool| {
        let indices: Arc<[usize]> = (0..held_out.len())
            .filter(|&index| held_out[index] == is_held_out)
            .collect();
        whole.reindexed(outline_of_side(outline, is_held_out), move |whole| {
            let indices = indices.clone();
            Lookup::new(indices.len(), move |request, at| {
                whole.get(request, indices[at])
            })
        })
    };
    (side(false), side(true))
}

/// As [`sides`], but fails if a side that should get elements gets none.
pub(super) fn checked_sides<T: Send + 'static>(
    whole: &Dataset<T>,
    outline: &Outline,
    held_out: &[bool],
    fraction: f64,
) -> Result<(Dataset<T>, Dataset<T>)> {
    if let Some(&first) = held_out.first()
        && needs_both_sides(outline, fraction)
        && held_out.iter().all(|&side| side == first)
    {
        return Err(empty_side(!first, fraction, held_out.len()).in_stage(outline.stage().name));
    }
    Ok(sides(whole, outline, held_out))
}

/// One side of a stream, whose elements are assigned as they come.
#[derive(Clone, Copy)]
pub(super) struct StreamSide {
    pub fraction: f64,
    pub seed: u64,
    pub is_held_out: bool,
    pub omits_common_folder: bool,
}

impl StreamSide {
    pub fn of<T: Send + 'static>(self, whole: &Dataset<T>, outline: &Outline) -> Dataset<T> {
        let needs_elements = needs_both_sides(outline, self.fraction);
        let mut outline = outline_of_side(outline, self.is_held_out);
        outline.len = None;
        whole.moving(move |input| {
            let input = input.clone();
            Dataset::stream(outline.clone(), move |pass, from| {
                self.open(&input, needs_elements, pass, from)
            })
        })
    }

    fn open<T: Send + 'static>(
        self,
        whole: &Dataset<T>,
        needs_elements: bool,
        pass: &Pass,
        from: Position,
    ) -> Result<Cursor<T>> {
        let mut owes_an_element = needs_elements && from.is_start();
        let mut passed_over = 0;
        let request = Request {
            omits_common_folder: self.omits_common_folder,
            ..pass.request
        };
        let mut cursor = whole.open(&pass.with_request(request), from)?;
        Ok(Cursor::new(move || {
            while let Some(element) = cursor.next()? {
                let is_held_out = random_rank(element.tag.key.id, self.seed) < self.fraction;
                if is_held_out == self.is_held_out {
                    owes_an_element = false;
                    return Ok(Some(element));
                }
                passed_over += 1;
            }
            if owes_an_element && passed_over > 0 {
                return Err(
                    empty_side(self.is_held_out, self.fraction, passed_over).in_stage("split")
                );
            }
            Ok(None)
        }))
    }
}

fn outline_of_side(outline: &Outline, is_held_out: bool) -> Outline {
    outline.clone().fingerprinting("side", [is_held_out.into()])
}

fn needs_both_sides(outline: &Outline, fraction: f64) -> bool {
    // One rank's share of a side may well be empty.
    0.0 < fraction && fraction < 1.0 && outline.ranks() == 1
}

fn empty_side(is_held_out: bool, fraction: f64, len: usize) -> Error {
    let verb = if is_held_out { "holds out" } else { "keeps" };
    Error::invalid(format!(
        "a fraction of {fraction} {verb} none of the {len} elements: change the fraction, or use \
         k_folds"
    ))
}
