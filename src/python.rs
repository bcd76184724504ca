//! What the Python binding needs and the public API cannot have. None of it is promised to anyone
//! else, and each section says why.

use std::ffi::c_void;
use std::path::Path;
use std::time::Duration;

pub use crate::error::packing::{pack_error, unpack_error};
use crate::error::{Error, Result, secrets};
pub use crate::gpu::Export;
use crate::gpu::cuda;
use crate::image::Depth;
pub use crate::pipeline::dataset::distribute::{
    Connection, Reply, compute_task, distributed, has_identity, identity,
};
pub use crate::pipeline::dataset::hooks::*;
pub use crate::pipeline::dataset::{BadRow, PoppedBatch, PushedBatch};
use crate::pipeline::dataset::{Checkpoint, Dataset, InTags, Source};
use crate::pipeline::profile::GlobalLock;
use crate::pipeline::random::hash_bytes;
pub use crate::pipeline::runtime::ranks::{Launch, Rank, SchedulerTask};
use crate::pipeline::runtime::{self, ranks};
pub use crate::sample::CropBox;
use crate::sample::Sample;
use crate::sources::files::{self, ByteLimit};
use crate::sources::{Fields, ImageArray, Shards};
pub use crate::stages::batch_maker::{
    BatchMaker, FileReading, GivenImage, GivenRow, check_mixes_nothing,
};
pub use crate::stages::device::{for_cuda, may_be_gpu, reason_for_cpu, warning_of_cpu};
pub use crate::stages::feeding::{NeededStages, check_can_be_evaluated};
pub use crate::stages::hand_off::{
    device_of, exported, hand_off, pinned, take_images, unpinned, with_images,
};
pub use crate::stages::packing::{pack_batch, unpack_batch};
pub use crate::stages::preview::{preview_png, save_preview};
pub use crate::stages::targets::{TargetValue, mix_targets, smooth_targets};

// The interpreter and the frameworks, which only a Python process has.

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

/// Gives this process the rank that a framework says it has, where no variable does.
pub fn set_world(rank: usize, size: usize) {
    ranks::tell(Rank {
        index: rank,
        world: size,
    });
}

/// As `mean_and_std`, but it gives up if `interruption` fails, as it does after Ctrl-C.
pub fn mean_and_std_unless<L: Send + 'static>(
    samples: &Dataset<Sample<L>>,
    spans_ranks: bool,
    interruption: impl Fn() -> Result<()>,
) -> Result<(Vec<f32>, Vec<f32>)> {
    samples.mean_and_std_unless(spans_ranks, interruption)
}

/// As `indexed`, but it gives up if `interruption` fails.
pub fn indexed_unless(
    shards: &Shards,
    interruption: impl Fn() -> Result<()>,
) -> Result<Dataset<Sample<Fields>>> {
    shards.indexed_unless(&interruption)
}

/// Filters a message that Python composes as an [`Error`] filters its own.
pub fn printable(text: &str) -> String {
    secrets::printable(text)
}

// CUDA's driver. The library loads it to choose a card, and the binding must use the same one.

/// The index of the CUDA device that this process trains on. The driver must have been started.
pub fn trainers_card() -> usize {
    cuda::trainers_card()
}

/// The address of a function of the driver, which stays loaded. It is `None` if either is missing.
pub fn cuda_function(name: &str) -> Option<*const c_void> {
    cuda::function(name)
}

/// Makes an error of the kind `Device`.
pub fn device_error(reason: String) -> Error {
    Error::device(reason)
}

// Questions that are answered without a pass. Python must run its passes itself, so that Ctrl-C
// can end them.

/// Fails where `resume` would.
pub fn check_resumes<T: Send + 'static>(
    dataset: &Dataset<T>,
    checkpoint: &Checkpoint,
) -> Result<()> {
    dataset.check_resumes(checkpoint)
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

// Functions that may see unfinished values, whose pixels a user's closure could not read.

/// As `weigh_with`, but later stages can still take the values unfinished.
pub fn weighed_by<T: Send + 'static>(
    dataset: &Dataset<T>,
    heap_bytes: fn(&T) -> usize,
) -> Dataset<T> {
    dataset.weighed_by(heap_bytes)
}

/// What a sample's image owns on the heap, in whatever form it is.
pub fn bytes_of_sample<L>(sample: &Sample<L>) -> usize {
    sample.heap_bytes()
}

/// What a record's fields own on the heap.
pub fn bytes_of_fields(fields: &Fields) -> usize {
    fields.heap_bytes()
}

// Claims that the engine cannot check. A false one would give a stale cache or a leaking split.

/// As `map_label`, for a function that gives each label another type and the same meaning.
pub fn converting_labels<L: Send + 'static, M: Send + 'static>(
    samples: &Dataset<Sample<L>>,
    convert: fn(L) -> M,
) -> Dataset<Sample<M>> {
    samples.converting_labels(convert)
}

/// Makes checkpoints and disk caches tell apart datasets whose closures do what these texts say.
pub fn identified_by<T: Send + 'static>(dataset: &Dataset<T>, text: &str) -> Dataset<T> {
    dataset.configured(|outline| *outline = outline.clone().fingerprinting(text, []))
}

/// As `from_source`, for a source whose names are its samples' own, and perhaps its classes too.
pub fn from_listing_source<L: Send + 'static>(
    source: impl Source<Item = Sample<L>>,
    classes_are_labels: bool,
) -> Dataset<Sample<L>> {
    Dataset::from_source(source).listed_as(InTags {
        names: true,
        labels: classes_are_labels,
    })
}

// The parts of the library's sources, for those over Python's memory. They must treat a file just
// as a folder does.

/// Makes an array of `bytes` that others may write to meanwhile.
///
/// `read` fills a slice with the array's bytes from an offset on.
pub fn shared_array(
    bytes: usize,
    shape: &[usize],
    has_16_bits: bool,
    read: impl Fn(usize, &mut [u8]) + Send + Sync + 'static,
) -> Result<ImageArray> {
    let depth = if has_16_bits { Depth::U16 } else { Depth::U8 };
    ImageArray::from_reader(bytes, shape, depth, read)
}

/// Reads an image file.
pub fn sample_of_file(name: &str, path: &Path, byte_limit: u64) -> Result<Sample<()>> {
    let bytes = files::read(path, ByteLimit(byte_limit))?;
    Ok(Sample::encoded(name, bytes, ()).read_from(path))
}

/// A number that changes when the file does.
pub fn version_of_file(path: &Path) -> u64 {
    files::version(path)
}

/// What a folder's `Source::origin` is for this file.
pub fn origin_of_file(path: &Path) -> u64 {
    files::origin(path)
}

/// A hash that is the same in every run and release.
pub fn hash_of(bytes: &[u8]) -> u64 {
    hash_bytes(bytes)
}
