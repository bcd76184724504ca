//! What the Python binding needs besides the public API. None of it is promised to anyone else.

use std::path::Path;
use std::time::Duration;

use crate::error::{Error, Result};
pub use crate::gpu::Export;
use crate::gpu::cuda;
use crate::image::Depth;
pub use crate::pipeline::dataset::hooks::*;
use crate::pipeline::dataset::{Checkpoint, Dataset, InTags, Source};
use crate::pipeline::profile::GlobalLock;
use crate::pipeline::random::hash_bytes;
pub use crate::pipeline::runtime::ranks::{Launch, Rank, SchedulerTask};
use crate::pipeline::runtime::{self, ranks};
use crate::sample::Sample;
use crate::sources::files::{self, ByteLimit};
use crate::sources::{Fields, ImageArray};
pub use crate::stages::device::{for_cuda, may_be_gpu, reason_for_cpu, warning_of_cpu};
pub use crate::stages::hand_off::{
    device_of, exported, hand_off, pinned, take_images, unpinned, with_images,
};
pub use crate::stages::preview::preview_png;
pub use crate::stages::targets::{TargetValue, mix_targets, smooth_targets};

/// What the profiler says of functions that take turns in Python.
static GIL: GlobalLock = GlobalLock {
    name: "the GIL",
    guards: "Python",
    remedy: "cache its results if it draws nothing, or make it cheaper; more calls help only if it \
        releases the GIL",
    remedy_if_contended: "its calls take turns with Python's GIL, so more cores or calls would not \
        help; move its work into the recipe or into a library that releases the GIL, or cache its \
        results",
};

/// Tells the tuner and the profiler that this thread has entered Python after such a wait.
pub fn waited_for_gil(time: Duration) {
    runtime::waited_for_lock(&GIL, time);
}

/// For a process that no launcher's variables describe.
pub fn set_world(rank: usize, size: usize) {
    ranks::tell(Rank { index: rank, world: size });
}

/// The index of the CUDA device that this process trains on. The driver must have been started.
pub fn trainers_card() -> usize {
    cuda::trainers_card()
}

/// The address of a function of CUDA's driver, which stays loaded; `None` if either is missing.
pub fn cuda_function(name: &str) -> Option<*const std::ffi::c_void> {
    cuda::function(name)
}

/// Fails where `resume` would, and starts no pass.
pub fn check_resumes<T: Send + 'static>(dataset: &Dataset<T>, checkpoint: &Checkpoint) -> Result<()> {
    dataset.check_resumes(checkpoint)
}

/// An error of the kind `Device`.
pub fn device_error(reason: String) -> Error {
    Error::device(reason)
}

/// An array of `bytes` that others may write to meanwhile. `read` fills its bytes with those from an offset on.
pub fn shared_array(
    bytes: usize,
    shape: &[usize],
    has_16_bits: bool,
    read: impl Fn(usize, &mut [u8]) + Send + Sync + 'static,
) -> Result<ImageArray> {
    ImageArray::from_reader(bytes, shape, if has_16_bits { Depth::U16 } else { Depth::U8 }, read)
}

/// For a source whose names, and whose classes if it has any, are its samples' own.
pub fn from_listing_source<L: Send + 'static>(source: impl Source<Item = Sample<L>>) -> Dataset<Sample<L>> {
    Dataset::from_source(source).listed_as(InTags::ALL)
}

/// An image file, read as a folder's are.
pub fn sample_of_file(name: &str, path: &Path, byte_limit: u64) -> Result<Sample<()>> {
    Ok(Sample::encoded(name, files::read(path, ByteLimit(byte_limit))?, ()).read_from(path))
}

/// A number that changes when the file does.
pub fn version_of_file(path: &Path) -> u64 {
    files::version(path)
}

/// What a folder's `Source::origin` is for this file.
pub fn origin_of_file(path: &Path) -> u64 {
    files::origin(path)
}

/// Makes checkpoints and disk caches tell apart datasets whose closures do what these texts say.
pub fn identified_by<T: Send + 'static>(dataset: &Dataset<T>, text: &str) -> Dataset<T> {
    dataset.configured(|outline| *outline = outline.clone().fingerprinting(text, []))
}

/// The same in every run and release.
pub fn hash_of(bytes: &[u8]) -> u64 {
    hash_bytes(bytes)
}

/// Adds the labels' bytes to the samples' weights, and unlike `weigh_with` needs no image on the host.
pub fn weighing_labels<L: Send + 'static>(
    samples: &Dataset<Sample<L>>,
    bytes_of: fn(&L) -> usize,
) -> Dataset<Sample<L>> {
    samples.weighed_by(move |sample| sample.heap_bytes() + bytes_of(sample.label()))
}

/// As `map_label`, for a function that gives each label another type and the same meaning.
pub fn converting_labels<L: Send + 'static, M: Send + 'static>(
    samples: &Dataset<Sample<L>>,
    convert: fn(L) -> M,
) -> Dataset<Sample<M>> {
    samples.converting_labels(convert)
}

/// The samples' names, if they are known without reading any.
pub fn listed_names<L: Send + 'static>(samples: &Dataset<Sample<L>>) -> Option<Vec<String>> {
    samples.listed_names()
}

/// The samples' labels, if they are class indices that are known without reading any.
pub fn listed_labels<L: Send + 'static>(samples: &Dataset<Sample<L>>) -> Option<Vec<usize>> {
    samples.listed_labels()
}

/// Whether the dataset is known never to end.
pub fn is_endless<T>(dataset: &Dataset<T>) -> bool {
    dataset.outline.is_endless
}

/// As `mean_and_std`, giving up if `interruption` fails.
pub fn mean_and_std_unless<L: Send + 'static>(
    samples: &Dataset<Sample<L>>,
    spans_ranks: bool,
    interruption: impl Fn() -> Result<()>,
) -> Result<(Vec<f32>, Vec<f32>)> {
    samples.mean_and_std_unless(spans_ranks, interruption)
}

/// What a record's fields own on the heap.
pub fn bytes_of_fields(fields: &Fields) -> usize {
    fields.heap_bytes()
}
