//! The recipe itself, and its stored form.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::validate::validate;
use crate::augment::describe;
use crate::augment::operations::Operation;
use crate::error::{Error, Result};
use crate::image::{DType, Layout};

const FORMAT_VERSION: u32 = 1;

/// A list of image operations, run in the order written, with separate draws for each sample.
///
/// Operations see values from 0 to 1, clamped after each colour step and never rounded between
/// steps. A random strength is a range, and a fixed one is `x..=x`. Sizes are `[height, width]`.
/// A recipe is plain data: it prints, compares and serializes.
///
/// ```
/// use feedline::{Augment, Filter};
///
/// let recipe = Augment::new()
///     .flip_horizontal(0.5)
///     .hue(-0.15..=0.15)
///     .resize([224, 224], Filter::Bilinear);
/// recipe.check()?;
/// assert_eq!(Augment::from_json(&recipe.to_json())?, recipe);
/// assert!(recipe.to_string().contains("hue(turns=-0.15..=0.15)"));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Augment {
    version: u32,
    pub(crate) operations: Vec<Operation>,
    pub(crate) dtype: DType,
    pub(crate) layout: Layout,
}

impl Augment {
    /// Returns a recipe that changes nothing, and gives `f32` in NCHW order.
    pub fn new() -> Self {
        Self {
            version: FORMAT_VERSION,
            operations: Vec::new(),
            dtype: DType::F32,
            layout: Layout::Nchw,
        }
    }

    /// Sets the type of a batch's values.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// Sets the order of a batch's dimensions.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Joins two recipes: runs the operations of `next` after this one's. The result has the type
    /// and the layout of `next`.
    pub fn then(mut self, next: Self) -> Self {
        self.operations.extend(next.operations);
        Self {
            operations: self.operations,
            ..next
        }
    }

    /// Fails if an argument, or the order of the operations, is wrong. The error names the
    /// operation. Every stage that takes a recipe checks it before any image is read.
    pub fn check(&self) -> Result<()> {
        check_version(self.version)?;
        validate(&self.operations, self.dtype)
    }

    /// Returns the recipe as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a recipe has only string keys")
    }

    /// Reads what [`to_json`](Self::to_json) wrote, and checks it.
    pub fn from_json(json: &str) -> Result<Self> {
        let unreadable = |cause| Error::invalid(format!("this is not a feedline recipe: {cause}"));
        // The version comes first, because a later format might not be readable as this one.
        let header: RecipeHeader = serde_json::from_str(json).map_err(unreadable)?;
        check_version(header.version)?;
        let recipe: Self = serde_json::from_str(json).map_err(unreadable)?;
        recipe.check()?;
        Ok(recipe)
    }

    /// Adds an operation at the end.
    pub(super) fn with(mut self, operation: impl Into<Operation>) -> Self {
        self.operations.push(operation.into());
        self
    }
}

impl Default for Augment {
    fn default() -> Self {
        Self::new()
    }
}

/// Prints a line for each operation, and then the type and the layout.
impl fmt::Display for Augment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for operation in &self.operations {
            writeln!(f, "{}", describe::call(operation))?;
        }
        write!(f, "as {:?}, {:?}", self.dtype, self.layout)
    }
}

/// The part of a stored recipe that every version of the format has.
#[derive(Deserialize)]
struct RecipeHeader {
    version: u32,
}

fn check_version(version: u32) -> Result<()> {
    if version == FORMAT_VERSION {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the recipe's format is version {version}, and this feedline reads {FORMAT_VERSION}: \
         upgrade feedline"
    )))
}
