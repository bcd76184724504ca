//! The numbers of the steps that displace pixels.

use serde::Serialize;

use crate::augment::options::Lens;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Distortion {
    Elastic(ElasticField),
    /// Each cell along a side shows its factor times as much of the image as it did.
    Grid {
        across: Vec<f64>,
        down: Vec<f64>,
        normalized: bool,
    },
    Optical {
        strength: f64,
        lens: Lens,
    },
    /// Shuffles `[rows, columns]` of tiles.
    Shuffle {
        grid: [usize; 2],
        seed: u32,
    },
}

/// Shifts that are blurred noise.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct ElasticField {
    /// The noise's standard deviation before the blur, in pixels.
    pub deviation: f64,
    /// The blur's standard deviation, in pixels.
    pub sigma: f64,
    pub same_axes: bool,
    pub repeats_edges: bool,
    pub seed: u32,
}
