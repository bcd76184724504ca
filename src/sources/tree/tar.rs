//! A plain tar archive, read in place. A tar inside it counts as a folder, as in ImageNet's download.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::time::SystemTime;

use crate::error::{Error, Result};
use crate::pipeline::runtime::read_at;
use crate::sources::files::version_of;
use crate::sources::listing::{has_image_extension, is_litter, text_of};
use crate::sources::side_by_side::side_by_side;
use crate::sources::tar_format::{BLOCK_BYTES, MOST_HEADER_BYTES, MOST_PADDING_BYTES, is_padding};

const MOST_LINKS_IN_A_ROW: usize = 8;

/// The file stays open, so that one which is replaced or deleted goes on giving what was listed.
pub(super) struct Tar {
    file: File,
    len_and_time: (u64, Option<SystemTime>),
    version: u64,
    bodies: Vec<Body>,
}

#[derive(Clone)]
enum Body {
    Bytes(Range<u64>),
    /// To this name. After opening, it is one that no file has.
    Link(Box<str>),
    Sparse,
}

type Member = (String, Body);

/// The oldest tars have no signature, so the checksum decides.
pub(super) fn is_header(block: &[u8]) -> bool {
    if block.len() != BLOCK_BYTES as usize {
        return false;
    }
    let stored = tar::Header::from_byte_slice(block);
    let mut summed = stored.clone();
    summed.set_cksum();
    stored.cksum().is_ok_and(|sum| summed.cksum().ok() == Some(sum))
}

fn len_and_time_of(file: &File) -> io::Result<(u64, Option<SystemTime>)> {
    file.metadata().map(|file| (file.len(), file.modified().ok()))
}

impl Tar {
    pub fn open(file: File) -> Result<(Self, Vec<String>)> {
        let (version, len_and_time) = (version_of(&file.metadata()?), len_and_time_of(&file)?);
        let mut members = members_in(&file, 0..len_and_time.0)?;
        let inner_tars = take_inner_tars(&file, &mut members);
        members.extend(members_of_all(&file, &inner_tars)?);
        follow_links(&mut members);
        let (names, bodies) = members.into_iter().unzip();
        Ok((Self { file, len_and_time, version, bodies }, names))
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn is_loose_link(&self, number: usize) -> bool {
        matches!(self.bodies[number], Body::Link(_))
    }

    pub fn with_member<T>(
        &self,
        number: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T>,
    ) -> Result<T> {
        let range = match &self.bodies[number] {
            Body::Bytes(range) => range.clone(),
            Body::Link(target) => {
                return Err(Error::data(format!(
                    "it is a link to {target}, which the archive lacks: pack with tar --dereference"
                )));
            }
            Body::Sparse => return Err(Error::data("it is a sparse file: pack without tar --sparse")),
        };
        let outcome = read(&mut Span { file: &self.file, range: range.clone() }, range.end - range.start);
        // A tar has no checksums to show that other bytes are now where the member was.
        if len_and_time_of(&self.file)? != self.len_and_time {
            return Err(
                Error::data("the archive has changed since it was opened: open it again").ending_pass()
            );
        }
        outcome
    }
}

/// Part of a file that threads share.
struct Span<'a> {
    file: &'a File,
    range: Range<u64>,
}

impl Read for Span<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.range.end - self.range.start).min(buffer.len() as u64) as usize;
        let count =
            if wanted == 0 { 0 } else { read_at(self.file, &mut buffer[..wanted], self.range.start)? };
        self.range.start += count as u64;
        Ok(count)
    }
}

/// Reads only the headers, and on past an end marker, since archives may have been joined.
fn members_in(file: &File, whole: Range<u64>) -> Result<Vec<Member>> {
    let (mut members, mut at, mut zeros) = (Vec::new(), whole.start, 0);
    let fault =
        |what: &str, at: u64| Error::data(format!("the tar archive is {what} at byte {at}: copy it again"));
    while at < whole.end {
        let mut headers = tar::Archive::new(Span { file, range: at..whole.end.min(at + MOST_HEADER_BYTES) });
        let entry = headers.entries()?.next().transpose().map_err(|cause| match cause.kind() {
            io::ErrorKind::Other | io::ErrorKind::UnexpectedEof => fault("damaged or truncated", at),
            _ => cause.into(),
        })?;
        let Some(mut entry) = entry else {
            (at, zeros) = (at + BLOCK_BYTES, zeros + BLOCK_BYTES);
            if zeros > MOST_PADDING_BYTES {
                break;
            }
            continue;
        };
        if !is_padding(zeros, at - whole.start) {
            break;
        }
        zeros = 0;
        let start = at + entry.raw_file_position();
        let stored = entry.header().entry_size()?;
        let len = if entry.header().entry_type().is_gnu_sparse() { stored } else { entry.size() };
        if len > whole.end - start {
            return Err(fault("truncated", whole.end));
        }
        members.extend(member_of(&mut entry, start..start + len));
        drop(entry);
        // A sparse file's map goes on in further blocks.
        at = headers.into_inner().range.start + len.next_multiple_of(BLOCK_BYTES);
    }
    if zeros == 0 {
        return Err(fault("truncated", whole.end));
    }
    if !is_padding(zeros, at - whole.start) {
        return Err(Error::data(format!(
            "the tar archive is unfinished at byte {}, where it has zeros in place of files: copy it again",
            at - zeros
        )));
    }
    Ok(members)
}

