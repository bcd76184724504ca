//! The cursor of `shuffle_buffer`.

use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::dataset::shortcut::{Rewind, Shortcut, Window};
use crate::pipeline::dataset::{Cursor, Dataset, Element, Pass, Position};
use crate::pipeline::random::Rng;

const ENDED_EARLY: &str = "the stream is shorter than when the checkpoint was made: restore its \
    files, or start the epoch again";

/// Its position is the count of elements given. That cannot hold the buffer, so it resumes by
/// giving elements again: from the start, or over files from the oldest that it still held.
pub(super) struct ShuffleBuffer<T> {
    input: Cursor<T>,
    size: usize,
    rng: Rng,
    /// Each element, with its index in the input. `None` keeps the place of one that is not read
    /// again, since it leaves before the checkpoint.
    held: Vec<Option<(usize, Element<T>)>>,
    read: usize,
    given: usize,
    resume_at: usize,
    /// Present if the input reads files of records.
    window: Option<Window>,
}

impl<T: Send + 'static> ShuffleBuffer<T> {
    pub fn open(
        input: &Dataset<T>,
        size: usize,
        mut rng: Rng,
        pass: &Pass,
        mut from: Position,
    ) -> Result<Self> {
        let rank = input.outline.rank();
        let start = Rewind::of(&from, rank);
        let (window, pass) = if input.outline.reads_shards() {
            let (window, pass) = Window::new(rank, &start, pass);
            (Some(window), pass)
        } else {
            (None, pass.clone())
        };
        // Once the buffer is one short of full, each element that is read makes one leave, for one
        // draw.
        let kept = start.read.min(size.saturating_sub(1));
        let given = start.read - kept;
        rng.skip(given as u64);
        Ok(Self {
            input: input.open(&pass, start.input())?,
            size,
            rng,
            held: (0..kept).map(|_| None).collect(),
            read: start.read,
            given,
            resume_at: from.pop(),
            window,
        })
    }

    pub fn next(&mut self) -> Result<Option<Element<T>>> {
        loop {
            self.fill()?;
            if self.held.is_empty() {
                return Ok(None);
            }
            let drawn = self.held.swap_remove(self.rng.below(self.held.len()));
            if let (Some(window), Some((index, _))) = (&mut self.window, &drawn) {
                window.note_given(*index);
            }
            self.given += 1;
            if self.given <= self.resume_at {
                continue;
            }
            let Some((_, element)) = drawn else {
                return Err(Error::new(ErrorKind::Checkpoint, ENDED_EARLY).ending_pass());
            };
            let mut position = Position::of(self.given);
            if let Some(window) = &mut self.window {
                position = position.with_shortcut(Shortcut::Rewind(window.rewind()));
            }
            return Ok(Some(element.at(position)));
        }
    }

    fn fill(&mut self) -> Result<()> {
        while self.held.len() < self.size {
            let element = self.input.next()?;
            if let Some(window) = &mut self.window {
                window.note_read(element.as_ref().map(|element| &element.position));
            }
            let Some(element) = element else { break };
            self.held.push(Some((self.read, element)));
            self.read += 1;
        }
        Ok(())
    }
}
