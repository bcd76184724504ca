//! Runs a plan with SIMD, a row at a time, so that an image stays in the core's cache.
//!
//! A kernel here is the twin of the shader of the same name; `pad` is a special case of `separable`.
//! A row holds its channels one after another, as floats, each padded to a whole number of vectors.

mod colour;
mod fetch;
mod hue;
mod lanes;
mod measure;
mod memory;
mod mix;
mod pad;
mod rows;
mod separable;
mod sharpen;
mod store;
mod sweep;
mod warp;

use std::cell::RefCell;

use self::colour::apply_linear;
use self::fetch::Input;
use self::lanes::{count, with_lanes};
use self::rows::Rows;
use self::store::Writer;
use self::sweep::Scratch;
use crate::augment::{Plan, Slot};
use crate::image::{Format, Image};
use crate::pipeline::runtime::Simd;
#[cfg(target_arch = "x86_64")]
use crate::pipeline::runtime::named::Avx512;

/// An image in host memory, with channels interleaved.
#[derive(Clone, Copy)]
pub(crate) struct Pixels<'a> {
    pub format: Format,
    pub bytes: &'a [u8],
}

impl<'a> From<&'a Image> for Pixels<'a> {
    fn from(image: &'a Image) -> Self {
        Self { format: image.format(), bytes: image.bytes() }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cpu {
    pub simd: Simd,
    #[cfg(target_arch = "x86_64")]
    avx512: Option<Avx512>,
}

/// What a thread keeps from one image to the next.
#[derive(Default)]
struct Workspace {
    scratch: Scratch,
    /// The last sweep's output and the next one's.
    between: [Rows; 2],
    /// One for each `Slot`.
    slots: [Rows; 2],
    /// A row of the output, where that has its channels interleaved.
    interleaved: Rows,
}

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

impl Cpu {
    pub fn new(simd: Simd) -> Self {
        Self {
            simd,
            #[cfg(target_arch = "x86_64")]
            avx512: Avx512::detect(simd),
        }
    }

    fn lane_count(self) -> usize {
        with_lanes!(self, lanes => count(lanes))
    }

    /// Runs `plan` on `image`, and fills `output`, which has the given format. `partner` is what a
    /// plan that begins by mixing mixes in.
    pub fn run(self, plan: &Plan, image: Pixels, partner: Pixels, format: Format, output: &mut [u8]) {
        WORKSPACE.with_borrow_mut(|Workspace { scratch, between: [previous, next], slots, interleaved }| {
            Writer::with(self, format, output, interleaved, |mut writer| {
                for (index, sweep) in plan.sweeps.iter().enumerate() {
                    let kept = |slot: Slot| Input::Rows(&slots[slot as usize]);
                    let usual = if index == 0 { Input::Pixels(image) } else { Input::Rows(previous) };
                    let input = sweep.route.input.map_or(usual, kept);
                    let partner = sweep.route.partner.map_or(Input::Pixels(partner), kept);
                    if index + 1 == plan.sweeps.len() {
                        sweep::run(self, sweep, input, partner, scratch, &mut |y, row, last| {
                            writer.put(y, row, last)
                        });
                    } else {
                        next.reshape(sweep.size(), sweep.written);
                        let pitch = next.pitch();
                        sweep::run(self, sweep, input, partner, scratch, &mut |y, row, last| {
                            if let Some(linear) = last {
                                with_lanes!(self, lanes => apply_linear(lanes, row, *linear));
                            }
                            next.row_mut(y).values.copy_from_slice(&row.values[..pitch])
                        });
                        std::mem::swap(
                            sweep.route.output.map_or(&mut *previous, |slot| &mut slots[slot as usize]),
                            next,
                        );
                    }
                }
            });
            [previous, next]
                .into_iter()
                .chain(slots)
                .chain(scratch.buffers())
                .for_each(Rows::release_if_large);
        });
    }
}
