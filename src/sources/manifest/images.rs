//! The images that a manifest lists, as a source.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::ids::Finder;
use super::table::Table;
use crate::dataset::Source;
use crate::error::{Error, Result};
use crate::random::{hash_bytes, mix};
use crate::sample::Sample;
use crate::sources::files::{self, ByteLimit};
use crate::sources::listing::name_of;

pub(super) struct Contents {
    pub csv: PathBuf,
    pub folder: PathBuf,
    pub table: Table,
    pub images: Vec<Listed>,
}

pub(super) struct Listed {
    pub name: String,
    /// Relative to the folder; `None` if no file was found.
    pub path: Option<PathBuf>,
    pub rows: Vec<usize>,
}

pub(super) fn list(table: &Table, id_column: usize, finder: &Finder) -> Result<Vec<Listed>> {
    let (mut images, mut places) = (Vec::new(), HashMap::new());
    for (index, row) in table.rows.iter().enumerate() {
        let id = row.cell(id_column);
        let path = finder.find(id).map_err(|reason| row.error(reason))?;
        let name = path.as_deref().map_or_else(|| id.to_owned(), name_of);
        let place = *places.entry(name.clone()).or_insert(images.len());
        if place == images.len() {
            images.push(Listed { name, path, rows: Vec::new() });
        }
        images[place].rows.push(index);
    }
    match images.first() {
        None => Err(Error::data("it has a header, and no rows")),
        Some(first) if images.iter().all(|image| image.path.is_none()) => Err(Error::data(format!(
            "none of its ids, such as \"{}\", names an image in {}",
            first.name,
            finder.folder.display()
        ))),
        Some(_) => Ok(images),
    }
}

pub(super) trait Label: Clone + serde::Serialize + Send + Sync + 'static {}

impl<L: Clone + serde::Serialize + Send + Sync + 'static> Label for L {}

pub(super) struct Images<L> {
    pub contents: Arc<Contents>,
    pub limit: ByteLimit,
    pub labels: Vec<L>,
    pub class_of: fn(&L) -> Option<usize>,
}

impl<L: Label> Source for Images<L> {
    type Item = Sample<L>;

    fn len(&self) -> usize {
        self.labels.len()
    }

    fn get(&self, index: usize) -> Result<Sample<L>> {
        let Contents { csv, folder, table, images } = &*self.contents;
        let Listed { name, path, rows } = &images[index];
        let missing = || {
            table.rows[rows[0]]
                .error(format!("there is no image \"{name}\" in {}", folder.display()))
                .with_file(csv)
        };
        let path = folder.join(path.as_ref().ok_or_else(missing)?);
        Ok(Sample::encoded(name, files::read(&path, self.limit)?, self.labels[index].clone())
            .read_from(&path))
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.contents.images[index].name))
    }

    fn class(&self, index: usize) -> Option<usize> {
        (self.class_of)(&self.labels[index])
    }

    fn version(&self, index: usize) -> u64 {
        let file = self.contents.images[index]
            .path
            .as_ref()
            .map_or(0, |path| files::version(&self.contents.folder.join(path)));
        mix([file, hash_bytes(postcard::to_stdvec(&self.labels[index]).unwrap_or_default())])
    }
}
