//! The images that a manifest lists, as a source.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::ids::{Finder, Found};
use super::repairs;
use super::table::{Origin, Table, TableRow};
use crate::error::{Error, Result};
use crate::pipeline::dataset::Source;
use crate::pipeline::random::{hash_bytes, mix};
use crate::sample::Sample;
use crate::sources::files::ByteLimit;
use crate::sources::numbering::Numbering;
use crate::sources::side_by_side::side_by_side;
use crate::sources::tree::{Entry, Tree};

const ROWS_WORTH_A_THREAD: usize = 4096;

#[derive(Clone)]
pub(super) struct Contents {
    /// `None` for a table in memory.
    list: Option<PathBuf>,
    pub table: Table,
    pub id_column: usize,
    tree: Tree,
    files: Vec<Entry>,
    images: Vec<Listed>,
    image_of_row: Vec<u32>,
    /// The rows whose ids name no file as they stand, rising.
    repaired_rows: Vec<usize>,
}

#[derive(Clone)]
struct Listed {
    /// `None` if no file was found.
    file: Option<u32>,
    first_row: u32,
    /// How many earlier samples have the same file.
    copy: u32,
}

impl Contents {
    /// Rows of a file that name one image are one sample. Rows in memory are a sample each.
    pub fn of(list: Option<PathBuf>, table: Table, id_column: usize, finder: Finder) -> Result<Self> {
        table.check_is_text(id_column)?;
        let rows = table.rows().len();
        let (mut images, mut image_of_row) = (Vec::<Listed>::with_capacity(rows), Vec::with_capacity(rows));
        let (mut unlisted, mut latest) = (Vec::new(), HashMap::<u64, u32>::with_capacity(rows));
        let look_up =
            |share: Range<usize>| share.map(|row| look_up(table.row(row), id_column, &finder)).collect();
        let mut files_of_rows: Vec<_> = side_by_side(rows, ROWS_WORTH_A_THREAD, look_up)?.collect();
        let missing = table.rows().filter(|row| files_of_rows[row.index()].0.is_none());
        let repaired = repairs::of(missing, id_column, &finder)?;
        if repaired.is_empty() {
            check_any_is_there(&table, id_column, &finder)?;
        }
        for &(row, image) in &repaired {
            files_of_rows[row] = (Some(Found::Image(image)), hash_bytes(&*finder.images[image].name));
        }
        for (first_row, (found, name_hash)) in (0..).zip(files_of_rows) {
            let file = found.map(|found| match found {
                Found::Image(index) => index,
                Found::Unlisted(file) => {
                    unlisted.push(*file);
                    finder.images.len() + unlisted.len() - 1
                }
            });
            let (next, file) = (images.len() as u32, file.map(|index| index as u32));
            match latest.entry(name_hash) {
                Occupied(earlier) if table.origin != Origin::Memory => {
                    image_of_row.push(*earlier.get());
                    continue;
                }
                Occupied(mut earlier) => {
                    let copy = images[earlier.insert(next) as usize].copy + 1;
                    images.push(Listed { file, first_row, copy });
                }
                Vacant(place) => {
                    place.insert(next);
                    images.push(Listed { file, first_row, copy: 0 });
                }
            }
            image_of_row.push(next);
        }

        let Finder { tree, images: mut files, .. } = finder;
        files.append(&mut unlisted);
        let repaired_rows = repaired.into_iter().map(|(row, _)| row).collect();
        Ok(Self { list, table, id_column, tree, files, images, image_of_row, repaired_rows })
    }

    /// Makes the files missing that only a repaired id names.
    pub fn undo_repairs(&mut self) {
        let is_repaired = |row: usize| self.repaired_rows.binary_search(&row).is_ok();
        for image in self.images.iter_mut().filter(|image| is_repaired(image.first_row as usize)) {
            image.file = None;
        }
    }

    pub fn len(&self) -> usize {
        self.images.len()
    }

    pub fn has_copies(&self) -> bool {
        self.images.iter().any(|image| image.copy > 0)
    }

