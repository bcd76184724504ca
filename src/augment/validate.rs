//! Refuses a recipe that could not run, before any image is read.

use super::bounds::{Verdict, require};
use super::operation::{Kind, Operation};
use super::recipe::FORMAT_VERSION;
use super::{Augment, describe};
use crate::error::{Error, Result};
use crate::image::DType;

pub(super) fn version(version: u32) -> Result<()> {
    if version == FORMAT_VERSION {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the recipe's format is version {version}, and this feedline reads {FORMAT_VERSION}: upgrade feedline"
    )))
}

pub(super) fn recipe(recipe: &Augment) -> Result<()> {
    version(recipe.version)?;
    let is_normalized = sequence(&recipe.operations, false)?;
    if is_normalized && recipe.dtype == DType::U8 {
        return Err(Error::invalid(
            "normalize: it needs f32 or f16 output, not u8: for u8, write a recipe without it (the presets have it)",
        ));
    }
    Ok(())
}

/// Checks operations that run in turn, and returns whether values may be normalized after them.
fn sequence(operations: &[Operation], mut is_normalized: bool) -> Result<bool> {
    for operation in operations {
        let verdict = operation.check_arguments().and_then(|()| order(operation, is_normalized));
        verdict.map_err(|reason| Error::invalid(format!("{}: {reason}", describe::name(operation))))?;
        for branch in operation.branches() {
            sequence(branch, is_normalized)?;
        }
        is_normalized |= operation.has(Kind::Normalizing);
    }
    Ok(is_normalized)
}

fn order(operation: &Operation, is_normalized: bool) -> Verdict {
    let takes_any_values = match operation.kind() {
        Kind::Plain | Kind::Normalizing => false,
        Kind::Erasing | Kind::Mixing | Kind::Choice(_) => true,
    };
    require(
        takes_any_values || !is_normalized,
        "only erasing, MixUp and CutMix may follow normalize: move normalize after it",
    )?;
    let mixes = |operation: &Operation| operation.has(Kind::Mixing);
    let is_one_mix = |branch: &Vec<Operation>| branch.len() <= 1 && branch.iter().all(mixes);
    require(
        !mixes(operation) || operation.branches().iter().all(is_one_mix),
        "a choice that holds MixUp or CutMix can hold nothing else, since all samples reach the mixing together",
    )
}
