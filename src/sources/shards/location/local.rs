//! Finds the files on disk that a pattern names.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::shard::Shard;
use crate::error::{Error, Result};
use crate::sources::files::check_is_no_url;
use crate::sources::shards::pattern::expand_braces;

/// Returns the shards in the order of the braces, and a wildcard's in the order of their names.
pub fn matching(pattern: &Path) -> Result<Vec<Shard>> {
    check_may_name_files(pattern)?;
    // What exists is taken as it is spelled, whatever signs its name has.
    let base = pattern
        .ancestors()
        .skip(1)
        .find(|folder| folder.is_dir())
        .unwrap_or(Path::new(""));
    let rest = pattern.strip_prefix(base).unwrap_or(pattern);
    if pattern.exists() {
        return Ok(vec![Shard::local(base, rest)?]);
    }
    let spellings =
        expand_braces(&rest.to_string_lossy()).map_err(|error| error.with_file(pattern))?;
    let mut shards = Vec::new();
    for spelling in spellings {
        let found = files_under(base, &spelling)?;
        if found.is_empty() {
            return Err(Error::io(base.join(spelling), "there is no such file"));
        }
        shards.extend(found);
    }
    Ok(shards)
}

fn check_may_name_files(pattern: &Path) -> Result<()> {
    check_is_no_url(pattern)?;
    if pattern.is_dir() {
        let reason = "it is a folder: name its shards with a pattern, such as FOLDER/train-*";
        return Err(Error::invalid(reason).with_file(pattern));
    }
    Ok(())
}

/// Returns the files under `base` that a pattern without braces matches, but for hidden ones.
fn files_under(base: &Path, pattern: &str) -> Result<Vec<Shard>> {
    let whole = escaped(base).join(pattern);
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let paths = glob::glob_with(&whole.to_string_lossy(), options)
        .map_err(|cause| Error::invalid(cause.msg).with_file(base.join(pattern)))?;
    let mut shards = Vec::new();
    for path in paths {
        let path = path.map_err(|cause| Error::io(cause.path(), cause.error().to_string()))?;
        if path.is_dir() {
            continue;
        }
        // The matches do not keep a leading "./".
        let base = if path.starts_with(base) {
            base
        } else {
            base.strip_prefix(".").unwrap_or(base)
        };
        shards.push(Shard::local(
            base,
            path.strip_prefix(base).unwrap_or(&path),
        )?);
    }
    Ok(shards)
}

/// Returns a pattern that matches just `folder`.
fn escaped(folder: &Path) -> PathBuf {
    let parts = folder.components().map(|part| match part {
        Component::Normal(name) => Pattern::escape(&name.to_string_lossy()).into(),
        // A Windows prefix is never a pattern, though it may hold a `?`.
        other => other.as_os_str().to_owned(),
    });
    parts.collect()
}
