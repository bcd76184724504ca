//! Tells the user of samples that were decoded though something is wrong with them.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::Sample;
use crate::error::Error;
use crate::pipeline::dataset::{Call, Dataset, Outline};
use crate::pipeline::runtime::{Stage, lock};

/// One `decode` stage's.
pub(crate) struct FlawReporter {
    stage: Stage,
    damaged: Arc<Mutex<HashMap<u64, Error>>>,
}

impl FlawReporter {
    pub fn new(outline: &mut Outline) -> Self {
        let reporter = Self { stage: outline.stage(), damaged: Arc::default() };
        outline.damage_logs.push(reporter.damaged.clone());
        reporter
    }

    pub fn report<L>(&self, Call { run, key, .. }: Call, sample: &Sample<L>, damage: Error) {
        let damage = sample.blame(damage).in_stage(run.name_of(self.stage));
        let text =
            format!("{damage}, and was loaded anyway (the first such file: damaged_samples lists them all)");
        lock(&self.damaged).insert(key.id, damage);
        run.warnings.raise(self.stage, "damaged samples", &text);
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// The damaged JPEGs that a [lenient](crate::Decode::lenient) `decode` has loaded in any pass so far, each
    /// once, sorted by name. Each error names its file or record, and says what is wrong.
    ///
    /// ```
    /// use feedline::{Dataset, Decode, Sample};
    ///
    /// let photo = std::fs::read("assets/pets/Cat/chelsea.jpg")?;
    /// let files = Dataset::from_vec(vec![Sample::encoded("half.jpg", photo[..photo.len() / 2].to_vec(), 0)]);
    /// let photos = files.decode_with(Decode::new().lenient());
    /// assert_eq!(photos.epoch(0).flatten().count(), 1);
    /// assert_eq!(photos.damaged_samples()[0].to_string(), "decode: half.jpg: the JPEG is truncated");
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn damaged_samples(&self) -> Vec<Error> {
        let (mut seen, mut damaged) = (HashSet::new(), Vec::new());
        for log in self.outline.damage_logs.iter().filter(|log| seen.insert(Arc::as_ptr(log))) {
            damaged.extend(lock(log).values().cloned());
        }
        damaged.sort_by_cached_key(Error::to_string);
        damaged
    }
}
