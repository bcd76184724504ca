use std::panic;
use std::process::Command;

use super::refusals::guarded;

/// It runs in a process of its own, since the hook is the process's.
#[test]
fn only_a_decoders_panic_is_kept_from_the_hook() {
    const IS_CHILD: &str = "FEEDLINE_TEST_PANICS";
    if std::env::var_os(IS_CHILD).is_some() {
        panic_in_and_around_a_decoder();
        return;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args(["only_a_decoders_panic", "--nocapture"])
        .env(IS_CHILD, "1");
    let output = child.output().unwrap();
    assert!(output.status.success());
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "hook: on another thread\nhook: afterwards\n"
    );
}

fn panic_in_and_around_a_decoder() {
    panic::set_hook(Box::new(|panic| {
        eprintln!("hook: {}", panic.payload_as_str().unwrap())
    }));
    let outcome = guarded::<()>(|| {
        assert!(guarded::<()>(|| panic!("nested")).is_err());
        assert!(
            std::thread::spawn(|| panic!("on another thread"))
                .join()
                .is_err()
        );
        panic!("out of bounds")
    });
    let error = outcome.unwrap_err();
    assert!(!error.ends_pass());
    assert!(error.to_string().contains("out of bounds"));
    assert!(panic::catch_unwind(|| panic!("afterwards")).is_err());
}
