//! What the consumer and the workers say to each other. Both are of one release.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::pipeline::dataset::{Position, Request, Tag};

/// Asks for the `count` elements that follow a position.
#[derive(Serialize, Deserialize)]
pub(super) struct Task {
    pub request: Request,
    pub from: Position,
    pub count: usize,
    /// How many samples those are made of, if none is bad.
    pub reads: usize,
}

/// What a worker has made of a task. The values and the errors are for the connection to pack.
pub struct Reply<T> {
    /// All the rest.
    pub report: Vec<u8>,
    /// Those of the good elements.
    pub values: Vec<T>,
    /// Those of the bad elements, then any that has ended the pass, and then the logged ones.
    pub errors: Vec<Error>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub elements: Vec<ReportedElement>,
    pub ending: Option<Ending>,
    /// Each sample that was skipped, replaced or damaged: its log's number, and its id.
    pub logged: Vec<(usize, u64)>,
    /// Each warning's topic and text.
    pub warnings: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ReportedElement {
    pub tag: PackedTag,
    pub position: Position,
    pub is_bad: bool,
}

/// How the pass has ended within a task.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Ending {
    Finished,
    Failed,
}

/// A tag with its members' indices, which the tag's own serialized form leaves out.
#[derive(Serialize, Deserialize)]
pub(crate) struct PackedTag {
    tag: Tag,
    indices: Vec<Option<u32>>,
}

impl PackedTag {
    pub fn of(tag: Tag) -> Self {
        let members = tag.members.iter().flat_map(|members| members.iter());
        Self {
            indices: members.map(|member| member.index).collect(),
            tag,
        }
    }

    pub fn unpack(mut self) -> Tag {
        if let Some(members) = &mut self.tag.members {
            let members = std::sync::Arc::make_mut(members);
            for (member, index) in members.iter_mut().zip(self.indices) {
                member.index = index;
            }
        }
        self.tag
    }
}

pub(super) fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(message).expect("numbers and strings always serialize")
}

pub(super) fn decode<M: DeserializeOwned>(bytes: &[u8]) -> Result<M> {
    postcard::from_bytes(bytes).map_err(|_| garbled())
}

pub(super) fn garbled() -> Error {
    Error::invalid("a message to or from a worker is garbled: install the same feedline on all")
}
