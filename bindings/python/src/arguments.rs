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

fn unfit(wanted: &str, given: &Bound<'_, PyAny>) -> PyErr {
    invalid(format!("decode: {wanted}, not {given:?}"))
}

#[pyclass(frozen, module = "feedline._native")]
pub struct DecodeOptions(pub Decode);

#[pymethods]
impl DecodeOptions {
    #[new]
    #[pyo3(signature = (
        *, grayscale, sixteen_bits, ignore_orientation, reduced_scale, lenient, background, bands, value_range, calls,
        pixel_limit, index_folder, indexes_in_memory, place
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        grayscale: bool,
        sixteen_bits: bool,
        ignore_orientation: bool,
        reduced_scale: bool,
        lenient: bool,
        background: Option<Bound<'_, PyAny>>,
        bands: Option<Bound<'_, PyAny>>,
        value_range: Option<Bound<'_, PyAny>>,
        calls: Option<usize>,
        pixel_limit: Option<usize>,
        index_folder: Option<PathBuf>,
        indexes_in_memory: bool,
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
        if lenient {
            options = options.lenient();
        }
        if let Some(colour) = background {
            let wanted = "background is red, green and blue from 0 to 255, such as (255, 255, 255)";
            options = options.background(colour.extract().map_err(|_| unfit(wanted, &colour))?);
        }
        if let Some(bands) = bands {
            let wanted = "bands is a list of one or three numbers that count from 0, such as [2, 1, 0]";
            options = options.bands(&bands.extract::<Vec<usize>>().map_err(|_| unfit(wanted, &bands))?);
        }
        if let Some(range) = value_range {
            let wanted = "value_range is the values of black and white, such as (0, 3000)";
            let [black, white]: [f32; 2] = range.extract().map_err(|_| unfit(wanted, &range))?;
            options = options.value_range(black..=white);
        }
        if let Some(pixels) = pixel_limit {
            options = options.pixel_limit(pixels);
        }
        if indexes_in_memory {
            if index_folder.is_some() {
                return Err(invalid("decode: give an index_folder or indexes_in_memory, not both"));
            }
            options = options.indexes_in_memory();
        }
        if let Some(folder) = index_folder {
            options = options.index_folder(folder);
        }
        Ok(Self(options))
    }
}
