//! A plain tar archive, read in place. A tar inside it counts as a folder, as in ImageNet's
//! download.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::time::SystemTime;

use super::tar_members::{FileRange, TarBody, TarMember, is_tar_header, members_in};
use crate::error::{Error, Result};
use crate::sources::file_kinds::{has_hidden_part, has_image_extension};
use crate::sources::files::version_of;
use crate::sources::tar_format::BLOCK_BYTES;
use crate::sources::threads::map_in_parallel;

/// Links may form a loop.
const MOST_LINKS_IN_A_ROW: usize = 8;

pub struct TarFile {
    /// The file stays open, so one that is replaced or deleted goes on giving what was listed.
    file: File,
    /// Its length and its time of modification when it was listed.
    len: u64,
    modified: Option<SystemTime>,
    version: u64,
    /// Each member's body, by its number. A link that is left here leads to no file.
    bodies: Vec<TarBody>,
}

/// A tar that is a member of the outer one.
struct InnerTar {
    /// Its name without `.tar`, which is the folder that its members are put in.
    folder: String,
    range: Range<u64>,
}

impl TarFile {
    /// Lists the archive, and returns it with each member's name, by its number.
    pub fn open(file: File) -> Result<(Self, Vec<String>)> {
        let metadata = file.metadata()?;
        let mut members = members_in(&file, 0..metadata.len())?;
        // Beside images, a tar is more likely a backup than a class, so it stays a file.
        let is_image = |member: &TarMember| {
            has_image_extension(&member.name) && !has_hidden_part(&member.name)
        };
        if !members.iter().any(is_image) {
            members = with_inner_tars_as_folders(&file, members)?;
        }
        follow_links(&mut members);

        let (names, bodies) = members
            .into_iter()
            .map(|member| (member.name, member.body))
            .unzip();
        let tar = Self {
            file,
            len: metadata.len(),
            modified: metadata.modified().ok(),
            version: version_of(&metadata),
            bodies,
        };
        Ok((tar, names))
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn is_broken_link(&self, number: usize) -> bool {
        matches!(self.bodies[number], TarBody::Link(_))
    }

    /// Calls `read` with a member's bytes and its length.
    pub fn with_member<T>(
        &self,
        number: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T>,
    ) -> Result<T> {
        let range = match &self.bodies[number] {
            TarBody::Bytes(range) => range.clone(),
            TarBody::Link(target) => {
                return Err(Error::data(format!(
                    "it is a link to {target}, which the archive lacks: pack with tar --dereference"
                )));
            }
            TarBody::Sparse => {
                return Err(Error::data(
                    "it is a sparse file: pack without tar --sparse",
                ));
            }
        };
        let len = range.end - range.start;
        let outcome = read(
            &mut FileRange {
                file: &self.file,
                range,
            },
            len,
        );

        // A tar has no checksums to show that other bytes lie where the member was. The version
        // would not do here, since it also changes when the file is only renamed or deleted.
        let metadata = self.file.metadata()?;
        if metadata.len() != self.len || metadata.modified().ok() != self.modified {
            let reason = "the archive has changed since it was opened: open it again";
            return Err(Error::data(reason).ending_pass());
        }
        outcome
    }
}

/// Replaces each member that is a tar by the members of that.
fn with_inner_tars_as_folders(file: &File, outer: Vec<TarMember>) -> Result<Vec<TarMember>> {
    let mut members = Vec::new();
    let mut tars = Vec::new();
    for member in outer {
        match InnerTar::of(file, &member) {
            Some(tar) => tars.push(tar),
            None => members.push(member),
        }
    }
    let listed = map_in_parallel(tars.len(), 1, |index| tars[index].members(file))?;
    members.extend(listed.into_iter().flatten());
    Ok(members)
}

impl InnerTar {
    /// Returns `None` unless the member is a tar by both name and content. `model.pth.tar` is not.
    fn of(file: &File, member: &TarMember) -> Option<Self> {
        let TarBody::Bytes(range) = &member.body else {
            return None;
        };
        let (folder, extension) = member.name.rsplit_once('.')?;
        if !matches!(extension, "tar" | "TAR") || has_hidden_part(&member.name) {
            return None;
        }
        let mut block = [0; BLOCK_BYTES as usize];
        FileRange {
            file,
            range: range.clone(),
        }
        .read_exact(&mut block)
        .ok()?;
        let is_empty_tar = block.iter().all(|&byte| byte == 0);
        if !is_tar_header(&block) && !is_empty_tar {
            return None;
        }
        Some(Self {
            folder: folder.to_owned(),
            range: range.clone(),
        })
    }

    /// Lists its members, under the names that they have in the outer archive.
    fn members(&self, file: &File) -> Result<Vec<TarMember>> {
        let folder = &self.folder;
        let mut members = members_in(file, self.range.clone())
            .map_err(|error| error.with_record(format!("{folder}.tar")))?;

        // `n01.tar` may hold `1.jpg` or `n01/1.jpg`. Both become `n01/1.jpg`.
        let own_folder = format!("{}/", folder.rsplit('/').next().unwrap_or(folder));
        let moved = |name: &str| {
            format!(
                "{folder}/{}",
                name.strip_prefix(&own_folder).unwrap_or(name)
            )
        };
        for member in &mut members {
            member.name = moved(&member.name);
            if let TarBody::Link(target) = &mut member.body {
                *target = moved(target).into();
            }
        }
        // The folder is there even if the tar is empty, so that its class keeps its number.
        members.push(TarMember {
            name: format!("{folder}/"),
            body: TarBody::Bytes(0..0),
        });
        Ok(members)
    }
}

/// Gives each link the body of the member that it leads to, if there is one.
fn follow_links(members: &mut [TarMember]) {
    let is_link = |&number: &usize| matches!(members[number].body, TarBody::Link(_));
    let links: Vec<_> = (0..members.len()).filter(is_link).collect();
    if links.is_empty() {
        return;
    }
    let by_name: HashMap<_, _> = members
        .iter()
        .map(|member| (&*member.name, &member.body))
        .collect();
    let mut bodies = Vec::with_capacity(links.len());
    for &link in &links {
        let mut body = &members[link].body;
        for _ in 0..MOST_LINKS_IN_A_ROW {
            let TarBody::Link(target) = body else { break };
            let Some(next) = by_name.get(&**target) else {
                break;
            };
            body = next;
        }
        bodies.push(body.clone());
    }
    for (link, body) in links.into_iter().zip(bodies) {
        members[link].body = body;
    }
}