fn member_of(entry: &mut tar::Entry<impl Read>, range: Range<u64>) -> Option<Member> {
    let (mut name, kind) = (plain(&text_of(&entry.path_bytes())), entry.header().entry_type());
    let mut is_sparse = kind.is_gnu_sparse();
    if kind.is_file() {
        for attribute in entry.pax_extensions().ok().flatten().into_iter().flatten().flatten() {
            is_sparse |= attribute.key_bytes().starts_with(b"GNU.sparse.");
            if attribute.key_bytes() == b"GNU.sparse.name" {
                name = plain(&text_of(attribute.value_bytes()));
            }
        }
    }
    let target = || text_of(&entry.link_name_bytes().unwrap_or_default());
    if kind.is_dir() || entry.path_bytes().ends_with(b"/") {
        Some((format!("{name}/"), Body::Bytes(range)))
    } else if is_sparse {
        Some((name, Body::Sparse))
    } else if kind.is_hard_link() {
        // A file that tar is given twice is stored again as a link to itself.
        let target = plain(&target());
        (target != name).then(|| (name, Body::Link(target.into())))
    } else if kind.is_symlink() {
        let target = plain(&format!("{name}/../{}", target()));
        Some((name, Body::Link(target.into())))
    } else {
        (kind.is_file() || kind.is_contiguous()).then_some((name, Body::Bytes(range)))
    }
}

/// Without `.`, `..` and needless slashes.
fn plain(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Each one's stem and bytes. Beside images a tar is more likely a backup than a class, so it stays a file.
fn take_inner_tars(file: &File, members: &mut Vec<Member>) -> Vec<(String, Range<u64>)> {
    let is_hidden = |name: &str| name.split('/').any(|part| is_litter(part.as_ref()));
    let mut tars = Vec::new();
    if members.iter().any(|(name, _)| has_image_extension(name.as_ref()) && !is_hidden(name)) {
        return tars;
    }
    members.retain(|(name, body)| {
        let (Some((stem, "tar" | "TAR")), Body::Bytes(range)) = (name.rsplit_once('.'), body) else {
            return true;
        };
        let mut block = [0; BLOCK_BYTES as usize];
        let is_read = Span { file, range: range.clone() }.read_exact(&mut block).is_ok();
        let is_tar = is_read && !is_hidden(name) && (is_header(&block) || block == [0; BLOCK_BYTES as usize]);
        if is_tar {
            tars.push((stem.to_owned(), range.clone()));
        }
        !is_tar
    });
    tars
}

/// The members of each inner tar, in the folder that has its stem for a name.
fn members_of_all(file: &File, tars: &[(String, Range<u64>)]) -> Result<Vec<Member>> {
    let list = |share: Range<usize>| {
        let mut members = Vec::new();
        for (folder, range) in &tars[share] {
            let inner = members_in(file, range.clone())
                .map_err(|error| error.with_record(format!("{folder}.tar")))?;
            let own_folder = format!("{}/", folder.rsplit('/').next().unwrap_or(folder));
            let moved = |name: &str| format!("{folder}/{}", name.strip_prefix(&own_folder).unwrap_or(name));
            members.push((format!("{folder}/"), Body::Bytes(0..0)));
            members.extend(inner.into_iter().map(|(name, body)| match body {
                Body::Link(target) => (moved(&name), Body::Link(moved(&target).into())),
                Body::Bytes(_) | Body::Sparse => (moved(&name), body),
            }));
        }
        Ok(members)
    };
    Ok(side_by_side(tars.len(), 1, list)?.collect())
}

fn follow_links(members: &mut [Member]) {
    let links: Vec<_> =
        (0..members.len()).filter(|&number| matches!(members[number].1, Body::Link(_))).collect();
    if links.is_empty() {
        return;
    }
    let by_name: HashMap<_, _> = members.iter().map(|(name, body)| (name.as_str(), body)).collect();
    let follow = |&link: &usize| {
        let mut body = &members[link].1;
        for _ in 0..MOST_LINKS_IN_A_ROW {
            if let Body::Link(target) = body {
                body = by_name.get(&**target).unwrap_or(&body);
            }
        }
        body.clone()
    };
    let bodies: Vec<_> = links.iter().map(follow).collect();
    for (link, body) in links.into_iter().zip(bodies) {
        members[link].1 = body;
    }
}
