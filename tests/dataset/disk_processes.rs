//! The disk cache under real processes: killed, side by side, and unable to write.
//!
//! Each test runs again as its own child, which finds the cache's folder in the environment.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use feedline::{Dataset, DiskCache};

use crate::disk_cache::files_in;
use crate::support::{Counter, wait_until};

const FOLDER_VARIABLE: &str = "FEEDLINE_TEST_CACHE";
const LEN: usize = 24;
const ENTRY_BYTES: usize = 100_000;

fn folder_if_child() -> Option<PathBuf> {
    std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from)
}

/// Killed when dropped, so that a failed test leaves no process.
struct Process(Child);

impl Process {
    fn start(test: &str, folder: &Path) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--exact", &format!("disk_processes::{test}")])
            .env(FOLDER_VARIABLE, folder);
        Self(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    fn succeeds(mut self) -> bool {
        self.0.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Checks every value of one pass, and returns how many of them were computed.
fn checked_pass(folder: &Path, stream: bool) -> usize {
    let content = |index: usize| format!("{index:10}").repeat(ENTRY_BYTES / 10);
    let input = if stream {
        Dataset::from_generator(|| 0..LEN)
    } else {
        Dataset::range(0..LEN)
    };
    let calls = Counter::default();
    let cached = input
        .map(calls.counting())
        .map(content)
        .cache_on_disk(&DiskCache::new(folder, "").unchecked());
    assert!(
        cached
            .epoch(0)
            .map(Result::unwrap)
            .eq((0..LEN).map(content))
    );
    calls.get()
}

fn is_unfinished(file: &Path) -> bool {
    file.parent().unwrap().ends_with("unfinished")
}

#[test]
fn a_writer_that_is_killed_leaves_only_whole_entries() {
    if let Some(folder) = folder_if_child() {
        loop {
            checked_pass(&folder, false);
            // Keeps it writing until it is killed.
            files_in(&folder)
                .iter()
                .step_by(2)
                .for_each(|file| std::fs::remove_file(file).unwrap());
        }
    }
    let mut kills_in_mid_write = 0;
    for attempt in 0..500 {
        let folder = tempfile::tempdir().unwrap();
        let writer = Process::start(
            "a_writer_that_is_killed_leaves_only_whole_entries",
            folder.path(),
        );
        wait_until("it is writing", || {
            let files = files_in(folder.path());
            files.len() > attempt % 12 && files.iter().any(|file| is_unfinished(file))
        });
        drop(writer);
        let (unfinished, whole): (Vec<_>, _) = files_in(folder.path())
            .into_iter()
            .partition(|file| is_unfinished(file));
        assert_eq!(
            [(); 2].map(|()| checked_pass(folder.path(), false)),
            [LEN - whole.len(), 0]
        );
        kills_in_mid_write += usize::from(!unfinished.is_empty());
        if kills_in_mid_write == 3 {
            return;
        }
    }
    panic!("too few kills landed in a write");
}

#[test]
fn two_processes_fill_one_cache_at_once() {
    if let Some(folder) = folder_if_child() {
        for round in 0..4 {
            let meeting = folder.join(format!("meeting {round}"));
            std::fs::create_dir_all(&meeting).unwrap();
            std::fs::write(meeting.join(std::process::id().to_string()), "").unwrap();
            wait_until("both are here", || files_in(&meeting).len() == 2);
            checked_pass(&folder.join(round.to_string()), round % 2 == 0);
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let both =
        [(); 2].map(|()| Process::start("two_processes_fill_one_cache_at_once", folder.path()));
    assert_eq!(both.map(Process::succeeds), [true; 2]);
    for round in 0..4 {
        assert_eq!(
            checked_pass(&folder.path().join(round.to_string()), round % 2 == 0),
            0
        );
    }
}

#[test]
fn writes_that_fail_cost_only_recomputing() {
    if let Some(folder) = folder_if_child() {
        let half_an_entry = ENTRY_BYTES as libc::rlim_t / 2;
        let limit = libc::rlimit {
            rlim_cur: half_an_entry,
            rlim_max: half_an_entry,
        };
        // SAFETY: ignoring a signal installs no handler, and `limit` outlives the call.
        #[allow(unsafe_code)]
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
        }
        assert_eq!(
            [false, false, true, true].map(|stream| checked_pass(&folder, stream)),
            [LEN; 4]
        );
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(Process::start("writes_that_fail_cost_only_recomputing", folder.path()).succeeds());
    assert_eq!(
        folder.path().read_dir().unwrap().count(),
        2,
        "the child should have opened both caches"
    );
    assert_eq!(files_in(folder.path()), [] as [PathBuf; 0]);
    assert_eq!(
        [(); 2].map(|()| checked_pass(folder.path(), true)),
        [LEN, 0]
    );
}
