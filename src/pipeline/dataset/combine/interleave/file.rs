//! One file of records as an input of an interleave: read ahead, or only if a value is wanted.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::dataset::{Cursor, Element, Tag, Value};
use crate::pipeline::runtime::lock;

/// What is known of a file of records without opening it.
pub(crate) struct RecordFile {
    /// What an error calls it.
    pub path: PathBuf,
    /// Gives the id of the file's `nth` element, unless that is damaged.
    pub id_of: Box<dyn Fn(usize) -> u64 + Send + Sync>,
}

impl RecordFile {
    fn has_changed(&self) -> Error {
        let reason = "it has another number of records than when the checkpoint was made: restore \
            it, or start the epoch again";
        Error::new(ErrorKind::Checkpoint, reason)
            .with_file(&self.path)
            .ending_pass()
    }
}

/// What reading a file to its end has shown.
#[derive(Clone, Copy)]
pub(super) struct FileEnd {
    pub len: usize,
    /// Whether no record is damaged, so that its length tells all the ids.
    pub is_sound: bool,
}

/// Gives the elements of `records` their ids, and leaves out the first `taken`.
///
/// It stays one element ahead, so that `end` is set by the time that the last is given. Otherwise
/// a pass that is resumed just after that would read the whole file to find that nothing is left.
pub(super) fn read<U: Send + 'static>(
    file: Arc<RecordFile>,
    mut records: Cursor<U>,
    taken: usize,
    end: Arc<OnceLock<FileEnd>>,
) -> Cursor<U> {
    let mut len = 0;
    let mut is_sound = true;
    let identified = Cursor::new(move || {
        let Some(mut element) = records.next()? else {
            if len < taken {
                return Err(file.has_changed());
            }
            end.get_or_init(|| FileEnd { len, is_sound });
            return Ok(None);
        };
        if element.error().is_some() {
            is_sound = false;
        } else {
            element.tag.key.id = (file.id_of)(len);
        }
        len += 1;
        Ok(Some(element))
    });
    one_ahead(identified.skip(taken))
}

fn one_ahead<U: Send + 'static>(mut cursor: Cursor<U>) -> Cursor<U> {
    let mut ahead = None;
    Cursor::new(move || {
        let element = ahead.take().unwrap_or_else(|| cursor.next())?;
        ahead = Some(cursor.next());
        Ok(element)
    })
}

/// As [`read`], for a sound file that is known to have `len` records. It is opened only when one of
/// the elements is computed. Their tags are `tag`, with their own ids.
pub(super) fn read_on_demand<U: Send + 'static>(
    file: Arc<RecordFile>,
    records: Cursor<U>,
    taken: usize,
    len: usize,
    tag: Tag,
) -> Cursor<U> {
    let reader = Arc::new(Mutex::new(LateReader {
        file: file.clone(),
        records: records.skip(taken),
        unread: len.saturating_sub(taken),
        waiting: VecDeque::new(),
        failure: None,
    }));
    Cursor::of((taken..len).map(move |nth| {
        let slot = Arc::new(Mutex::new(None));
        lock(&reader).waiting.push_back(Arc::downgrade(&slot));
        let reader = reader.clone();
        let value = Value::deferred(move |run| {
            lock(&reader).fill_slots()?;
            let value: Option<Value<U>> = lock(&slot).take();
            value.expect("every slot is filled").compute(run)
        });
        let mut tag = tag.clone();
        tag.key.id = (file.id_of)(nth);
        Element::new(tag, value)
    }))
}

/// Reads a file once, for all the elements that were made without their values.
struct LateReader<U> {
    file: Arc<RecordFile>,
    records: Cursor<U>,
    unread: usize,
    /// Where the next records go. A slot is gone if its element was dropped.
    waiting: VecDeque<Weak<Mutex<Option<Value<U>>>>>,
    failure: Option<Error>,
}

impl<U: Send + 'static> LateReader<U> {
    fn fill_slots(&mut self) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.read_waiting().err().map(Error::ending_pass);
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn read_waiting(&mut self) -> Result<()> {
        while let Some(slot) = self.waiting.pop_front() {
            let Some(element) = self.records.next()? else {
                return Err(self.file.has_changed());
            };
            self.unread -= 1;
            if let Some(slot) = slot.upgrade() {
                *lock(&slot) = Some(element.value);
            }
        }
        // Finding the end also closes the file.
        if self.unread == 0 && self.records.next()?.is_some() {
            return Err(self.file.has_changed());
        }
        Ok(())
    }
}
