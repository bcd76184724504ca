//! A test runner that can report a test as skipped, which the built-in one cannot decide at run time.

use std::path::PathBuf;
use std::sync::LazyLock;

use feedline::Device;
use libtest_mimic::{Arguments, Trial};

static GPU: LazyLock<Option<Device>> = LazyLock::new(|| Device::gpu().ok());

/// Adds functions under their own names: `tests!(suite.on_gpu: first, second)`.
#[allow(unused_macros, reason = "each test binary uses some of this module")]
macro_rules! tests {
    ($suite:ident.$how:ident: $($test:ident),* $(,)?) => { $($suite.$how(stringify!($test), $test);)* };
}
#[allow(unused_imports, reason = "each test binary uses some of this module")]
pub(crate) use tests;

#[derive(Default)]
pub struct Suite(Vec<Trial>);

#[allow(dead_code, reason = "each test binary uses some of these")]
impl Suite {
    pub fn add(&mut self, name: impl Into<String>, is_skipped: bool, test: impl FnOnce() + Send + 'static) {
        let run = move || {
            test();
            Ok(())
        };
        self.0.push(Trial::test(name, run).with_ignored_flag(is_skipped));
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

    /// A test of the real files under `FEEDLINE_TEST_DATA`, skipped without them.
    pub fn on_real_data(&mut self, name: &str, test: impl FnOnce(PathBuf) + Send + 'static) {
        let folder = std::env::var_os("FEEDLINE_TEST_DATA");
        self.add(format!("{name} (real_data)"), folder.is_none(), || {
            test(folder.expect("FEEDLINE_TEST_DATA is not set").into())
        });
    }

    pub fn run(self) -> ! {
        libtest_mimic::run(&Arguments::from_args(), self.0).exit()
    }
}
