//! The operations that pad. Each draws a [`Step::Crop`] whose window reaches past the image.

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, MARGINS, SIDES, check_padding, check_size, check_value};
use super::definition::{Definition, OperationKind};
use crate::augment::options::{PadPosition, Padding, is_default};
use crate::augment::steps::{Step, StepList};
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pad {
    /// Left, top, right and bottom.
    pub margins: [usize; 4],
    pub padding: Padding,
}

impl Definition for Pad {
    fn check(&self) -> ArgumentCheck {
        for margin in self.margins {
            check_value("a margin", margin, MARGINS)?;
        }
        check_padding(self.padding)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let image = steps.size();
        let [left, top, right, bottom] = self.margins;
        steps.push(Step::Crop {
            top: -(top as isize),
            left: -(left as isize),
            height: top + image.height + bottom,
            width: left + image.width + right,
            padding: self.padding,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PadTo {
    pub size: [usize; 2],
    #[serde(default = "ones", skip_serializing_if = "are_ones")]
    pub multiple_of: [usize; 2],
    #[serde(default, skip_serializing_if = "is_default")]
    pub position: PadPosition,
    pub padding: Padding,
}

impl Definition for PadTo {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)?;
        for step in self.multiple_of {
            check_value("multiple_of", step, SIDES)?;
        }
        check_padding(self.padding)
    }

    fn is_random(&self) -> bool {
        self.position == PadPosition::Random
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let image = steps.size();
        let height = image
            .height
            .max(self.size[0])
            .next_multiple_of(self.multiple_of[0]);
        let width = image
            .width
            .max(self.size[1])
            .next_multiple_of(self.multiple_of[1]);
        let rows = height - image.height;
        let columns = width - image.width;
        let [above, before] = match self.position {
            PadPosition::Center => [rows / 2, columns / 2],
            PadPosition::TopLeft => [0, 0],
            PadPosition::TopRight => [0, columns],
            PadPosition::BottomLeft => [rows, 0],
            PadPosition::BottomRight => [rows, columns],
            PadPosition::Random => [rng.below(rows + 1), rng.below(columns + 1)],
        };
        steps.push(Step::Crop {
            top: -(above as isize),
            left: -(before as isize),
            height,
            width,
            padding: self.padding,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

fn ones() -> [usize; 2] {
    [1; 2]
}

fn are_ones(multiple_of: &[usize; 2]) -> bool {
    *multiple_of == ones()
}
