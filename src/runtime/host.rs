//! This process's share of the host: the default budgets.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

/// More buffering than this buys no speed.
const MOST_DEFAULT_MEMORY: u64 = 2 << 30;

pub(super) struct Share {
    pub threads: usize,
    pub memory: usize,
}

pub(super) static SHARE: LazyLock<Share> = LazyLock::new(|| {
    // The standard library honours the affinity mask and cgroup CPU quotas.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let ranks = std::env::var("LOCAL_WORLD_SIZE").ok().and_then(|ranks| ranks.trim().parse().ok());
    divide(cores, memory_limit(Path::new("/")), ranks.unwrap_or(1))
});

fn divide(cores: usize, memory: Option<u64>, ranks: usize) -> Share {
    let ranks = ranks.max(1);
    let quarter = memory.map_or(u64::MAX, |bytes| bytes / 4 / ranks as u64);
    Share { threads: (cores / ranks).max(1), memory: quarter.min(MOST_DEFAULT_MEMORY) as usize }
}

/// The least of the machine's memory and the limits of this process's cgroup and its parents.
fn memory_limit(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let installed = read(Path::new("proc/meminfo")).lines().find_map(|line| {
        let kilobytes = line.strip_prefix("MemTotal:")?.trim().strip_suffix(" kB")?;
        Some(kilobytes.parse::<u64>().ok()? * 1024)
    });
    let mut limits = Vec::from_iter(installed);
    for line in read(Path::new("proc/self/cgroup")).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            limits.extend(read(&Path::new(mount).join(group).join(file)).trim().parse::<u64>());
        }
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        memory_limit(root.path())
    }

    #[test]
    fn the_tightest_limit_wins() {
        let installed = ("proc/meminfo", "MemTotal:    8000 kB\nMemFree: 1 kB\n");
        assert_eq!(limit_with(&[]), None);
        assert_eq!(limit_with(&[installed]), Some(8_192_000));
        let version_2 = [
            installed,
            ("proc/self/cgroup", "0::/job/task\n"),
            ("sys/fs/cgroup/job/task/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "5000\n"),
        ];
        assert_eq!(limit_with(&version_2), Some(5000));
        let version_1_in_a_container = [
            installed,
            ("proc/self/cgroup", "5:cpu:/x\n4:memory:/docker/abc\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"),
        ];
        assert_eq!(limit_with(&version_1_in_a_container), Some(7000));
    }

    #[test]
    fn ranks_divide_the_host() {
        let share = divide(64, Some(16 << 30), 8);
        assert_eq!((share.threads, share.memory), (8, 512 << 20));
        let share = divide(2, None, 8);
        assert_eq!((share.threads, share.memory), (1, 2 << 30));
    }
}
