//! `Device::auto()` under environment variables, which need a process each.

use std::process::Command;

use feedline::Device;

use crate::harness::{Suite, tests};
use crate::{inverting, plain_batches};

const REPORT: &str = "FEEDLINE_TEST_REPORT_DEVICE";
/// A backend that feedline never uses, which leaves it no adapter on any machine.
const NO_ADAPTER: (&str, &str) = ("WGPU_BACKEND", "noop");

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        without_an_adapter_auto_is_the_cpu,
        a_device_that_cannot_be_had_is_an_error,
    );
    tests!(suite.on_gpu: only_a_request_gets_a_software_adapter);
}

/// In a child process: prints the device that ran a batch, or why none did.
pub fn report_if_asked() {
    if std::env::var_os(REPORT).is_some() {
        let device = Device::auto();
        match plain_batches(1)
            .augment_on(&device, &inverting())
            .epoch(0)
            .next()
            .unwrap()
        {
            Ok(_) => print!("{device}"),
            Err(error) => print!("{error}"),
        }
        std::process::exit(0);
    }
}

fn device_with(variables: &[(&str, &str)]) -> String {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child
        .env(REPORT, "1")
        .env_remove("FEEDLINE_DEVICE")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn without_an_adapter_auto_is_the_cpu() {
    assert!(device_with(&[NO_ADAPTER]).starts_with("CPU ("));
}

fn a_device_that_cannot_be_had_is_an_error() {
    for (variable, cause) in [
        (("FEEDLINE_DEVICE", "gpu"), "no GPU adapter was found"),
        (("FEEDLINE_DEVICE", "gpu:0"), "there is no such GPU"),
        (
            ("FEEDLINE_DEVICE", "tpu"),
            "it must be auto, cpu, gpu or gpu:N",
        ),
        (("FEEDLINE_SIMD", "mmx"), "this processor has"),
    ] {
        let message = device_with(&[NO_ADAPTER, variable]);
        assert!(
            message.contains(variable.0) && message.contains(cause),
            "{message}"
        );
    }
}

fn only_a_request_gets_a_software_adapter(best: &Device) {
    assert!(!device_with(&[]).contains("software"));
    assert_eq!(device_with(&[("FEEDLINE_DEVICE", "gpu")]), best.to_string());
    assert!(device_with(&[("FEEDLINE_DEVICE", "cpu")]).starts_with("CPU ("));
}
