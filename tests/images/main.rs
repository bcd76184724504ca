//! Folders and decoding: every file gives the right pixels, or an error that names it.

mod damaged;
mod decoding;
mod files;
mod folders;
#[path = "../support/harness.rs"]
mod harness;
mod index_folder;
mod large_photos;
mod looking;
mod mixed_files;
mod odd_shapes;
#[path = "../support/own_gpu.rs"]
mod own_gpu;
mod placement;
mod progressive;
mod real_data;
mod regions;
mod resident_files;
mod simd_levels;
mod tiffs;
mod views;

fn main() {
    let mut suite = harness::Suite::default();
    damaged::add_to(&mut suite);
    decoding::add_to(&mut suite);
    folders::add_to(&mut suite);
    index_folder::add_to(&mut suite);
    large_photos::add_to(&mut suite);
    looking::add_to(&mut suite);
    odd_shapes::add_to(&mut suite);
    placement::add_to(&mut suite);
    progressive::add_to(&mut suite);
    real_data::add_to(&mut suite);
    regions::add_to(&mut suite);
    resident_files::add_to(&mut suite);
    simd_levels::add_to(&mut suite);
    tiffs::add_to(&mut suite);
    views::add_to(&mut suite);
    suite.run();
}
