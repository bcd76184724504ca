//! Refuses a recipe that could not run, before any image is read.

use crate::augment::describe;
use crate::augment::operations::{ArgumentCheck, Operation, OperationKind, require};
use crate::error::{Error, Result};
use crate::image::DType;

/// Checks each operation's arguments and its place in the recipe, and then the type of the output.
pub(super) fn validate(operations: &[Operation], dtype: DType) -> Result<()> {
    check_list(operations, false)?;
    let normalizes = operations
        .iter()
        .any(|operation| operation.has(OperationKind::Normalizing));
    if normalizes && dtype == DType::U8 {
        return Err(Error::invalid(
            "normalize: it needs f32 or f16 output, not u8: for u8, write a recipe without it \
             (the presets have it)",
        ));
    }
    Ok(())
}

/// Checks operations that run in turn. `is_normalized` says whether a `normalize` may come before.
fn check_list(operations: &[Operation], mut is_normalized: bool) -> Result<()> {
    for operation in operations {
        if let Err(reason) = check_operation(operation, is_normalized) {
            return Err(Error::invalid(format!(
                "{}: {reason}",
                describe::name(operation)
            )));
        }
        for branch in operation.branches() {
            check_list(branch, is_normalized)?;
        }
        is_normalized |= operation.has(OperationKind::Normalizing);
    }
    Ok(())
}

fn check_operation(operation: &Operation, is_normalized: bool) -> ArgumentCheck {
    operation.check()?;
    let takes_any_values = match operation.kind() {
        OperationKind::Plain | OperationKind::Normalizing => false,
        OperationKind::Resampling
        | OperationKind::Erasing
        | OperationKind::Mixing
        | OperationKind::Choice => true,
    };
    require(
        takes_any_values || !is_normalized,
        "it needs values from 0 to 1, so it cannot follow normalize: move normalize after it",
    )?;
    require(
        !mixes(operation)
            || operation
                .branches()
                .iter()
                .all(|branch| is_at_most_one_mix(branch)),
        "a choice that holds MixUp or CutMix can hold nothing else, since all samples reach the \
         mixing together",
    )
}

fn mixes(operation: &Operation) -> bool {
    operation.has(OperationKind::Mixing)
}

fn is_at_most_one_mix(branch: &[Operation]) -> bool {
    branch.len() <= 1 && branch.iter().all(mixes)
}
