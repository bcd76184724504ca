//! What every operation must say about itself.

use super::bounds::ArgumentCheck;
use crate::augment::steps::StepList;
use crate::pipeline::random::Rng;

pub(super) trait Definition {
    /// Says what is wrong with the arguments. The other methods are called only if nothing is.
    fn check(&self) -> ArgumentCheck;

    /// Whether two draws can differ.
    ///
    /// An operation that is not random may be cached, and takes no place among the random ones. So
    /// changing the answer changes the draws of the operations after it.
    fn is_random(&self) -> bool;

    /// Draws the numbers for one image, and adds the steps that they make.
    fn draw(&self, steps: &mut StepList, rng: &mut Rng);

    fn kind(&self) -> OperationKind {
        OperationKind::Plain
    }
}

/// Decides where in a recipe an operation may stand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OperationKind {
    /// Takes one image with values from 0 to 1, and gives another.
    Plain,
    /// Moves values, or takes weighted means of them. So it takes values on any scale.
    Resampling,
    /// Takes any values, and may give any.
    Erasing,
    /// Takes values from 0 to 1, and gives others.
    Normalizing,
    /// Takes two images of a batch, with any values.
    Mixing,
    /// Runs one of its lists of operations, or none.
    Choice,
}
