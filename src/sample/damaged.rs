//! Tells the user of samples that were decoded though something is wrong with them.

use std::sync::Arc;

use crate::error::Error;
use crate::pipeline::dataset::{Call, Dataset, ErrorLog, Outline};
use crate::pipeline::runtime::Stage;

/// Logs one `decode` stage's damaged samples, and warns of the first.
pub(crate) struct DamageReporter {
    stage: Stage,
    log: Arc<ErrorLog>,
}

impl DamageReporter {
    /// Makes the reporter of the outline's last stage.
    pub fn new(outline: &mut Outline) -> Self {
        let log = outline.last.damaged_samples.insert(Arc::default()).clone();
        Self {
            stage: outline.stage(),
            log,
        }
    }

    /// Takes an error that names the sample already.
    pub fn report(&self, call: Call, damage: Error) {
        let damage = damage.in_stage(call.run.name_of(self.stage));
        self.log.add(call.key.id, &damage);
        call.run.journal.add(self.stage, call.key.id, &damage);
        let text = format!(
            "{damage}, and was loaded anyway (the first such file: damaged_samples lists them all)"
        );
        call.run
            .warnings
            .raise(self.stage, "damaged samples", &text);
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// The damaged JPEGs that a [lenient](crate::Decode::lenient) `decode` has loaded in any pass
    /// so far, each once, sorted by name. Each error names its file or record, and says what is
    /// wrong.
    ///
    /// ```
    /// use feedline::{Dataset, Decode, Sample};
    ///
    /// let photo = std::fs::read("assets/pets/Cat/chelsea.jpg")?;
    /// let half = Sample::encoded("half.jpg", photo[..photo.len() / 2].to_vec(), 0);
    /// let files = Dataset::from_vec(vec![half]);
    /// let photos = files.decode_with(Decode::new().lenient());
    /// assert_eq!(photos.epoch(0).flatten().count(), 1);
    /// let damage = &photos.damaged_samples()[0];
    /// assert_eq!(damage.to_string(), "decode: half.jpg: the JPEG is truncated");
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn damaged_samples(&self) -> Vec<Error> {
        let logs = self
            .outline
            .stages()
            .filter_map(|stage| stage.damaged_samples.as_ref());
        let mut damaged: Vec<_> = logs.flat_map(|log| log.errors()).collect();
        damaged.sort_by_cached_key(Error::to_string);
        damaged
    }
}
