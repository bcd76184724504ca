//! A test runner that can decide at run time to skip a test, which the built-in one cannot.
//!
//! If a test hangs, the program ends with that test's name.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use feedline::Device;
use libtest_mimic::{Arguments, Trial};

/// After this long a test counts as hanging. `FEEDLINE_TEST_TIMEOUT` gives another limit.
const SECONDS_A_TEST: u64 = 600;

static GPU: LazyLock<Option<Device>> = LazyLock::new(|| Device::gpu().ok());

/// Adds functions under their own names: `tests!(suite.on_gpu: first, second)`.
///
/// With `tests!(suite.on_gpu in group: first, second)`, each name starts with `group::`.
#[allow(unused_macros, reason = "each test binary uses some of this module")]
macro_rules! tests {
    ($suite:ident.$how:ident: $($test:ident),* $(,)?) => {
        $($suite.$how(stringify!($test), $test);)*
    };
    ($suite:ident.$how:ident in $group:ident: $($test:ident),* $(,)?) => {
        $($suite.$how(concat!(stringify!($group), "::", stringify!($test)), $test);)*
    };
}
#[allow(unused_imports, reason = "each test binary uses some of this module")]
pub(crate) use tests;

#[derive(Default)]
pub struct Suite(Vec<Trial>);

#[allow(dead_code, reason = "each test binary uses some of these")]
impl Suite {
    pub fn add(
        &mut self,
        name: impl Into<String>,
        is_skipped: bool,
        test: impl FnOnce() + Send + 'static,
    ) {
        let name = name.into();
        let watched = name.clone();
        let run = move || {
            let _running = watch(watched);
            test();
            Ok(())
        };
        self.0
            .push(Trial::test(name, run).with_ignored_flag(is_skipped));
    }

    pub fn plain(&mut self, name: &str, test: impl FnOnce() + Send + 'static) {
        self.add(name, false, test);
    }

    pub fn on_cpu(&mut self, name: &str, test: impl FnOnce(&Device) + Send + 'static) {
        self.add(format!("{name} (cpu)"), false, || test(&Device::cpu()));
    }

    /// Without an adapter the test is skipped or, if `FEEDLINE_REQUIRE_GPU` is set, fails.
    pub fn on_gpu(&mut self, name: &str, test: impl FnOnce(&Device) + Send + 'static) {
        let is_skipped = GPU.is_none() && std::env::var_os("FEEDLINE_REQUIRE_GPU").is_none();
        self.add(format!("{name} (gpu)"), is_skipped, || {
            test(GPU.as_ref().expect("there is no GPU adapter"))
        });
    }

    pub fn on_both(&mut self, name: &str, test: impl FnOnce(&Device) + Clone + Send + 'static) {
        self.on_cpu(name, test.clone());
        self.on_gpu(name, test);
    }

    /// Adds a test of the real files under `FEEDLINE_TEST_DATA`. Without them it is skipped.
    pub fn on_real_data(&mut self, name: &str, test: impl FnOnce(PathBuf) + Send + 'static) {
        let folder = std::env::var_os("FEEDLINE_TEST_DATA");
        self.add(format!("{name} (real_data)"), folder.is_none(), || {
            test(folder.expect("FEEDLINE_TEST_DATA is not set").into())
        });
    }

    /// Runs the tests that `arguments` select again, at each of x86's SIMD levels. Only a new
    /// process can safely choose one, and its output must hold `proof`. A level that the processor
    /// lacks is skipped.
    pub fn at_each_simd_level(
        &mut self,
        name: &str,
        proof: &'static str,
        arguments: &'static [&str],
        variables: &'static [(&str, &str)],
    ) {
        #[cfg(target_arch = "x86_64")]
        let levels = [
            ("avx512", is_x86_feature_detected!("avx512bw")),
            ("avx2", is_x86_feature_detected!("avx2")),
            ("sse4.2", is_x86_feature_detected!("sse4.2")),
            ("sse2", true),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = ["avx512", "avx2", "sse4.2", "sse2"].map(|level| (level, false));
        for (level, is_there) in levels {
            self.add(format!("{name}_with_{level}"), !is_there, move || {
                let variables = [variables, &[("FEEDLINE_SIMD", level)]].concat();
                let printed = run_again(arguments, &variables);
                assert!(printed.contains(proof), "{printed}");
            });
        }
    }

    pub fn run(self) -> ! {
        // `.cargo/config.toml` does this too, but yields to the developer's own setting.
        // SAFETY: no test has started, so no other thread of this program reads the environment.
        #[allow(unsafe_code)]
        unsafe {
            std::env::set_var("FEEDLINE_CACHE_DIR", "off");
        }
        libtest_mimic::run(&Arguments::from_args(), self.0).exit()
    }
}

/// Runs this program in another process, which must succeed, and returns what that printed.
fn run_again(arguments: &[&str], variables: &[(&str, &str)]) -> String {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child
        .args(arguments)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{printed}");
    printed
}

/// Ends the process unless the result is dropped in time.
fn watch(name: String) -> mpsc::Sender<()> {
    let seconds =
        std::env::var("FEEDLINE_TEST_TIMEOUT").map_or(SECONDS_A_TEST, |text| text.parse().unwrap());
    let (running, ended) = mpsc::channel();
    std::thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(seconds)) == Err(RecvTimeoutError::Timeout) {
            eprintln!("\n{name} hangs: it has run for {seconds} s");
            // `exit` would run handlers, which may wait for what the test holds.
            std::process::abort();
        }
    });
    running
}
