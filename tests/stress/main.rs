//! Long runs, hard inputs and scarce resources. The long ones are skipped unless asked for:
//!
//! ```text
//! cargo test --release --test stress -- --include-ignored
//! ```

mod changing_files;
mod crowding;
mod extremes;
#[path = "../support/harness.rs"]
mod harness;
#[cfg(target_os = "linux")]
mod large_photos;
#[cfg(target_os = "linux")]
mod leaks;
#[cfg(target_os = "linux")]
mod scarcity;

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::{ImageFormat, Rgb, RgbImage};

fn encoded(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// Writes `all/000.jpg` and so on, each as bright as its number.
fn write_levels(root: &Path, count: u8) {
    fs::create_dir_all(root.join("all")).unwrap();
    for level in 0..count {
        let image = RgbImage::from_pixel(40 + u32::from(level), 30, Rgb([level; 3]));
        fs::write(
            root.join(format!("all/{level:03}.jpg")),
            encoded(&image, ImageFormat::Jpeg),
        )
        .unwrap();
    }
}

/// Runs `test` in a process of its own, under the limits that the shell command sets.
#[cfg(target_os = "linux")]
fn alone(name: &'static str, limits: &'static str, test: impl FnOnce()) {
    const IS_ALONE: &str = "FEEDLINE_TEST_IS_ALONE";
    if std::env::var_os(IS_ALONE).is_some() {
        return test();
    }
    let child = std::process::Command::new("sh")
        .args([
            "-c",
            &format!("{limits} && exec \"$0\" --include-ignored --nocapture --exact \"$1\""),
        ])
        .args([std::env::current_exe().unwrap().as_os_str(), name.as_ref()])
        .env(IS_ALONE, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&child.stdout);
    let errors = String::from_utf8_lossy(&child.stderr);
    assert!(
        printed.contains("ok. 1 passed") && !errors.contains("panicked"),
        "{printed}{errors}"
    );
}

fn main() {
    let mut suite = harness::Suite::default();
    changing_files::add_to(&mut suite);
    crowding::add_to(&mut suite);
    extremes::add_to(&mut suite);
    #[cfg(target_os = "linux")]
    {
        large_photos::add_to(&mut suite);
        leaks::add_to(&mut suite);
        scarcity::add_to(&mut suite);
    }
    suite.run();
}
