//! The JPEG decoder at each SIMD level, each a test of its own so that a missing level shows as skipped.

use std::fs;

use feedline::{Dataset, Sample};

use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain: each_layout_gives_libjpeg_turbos_pixels);
    suite.at_each_simd_level(
        "jpegs_are_right",
        "1 passed",
        &["each_layout_gives_libjpeg_turbos_pixels"],
        &[],
    );
    const REGIONS: &str = "a_region_gives_the_pixels_of_the_whole_image (cpu)";
    suite.at_each_simd_level("regions_are_right", "1 passed", &[REGIONS], &[]);
}

fn each_layout_gives_libjpeg_turbos_pixels() {
    for name in ["420", "422", "440", "444", "grey", "restart-rows", "restart-within-rows"] {
        let file = fs::read(format!("tests/images/jpegs/{name}.jpg")).unwrap();
        let ours = Dataset::from_vec(vec![Sample::encoded(name, file, ())])
            .decode()
            .epoch(0)
            .next()
            .unwrap()
            .unwrap();
        let expected = image::open(format!("tests/images/jpegs/{name}.png")).unwrap();
        assert!(ours.image().unwrap().as_u8().unwrap() == expected.as_bytes(), "{name} differs");
    }
}
