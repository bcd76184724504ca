//! Finds the file that an id means.

use std::borrow::Cow;
use std::path::Path;

use smallvec::SmallVec;

use super::spellings::{SpellingIndex, looseness};
use crate::error::Result;
use crate::sources::listing::name_of;
use crate::sources::tree::{Entry, Inventory, NameEncoding, Root, Tree};

pub(super) struct Finder {
    pub tree: Tree,
    pub images: Vec<Entry>,
    /// In the order of their names. On disk there is no need for them.
    other_members: Vec<Entry>,
    by_spelling: SpellingIndex,
    /// The root's last parts, such as `data/train/` and `train/`, with which an id may begin.
    root_endings: Vec<String>,
    takes_paths_as_they_are: bool,
}

pub(super) enum Found {
    Image(usize),
    Unlisted(Box<Entry>),
}

impl Finder {
    /// Also gives the folder. An empty one lists nothing, since the working directory may hold anything.
    pub fn of(folder: &Path) -> Result<(Self, Option<Root>)> {
        if folder.as_os_str().is_empty() {
            let finder = Self::among(Tree::unlisted(Path::new("."))?, Inventory::default());
            return Ok((Self { takes_paths_as_they_are: true, ..finder }, None));
        }
        // The list says which files are meant, so no name can merge classes.
        let root = Root::open(folder, NameEncoding::Cp437)?;
        let (mut tree, mut inventory) = root.list(true)?;
        if root.is_whole_archive() {
            tree.enter_wrapper(&mut inventory);
        }
        Ok((Self::among(tree, inventory), Some(root)))
    }

    fn among(tree: Tree, inventory: Inventory) -> Self {
        let Inventory { images, other_files: mut other_members, litter, .. } = inventory;
        other_members.extend(litter);
        if !tree.is_archive() {
            other_members = Vec::new();
        }
        other_members.sort_unstable_by(|a, b| a.name.cmp(&b.name));

        let by_spelling = SpellingIndex::of(images.iter().map(|image| &*image.name));
        let root = name_of(&tree.root) + "/";
        let root_endings = root.match_indices('/').map(|(at, _)| root[at + 1..].to_owned());
        let root_endings = root_endings.filter(|ending| !ending.is_empty()).collect();
        Self { tree, images, other_members, by_spelling, root_endings, takes_paths_as_they_are: false }
    }

    /// Whether the id names any file that is there.
    pub fn knows(&self, id: &str) -> bool {
        match self.find(id) {
            Ok(Some(Found::Unlisted(file))) if self.takes_paths_as_they_are => {
                self.tree.path(&file).is_file()
            }
            Ok(found) => found.is_some(),
            Err(_) => !id.is_empty() && !id.contains('\n'),
        }
    }

    /// The file, or why the id is unclear.
    pub fn find(&self, id: &str) -> Result<Option<Found>, String> {
        if id.is_empty() {
            return Err("its id is empty".into());
        }
        if id.contains('\n') {
            return Err("its id spans lines: look for a stray quote".into());
        }
        if self.takes_paths_as_they_are {
            return Ok(Some(Found::Unlisted(Entry::on_disk(id.to_owned(), id).into())));
        }
        let id = if id.contains('\\') { Cow::Owned(id.replace('\\', "/")) } else { Cow::Borrowed(id) };
        let id = if id.starts_with('.') { id.trim_start_matches("./") } else { &id };
        if let Some(found) = self.listed(id, false)?.or_else(|| self.unlisted(id)) {
            return Ok(Some(found));
        }
        let relative = id.trim_start_matches('/');
        let without_root = self.root_endings.iter().filter_map(|ending| {
            let (start, rest) = relative.split_at_checked(ending.len())?;
            start.eq_ignore_ascii_case(ending).then_some(rest)
        });
        for path in (relative != id).then_some(relative).into_iter().chain(without_root) {
            if let Some(found) = self.listed(path, true)?.or_else(|| self.unlisted(path)) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn listed(&self, id: &str, is_whole_path: bool) -> Result<Option<Found>, String> {
        let rank = |index: usize| {
            let name = &self.images[index].name;
            Some((looseness(name, id, is_whole_path)?, name, index))
        };
        let mut ranked: SmallVec<[_; 2]> = self.by_spelling.candidates(id).filter_map(rank).collect();
        ranked.sort_unstable();
        match ranked[..] {
            [] => Ok(None),
            [(_, one, _), (_, other, _), ..] if one == other => {
                Err(format!("the archive has {one} twice: unpack it"))
            }
            [(best, one, _), (next, other, _), ..] if best == next => {
                Err(format!("\"{id}\" could be {one} or {other}: give the whole path"))
            }
            [(_, _, index), ..] => Ok(Some(Found::Image(index))),
        }
    }

    /// A file that the listing leaves out, such as one with no extension, can be named in full.
    fn unlisted(&self, id: &str) -> Option<Found> {
        if self.tree.is_archive() {
            let index = self.other_members.binary_search_by(|member| (*member.name).cmp(id)).ok()?;
            return Some(Found::Unlisted(self.other_members[index].clone().into()));
        }
        self.tree
            .root
            .join(id)
            .is_file()
            .then(|| Found::Unlisted(Entry::on_disk(name_of(id.as_ref()), id).into()))
    }
}
