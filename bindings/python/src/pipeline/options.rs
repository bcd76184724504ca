//! Python's plain values as the options that stages take.

use std::path::PathBuf;

use feedline::{Amount, Auto, Dataset, Decode, DiskCache, Placement, ShardPolicy, Splitter};
use pyo3::prelude::*;

use crate::interpreter::errors::invalid;

/// Python passes None for `Auto`.
pub fn amount(count: Option<usize>) -> Amount {
    match count {
        Some(count) => count.into(),
        None => Auto.into(),
    }
}

pub fn shard_policy(name: &str) -> PyResult<ShardPolicy> {
    match name {
        "pad" => Ok(ShardPolicy::Pad),
        "drop" => Ok(ShardPolicy::Drop),
        "uneven" => Ok(ShardPolicy::Uneven),
        other => Err(invalid(format!(
            "shard: the policy is pad, drop or uneven, not {other:?}"
        ))),
    }
}

fn placement(name: &str) -> PyResult<Placement> {
    match name {
        "auto" => Ok(Placement::Auto),
        "cpu" => Ok(Placement::Cpu),
        "gpu" => Ok(Placement::Gpu),
        other => Err(invalid(format!(
            "decode: the place is auto, cpu or gpu, not {other:?}"
        ))),
    }
}

pub fn disk_cache(folder: PathBuf, tag: &str, bytes: Option<u64>, check: bool) -> DiskCache {
    let mut cache = DiskCache::new(folder, tag);
    if let Some(bytes) = bytes {
        cache = cache.up_to(bytes);
    }
    if !check {
        cache = cache.unchecked();
    }
    cache
}

/// The keywords that all kinds of split take.
///
/// In Python: `tuple[Sequence[str] | None, bool, bool]`
#[derive(FromPyObject)]
pub struct SplitOptions {
    #[pyo3(item(0))]
    groups: Option<Vec<String>>,
    #[pyo3(item(1))]
    separate_copies: bool,
    #[pyo3(item(2))]
    full_paths: bool,
}

impl SplitOptions {
    pub fn splitter<T: Send + 'static>(self, dataset: &Dataset<T>) -> Splitter<T> {
        let mut splitter = dataset.splitter();
        if let Some(groups) = self.groups {
            splitter = splitter.groups(groups);
        }
        if self.separate_copies {
            splitter = splitter.separate_copies();
        }
        if self.full_paths {
            splitter = splitter.full_paths();
        }
        splitter
    }
}

/// The keywords of `Dataset.decode`, which documents them.
#[pyclass(frozen, module = "feedline._native")]
pub struct DecodeOptions(pub Decode);

#[pymethods]
impl DecodeOptions {
    #[new]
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
        if indexes_in_memory && index_folder.is_some() {
            return Err(invalid(
                "decode: give an index_folder or indexes_in_memory, not both",
            ));
        }
        let mut options = Decode::new()
            .parallel(amount(calls))
            .place(placement(place)?);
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
            options = options.background(decode_option(&colour, wanted)?);
        }
        if let Some(bands) = bands {
            let wanted = "bands is a list of one or three numbers that count from 0, \
                          such as [2, 1, 0]";
            let bands: Vec<usize> = decode_option(&bands, wanted)?;
            options = options.bands(&bands);
        }
        if let Some(range) = value_range {
            let wanted = "value_range is the values of black and white, such as (0, 3000)";
            let [black, white]: [f32; 2] = decode_option(&range, wanted)?;
            options = options.value_range(black..=white);
        }
        if let Some(pixels) = pixel_limit {
            options = options.pixel_limit(pixels);
        }
        if indexes_in_memory {
            options = options.indexes_in_memory();
        }
        if let Some(folder) = index_folder {
            options = options.index_folder(folder);
        }
        Ok(Self(options))
    }
}

/// Converts an option. If it cannot, the error says what is `wanted`, and not Rust's type.
fn decode_option<'py, T: FromPyObjectOwned<'py>>(
    given: &Bound<'py, PyAny>,
    wanted: &str,
) -> PyResult<T> {
    given
        .extract()
        .map_err(|_| invalid(format!("decode: {wanted}, not {given:?}")))
}