    fn file(&self, image: usize) -> Option<&Entry> {
        self.images[image].file.map(|index| &self.files[index as usize])
    }

    pub fn name(&self, image: usize) -> &str {
        self.file(image).map_or_else(|| self.first_row(image).cell(self.id_column), |file| &file.name)
    }

    pub fn first_row(&self, image: usize) -> TableRow<'_> {
        self.table.row(self.images[image].first_row as usize)
    }

    /// Each row, after the index of its image.
    pub fn rows(&self) -> impl Iterator<Item = (usize, TableRow<'_>)> {
        self.image_of_row.iter().map(|&image| image as usize).zip(self.table.rows())
    }

    pub fn list(&self) -> Option<&PathBuf> {
        self.list.as_ref()
    }

    pub fn blame(&self, error: Error) -> Error {
        match &self.list {
            Some(list) => error.with_file(list),
            None => error,
        }
    }
}

/// The row's file, and a hash of its sample's name.
fn look_up(row: TableRow, id_column: usize, finder: &Finder) -> Result<(Option<Found>, u64)> {
    let id = row.cell(id_column);
    let found = finder.find(id).map_err(|reason| row.error(reason))?;
    let hash = hash_bytes(match &found {
        Some(Found::Image(index)) => &finder.images[*index].name,
        Some(Found::Unlisted(file)) => &file.name,
        None => id,
    });
    Ok((found, hash))
}

fn check_any_is_there(table: &Table, id_column: usize, finder: &Finder) -> Result<()> {
    let Some(first) = table.rows().next() else {
        return Err(Error::data(if table.header_line.is_some() {
            "it has a header, and no rows"
        } else {
            "it has no rows"
        }));
    };
    if table.rows().any(|row| finder.knows(row.cell(id_column))) {
        return Ok(());
    }
    Err(Error::data(format!(
        "none of its ids, such as \"{}\", names an image in {}: check the folder and the column",
        first.cell(id_column),
        finder.tree.root.display()
    )))
}

pub(super) trait Label: Clone + serde::Serialize + Send + Sync + 'static {}

impl<L: Clone + serde::Serialize + Send + Sync + 'static> Label for L {}

pub(super) struct Images<L> {
    pub contents: Arc<Contents>,
    pub limit: ByteLimit,
    pub labels: Vec<L>,
    pub class_of: fn(&L) -> Option<usize>,
    /// Has other sources compared with this one, for as long as it lives.
    pub _numbering: Option<Arc<Numbering>>,
}

impl<L: Label> Source for Images<L> {
    type Item = Sample<L>;

    fn len(&self) -> usize {
        self.labels.len()
    }

    fn get(&self, index: usize) -> Result<Sample<L>> {
        let (contents, name) = (&self.contents, self.contents.name(index));
        let Some(file) = contents.file(index) else {
            let cure = if name.starts_with('#') { ": for a comment, put a space after the #" } else { "" };
            let reason = format!("there is no image \"{name}\" in {}{cure}", contents.tree.root.display());
            return Err(contents.blame(contents.first_row(index).error(reason)));
        };
        let (bytes, path) = contents.tree.read(file, self.limit)?;
        Ok(Sample::encoded(name, bytes, self.labels[index].clone()).read_from(&path))
    }

    /// A copy needs draws and a cache entry of its own, and those follow the name.
    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        let name = self.contents.name(index);
        Some(match self.contents.images[index].copy {
            0 => Cow::Borrowed(name),
            copy => Cow::Owned(format!("{name} (copy {copy})")),
        })
    }

    fn class(&self, index: usize) -> Option<usize> {
        (self.class_of)(&self.labels[index])
    }

    fn origin(&self, index: usize) -> Option<u64> {
        Some(self.contents.tree.origin(self.contents.name(index)))
    }

    fn version(&self, index: usize) -> u64 {
        let file = self.contents.file(index).map_or(0, |file| self.contents.tree.version(file));
        mix([file, hash_bytes(postcard::to_stdvec(&self.labels[index]).unwrap_or_default())])
    }
}
