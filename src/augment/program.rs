//! A checked recipe, ready to be drawn for any sample.

use super::draw::Drawing;
use super::fuse::fuse;
use super::operation::Operation;
use super::{Augment, Parameters, Plan, Step};
use crate::error::Result;
use crate::image::{DType, Format, Layout};
use crate::random::{Rng, hash_bytes};

/// A recipe in phases. Every phase but the first begins with an operation that mixes two images,
/// so a whole batch must finish one phase before the next begins.
pub(crate) struct Program {
    /// Each operation, with its place among the recipe's random ones.
    phases: Vec<Vec<(Operation, u64)>>,
    pub random_operations: u64,
    pub normalizes: bool,
    pub dtype: DType,
    pub layout: Layout,
    pub fingerprint: u64,
}

/// A program drawn for one sample.
pub(crate) struct Drawn {
    pub phases: Vec<DrawnPhase>,
    pub parameters: Parameters,
}

pub(crate) struct DrawnPhase {
    pub plan: Plan,
    /// The format of the phase's result, before any rounding.
    pub output: Format,
    /// The image's own share in the phase's mixing; 1 if there is none.
    pub weight: f32,
}

impl Program {
    pub fn new(recipe: &Augment) -> Result<Self> {
        recipe.check()?;
        let (mut phases, mut current, mut places) = (Vec::new(), Vec::new(), 0);
        for operation in &recipe.operations {
            if operation.mixes() {
                phases.push(std::mem::take(&mut current));
            }
            current.push((operation.clone(), places));
            places += u64::from(operation.is_random());
        }
        phases.push(current);
        Ok(Self {
            phases,
            random_operations: places,
            normalizes: recipe.operations.iter().any(Operation::normalizes),
            dtype: recipe.dtype,
            layout: recipe.layout,
            fingerprint: hash_bytes(
                serde_json::to_vec(&recipe.operations).expect("a recipe has only string keys"),
            ),
        })
    }

    pub fn mixes(&self) -> bool {
        self.phases.len() > 1
    }

    /// Draws for an image of the given format. `draws` gives the numbers of the recipe's `n`th
    /// random operation.
    pub fn draw(&self, input: Format, draws: impl Fn(u64) -> Rng) -> Result<Drawn> {
        let mut drawing = Drawing { steps: Vec::new(), size: input.size };
        let (mut format, mut phases) = (input, Vec::with_capacity(self.phases.len()));
        // Mixing can bring in what was erased in another image.
        let mut may_be_erased = false;
        for operations in &self.phases {
            let first = drawing.steps.len();
            operations.iter().for_each(|(operation, place)| drawing.draw(operation, &mut draws(*place)));
            let steps = &drawing.steps[first..];
            let plan = fuse(steps, format.size, format.channels, may_be_erased)?;
            may_be_erased |= operations.iter().any(|(operation, _)| operation.erases());
            format = Format { size: drawing.size, channels: plan.last().written, ..format.unrounded() };
            phases.push(DrawnPhase {
                plan,
                output: format,
                weight: steps.first().and_then(Step::mix_weight).unwrap_or(1.0),
            });
        }
        Ok(Drawn { phases, parameters: Parameters::new(drawing.steps) })
    }
}
