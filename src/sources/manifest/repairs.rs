//! Finds the files of ids that another program has changed. Only an id that names no file as it stands comes here.

use std::cell::OnceCell;
use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::classes::as_number;
use super::ids::{Finder, Found};
use super::table::TableRow;
use crate::error::Result;
use crate::sources::listing::{has_image_extension, name_of};
use crate::sources::splits::SplitName;

/// No path is longer, and trying each of its ends takes time by the square of its length.
const MOST_ID_BYTES: usize = 4096;

struct Repairer<'a> {
    finder: &'a Finder,
    /// The root's parts, in lower case.
    root: Vec<String>,
    /// The images whose names are numbers.
    by_number: OnceCell<HashMap<u128, Vec<usize>>>,
}

/// The index of each row that is repaired, rising, and that of its image.
pub(super) fn of<'a>(
    rows: impl Iterator<Item = TableRow<'a>>,
    id_column: usize,
    finder: &Finder,
) -> Result<Vec<(usize, usize)>> {
    let root = finder.tree.root.iter().map(|part| name_of(part.as_ref()).to_lowercase()).collect();
    let repairer = Repairer { finder, root, by_number: OnceCell::new() };
    let mut by_prefix = HashMap::<String, Vec<_>>::new();
    for row in rows.filter(|row| row.cell(id_column).len() <= MOST_ID_BYTES) {
        if let Some((prefix, image)) =
            repairer.find(row.cell(id_column)).map_err(|reason| row.error(reason))?
        {
            by_prefix.entry(prefix).or_default().push((row.index(), image));
        }
    }
    let mut repaired = by_prefix.remove("").unwrap_or_default();
    by_prefix.retain(|prefix, _| !repairer.is_another_folder(prefix));
    // Of `site1/images/1.jpg` and `site2/images/1.jpg`, only one can be this folder's, and nothing says which.
    if by_prefix.len() == 1 {
        repaired.extend(by_prefix.into_values().flatten());
    }
    repaired.sort_unstable();
    Ok(repaired)
}

impl Repairer<'_> {
    /// The folders that the id has before the image's path, and the image.
    fn find(&self, id: &str) -> Result<Option<(String, usize)>, String> {
        if let Some(image) = self.numbered(id)? {
            return Ok(Some((String::new(), image)));
        }
        let id = id.replace('\\', "/");
        if let Some(found) = self.behind_folders(&id)? {
            return Ok(Some(found));
        }
        // Labelling tools export URLs.
        let unescaped = percent_decode_str(&id).decode_utf8_lossy();
        if unescaped == id {
            return Ok(None);
        }
        match self.finder.find(&unescaped)? {
            Some(Found::Image(image)) => Ok(Some((String::new(), image))),
            _ => self.behind_folders(&unescaped),
        }
    }

    /// Spreadsheets and pandas write the id `0007` as `7`, `7.0` or `7.0e+00`.
    fn numbered(&self, id: &str) -> Result<Option<usize>, String> {
        let Some(number) = number_in(id) else { return Ok(None) };
        let images = &self.finder.images;
        let by_number = self.by_number.get_or_init(|| {
            let mut by_number = HashMap::<_, Vec<_>>::new();
            for (index, image) in images.iter().enumerate() {
                let stem = image.as_path().file_stem().and_then(|stem| stem.to_str());
                if let Some(number) = stem.and_then(|stem| stem.parse().ok()) {
                    by_number.entry(number).or_default().push(index);
                }
            }
            by_number
        });
        let extension =
            id.rsplit_once('.').filter(|_| has_image_extension(id.as_ref())).map(|(_, extension)| extension);
        let fits = |&index: &usize| extension.is_none_or(|extension| images[index].name.ends_with(extension));
        let mut fitting = by_number.get(&number).into_iter().flatten().copied().filter(fits);
        match (fitting.next(), fitting.next()) {
            (Some(one), Some(other)) => Err(format!(
                "\"{id}\" could be {} or {}: give the whole path",
                images[one].name, images[other].name
            )),
            (only, _) => Ok(only),
        }
    }

    /// The path follows the folder's own name. In an absolute path without that name, it may follow any folder.
    fn behind_folders(&self, id: &str) -> Result<Option<(String, usize)>, String> {
        let mut ends: Vec<_> = id.match_indices(['/', '=']).map(|(at, _)| at + 1).collect();
        let is_own = |&end: &usize| {
            let folder = id[..end - 1].rsplit(['/', '=']).next().unwrap_or_default();
            self.root.last() == Some(&folder.to_lowercase())
        };
        if ends.iter().any(is_own) {
            ends.retain(is_own);
        } else if !(id.starts_with(['/', '~']) || id.starts_with("../") || id.contains(":/")) {
            return Ok(None);
        }
        for end in ends {
            if let Some(Found::Image(image)) = self.finder.listed(&id[end..], true)? {
                return Ok(Some((id[..end].to_owned(), image)));
            }
        }
        Ok(None)
    }

    /// Whether the prefix is of another part of the data, whose files may have the same names: `train` for `val`, say.
    fn is_another_folder(&self, prefix: &str) -> bool {
        let parts: Vec<_> = prefix.split(['/', '=']).filter(|part| !part.is_empty()).collect();
        let pairs = parts.iter().rev().zip(self.root.iter().rev());
        let shared = pairs.take_while(|(part, own)| part.to_lowercase() == **own).count();
        let Some(differing) = parts.len().checked_sub(shared + 1) else { return false };
        let Some(own) = self.root.iter().rev().nth(shared) else { return false };

        let split_of = |name: &str| SplitName::of(name).map(|name| name.split);
        let is_other_split = match (split_of(parts[differing]), split_of(own)) {
            (Some(split), Some(own)) => split != own,
            // Above the folder's own name, `dev` or `test` may be a user.
            (Some(_), None) => shared == 0,
            (None, _) => false,
        };
        let root = &self.finder.tree.root;
        let tail = parts[differing..].join("/");
        let is_beside = root.ancestors().nth(shared + 1).is_some_and(|above| above.join(&tail).is_dir());
        let is_inside = shared == 0 && root.join(&tail).is_dir();
        is_other_split || parts[differing] != ".." && (is_beside || is_inside)
    }
}

fn number_in(id: &str) -> Option<u128> {
    // Past this, a float has lost digits.
    const MOST_EXACT: f64 = (1u64 << 53) as f64;
    let stem = id.rsplit_once('.').filter(|_| has_image_extension(id.as_ref())).map_or(id, |(stem, _)| stem);
    // "1.000" and "1,000" may be a thousand.
    let is_float = stem.ends_with(".0") || stem.contains(['e', 'E']);
    let float = as_number(stem)
        .filter(|number| is_float && number.fract() == 0.0 && (0.0..MOST_EXACT).contains(number));
    stem.parse().ok().or(float.map(|number| number as u128))
}
