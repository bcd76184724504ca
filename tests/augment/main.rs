//! The augmentations on both devices, against TensorFlow, torchvision, timm and a scalar reference.
//!
//! With `FEEDLINE_PRINT_ERRORS` set, the comparisons print the worst errors that they measured.

mod albumentations;
mod common;
mod dispatching;
mod distributions;
mod edge_cases;
mod golden;
mod golden_cases;
mod golden_timm_cases;
mod gpu_limits;
#[path = "../support/harness.rs"]
mod harness;
mod in_flight;
#[path = "../support/own_gpu.rs"]
mod own_gpu;
mod properties;
mod random_recipes;
mod recipes;
mod reference;
mod thumbnails;
mod wgsl;

fn main() {
    if let Ok(library) = std::env::var("FEEDLINE_PRINT_GOLDEN_CASES") {
        golden::print_cases(&library);
        return;
    }
    let mut suite = harness::Suite::default();
    // The longest tests start first, so that no core is left waiting for one at the end.
    properties::add_to(&mut suite);
    albumentations::add_to(&mut suite);
    gpu_limits::add_to(&mut suite);
    wgsl::add_to(&mut suite);
    golden::add_to(&mut suite);
    distributions::add_to(&mut suite);
    dispatching::add_to(&mut suite);
    edge_cases::add_to(&mut suite);
    in_flight::add_to(&mut suite);
    recipes::add_to(&mut suite);
    thumbnails::add_to(&mut suite);
    suite.run()
}
