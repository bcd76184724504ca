//! Lays out the lists of numbers that some samplers and colour instructions need.
//!
//! These *constants* travel in the program, after their sweep's instructions: first the sampler's,
//! and then those of any holes. The shader that reads a list says what is in it.

use crate::augment::{Displacement, Holes, Sampler};
use crate::gpu::shaders::job::{Instruction, edges};

const INSTRUCTION_WORDS: usize = size_of::<Instruction>() / 4;

/// Adds words to a program, with zeros to fill the last instruction.
pub(super) fn append(program: &mut Vec<Instruction>, words: &[u32]) {
    let start = program.len();
    program.resize(
        start + words.len().div_ceil(INSTRUCTION_WORDS),
        Instruction::default(),
    );
    bytemuck::cast_slice_mut(&mut program[start..])[..words.len()].copy_from_slice(words);
}

pub(super) fn of_sampler(sampler: &Sampler) -> Vec<u32> {
    match sampler {
        Sampler::Warp(warp) => warp
            .displacement
            .as_deref()
            .map(of_displacement)
            .unwrap_or_default(),
        Sampler::Stencil(stencil) => {
            let taps = stencil
                .taps
                .iter()
                .map(|tap| [tap.right as u32, tap.down as u32, tap.weight.to_bits(), 0]);
            taps.flatten().collect()
        }
        Sampler::Jpeg(tables) => {
            bytemuck::cast_slice(&[tables.cosines, tables.luma_steps, tables.chroma_steps]).to_vec()
        }
        _ => Vec::new(),
    }
}

fn of_displacement(displacement: &Displacement) -> Vec<u32> {
    use bytemuck::cast_slice as words;
    match *displacement {
        Displacement::Radial {
            centre,
            view_centre,
            per_pixel,
            k,
        } => words(&[centre, view_centre, per_pixel, k]).to_vec(),
        Displacement::Axes {
            ref columns,
            ref rows,
        } => [words(columns), words(rows)].concat(),
        Displacement::Spline(ref spline) => [
            &[spline.per_pixel.to_bits(), spline.columns as u32],
            words(&spline.points),
        ]
        .concat(),
        Displacement::Tiles {
            ref columns,
            ref rows,
            ref shifts,
        } => [columns, rows, words(shifts)].concat(),
    }
}

pub(super) fn of_holes(holes: &Holes) -> Vec<u32> {
    let mut words = Vec::new();
    for y in 0..holes.size.height {
        let near = holes.near_row(y);
        words.extend([near.start as u32, near.end as u32]);
    }
    // A rectangle is loaded as one vector.
    words.resize(words.len().next_multiple_of(4), 0);
    words.extend(holes.rects.iter().flat_map(|&rect| edges(rect)));
    words
}
