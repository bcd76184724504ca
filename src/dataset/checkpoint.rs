use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::shard::Sharding;
use super::{Outline, Position};
use crate::error::{Error, ErrorKind, Result};
use crate::random::mix;

const FORMAT_VERSION: u32 = 1;

const OTHER_SIZES: &str = "the shards have other sizes than when it was made, so going on from it would repeat some \
    samples and miss others: restore them, or start the epoch again";
const OTHER_BYTES: &str = "the shards have other bytes than when it was made, so going on from it could repeat some \
    samples and miss others: restore them, or start the epoch again";

/// Hashes of what files are now, which a copy of them shares.
#[derive(Clone, Copy)]
pub(crate) struct Survey {
    pub sizes: u64,
    pub some_bytes: u64,
}

/// `None` if they cannot be looked at cheaply.
pub(crate) type SurveyFiles = Arc<dyn Fn() -> Option<Survey> + Send + Sync>;

/// The place in a pass after the last element delivered, from [`Iter::checkpoint`](crate::Iter::checkpoint).
///
/// It is a few numbers, whatever the dataset's size. Store it as JSON, or with serde beside the
/// model's state.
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
    /// In hexadecimal, because many JSON readers round large integers. A [`Survey`] follows, each part after
    /// a dash: a field of its own would not open in formats that do not name their fields.
    fingerprint: String,
    epoch: u64,
    pub(super) position: Position,
    pub(super) sharding: Option<Sharding>,
}

impl Checkpoint {
    pub(super) fn at_start(outline: &Outline, epoch: u64) -> Self {
        let mut fingerprint =
            format!("{:016x}", mix([outline.fingerprint, outline.settings.seed.unwrap_or(0)]));
        let surveys: Option<Vec<_>> = outline.surveys.iter().map(|survey| survey()).collect();
        if let Some(all) = surveys.filter(|all| !all.is_empty()) {
            let (sizes, bytes) =
                (mix(all.iter().map(|one| one.sizes)), mix(all.iter().map(|one| one.some_bytes)));
            fingerprint += &format!("-{sizes:016x}-{bytes:016x}");
        }
        Self {
            version: FORMAT_VERSION,
            fingerprint,
            epoch,
            position: Position::default(),
            sharding: outline.sharding,
        }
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
        check_version(serde_json::from_str::<AnyVersion>(json).map_err(unreadable)?.version)?;
        serde_json::from_str(json).map_err(unreadable)
    }

    /// This checkpoint as one of the pipeline `outline`, if it can go on from it.
    pub(super) fn adopted_by(&self, outline: &Outline) -> Result<Self> {
        check_version(self.version)?;
        let mut ours = Self { position: self.position.clone(), ..Self::at_start(outline, self.epoch) };
        let mut parts = ours.fingerprint.split('-').zip(self.fingerprint.split('-'));
        match parts.position(|(now, saved)| now != saved) {
            None => {}
            Some(0) => {
                let reason =
                    "it is from another pipeline: the files, the stages, their arguments or the seed differ";
                return Err(refusal(reason.into()));
            }
            Some(_) if self.position.is_start() => {}
            Some(1) => return Err(refusal(OTHER_SIZES.into())),
            Some(_) => return Err(refusal(OTHER_BYTES.into())),
        }
        if let (Some(saved), Some(now), false) = (self.sharding, &mut ours.sharding, self.position.is_start())
        {
            let fits =
                saved.is_portable || (saved.world == now.world && (saved.is_equal || saved.rank == now.rank));
            if !fits {
                return Err(refusal(format!(
                    "it is from rank {} of {}, and cannot go on as rank {} of {}: that needs only maps, caches, \
                     replace_errors, batch, take, repeat and prefetch after the shard, and no bad sample delivered",
                    saved.rank, saved.world, now.rank, now.world
                )));
            }
            now.is_portable &= saved.is_portable;
            now.is_equal &= saved.is_equal;
        }
        Ok(ours)
    }
}

fn check_version(version: u32) -> Result<()> {
    if version == FORMAT_VERSION {
        return Ok(());
    }
    Err(refusal(format!(
        "its format is version {version}, and this feedline reads version {FORMAT_VERSION}: upgrade feedline"
    )))
}

fn refusal(reason: String) -> Error {
    Error::new(ErrorKind::Checkpoint, reason).in_stage("checkpoint")
}
