//! Finds the files of ids that another program has changed. Only an id that names no file as it
//! stands comes here.

use std::cell::OnceCell;
use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::finder::{FileFinder, FoundFile, unclear_id};
use super::spellings::IdScope;
use crate::error::Result;
use crate::sources::file_kinds::has_image_extension;
use crate::sources::manifest::cell_text::as_float_for_integer;
use crate::sources::manifest::table::TableRow;
use crate::sources::names::name_of;
use crate::sources::split_names::SplitKind;

/// No path is longer, and trying each of its ends takes time by the square of its length.
const MOST_ID_BYTES: usize = 4096;
/// A folder's name may follow either. Label Studio's ids have `?d=photos/1.jpg`.
const SEPARATORS: [char; 2] = ['/', '='];

/// A row whose id has been matched with an image.
pub struct RepairedRow {
    pub row: usize,
    /// An index into [`FileFinder::images`].
    pub image: usize,
}

struct RepairedId {
    /// The folders that the id has before the image's path, if any.
    prefix: String,
    image: usize,
}

struct IdRepairer<'a> {
    finder: &'a FileFinder,
    /// The parts of the folder's absolute path, in lower case.
    root_parts: Vec<String>,
    /// The images whose names are numbers, by that number. Most lists never need it.
    by_number: OnceCell<HashMap<u128, Vec<usize>>>,
}

/// Returns those of the rows whose ids can be repaired, in order.
pub fn repair_ids<'a>(
    rows: impl Iterator<Item = TableRow<'a>>,
    id_column: usize,
    finder: &FileFinder,
) -> Result<Vec<RepairedRow>> {
    let root_parts = finder
        .tree
        .root
        .iter()
        .map(|part| name_of(part.as_ref()).to_lowercase())
        .collect();
    let repairer = IdRepairer {
        finder,
        root_parts,
        by_number: OnceCell::new(),
    };
    let mut by_prefix = HashMap::<String, Vec<_>>::new();
    for row in rows {
        let repaired = repairer
            .repair(row.cell(id_column))
            .map_err(|reason| row.error(reason))?;
        if let Some(RepairedId { prefix, image }) = repaired {
            by_prefix.entry(prefix).or_default().push(RepairedRow {
                row: row.index(),
                image,
            });
        }
    }
    let mut repaired = by_prefix.remove("").unwrap_or_default();
    by_prefix.retain(|prefix, _| !repairer.is_another_folder(prefix));
    // Of `site1/images/1.jpg` and `site2/images/1.jpg`, only one can be this folder's, and nothing
    // says which.
    if by_prefix.len() == 1 {
        repaired.extend(by_prefix.into_values().flatten());
    }
    repaired.sort_unstable_by_key(|repair| repair.row);
    Ok(repaired)
}

