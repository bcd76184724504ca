//! Python's plain values as the options that stages take.

use std::path::PathBuf;

use feedline::{Amount, Auto, Decode, Placement, ShardPolicy};
use pyo3::prelude::*;

use crate::errors::invalid;

/// Python passes None for `Auto`.
pub fn amount(count: Option<usize>) -> Amount {
    count.map_or(Auto.into(), Amount::from)
}

pub fn shard_policy(name: &str) -> PyResult<ShardPolicy> {
    match name {
        "pad" => Ok(ShardPolicy::Pad),
        "drop" => Ok(ShardPolicy::Drop),
        "uneven" => Ok(ShardPolicy::Uneven),
        other => Err(invalid(format!("shard: the policy is pad, drop or uneven, not {other:?}"))),
    }
}

fn placement(name: &str) -> PyResult<Placement> {
    match name {
        "auto" => Ok(Placement::Auto),
        "cpu" => Ok(Placement::Cpu),
        "gpu" => Ok(Placement::Gpu),
        other => Err(invalid(format!("decode: the place is auto, cpu or gpu, not {other:?}"))),
    }
}

#[pyclass(frozen, module = "feedline._native")]
pub struct DecodeOptions(pub Decode);

#[pymethods]
impl DecodeOptions {
    #[new]
    #[pyo3(signature = (*, grayscale, sixteen_bits, ignore_orientation, reduced_scale, calls, pixel_limit, index_folder, place))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        grayscale: bool,
        sixteen_bits: bool,
        ignore_orientation: bool,
        reduced_scale: bool,
        calls: Option<usize>,
        pixel_limit: Option<usize>,
        index_folder: Option<PathBuf>,
        place: &str,
    ) -> PyResult<Self> {
        let mut options = Decode::new().parallel(amount(calls)).place(placement(place)?);
        if grayscale {
            options = options.grayscale();
        }
        if sixteen_bits {
            options = options.sixteen_bits();
        }
        if ignore_orientation {
            options = options.ignore_orientation();
        }
        if reduced_scale {
            options = options.reduced_scale();
        }
        if let Some(pixels) = pixel_limit {
            options = options.pixel_limit(pixels);
        }
        if let Some(folder) = index_folder {
            options = options.index_folder(folder);
        }
        Ok(Self(options))
    }
}
