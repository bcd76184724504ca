//! This process's share of the host: the default budgets.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::ranks;

/// More buffering than this buys no speed.
const MOST_DEFAULT_MEMORY: u64 = 2 << 30;

/// What one rank may use by default.
pub(super) struct HostShare {
    pub threads: usize,
    pub memory: usize,
}

struct Host {
    /// The cores that this process may use.
    cores: usize,
    /// The cores that the host's ranks divide. They are more, if this one is pinned to some of
    /// them.
    shared_cores: usize,
    memory: Option<u64>,
}

pub(super) fn share() -> HostShare {
    static HOST: LazyLock<Host> = LazyLock::new(|| {
        let root = Path::new("/");
        // The standard library honours the affinity mask and cgroup CPU quotas.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shared_cores = cores_before_pinning(root, cores).unwrap_or(cores);
        Host {
            cores,
            shared_cores,
            memory: memory_limit(root),
        }
    });
    HOST.divide(ranks::local().count)
}

impl Host {
    fn divide(&self, ranks: usize) -> HostShare {
        let quarter = self
            .memory
            .map_or(u64::MAX, |bytes| bytes / 4 / ranks as u64);
        let threads = (self.shared_cores / ranks).clamp(1, self.cores);
        HostShare {
            threads,
            memory: quarter.min(MOST_DEFAULT_MEMORY) as usize,
        }
    }
}

/// A process's folder in Linux's `/proc`.
struct ProcessFolder(PathBuf);

impl ProcessFolder {
    fn status(&self, key: &str) -> Option<String> {
        let bytes = fs::read(self.0.join("status")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        text.lines()
            .find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()))
    }

    fn parent(&self) -> Option<Self> {
        Some(Self(self.0.with_file_name(self.status("PPid:")?)))
    }

    /// Counts the bits of its affinity mask, which is in hexadecimal.
    fn allowed_cores(&self) -> Option<usize> {
        let mask = self.status("Cpus_allowed:")?;
        let digits = mask.chars().filter_map(|digit| digit.to_digit(16));
        Some(digits.map(|digit| digit.count_ones() as usize).sum())
    }

    fn has_variable(&self, variable: &str) -> bool {
        let environment = fs::read(self.0.join("environ")).unwrap_or_default();
        let start = format!("{variable}=");
        environment
            .split(|&byte| byte == 0)
            .any(|pair| pair.starts_with(start.as_bytes()))
    }
}

/// Gives the launcher's cores, if pinning is what leaves this process only `cores`.
fn cores_before_pinning(root: &Path, cores: usize) -> Option<usize> {
    let own = ProcessFolder(root.join("proc/self"));
    if own.allowed_cores()? != cores {
        // A quota limits it, and that is the whole job's.
        return None;
    }
    let mut launcher = own.parent()?;
    // A shell between the launcher and this process belongs to the rank, and has its variable too.
    if let Some(variable) = ranks::LOCAL_RANK_VARIABLES
        .into_iter()
        .find(|name| own.has_variable(name))
    {
        while launcher.has_variable(variable) {
            launcher = launcher.parent()?;
        }
    }
    let launchers_cores = launcher.allowed_cores()?;
    if launchers_cores <= cores {
        return None;
    }
    Some(launchers_cores)
}

/// Gives the least of the machine's memory and the limits of this process's cgroup and its parents.
fn memory_limit(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let installed = read(Path::new("proc/meminfo")).lines().find_map(|line| {
        let kilobytes = line.strip_prefix("MemTotal:")?.trim().strip_suffix(" kB")?;
        Some(kilobytes.parse::<u64>().ok()? * 1024)
    });
    let mut limits = Vec::from_iter(installed);
    for line in read(Path::new("proc/self/cgroup")).lines() {
        // A line is a number, the controllers and the group. Version 2 names no controllers.
        let (file, folder, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("memory.max", "sys/fs/cgroup", group),
            [_, "memory", group] => ("memory.limit_in_bytes", "sys/fs/cgroup/memory", group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            // A group without a limit says "max".
            let limit = read(&Path::new(folder).join(group).join(file));
            limits.extend(limit.trim().parse::<u64>());
        }
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn root_with(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    fn limit_with(files: &[(&str, &str)]) -> Option<u64> {
        memory_limit(root_with(files).path())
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
        let share = Host {
            cores: 64,
            shared_cores: 64,
            memory: Some(16 << 30),
        }
        .divide(8);
        assert_eq!((share.threads, share.memory), (8, 512 << 20));
        let share = Host {
            cores: 2,
            shared_cores: 2,
            memory: None,
        }
        .divide(8);
        assert_eq!((share.threads, share.memory), (1, 2 << 30));
    }

    #[test]
    fn pinned_cores_are_not_divided_again() {
        let threads_of_four_ranks = |own: &str, launchers: &str, cores| {
            let root = root_with(&[
                (
                    "proc/self/status",
                    &format!("PPid:\t20\nCpus_allowed:\t{own}\n"),
                ),
                ("proc/self/environ", "A=1\0LOCAL_RANK=1\0SLURM_LOCALID=0\0"),
                (
                    "proc/20/status",
                    &format!("PPid:\t10\nCpus_allowed:\t{own}\n"),
                ),
                ("proc/20/environ", "LOCAL_RANK=1\0SLURM_LOCALID=0\0"),
                (
                    "proc/10/status",
                    &format!("PPid:\t1\nCpus_allowed:\t{launchers}\n"),
                ),
                ("proc/10/environ", "SLURM_LOCALID=0\0"),
            ]);
            let shared_cores = cores_before_pinning(root.path(), cores).unwrap_or(cores);
            Host {
                cores,
                shared_cores,
                memory: None,
            }
            .divide(4)
            .threads
        };
        let all = "ffffffff,ffffffff";
        assert_eq!(
            threads_of_four_ranks("00000000,ffff0000", all, 16),
            16,
            "each rank has its own"
        );
        assert_eq!(
            threads_of_four_ranks("00000000,ffffffff", all, 32),
            16,
            "two ranks share a socket"
        );
        assert_eq!(
            threads_of_four_ranks("00000000,0000ffff", "00000000,0000ffff", 16),
            4,
            "the job is pinned"
        );
        assert_eq!(
            threads_of_four_ranks(all, all, 8),
            2,
            "a quota is the whole job's"
        );
    }
}
