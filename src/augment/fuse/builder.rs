//! A plan under construction, and the rules for when it needs another sweep.

use crate::augment::plan::{Colour, Plan, Sampler, Sweep};
use crate::image::{Format, Size};

/// Says why an image's values may lie outside 0 to 1.
#[derive(Clone, Copy)]
pub(crate) struct Overshoot {
    /// Erasing may have left such values, which the next colour step must clamp.
    pub is_erased: bool,
    /// They are meant, so no filter may clamp.
    pub is_normalized: bool,
}

/// Builds a plan. Steps go into its last sweep, which is called the open one.
pub(super) struct PlanBuilder {
    pub plan: Plan,
    /// The size of the plan's input.
    pub input: Size,
    pub range: Overshoot,
    /// The image's own share in the mixing.
    pub weight: f32,
}

impl PlanBuilder {
    pub fn new(input: Format, range: Overshoot) -> Self {
        Self {
            plan: Plan::copying(input.size, input.channels),
            input: input.size,
            range,
            weight: 1.0,
        }
    }

    pub fn open(&self) -> &Sweep {
        self.plan.last()
    }

    pub fn open_mut(&mut self) -> &mut Sweep {
        self.plan.sweeps.last_mut().expect("a plan has a sweep")
    }

    /// Returns the size of the image after the steps so far.
    pub fn size(&self) -> Size {
        self.open().size()
    }

    pub fn is_grey(&self) -> bool {
        self.open().written == 1
    }

    /// Adapts a user's colour to the image. A grey image takes the first value.
    pub fn fill_colour(&self, colour: [f32; 3]) -> [f32; 3] {
        if self.is_grey() {
            [colour[0]; 3]
        } else {
            colour
        }
    }

    pub fn begin_sweep(&mut self) {
        let next = Sweep::copying(self.size(), self.open().written);
        self.plan.sweeps.push(next);
    }

    /// Adds a sampler. A sweep has only one, so this may begin another.
    pub fn add_sampler(&mut self, sampler: Sampler) {
        if !self.is_unsampled() {
            self.begin_sweep();
        }
        self.open_mut().sampler = sampler;
    }

    /// Adds a colour instruction. It goes before the sampler if it can, which leaves the sweep free
    /// to take one.
    pub fn add_colour(&mut self, colour: Colour) {
        // A statistic is taken over a sweep's view, so the image so far must become one.
        if colour.is_measured() && (!self.is_unsampled() || self.open().is_tiled()) {
            self.begin_sweep();
        }
        if self.is_unsampled() && !colour.depends_on_place() {
            self.open_mut().before.push(colour);
        } else {
            self.open_mut().after.push(colour);
        }
    }

    /// Whether the open sweep does nothing yet but select a view and colour it.
    fn is_unsampled(&self) -> bool {
        matches!(self.open().sampler, Sampler::Copy) && self.open().after.is_empty()
    }
}
