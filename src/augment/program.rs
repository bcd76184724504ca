//! A checked recipe, ready to be drawn for any sample.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::fuse::{Overshoot, fuse};
use super::operations::{Operation, OperationKind, SIDES};
use super::options::AffineExtent;
use super::plan::Plan;
use super::recipe::Augment;
use super::steps::{Parameters, StepList};
use crate::error::{Error, Result};
use crate::image::{DType, Format, Layout, Size};
use crate::pipeline::random::{Rng, hash_bytes};

/// A recipe, divided into phases.
///
/// Every phase but the first begins with an operation that mixes two images. So a whole batch must
/// finish one phase before the next begins.
pub(crate) struct Program {
    phases: Vec<RecipePhase>,
    /// How many steps to make room for. Few operations draw more than two.
    usual_steps: usize,
    /// The greatest length to which an operation resizes an image's shorter side.
    shorter_side: usize,
    /// The most pixels that padding can add to a side.
    margins: usize,
    /// How many of the operations draw random numbers.
    pub random_operations: u64,
    pub normalizes: bool,
    /// The bodies of the user's functions.
    pub wgsl: BTreeSet<String>,
    pub dtype: DType,
    pub layout: Layout,
    /// A hash of the operations, which checkpoints and disk caches compare.
    pub fingerprint: u64,
}

#[derive(Default)]
struct RecipePhase {
    operations: Vec<NumberedOperation>,
    /// Whether an earlier phase erases. Mixing can bring in what was erased in another image.
    follows_erasing: bool,
    /// Whether an earlier phase may normalize.
    follows_normalizing: bool,
}

struct NumberedOperation {
    operation: Operation,
    /// Its number among the recipe's random operations. The others are not counted, so adding one
    /// to a recipe changes no draw.
    place: Option<u64>,
}

/// A program drawn for one sample.
pub(crate) struct Drawn {
    pub phases: SmallVec<[DrawnPhase; 1]>,
    pub parameters: Parameters,
}

/// One phase of a program, drawn for one sample.
pub(crate) struct DrawnPhase {
    pub plan: Plan,
    /// The format of the phase's result, before any rounding.
    pub output: Format,
    /// The image's own share in the phase's mixing. It is 1 if the phase mixes nothing.
    pub weight: f32,
}

impl Program {
    /// Checks the recipe, and divides it into phases.
    pub fn new(recipe: &Augment) -> Result<Self> {
        recipe.check()?;
        let operations = &recipe.operations;
        let json = serde_json::to_vec(operations).expect("a recipe has only string keys");
        let mut wgsl = BTreeSet::new();
        collect_wgsl(operations, &mut wgsl);
        Ok(Self {
            phases: phases_of(operations),
            usual_steps: 2 * operations.len(),
            shorter_side: shorter_side_in(operations),
            margins: margins_in(operations),
            random_operations: operations
                .iter()
                .filter(|operation| operation.is_random())
                .count() as u64,
            normalizes: operations
                .iter()
                .any(|operation| operation.has(OperationKind::Normalizing)),
            wgsl,
            dtype: recipe.dtype,
            layout: recipe.layout,
            fingerprint: hash_bytes(json),
        })
    }

