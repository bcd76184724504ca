//! Tells each file's class from its name.

use std::collections::{BTreeSet, HashMap};

use super::FolderOptions;
use crate::error::{Error, Result};
use crate::language::spelled;
use crate::sources::classes::{Classes, LabelPattern, MOST_CLASS_INDEX};
use crate::sources::listing::is_visible_litter;
use crate::sources::tree::Entry;

pub(super) const LAYOUT: &str =
    "it must have one subfolder of images for each class, such as Cat/1.jpg and Dog/1.jpg";

/// For images whose folders do not tell their classes.
pub(super) fn other_ways_to_label() -> String {
    format!(
        "for labels in a list, use Manifest; for labels in the files' names, {}; and for none, {}",
        spelled("ImageFolder::options().label_pattern", "label_pattern="),
        spelled("ImageFolder::unlabelled", "ImageFolder.unlabelled"),
    )
}

/// The classes, and each file's label.
pub(super) fn of(files: &[Entry], options: &FolderOptions) -> Result<(Classes, Vec<usize>)> {
    let pattern = options.label_pattern.as_deref().map(LabelPattern::new).transpose()?;
    let mut found = Vec::with_capacity(files.len());
    for file in files {
        found.push(match &pattern {
            Some(pattern) => pattern.label_in(&file.name).map_err(Error::invalid)?,
            None => top_folder_of(&file.name)?,
        });
    }
    let distinct = || found.iter().copied().collect::<BTreeSet<_>>();
    let classes = match (&options.classes, options.is_numeric) {
        (Some(_), true) => return Err(Error::invalid("give the list of classes, or numeric, but not both")),
        (Some(names), false) => Classes::named(names.clone())?,
        (None, true) => by_value(distinct())?,
        (None, false) => Classes::named(distinct().into_iter().map(str::to_owned).collect())?,
    };

    let may_be_nested = pattern.is_none() && classes.names.iter().any(|class| class.contains('/'));
    let mut labels = Vec::with_capacity(files.len());
    for (file, class) in files.iter().zip(found) {
        let label = if may_be_nested { innermost(&file.name, &classes) } else { classes.index_of(class) };
        labels.push(label.ok_or_else(|| {
            let folder = file.name.rsplit_once('/').filter(|_| may_be_nested);
            let class = folder.map_or(class, |(folder, _)| folder);
            Error::invalid(format!("\"{class}\" is not in the list of classes, and has {}", file.name))
        })?);
    }
    Ok((classes, labels))
}

fn top_folder_of(name: &str) -> Result<&str> {
    let stray = || format!("{name} is in no class's subfolder: {LAYOUT}; {}", other_ways_to_label());
    name.split_once('/').map(|(folder, _)| folder).ok_or_else(|| Error::invalid(stray()))
}

fn innermost(name: &str, classes: &Classes) -> Option<usize> {
    name.rmatch_indices('/').find_map(|(end, _)| classes.index_of(&name[..end]))
}

pub(super) fn value_of(class: &str) -> Option<usize> {
    class.parse().ok().filter(|&value| value <= MOST_CLASS_INDEX && !class.starts_with('+'))
}

fn by_value(names: BTreeSet<&str>) -> Result<Classes> {
    let mut indices = HashMap::new();
    for name in names {
        let cure = if is_visible_litter(name) {
            "leave it out with skip_litter"
        } else {
            "give the list of classes"
        };
        let reason = || format!("\"{name}\" is no class index, which numeric needs: {cure}");
        indices.insert(name.to_owned(), value_of(name).ok_or_else(|| Error::invalid(reason()))?);
    }
    Ok(Classes::of_numbers(indices))
}
