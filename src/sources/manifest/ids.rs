//! Finds the file that an id means.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::sources::listing::{image_files, name_of};

pub(super) struct Finder {
    pub folder: PathBuf,
    files: Vec<PathBuf>,
    /// The files that each spelling could mean, by lower-case path or file name, with or without
    /// the extension.
    by_spelling: HashMap<String, Vec<usize>>,
}

/// A path's spellings, the most exact first.
fn spellings(name: &str) -> [&str; 4] {
    let without_extension = |name| str::rsplit_once(name, '.').map_or(name, |(stem, _)| stem);
    let file_name = name.rsplit('/').next().unwrap_or(name);
    [name, without_extension(name), file_name, without_extension(file_name)]
}

impl Finder {
    pub fn of(folder: &Path) -> Result<Self> {
        let mut files = image_files(folder)?;
        files.sort();
        let mut by_spelling = HashMap::<_, Vec<_>>::new();
        for (index, file) in files.iter().enumerate() {
            for spelling in spellings(&name_of(file).to_lowercase()) {
                let meanings = by_spelling.entry(spelling.to_owned()).or_default();
                if meanings.last() != Some(&index) {
                    meanings.push(index);
                }
            }
        }
        Ok(Self { folder: folder.to_owned(), files, by_spelling })
    }

    /// The path under the folder, or why the id is unclear.
    pub fn find(&self, id: &str) -> Result<Option<PathBuf>, String> {
        if id.is_empty() || id.contains('\n') {
            return Err(if id.is_empty() {
                "its id is empty"
            } else {
                "its id spans lines: look for a stray quote"
            }
            .into());
        }
        let id = id.replace('\\', "/");
        let id = id.trim_start_matches("./");
        let lower_case = id.to_lowercase();
        let Some(meanings) = self.by_spelling.get(&lower_case) else {
            // A file that the listing leaves out, such as one with no extension, can be named in full.
            return Ok(self.folder.join(id).is_file().then(|| id.into()));
        };
        let looseness = |&index: &usize| {
            let name = name_of(&self.files[index]);
            let exactly = spellings(&name).iter().position(|&spelling| spelling == id);
            (exactly.unwrap_or(usize::MAX), index)
        };
        let mut ranked: Vec<_> = meanings.iter().map(looseness).collect();
        ranked.sort_unstable();
        match ranked[..] {
            [(best, one), (next, other), ..] if best == next => {
                let [one, other] = [one, other].map(|index| name_of(&self.files[index]));
                Err(format!("\"{id}\" could be {one} or {other}: give the whole path"))
            }
            _ => Ok(Some(self.files[ranked[0].1].clone())),
        }
    }
}
