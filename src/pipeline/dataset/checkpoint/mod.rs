//! The place from which a pass resumes, and which pipelines may resume from it.

mod fingerprint;

use serde::{Deserialize, Serialize};

use self::fingerprint::Fingerprint;
pub(super) use self::fingerprint::Trace;
use super::outline::Sharding;
use super::{Outline, Position};
use crate::error::{Error, ErrorKind, Result};

const FORMAT_VERSION: u32 = 1;

/// The place in a pass after the last element delivered, from
/// [`Iter::checkpoint`](crate::Iter::checkpoint).
///
/// It is small, whatever the dataset's size. Store it as JSON, or with serde beside the model's
/// state.
///
/// ```
/// use feedline::{Checkpoint, Dataset};
///
/// let numbers = Dataset::range(0..100).seed(1).shuffle();
/// let mut pass = numbers.epoch(3);
/// pass.nth(39);
/// let saved = pass.checkpoint().to_json();
///
/// let resumed = numbers.resume(&Checkpoint::from_json(&saved)?)?;
/// assert!(resumed.map(Result::unwrap).eq(pass.map(Result::unwrap)));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    version: u32,
    fingerprint: Fingerprint,
    epoch: u64,
    position: Position,
    sharding: Option<Sharding>,
}

impl Checkpoint {
    pub(super) fn at_start(outline: &Outline, epoch: u64) -> Self {
        Self {
            version: FORMAT_VERSION,
            fingerprint: Fingerprint::at_start(outline),
            epoch,
            position: Position::default(),
            sharding: outline.facts.sharding,
        }
    }

    pub(super) fn position(&self) -> Position {
        let mut position = self.position.clone();
        position.shortcut = self.fingerprint.shortcut.clone();
        position
    }

    fn move_to(&mut self, mut position: Position) {
        self.fingerprint.shortcut = position.shortcut.take();
        self.position = position;
    }

    /// Moves past an element. A short batch is the last of its rank, and of all ranks.
    pub(super) fn advance(&mut self, position: Position, is_short_batch: bool) {
        self.move_to(position);
        let left = &mut self.fingerprint.left;
        *left = left.and_then(|left| left.checked_sub(1));
        let Some(sharding) = &mut self.sharding else {
            return;
        };
        // Of uneven shares, only the first is sure to be among the longest.
        if sharding.is_equal || sharding.rank == 0 {
            return;
        }
        if is_short_batch {
            // Another rank's batch may have had one more element, which this position is not past.
            sharding.is_portable = false;
        } else if *left == Some(0) {
            // Another rank may still have an element to come.
            *left = None;
        }
    }

    /// Moves past a bad sample. A batch has filled on past it, so this rank is out of step.
    pub(super) fn advance_past_error(&mut self, position: Position) {
        self.move_to(position);
        self.fingerprint.left = None;
        if let Some(sharding) = &mut self.sharding {
            sharding.is_portable = false;
            sharding.is_equal = false;
        }
    }

    pub(super) fn finish(&mut self) {
        self.fingerprint.left = Some(0);
    }

    /// Whether it is known that nothing of its epoch is left.
    pub(super) fn is_finished(&self) -> bool {
        self.version == FORMAT_VERSION && self.fingerprint.left == Some(0)
    }

    /// The epoch that it is in.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The checkpoint as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("numbers and strings always serialize")
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyVersion {
            version: u32,
        }
        let unreadable = |cause| refusal(format!("this is not a feedline checkpoint: {cause}"));
        check_version(
            serde_json::from_str::<AnyVersion>(json)
                .map_err(unreadable)?
                .version,
        )?;
        serde_json::from_str(json).map_err(unreadable)
    }

    /// Whether `outline` has the same stages, data and share as the pipeline that began with this.
    pub(super) fn is_of(&self, outline: &Outline) -> bool {
        let ours = Self::at_start(outline, self.epoch);
        ours.fingerprint.pipeline == self.fingerprint.pipeline
            && ours.fingerprint.change_in_data(&self.fingerprint).is_none()
            && ours.sharding == self.sharding
    }

    /// Returns this checkpoint as one of the pipeline `outline`, or says why that cannot go on from
    /// it.
    pub(super) fn adopted_by(&self, outline: &Outline) -> Result<Self> {
        check_version(self.version)?;
        let mut ours = Self::at_start(outline, self.epoch);
        ours.move_to(self.position());
        if ours.fingerprint.pipeline != self.fingerprint.pipeline {
            let difference = ours.fingerprint.difference_from(&self.fingerprint);
            return Err(refusal(format!(
                "it is from another pipeline: {difference}"
            )));
        }
        if self.position.is_start() {
            return Ok(ours);
        }
        if let Some(change) = ours.fingerprint.change_in_data(&self.fingerprint) {
            return Err(refusal(format!(
                "{change}: restore them, or start the epoch again"
            )));
        }
        ours.fingerprint.left = self.fingerprint.left;
        let (Some(saved), Some(now)) = (self.sharding, &mut ours.sharding) else {
            return Ok(ours);
        };
        let is_in_step = saved.world == now.world && (saved.is_equal || saved.rank == now.rank);
        if !is_in_step {
            if !saved.is_portable {
                return Err(not_portable(saved, *now, outline));
            }
            ours.fingerprint.left = None;
        }
        now.is_portable &= saved.is_portable;
        now.is_equal &= saved.is_equal;
        Ok(ours)
    }
}

fn check_version(version: u32) -> Result<()> {
    if version == FORMAT_VERSION {
        return Ok(());
    }
    Err(refusal(format!(
        "its format is version {version}, and this feedline reads version {FORMAT_VERSION}: \
         upgrade feedline"
    )))
}

fn not_portable(saved: Sharding, now: Sharding, outline: &Outline) -> Error {
    let need = if outline.is_dealt() {
        "stream_for_rank needs as many ranks as before until the epoch's end"
    } else {
        "that needs only maps, caches, replace_errors, batch, take, repeat and prefetch after the \
         shard"
    };
    refusal(format!(
        "it is from rank {} of {}, and cannot go on as rank {} of {}: {need}, and no bad sample \
         delivered",
        saved.rank, saved.world, now.rank, now.world
    ))
}

fn refusal(reason: String) -> Error {
    Error::new(ErrorKind::Checkpoint, reason).in_stage("checkpoint")
}
