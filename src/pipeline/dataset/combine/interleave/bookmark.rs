//! Saves the state of an interleave of files, and goes back to it without opening those that had
//! ended.

use super::{InnerInput, Interleaver};
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::dataset::Cursor;
use crate::pipeline::dataset::shortcut::Bookmark;

const OTHER_FILES: &str = "the files are not those that the checkpoint was made with: restore \
    them, or start the epoch again";

impl<T: Send + 'static, U: Send + 'static> Interleaver<T, U> {
    pub(super) fn bookmark(&self) -> Bookmark {
        let mut bookmark = Bookmark {
            begun: self.opened - self.upcoming.len(),
            turn: self.turn,
            open: Vec::with_capacity(self.slots.len()),
            spent: Vec::new(),
        };
        for (slot, input) in self.slots.iter().enumerate() {
            match input {
                Some(input) if input.is_spent() => bookmark.spent.push(slot),
                Some(input) => bookmark.open.push((slot, input.number, input.taken)),
                None => {}
            }
        }
        bookmark
    }

    /// Takes an interleave that is at its start to the bookmark.
    pub(super) fn restore(&mut self, bookmark: &Bookmark) -> Result<()> {
        let cycle = self.slots.len();
        let open_slots = bookmark.open.iter().map(|(slot, ..)| slot);
        let mut slots = open_slots.chain(&bookmark.spent).chain([&bookmark.turn]);
        if slots.any(|&slot| slot >= cycle) {
            return Err(other_files());
        }
        for number in 0..bookmark.begun {
            let open = bookmark.open.iter().find(|(_, open, _)| *open == number);
            if let Some(&(slot, _, taken)) = open {
                self.slots[slot] = Some(self.open_next(taken).ok_or_else(other_files)?);
            } else {
                self.outer.next()?.ok_or_else(other_files)?;
                self.opened += 1;
            }
        }
        for &slot in &bookmark.spent {
            self.slots[slot] = Some(InnerInput::without_file(Cursor::empty(), 0));
        }
        self.turn = bookmark.turn;
        self.given = self.resume_at;
        self.read_ahead()
    }
}

fn other_files() -> Error {
    Error::new(ErrorKind::Checkpoint, OTHER_FILES).ending_pass()
}
