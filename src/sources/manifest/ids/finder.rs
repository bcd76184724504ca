//! Finds the file that an id names as it stands.

use std::borrow::Cow;
use std::path::Path;

use smallvec::SmallVec;

use super::spellings::{IdFit, IdScope, SpellingIndex};
use crate::error::Result;
use crate::sources::file_kinds::has_image_extension;
use crate::sources::location::{Location, LocationKind};
use crate::sources::names::name_of;
use crate::sources::tree::{FileEntry, FileListing, Litter, NameEncoding, Root, Tree};

/// The listed folder of a list's images. Its errors are reasons, to which the caller adds the row.
pub struct FileFinder {
    /// `None` if the user gave no folder. The ids are then paths as they are.
    root: Option<Root>,
    pub tree: Tree,
    /// The files that have an image's extension.
    pub images: Vec<FileEntry>,
    by_spelling: SpellingIndex,
    /// The other files, in the order of their names. It is empty on disk, where the system is asked.
    other_members: Vec<FileEntry>,
    /// The root's last parts, such as `data/train/` and `train/`, with which an id may begin.
    root_endings: Vec<String>,
}

pub enum FoundFile {
    /// An index into [`FileFinder::images`].
    Image(usize),
    /// A file that the listing leaves out, such as one with no extension.
    Unlisted(Box<FileEntry>),
}

/// An image that fits an id. The best fit sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FittingImage<'a> {
    fit: IdFit,
    name: &'a str,
    index: usize,
}

impl FileFinder {
    /// Lists the folder. An empty path lists nothing, as the working directory may hold anything.
    pub fn new(folder: &Location) -> Result<Self> {
        if matches!(&folder.0, LocationKind::Local(path) if path.as_os_str().is_empty()) {
            let listing = FileListing::empty(Tree::on_disk(Path::new("."))?);
            return Ok(Self::of_listing(None, listing));
        }
        // The list says which files are meant, so a misread name cannot merge classes.
        let root = Root::at(folder, NameEncoding::Cp437)?;
        let mut listing = root.list(Litter::Skip)?;
        if root.is_whole_archive() {
            listing.enter_wrapper();
        }
        Ok(Self::of_listing(Some(root), listing))
    }

    fn of_listing(root: Option<Root>, listing: FileListing) -> Self {
        let FileListing {
            tree,
            images,
            other_files,
            litter,
            ..
        } = listing;
        let mut other_members = Vec::new();
        if !tree.is_on_disk() {
            other_members.extend(other_files.into_iter().chain(litter));
            other_members.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        }
        let by_spelling = SpellingIndex::new(images.iter().map(|image| &*image.name));

        let path = name_of(&tree.root);
        let root_endings = path
            .match_indices('/')
            .map(|(slash, _)| format!("{}/", &path[slash + 1..]))
            .collect();
        Self {
            root,
            tree,
            images,
            by_spelling,
            other_members,
            root_endings,
        }
    }

    pub fn root(&self) -> Option<&Root> {
        self.root.as_ref()
    }

    /// Whether the id names any file that is there, or several.
    pub fn knows(&self, id: &str) -> bool {
        if check_id(id).is_err() {
            return false;
        }
        if self.root.is_none() {
            return self.tree.root.join(id).is_file();
        }
        // This is asked of cells that may be no ids, and one fit among a million is enough.
        self.fitting(id, IdScope::PathOrFileName).next().is_some()
            || !matches!(self.find(id), Ok(None))
    }

    /// Returns the id's file, or `None` if there is none. It is an error if two fit equally well.
    pub fn find(&self, id: &str) -> Result<Option<FoundFile>, String> {
        check_id(id)?;
        if self.root.is_none() {
            let file = FileEntry::unlisted(id.to_owned(), id);
            return Ok(Some(FoundFile::Unlisted(file.into())));
        }
        let id = if id.contains('\\') {
            Cow::Owned(id.replace('\\', "/"))
        } else {
            Cow::Borrowed(id)
        };
        let id = id.trim_start_matches("./");
        if let Some(found) = self.any_file(id, IdScope::PathOrFileName)? {
            return Ok(Some(found));
        }
        // The path may follow a slash, or the folder's own name.
        let relative = id.trim_start_matches('/');
        if relative != id
            && let Some(found) = self.any_file(relative, IdScope::Path)?
        {
            return Ok(Some(found));
        }
        for ending in &self.root_endings {
            if let Some((start, path)) = relative.split_at_checked(ending.len())
                && start.eq_ignore_ascii_case(ending)
                && let Some(found) = self.any_file(path, IdScope::Path)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn any_file(&self, id: &str, scope: IdScope) -> Result<Option<FoundFile>, String> {
        if let Some(index) = self.image(id, scope)? {
            return Ok(Some(FoundFile::Image(index)));
        }
        Ok(self
            .unlisted_file(id)
            .map(|file| FoundFile::Unlisted(file.into())))
    }

    /// Returns the index of the listed image that fits the id best.
    pub(super) fn image(&self, id: &str, scope: IdScope) -> Result<Option<usize>, String> {
        let mut fitting: SmallVec<[_; 2]> = self.fitting(id, scope).collect();
        fitting.sort_unstable();
        fitting.dedup();
        match &fitting[..] {
            [] => Ok(None),
            [best, next, ..] if best.name == next.name => {
                Err(format!("the archive has {} twice: unpack it", best.name))
            }
            [best, next, ..] if best.fit == next.fit => Err(unclear_id(id, best.name, next.name)),
            [best, ..] => Ok(Some(best.index)),
        }
    }

    fn fitting(&self, id: &str, scope: IdScope) -> impl Iterator<Item = FittingImage<'_>> {
        self.by_spelling
            .candidates(id, scope)
            .filter_map(move |index| {
                let name = &*self.images[index].name;
                Some(FittingImage {
                    fit: IdFit::of(name, id, scope)?,
                    name,
                    index,
                })
            })
    }

    /// A file that the listing leaves out can still be named by its exact path.
    fn unlisted_file(&self, path: &str) -> Option<FileEntry> {
        if self.root.as_ref().is_some_and(|root| !root.can_be_listed()) {
            // A request for each cell would take hours, so what looks like an image counts as one.
            if !has_image_extension(path) || path.starts_with('/') {
                return None;
            }
            return Some(FileEntry::unlisted(path.to_owned(), path));
        }
        if !self.tree.is_on_disk() {
            let index = self
                .other_members
                .binary_search_by(|member| (*member.name).cmp(path))
                .ok()?;
            return Some(self.other_members[index].clone());
        }
        if !self.tree.root.join(path).is_file() {
            return None;
        }
        Some(FileEntry::unlisted(name_of(path.as_ref()), path))
    }
}

fn check_id(id: &str) -> Result<(), &'static str> {
    if id.is_empty() {
        return Err("its id is empty");
    }
    if id.contains('\n') {
        return Err("its id spans lines: look for a stray quote");
    }
    Ok(())
}

pub(super) fn unclear_id(id: &str, one: &str, other: &str) -> String {
    format!("\"{id}\" could be {one} or {other}: give the whole path")
}
