//! Matches a table's rows with files, and joins the rows that name one image.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use super::ids::{FileFinder, FoundFile, repair_ids};
use super::table::{ListFormat, ListTable, TableRow};
use crate::error::{Error, Result};
use crate::pipeline::random::hash_bytes;
use crate::sample::CropBox;
use crate::sources::threads::map_in_parallel;
use crate::sources::tree::{FileEntry, Tree};

const ROWS_WORTH_A_THREAD: usize = 4096;

/// The images that a list names, in the order of their first rows. Each is one sample.
#[derive(Clone)]
pub struct ListedImages {
    /// The list's path. A table in memory has none.
    pub list: Option<PathBuf>,
    pub table: ListTable,
    pub id_column: usize,
    pub tree: Tree,
    files: Vec<FileEntry>,
    images: Vec<ListedImage>,
    /// Each row's index into `images`.
    image_of_row: Vec<u32>,
    /// The rows whose ids name a file only after a repair, rising.
    repaired_rows: Vec<usize>,
    /// Each row's box. It is empty unless the images are cropped.
    boxes: Vec<Option<CropBox>>,
}

#[derive(Clone)]
struct ListedImage {
    /// An index into `files`, or `None` if no file was found.
    file: Option<u32>,
    first_row: u32,
    /// How many earlier samples have the same file.
    copy: u32,
}

/// What one row's id leads to.
struct RowFile {
    found: Option<FoundFile>,
    /// A hash of the file's name or, if there is no file, of the id.
    name_hash: u64,
}

impl RowFile {
    fn new(found: Option<FoundFile>, id: &str, finder: &FileFinder) -> Self {
        let name = match &found {
            Some(FoundFile::Image(index)) => &finder.images[*index].name,
            Some(FoundFile::Unlisted(file)) => &file.name,
            None => id,
        };
        Self {
            name_hash: hash_bytes(name),
            found,
        }
    }
}

impl ListedImages {
    pub fn new(
        list: Option<&Path>,
        table: ListTable,
        id_column: usize,
        finder: FileFinder,
    ) -> Result<Self> {
        table.check_is_text(id_column)?;
        let mut row_files = map_in_parallel(table.row_count(), ROWS_WORTH_A_THREAD, |index| {
            let row = table.row(index);
            let id = row.cell(id_column);
            let found = finder.find(id).map_err(|reason| row.error(reason))?;
            Ok(RowFile::new(found, id, &finder))
        })?;

        let missing = table
            .rows()
            .filter(|row| row_files[row.index()].found.is_none());
        let mut repaired_rows = Vec::new();
        for repair in repair_ids(missing, id_column, &finder)? {
            let id = table.row(repair.row).cell(id_column);
            row_files[repair.row] = RowFile::new(Some(FoundFile::Image(repair.image)), id, &finder);
            repaired_rows.push(repair.row);
        }
        if repaired_rows.is_empty() {
            check_any_is_there(&table, id_column, &finder)?;
        }

        let mut listed = Self {
            list: list.map(Path::to_owned),
            images: Vec::with_capacity(table.row_count()),
            image_of_row: Vec::with_capacity(table.row_count()),
            table,
            id_column,
            tree: finder.tree,
            files: finder.images,
            repaired_rows,
            boxes: Vec::new(),
        };
        listed.add_rows(row_files);
        Ok(listed)
    }

    /// In a file, rows that name one image are one sample. In memory each row is a sample, so that
    /// the rows' indices can be given to `select`.
    fn add_rows(&mut self, row_files: Vec<RowFile>) {
        let joins_rows = self.table.format != ListFormat::Memory;
        // The latest image of each name, by the name's hash.
        let mut latest = HashMap::<u64, u32>::with_capacity(row_files.len());
        for (row, RowFile { found, name_hash }) in (0..).zip(row_files) {
            let next = self.images.len() as u32;
            let copy = match latest.entry(name_hash) {
                Entry::Occupied(earlier) if joins_rows => {
                    self.image_of_row.push(*earlier.get());
                    continue;
                }
                Entry::Occupied(mut earlier) => {
                    let previous = earlier.insert(next);
                    self.images[previous as usize].copy + 1
                }
                Entry::Vacant(place) => {
                    place.insert(next);
                    0
                }
            };
            let file = found.map(|found| self.add_file(found));
            self.images.push(ListedImage {
                file,
                first_row: row,
                copy,
            });
            self.image_of_row.push(next);
        }
    }