impl IdRepairer<'_> {
    fn repair(&self, id: &str) -> Result<Option<RepairedId>, String> {
        if id.len() > MOST_ID_BYTES {
            return Ok(None);
        }
        if let Some(image) = self.with_same_number(id)? {
            return Ok(Some(RepairedId {
                prefix: String::new(),
                image,
            }));
        }
        let id = id.replace('\\', "/");
        if let Some(repaired) = self.behind_folders(&id)? {
            return Ok(Some(repaired));
        }
        // Labelling tools export URLs.
        let unescaped = percent_decode_str(&id).decode_utf8_lossy();
        if unescaped == id {
            return Ok(None);
        }
        if let Some(FoundFile::Image(image)) = self.finder.find(&unescaped)? {
            return Ok(Some(RepairedId {
                prefix: String::new(),
                image,
            }));
        }
        self.behind_folders(&unescaped)
    }

    /// Spreadsheets and pandas write the id `0007` as `7`, `7.0` or `7.0e+00`.
    fn with_same_number(&self, id: &str) -> Result<Option<usize>, String> {
        let (stem, extension) = match id.rsplit_once('.') {
            Some(parts) if has_image_extension(id) => parts,
            _ => (id, ""),
        };
        let Some(number) = whole_number(stem) else {
            return Ok(None);
        };
        let by_number = self.by_number.get_or_init(|| self.images_by_number());
        let Some(candidates) = by_number.get(&number) else {
            return Ok(None);
        };

        let name_of = |index: usize| &*self.finder.images[index].name;
        let mut fitting = candidates
            .iter()
            .copied()
            .filter(|&index| name_of(index).ends_with(extension));
        let Some(first) = fitting.next() else {
            return Ok(None);
        };
        match fitting.next() {
            Some(second) => Err(unclear_id(id, name_of(first), name_of(second))),
            None => Ok(Some(first)),
        }
    }

    fn images_by_number(&self) -> HashMap<u128, Vec<usize>> {
        let mut by_number = HashMap::<_, Vec<_>>::new();
        for (index, image) in self.finder.images.iter().enumerate() {
            let stem = image.as_path().file_stem().unwrap_or_default();
            if let Ok(number) = stem.to_string_lossy().parse() {
                by_number.entry(number).or_default().push(index);
            }
        }
        by_number
    }

    /// Looks for an image's path after the folder's own name. In an absolute path that lacks that
    /// name, it may follow any folder, and the longest path wins.
    fn behind_folders(&self, id: &str) -> Result<Option<RepairedId>, String> {
        let mut starts: Vec<_> = id.match_indices(SEPARATORS).map(|(at, _)| at + 1).collect();
        let follows_own_name = |&start: &usize| {
            let folder = id[..start - 1]
                .rsplit(SEPARATORS)
                .next()
                .unwrap_or_default();
            self.root_parts.last() == Some(&folder.to_lowercase())
        };
        let is_absolute = id.starts_with(['/', '~']) || id.starts_with("../") || id.contains(":/");
        if starts.iter().any(follows_own_name) {
            starts.retain(follows_own_name);
        } else if !is_absolute {
            return Ok(None);
        }
        for start in starts {
            let (prefix, path) = id.split_at(start);
            if let Some(image) = self.finder.image(path, IdScope::Path)? {
                return Ok(Some(RepairedId {
                    prefix: prefix.to_owned(),
                    image,
                }));
            }
        }
        Ok(None)
    }

    /// Whether the prefix is that of another part of the data, whose files may have the same names.
    /// For the folder `data/val/images`, `/old/train/images/` is one.
    fn is_another_folder(&self, prefix: &str) -> bool {
        // Compare the two paths from their ends, up to the first parts that differ.
        let parts: Vec<_> = prefix
            .split(SEPARATORS)
            .filter(|part| !part.is_empty())
            .collect();
        let pairs = parts.iter().rev().zip(self.root_parts.iter().rev());
        let shared = pairs
            .take_while(|(part, own)| part.to_lowercase() == **own)
            .count();
        let Some(differing) = parts.len().checked_sub(shared + 1) else {
            return false;
        };
        let Some(ours) = self.root_parts.iter().rev().nth(shared) else {
            return false;
        };
        let theirs = parts[differing];

        if let Some(their_split) = SplitKind::of(theirs) {
            let is_other_split = match SplitKind::of(ours) {
                Some(our_split) => our_split != their_split,
                // Above the folder's own name, `dev` or `test` may be a user.
                None => shared == 0,
            };
            if is_other_split {
                return true;
            }
        }
        if theirs == ".." {
            return false;
        }
        // Otherwise it is another folder if this machine has it too, beside ours or inside it.
        let root = &self.finder.tree.root;
        let tail = parts[differing..].join("/");
        let is_beside = root
            .ancestors()
            .nth(shared + 1)
            .is_some_and(|above| above.join(&tail).is_dir());
        is_beside || (shared == 0 && root.join(&tail).is_dir())
    }
}

fn whole_number(text: &str) -> Option<u128> {
    // From here on, a float may have lost digits.
    const FIRST_INEXACT: f64 = (1u64 << 53) as f64;
    if let Ok(number) = text.parse() {
        return Some(number);
    }
    let float = as_float_for_integer(text)?;
    if float.fract() != 0.0 || !(0.0..FIRST_INEXACT).contains(&float) {
        return None;
    }
    Some(float as u128)
}
