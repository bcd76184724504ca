//! Runs a plan with SIMD, a row at a time, so that an image stays in the core's cache.
//!
//! For each sweep, a `reader` turns the input's rows into floats and runs a `colour` program on
//! them, one of the `samplers` makes the output's rows from those, and `store` writes them.
//! A kernel here is the twin of the shader of the same name.

mod colour;
mod lanes;
mod memory;
mod reader;
mod rows;
mod samplers;
mod store;
mod sweep;

use std::cell::RefCell;

pub(crate) use self::lanes::Cpu;
use self::reader::Input;
pub(crate) use self::reader::Pixels;
use self::rows::{Row, Rows};
use self::store::Writer;
use self::sweep::SweepBuffers;
use crate::augment::{Plan, Slot};
use crate::image::Format;

/// What a thread keeps from one image to the next.
#[derive(Default)]
struct PlanBuffers {
    sweep: SweepBuffers,
    /// The output of the sweep before.
    previous: Rows,
    /// Where the present sweep writes.
    next: Rows,
    /// One for each `Slot`.
    slots: [Rows; 2],
}

thread_local! {
    static BUFFERS: RefCell<PlanBuffers> = RefCell::default();
    /// A row of the output, where that has its channels interleaved.
    static INTERLEAVED: RefCell<Rows> = RefCell::default();
}

impl Cpu {
    /// Runs `plan` on `image`, and fills `output`, which has the given format. If the plan begins
    /// by mixing, `partner` is the image that it mixes in.
    pub fn run(
        self,
        plan: &Plan,
        image: Pixels,
        partner: Pixels,
        format: Format,
        output: &mut [u8],
    ) {
        BUFFERS.with_borrow_mut(|buffers| {
            INTERLEAVED.with_borrow_mut(|interleaved| {
                Writer::with(self, format, output, interleaved, |mut writer| {
                    buffers.run(self, plan, image, partner, &mut writer);
                });
            });
            buffers.release_if_large();
        });
    }
}

impl PlanBuffers {
    fn run(&mut self, cpu: Cpu, plan: &Plan, image: Pixels, partner: Pixels, writer: &mut Writer) {
        for (index, sweep) in plan.sweeps.iter().enumerate() {
            let in_slot = |slot: Slot| Input::Rows(&self.slots[slot as usize]);
            let input = match sweep.route.input {
                Some(slot) => in_slot(slot),
                None if index == 0 => Input::Pixels(image),
                None => Input::Rows(&self.previous),
            };
            let partner = match sweep.route.partner {
                Some(slot) => in_slot(slot),
                None => Input::Pixels(partner),
            };

            let is_last = index + 1 == plan.sweeps.len();
            if is_last {
                let output = &mut |y, row: &mut Row, last: Option<&_>| writer.put(y, row, last);
                sweep::run(cpu, sweep, input, partner, &mut self.sweep, output);
                return;
            }

            let next = &mut self.next;
            next.reshape(sweep.size(), sweep.written);
            sweep::run(
                cpu,
                sweep,
                input,
                partner,
                &mut self.sweep,
                &mut |y, row, last| {
                    if let Some(linear) = last {
                        linear.apply(cpu, row);
                    }
                    // The sweep may work on more channels than it writes.
                    let place = next.row_mut(y).values;
                    place.copy_from_slice(&row.values[..place.len()]);
                },
            );
            let destination = match sweep.route.output {
                Some(slot) => &mut self.slots[slot as usize],
                None => &mut self.previous,
            };
            std::mem::swap(destination, next);
        }
    }

    fn release_if_large(&mut self) {
        self.sweep.release_if_large();
        self.previous.release_if_large();
        self.next.release_if_large();
        for slot in &mut self.slots {
            slot.release_if_large();
        }
    }
}