    /// Fails if the recipe needs shaders, and the device is the CPU.
    pub fn check_device(&self, is_gpu: bool) -> Result<()> {
        if is_gpu || self.wgsl.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(
            "wgsl: the CPU cannot run it: use augment_on with a GPU device",
        ))
    }

    /// Whether the recipe has a MixUp or a CutMix.
    pub fn mixes(&self) -> bool {
        self.phases.len() > 1
    }

    /// Whether [`draw`](Self::draw) might refuse an image of this size.
    ///
    /// This is a quick test. It asks whether keeping the image's shape could give it a longer side
    /// than any that a recipe may ask for outright.
    pub fn may_refuse(&self, size: Size) -> bool {
        let shorter = size.height.min(size.width);
        let longer = size.height.max(size.width).saturating_add(self.margins);
        let resized_shorter = self.shorter_side.max(shorter);
        // The longer side grows by `resized_shorter / shorter`. The division is multiplied out.
        longer.saturating_mul(resized_shorter) > SIDES.end() * shorter
    }

    /// Draws the steps for one image, and fuses them into a plan for each phase.
    ///
    /// `draws(n)` gives the numbers for the recipe's `n`th random operation.
    pub fn draw(&self, input: Format, draws: impl Fn(u64) -> Rng) -> Result<Drawn> {
        let mut steps = StepList::new(input.size, self.usual_steps);
        let mut phases = SmallVec::new();
        let mut format = input;
        for phase in &self.phases {
            let first_step = steps.as_slice().len();
            for NumberedOperation { operation, place } in &phase.operations {
                let mut rng = match place {
                    Some(place) => draws(*place),
                    // It comes out the same from any numbers.
                    None => Rng::new(0),
                };
                operation.draw(&mut steps, &mut rng);
            }
            let range = Overshoot {
                is_erased: phase.follows_erasing,
                is_normalized: phase.follows_normalizing,
            };
            let fused = fuse(&steps.as_slice()[first_step..], format, range)?;
            let last = fused.plan.last();
            format = Format {
                size: last.size(),
                channels: last.written,
                ..format.unrounded()
            };
            phases.push(DrawnPhase {
                plan: fused.plan,
                output: format,
                weight: fused.weight,
            });
        }
        Ok(Drawn {
            phases,
            parameters: steps.into_parameters(),
        })
    }
}

fn phases_of(operations: &[Operation]) -> Vec<RecipePhase> {
    let mut phases = Vec::new();
    let mut current = RecipePhase::default();
    let mut next_place = 0;
    let mut has_erased = false;
    let mut has_normalized = false;
    for operation in operations {
        if operation.has(OperationKind::Mixing) {
            phases.push(current);
            current = RecipePhase {
                operations: Vec::new(),
                follows_erasing: has_erased,
                follows_normalizing: has_normalized,
            };
        }
        let mut place = None;
        if operation.is_random() {
            place = Some(next_place);
            next_place += 1;
        }
        current.operations.push(NumberedOperation {
            operation: operation.clone(),
            place,
        });
        has_erased |= operation.has(OperationKind::Erasing);
        has_normalized |= operation.has(OperationKind::Normalizing);
    }
    phases.push(current);
    phases
}

fn shorter_side_in(operations: &[Operation]) -> usize {
    let of = |operation: &Operation| match operation {
        Operation::ResizeShorterSide(resize) => *resize.length.range().end(),
        Operation::ResizeToCover(resize) => resize.size[0].max(resize.size[1]),
        other => most_in_a_branch(other, shorter_side_in),
    };
    operations.iter().map(of).max().unwrap_or(0)
}

fn margins_in(operations: &[Operation]) -> usize {
    let of = |operation: &Operation| match operation {
        Operation::Pad(pad) => {
            let [left, top, right, bottom] = pad.margins;
            (left + right).max(top + bottom)
        }
        Operation::PadTo(pad) => {
            pad.size[0].max(pad.size[1]) + pad.multiple_of[0].max(pad.multiple_of[1])
        }
        // These enlarge an image by a factor, so they count as more than any side may have.
        Operation::RandomScale(scale) if *scale.factor.end() > 1.0 => *SIDES.end(),
        Operation::RandomAffine(affine) if affine.ranges.extent == AffineExtent::Whole => {
            *SIDES.end()
        }
        Operation::RandomChoice(choice) => {
            most_in_a_branch(operation, margins_in).saturating_mul(choice.count)
        }
        other => most_in_a_branch(other, margins_in),
    };
    operations.iter().map(of).fold(0, usize::saturating_add)
}

fn most_in_a_branch(operation: &Operation, measure: fn(&[Operation]) -> usize) -> usize {
    operation
        .branches()
        .iter()
        .map(|branch| measure(branch))
        .max()
        .unwrap_or(0)
}

fn collect_wgsl(operations: &[Operation], bodies: &mut BTreeSet<String>) {
    for operation in operations {
        if let Operation::Wgsl(function) = operation {
            bodies.insert(function.code.clone());
        }
        for branch in operation.branches() {
            collect_wgsl(branch, bodies);
        }
    }
}
