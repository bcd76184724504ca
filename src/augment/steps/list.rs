//! One sample's steps, while they are drawn and afterwards.

use std::fmt;

use serde::Serialize;

use super::per_channel::PerChannel;
use super::step::Step;
use crate::augment::describe;
use crate::image::Size;

/// The number that serialized [`Parameters`] give as their version.
const VERSION: u32 = 1;

/// The steps that have been drawn so far for one image.
pub(crate) struct StepList {
    steps: Vec<Step>,
    size: Size,
}

impl StepList {
    /// Returns an empty list for an image of this size.
    pub fn new(size: Size, capacity: usize) -> Self {
        Self {
            steps: Vec::with_capacity(capacity),
            size,
        }
    }

    pub fn push(&mut self, step: impl Into<Step>) {
        let step = step.into();
        self.size = step.size_after(self.size);
        self.steps.push(step);
    }

    /// Returns the size that the image has after these steps.
    pub fn size(&self) -> Size {
        self.size
    }

    pub fn as_slice(&self) -> &[Step] {
        &self.steps
    }

    pub fn into_parameters(self) -> Parameters {
        Parameters {
            version: VERSION,
            steps: self.steps,
            text: None,
        }
    }
}

/// What was drawn for one sample, from [`Batch::parameters`](crate::Batch::parameters): the steps
/// that ran, with their numbers.
///
/// It prints as one line a step, and serializes for logs. Those forms are not a stored format, and
/// may change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Parameters {
    version: u32,
    pub(crate) steps: Vec<Step>,
    /// Present in a batch that was unpacked. Of the steps, that has only the normalization.
    #[serde(skip)]
    text: Option<Box<str>>,
}

impl Parameters {
    /// Makes parameters that print as `text`, and have this [`normalization`](Self::normalization).
    pub(crate) fn from_text(text: String, normalization: Option<([f32; 3], [f32; 3])>) -> Self {
        let step = normalization.map(|(mean, std)| Step::Normalize {
            mean: PerChannel::Each(mean),
            std: PerChannel::Each(std),
        });
        Self {
            version: VERSION,
            steps: step.into_iter().collect(),
            text: Some(text.into()),
        }
    }

    /// The means and standard deviations that the row was normalized with, if it was.
    pub(crate) fn normalization(&self) -> Option<([f32; 3], [f32; 3])> {
        self.steps.iter().find_map(|step| match step {
            Step::Normalize { mean, std } => Some((mean.rgb(), std.rgb())),
            _ => None,
        })
    }
}

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = &self.text {
            return f.write_str(text);
        }
        let lines: Vec<_> = self.steps.iter().map(describe::call).collect();
        f.write_str(&lines.join("\n"))
    }
}
