//! What the file system under a folder allows.

use std::io;
use std::path::Path;

/// How many more bytes may be written unasked, which is never the disk's last tenth.
/// It is negative if that tenth is already in use.
pub(crate) fn spare_bytes(folder: &Path) -> io::Result<i64> {
    let disk = fs4::statvfs(folder)?;
    Ok(spare_of(disk.available_space(), disk.total_space()))
}

fn spare_of(available: u64, total: u64) -> i64 {
    // Some network file systems report exabytes.
    let available = i64::try_from(available).unwrap_or(i64::MAX);
    available - total.div_ceil(10) as i64
}

/// The size past which a write kills the process, from `ulimit -f`.
pub(crate) fn largest_file() -> Option<u64> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    #[cfg(not(unix))]
    return None;
}

/// Gives a file name to the processes that can append to one file in this folder, which are those
/// under one kernel.
///
/// Appends from two hosts overwrite each other on NFS, so each host has its own name. A local disk
/// has one name for all, since a container gets a new host name with each run.
pub(crate) fn name_of_writers(folder: &Path) -> String {
    name_on(
        kind_of(folder),
        &gethostname::gethostname().to_string_lossy(),
    )
}

fn name_on(kind: FileSystemKind, host: &str) -> String {
    if kind != FileSystemKind::MayBeShared {
        return "local".to_owned();
    }
    let is_plain = |sign: char| sign.is_ascii_alphanumeric() || sign == '.';
    format!("host-{}", host.replace(|sign| !is_plain(sign), "-"))
}

pub(super) fn is_in_memory(folder: &Path) -> bool {
    kind_of(folder) == FileSystemKind::Memory
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux is asked")
)]
enum FileSystemKind {
    LocalDisk,
    Memory,
    MayBeShared,
}

#[cfg(target_os = "linux")]
fn kind_of(folder: &Path) -> FileSystemKind {
    const EXT: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683e;
    const F2FS: u32 = 0xf2f5_2010;
    const ZFS: u32 = 0x2fc1_2fc1;
    const OVERLAY: u32 = 0x794c_7630;
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    match rustix::fs::statfs(folder).map(|found| found.f_type as u32) {
        Ok(EXT | XFS | BTRFS | F2FS | ZFS | OVERLAY) => FileSystemKind::LocalDisk,
        Ok(TMPFS | RAMFS) => FileSystemKind::Memory,
        _ => FileSystemKind::MayBeShared,
    }
}

#[cfg(not(target_os = "linux"))]
fn kind_of(_: &Path) -> FileSystemKind {
    FileSystemKind::MayBeShared
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_tenth_is_not_spare() {
        assert_eq!(
            [1000, 101, 100, 0].map(|available| spare_of(available, 1000)),
            [900, 1, 0, -100]
        );
        assert!(spare_of(u64::MAX, u64::MAX) > 0);
    }

    #[test]
    fn hosts_share_a_name_only_on_a_local_disk() {
        assert_eq!(
            name_on(FileSystemKind::LocalDisk, "container-1"),
            name_on(FileSystemKind::LocalDisk, "container-2")
        );
        assert_eq!(
            name_on(FileSystemKind::MayBeShared, "node-1.cluster"),
            "host-node-1.cluster"
        );
        assert_eq!(
            name_on(FileSystemKind::MayBeShared, "../local"),
            "host-..-local"
        );
    }
}
