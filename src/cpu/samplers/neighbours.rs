//! Gives a filter the rows around each of its output's rows, with margins.

use super::Sink;
use crate::augment::Border;
use crate::cpu::reader::RowReader;
use crate::cpu::rows::Rows;
use crate::image::Size;

/// One channel of the rows around an output row.
pub(super) struct Neighbours<'a> {
    ring: &'a Rows,
    /// Which of the ring's rows each is, from the top.
    slots: &'a [usize],
    channel: usize,
}

impl Neighbours<'_> {
    /// Returns a row, counted from the top one. It begins `radius` values before the image, and is
    /// `2 * radius` values longer than a plane of the output.
    #[inline(always)]
    pub fn row(&self, index: usize) -> &[f32] {
        self.ring.plane(self.slots[index], self.channel)
    }
}

/// Has `filter` fill each plane of the output. The border must be one that stays near the edge.
pub(super) fn filter_planes(
    reader: &RowReader,
    radius: usize,
    border: Border,
    [ring, line]: [&mut Rows; 2],
    sink: &mut Sink,
    mut filter: impl FnMut(&Neighbours, &mut [f32]),
) {
    let Size { height, width } = reader.size();
    reader.shape(line, 1);
    // The input's row `y` is in the ring's row `y % held`.
    let held = height.min(2 * radius + 1);
    ring.reshape(
        Size {
            height: held,
            width: line.stride + 2 * radius,
        },
        reader.channels,
    );
    let mut slots = vec![0; 2 * radius + 1];
    let mut unread = 0;
    for y in 0..height {
        while unread < height.min(y + radius + 1) {
            reader.read(unread, &mut line.row_mut(0));
            for (channel, plane) in ring.row_mut(unread % held).planes().enumerate() {
                copy_with_margins(&line.plane(0, channel)[..width], radius, border, plane);
            }
            unread += 1;
        }
        for (index, slot) in slots.iter_mut().enumerate() {
            *slot = border.fold((y + index) as isize - radius as isize, height) % held;
        }
        let row = &mut line.row_mut(0);
        for (channel, plane) in row.planes().enumerate() {
            filter(
                &Neighbours {
                    ring,
                    slots: &slots,
                    channel,
                },
                plane,
            );
        }
        sink(y, row);
    }
}

fn copy_with_margins(values: &[f32], radius: usize, border: Border, plane: &mut [f32]) {
    let width = values.len();
    plane[radius..][..width].copy_from_slice(values);
    for x in (0..radius).chain(radius + width..width + 2 * radius) {
        plane[x] = values[border.fold(x as isize - radius as isize, width)];
    }
}
