//! A colour program in the form that runs on a row.
//!
//! It is made once for each image, so that a row pays for no fusing and no arithmetic on constants.

use smallvec::SmallVec;

use super::clahe::{CellTables, look_up_cells};
use super::holes::{cut_holes, erase};
use super::hue::{HueTurn, shift_hsv, turn_hues};
use super::linear::Linear;
use super::noise::NoiseRow;
use super::pointwise::{
    blend_with_grey, grey_by_rank, keep_bits, pick, posterize, saturation, solarize, solarize_add,
};
use super::power::raise;
use super::spaces::{enter, leave};
use super::statistics::{LevelTable, Measured, look_up};
use crate::augment::Colour;
use crate::cpu::lanes::{Cpu, with_lanes};
use crate::cpu::rows::Row;
use crate::simd::dispatch::with_simd;

enum Instruction<'a> {
    Linear(Linear),
    Hue(HueTurn),
    /// A table for each channel.
    Tables(Vec<LevelTable>),
    Cells(Box<CellTables>),
    /// One that runs as the plan has it.
    Planned(&'a Colour),
}

#[derive(Default)]
pub(in crate::cpu) struct ColourProgram<'a>(SmallVec<[Instruction<'a>; 4]>);

/// A part of a program.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Instructions<'a>(&'a [Instruction<'a>]);

impl<'a> ColourProgram<'a> {
    /// Adds an instruction that needs no statistic. A saturation next to a hue is fused with it.
    pub fn push(&mut self, colour: &'a Colour) {
        match (colour, self.0.last_mut()) {
            (&Colour::Linear { scale, bias, clamp }, _) => {
                self.0
                    .push(Instruction::Linear(Linear { scale, bias, clamp }));
            }
            (&Colour::Hue(turns), Some(&mut Instruction::Planned(&Colour::Saturation(factor)))) => {
                self.0.pop();
                self.0.push(Instruction::Hue(HueTurn::new(turns, factor)));
            }
            (&Colour::Hue(turns), _) => self.0.push(Instruction::Hue(HueTurn::new(turns, 1.0))),
            (&Colour::Saturation(factor), Some(Instruction::Hue(hue))) if hue.saturation == 1.0 => {
                hue.saturation = factor;
            }
            _ => self.0.push(Instruction::Planned(colour)),
        }
    }

    /// Adds the instruction that a statistic has turned into.
    pub fn push_measured(&mut self, measured: Measured) {
        self.0.push(match measured {
            Measured::Linear(linear) => Instruction::Linear(linear),
            Measured::Tables(tables) => Instruction::Tables(tables),
            Measured::Cells(tables) => Instruction::Cells(tables),
        });
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn instructions(&self) -> Instructions<'_> {
        Instructions(&self.0)
    }
}

impl<'a> Instructions<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Takes off the first instruction if it is linear, so that it can be done while loading.
    pub fn take_first_linear(&mut self) -> Option<&'a Linear> {
        let [Instruction::Linear(linear), rest @ ..] = self.0 else {
            return None;
        };
        self.0 = rest;
        Some(linear)
    }

    /// Takes off the last instruction if it is linear, so that it can be done while storing.
    pub fn take_last_linear(&mut self) -> Option<&'a Linear> {
        let [rest @ .., Instruction::Linear(linear)] = self.0 else {
            return None;
        };
        self.0 = rest;
        Some(linear)
    }

    /// Runs the instructions on the image's row `y`, each in a pass of its own.
    #[inline]
    pub fn apply(self, cpu: Cpu, y: usize, row: &mut Row) {
        for instruction in self.0 {
            match instruction {
                Instruction::Linear(linear) => linear.apply(cpu, row),
                Instruction::Hue(hue) => with_lanes!(cpu, lanes => turn_hues(lanes, row, *hue)),
                Instruction::Tables(tables) => look_up(row, tables),
                Instruction::Cells(tables) => {
                    with_lanes!(cpu, lanes => look_up_cells(lanes, tables, y, row))
                }
                Instruction::Planned(colour) => apply_planned(cpu, colour, y, row),
            }
        }
    }
}

fn apply_planned(cpu: Cpu, colour: &Colour, y: usize, row: &mut Row) {
    match *colour {
        Colour::Saturation(factor) => with_lanes!(cpu, lanes => saturation(lanes, row, factor)),
        Colour::BlendWithGrey(factor) => {
            with_lanes!(cpu, lanes => blend_with_grey(lanes, row, factor))
        }
        Colour::Solarize(threshold) => with_lanes!(cpu, lanes => solarize(lanes, row, threshold)),
        Colour::Posterize(levels) => with_lanes!(cpu, lanes => posterize(lanes, row, levels)),
        Colour::SolarizeAdd(amount) => with_lanes!(cpu, lanes => solarize_add(lanes, row, amount)),
        Colour::KeepBits(spacing) => with_lanes!(cpu, lanes => keep_bits(lanes, row, spacing)),
        Colour::Pick(order) => with_lanes!(cpu, lanes => pick(lanes, row, order)),
        Colour::GreyByRank(weights) => with_lanes!(cpu, lanes => grey_by_rank(lanes, row, weights)),
        Colour::ShiftHsv {
            hue,
            saturation,
            value,
        } => {
            with_lanes!(cpu, lanes => shift_hsv(lanes, row, HueTurn::new(hue, 1.0), saturation, value));
        }
        Colour::Gamma(gamma) => with_simd!(raise, cpu.simd.level, simd => raise(simd, row, gamma)),
        Colour::Enter(space) => with_simd!(enter, cpu.simd.level, simd => enter(simd, row, space)),
        Colour::Leave(space) => with_simd!(leave, cpu.simd.level, simd => leave(simd, row, space)),
        Colour::Noise {
            mean,
            sigma,
            seed,
            is_shared,
            ..
        } => {
            let width = row.width;
            for (index, plane) in row.planes().enumerate() {
                let channel = if is_shared { 0 } else { index };
                let noise = NoiseRow {
                    seed,
                    first_pixel: y * width,
                    channel,
                    is_normal: true,
                };
                noise.add(cpu, &mut plane[..width], mean, sigma);
            }
        }
        Colour::Erase(rect, erasure) => erase(cpu, row, y, rect, erasure),
        Colour::Holes(ref holes) => cut_holes(cpu, row, y, holes),
        Colour::Linear { .. } | Colour::Hue(_) | Colour::Measured(_) => {
            unreachable!("these become instructions of their own")
        }
        Colour::Wgsl { .. } => unreachable!("the CPU is given only what comes before it"),
    }
}
