//! The JPEG decoder at each SIMD level. Each level is a test of its own, so that a missing one
//! shows as skipped.

use feedline::Decode;

use crate::files::{LAYOUTS, decode, fixture, libjpegs_pixels};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    const WHOLE_FILES: &str = "each_layout_gives_libjpeg_turbos_pixels";
    const REGIONS: &str = "a_region_gives_the_pixels_of_the_whole_image (cpu)";
    tests!(suite.plain: each_layout_gives_libjpeg_turbos_pixels);
    suite.at_each_simd_level("jpegs_are_right", "1 passed", &[WHOLE_FILES], &[]);
    suite.at_each_simd_level("regions_are_right", "1 passed", &[REGIONS], &[]);
}

fn each_layout_gives_libjpeg_turbos_pixels() {
    for name in LAYOUTS {
        let ours = decode(&fixture("jpegs", name), Decode::new()).unwrap();
        assert!(
            ours.as_u8().unwrap() == libjpegs_pixels("jpegs", name).as_raw(),
            "{name} differs"
        );
    }
}
