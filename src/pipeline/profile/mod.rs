//! Records where a pipeline's time goes, and shows it as a report, a picture or a trace.

mod meter;
mod report;
mod role;
mod svg;
mod trace;

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub(crate) use meter::Meter;
use meter::Recording;
pub use meter::Span;
pub use report::{Report, StageReport};
pub(crate) use role::{GlobalLock, Role};

use crate::disk;
use crate::error::{Error, Result};

/// Collects the timings of every pass of the datasets that it is given to with
/// [`profile`](crate::Dataset::profile). Clones share one recording.
///
/// ```
/// use feedline::{Dataset, Profiler};
///
/// let profiler = Profiler::new();
/// let squares = Dataset::range(0..100).map(|x| x * x).named("square").profile(&profiler);
/// for square in squares.epoch(0) {
///     let _span = profiler.span("log");
///     assert!(square? < 10_000);
/// }
/// assert_eq!(profiler.report().stage("square").unwrap().elements(), 100);
/// println!("{}", profiler.report());
/// # let folder = tempfile::tempdir()?;
/// profiler.save_timeline(folder.path().join("timeline.svg"))?;
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
pub struct Profiler(Arc<ProfilerState>);

struct ProfilerState {
    /// When the profiler was made. All times count from it.
    origin: Instant,
    recording: Mutex<Recording>,
}

impl Profiler {
    /// An empty recording.
    pub fn new() -> Self {
        Self(Arc::new(ProfilerState {
            origin: Instant::now(),
            recording: Mutex::default(),
        }))
    }

    /// Starts a span of your own, on a row of that name. It ends when dropped.
    pub fn span(&self, name: &str) -> Span {
        self.meter(name, Role::User).start()
    }

    /// Totals for each stage so far, and the bottleneck.
    pub fn report(&self) -> Report {
        Report::of(&self.recording())
    }

    /// Writes the timeline as an SVG picture, one row a stage.
    pub fn save_timeline(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), |out| {
            out.write_all(svg::draw(&self.recording()).as_bytes())
        })
    }

    /// Writes the timeline in the Trace Event format, which Perfetto opens.
    pub fn save_trace(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), |out| trace::write(&self.recording(), out))
    }

    /// Adds a sentence to the report's advice, in place of any earlier one on the topic.
    pub(crate) fn note(&self, topic: &'static str, sentence: String) {
        self.recording().notes.insert(topic, sentence);
    }

    fn recording(&self) -> MutexGuard<'_, Recording> {
        self.0
            .recording
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let path = disk::output_path(path)?;
    let write_file = || {
        let mut file = BufWriter::new(File::create(&path)?);
        write(&mut file)?;
        file.flush()
    };
    write_file().map_err(|cause| Error::io(&path, cause))
}

impl Default for Profiler {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").finish_non_exhaustive()
    }
}