    /// Returns the file's index in `files`, which begins with the folder's listed images.
    fn add_file(&mut self, found: FoundFile) -> u32 {
        match found {
            FoundFile::Image(index) => index as u32,
            FoundFile::Unlisted(file) => {
                self.files.push(*file);
                self.files.len() as u32 - 1
            }
        }
    }

    /// Gives each row a box. Rows that were one sample stay so only if they have the same box.
    pub fn crop_to(&mut self, boxes: Vec<Option<CropBox>>) {
        let whole_images = std::mem::take(&mut self.images);
        let mut boxes_seen = vec![0; whole_images.len()];
        let mut samples = HashMap::with_capacity(boxes.len());
        for (row, image) in (0..).zip(&mut self.image_of_row) {
            let whole = *image as usize;
            let next = self.images.len() as u32;
            *image = *samples.entry((whole, boxes[row as usize])).or_insert(next);
            if *image == next {
                let ListedImage { file, copy, .. } = whole_images[whole];
                self.images.push(ListedImage {
                    file,
                    first_row: row,
                    copy: copy + boxes_seen[whole],
                });
                boxes_seen[whole] += 1;
            }
        }
        self.boxes = boxes;
    }

    pub fn is_cropped(&self) -> bool {
        !self.boxes.is_empty()
    }

    /// Returns the part of its file that an image is, unless it is all of it.
    pub fn crop_box(&self, image: usize) -> Option<CropBox> {
        *self.boxes.get(self.images[image].first_row as usize)?
    }

    /// Treats the files as missing that only a repaired id names.
    pub fn undo_repairs(&mut self) {
        for image in &mut self.images {
            if self
                .repaired_rows
                .binary_search(&(image.first_row as usize))
                .is_ok()
            {
                image.file = None;
            }
        }
    }

    pub fn len(&self) -> usize {
        self.images.len()
    }

    pub fn has_copies(&self) -> bool {
        self.images.iter().any(|image| image.copy > 0)
    }

    /// Returns how many earlier samples have this one's file.
    pub fn copy(&self, image: usize) -> u32 {
        self.images[image].copy
    }

    pub fn file(&self, image: usize) -> Option<&FileEntry> {
        let index = self.images[image].file?;
        Some(&self.files[index as usize])
    }

    /// Returns the file's name or, if it is missing, the id.
    pub fn name(&self, image: usize) -> &str {
        match self.file(image) {
            Some(file) => &file.name,
            None => self.first_row(image).cell(self.id_column),
        }
    }

    pub fn first_row(&self, image: usize) -> TableRow<'_> {
        self.table.row(self.images[image].first_row as usize)
    }

    /// Returns the index of the image that a row is about.
    pub fn image_of(&self, row: TableRow) -> usize {
        self.image_of_row[row.index()] as usize
    }

    /// Names the list's file in an error.
    pub fn in_list(&self, error: Error) -> Error {
        match &self.list {
            Some(list) => error.with_file(list),
            None => error,
        }
    }
}

/// A few missing files are bad samples. If all are missing, the folder or the column is wrong.
fn check_any_is_there(table: &ListTable, id_column: usize, finder: &FileFinder) -> Result<()> {
    if table.row_count() == 0 {
        let has_header = table.header_line.is_some();
        return Err(Error::data(if has_header {
            "it has a header, and no rows"
        } else {
            "it has no rows"
        }));
    }
    if table.rows().any(|row| finder.knows(row.cell(id_column))) {
        return Ok(());
    }
    Err(Error::data(format!(
        "none of its ids, such as \"{}\", names an image in {}: check the folder and the column",
        table.row(0).cell(id_column),
        finder.tree.root.display()
    )))
}
