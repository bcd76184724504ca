//! A checked recipe, ready to be drawn for any sample.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::bounds::SIDES;
use super::draw::Drawing;
use super::fuse::fuse;
use super::operation::{Kind, Operation};
use super::{Augment, Parameters, Plan};
use crate::error::{Error, Result};
use crate::image::{DType, Format, Layout, Size};
use crate::pipeline::random::{Rng, hash_bytes};

/// A recipe in phases. Every phase but the first begins with an operation that mixes two images,
/// so a whole batch must finish one phase before the next begins.
pub(crate) struct Program {
    phases: Vec<Phase>,
    /// How many steps to make room for. Few operations draw more than two.
    usual_steps: usize,
    /// The most that an image's shorter side is resized to.
    shorter_side: usize,
    /// The most that padding adds to a side.
    margins: usize,
    pub random_operations: u64,
    pub normalizes: bool,
    /// The bodies of the user's functions.
    pub wgsl: BTreeSet<String>,
    pub dtype: DType,
    pub layout: Layout,
    pub fingerprint: u64,
}

#[derive(Default)]
struct Phase {
    /// Each operation, with its place among the recipe's random ones if it is one.
    operations: Vec<(Operation, Option<u64>)>,
    /// Whether an earlier phase erases. Mixing can bring in what was erased in another image.
    follows_erasing: bool,
}

/// A program drawn for one sample.
pub(crate) struct Drawn {
    pub phases: SmallVec<[DrawnPhase; 1]>,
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
        let (mut phases, mut current) = (Vec::new(), Phase::default());
        let (mut random_operations, mut has_erased) = (0, false);
        for operation in &recipe.operations {
            if operation.has(Kind::Mixing) {
                phases.push(current);
                current = Phase { operations: Vec::new(), follows_erasing: has_erased };
            }
            current.operations.push((operation.clone(), operation.is_random().then_some(random_operations)));
            random_operations += u64::from(operation.is_random());
            has_erased |= operation.has(Kind::Erasing);
        }
        phases.push(current);
        Ok(Self {
            phases,
            usual_steps: 2 * recipe.operations.len(),
            shorter_side: shorter_side_in(&recipe.operations),
            margins: margins_in(&recipe.operations),
            random_operations,
            normalizes: recipe.operations.iter().any(|operation| operation.has(Kind::Normalizing)),
            wgsl: wgsl_in(&recipe.operations),
            dtype: recipe.dtype,
            layout: recipe.layout,
            fingerprint: hash_bytes(
                serde_json::to_vec(&recipe.operations).expect("a recipe has only string keys"),
            ),
        })
    }

    pub fn check_device(&self, is_gpu: bool) -> Result<()> {
        if is_gpu || self.wgsl.is_empty() {
            return Ok(());
        }
        Err(Error::invalid("wgsl: the CPU cannot run it: use augment_on with a GPU device"))
    }

    pub fn mixes(&self) -> bool {
        self.phases.len() > 1
    }

    /// Whether an image of this size can get a side longer than any that a recipe may ask for. If not,
    /// [`draw`](Self::draw) does not fail for its size.
    pub fn may_refuse(&self, Size { height, width }: Size) -> bool {
        let (shorter, longer) = (height.min(width), height.max(width));
        (longer + self.margins).saturating_mul(self.shorter_side.max(shorter)) > SIDES.end() * shorter
    }

    /// Draws for an image of the given format. `draws` gives the numbers of the recipe's `n`th
    /// random operation.
    pub fn draw(&self, input: Format, draws: impl Fn(u64) -> Rng) -> Result<Drawn> {
        let mut drawing = Drawing { steps: Vec::with_capacity(self.usual_steps), size: input.size };
        let (mut format, mut phases) = (input, SmallVec::new());
        for phase in &self.phases {
            let first = drawing.steps.len();
            for (operation, place) in &phase.operations {
                // What is not random comes out the same from any numbers.
                operation.draw(&mut drawing, &mut place.map_or(Rng::new(0), &draws));
            }
            let drawn = fuse(&drawing.steps[first..], format, phase.follows_erasing)?;
            format = drawn.output;
            phases.push(drawn);
        }
        Ok(Drawn { phases, parameters: Parameters::new(drawing.steps) })
    }
}

fn shorter_side_in(operations: &[Operation]) -> usize {
    let of = |operation: &Operation| match operation {
        Operation::ResizeShorterSide { length, .. } => *length,
        Operation::ResizeToCover { size, .. } => size[0].max(size[1]),
        other => other.branches().iter().map(|branch| shorter_side_in(branch)).fold(0, usize::max),
    };
    operations.iter().map(of).fold(0, usize::max)
}

fn margins_in(operations: &[Operation]) -> usize {
    let of = |operation: &Operation| match operation {
        Operation::Pad { margins: [left, top, right, bottom], .. } => (left + right).max(top + bottom),
        other => other.branches().iter().map(|branch| margins_in(branch)).fold(0, usize::max),
    };
    operations.iter().map(of).sum()
}

fn wgsl_in(operations: &[Operation]) -> BTreeSet<String> {
    let of = |operation: &Operation| match operation {
        Operation::Wgsl { code, .. } => BTreeSet::from([code.clone()]),
        other => other.branches().iter().flat_map(|branch| wgsl_in(branch)).collect(),
    };
    operations.iter().flat_map(of).collect()
}
