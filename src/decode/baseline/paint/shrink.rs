//! Shrinks a component's samples by averaging boxes of them, for decoding at a reduced scale.

/// Fills `means` with the rounded mean of each box of `rows`, `across` samples wide.
///
/// `across` and the number of rows must each be 1, 2, 4 or 8. `sums` is only for scratch.
#[inline(always)]
pub(super) fn average<'a>(
    rows: impl ExactSizeIterator<Item = &'a [u8]>,
    across: usize,
    sums: &mut Vec<u16>,
    means: &mut [u8],
) {
    let count_bits = (rows.len() * across).ilog2();
    sums.clear();
    sums.resize(across * means.len(), 0);
    for row in rows {
        for (sum, &sample) in sums.iter_mut().zip(row) {
            *sum += u16::from(sample);
        }
    }
    // A constant width lets the compiler use vectors.
    match across {
        1 => add_across::<1>(sums, count_bits, means),
        2 => add_across::<2>(sums, count_bits, means),
        4 => add_across::<4>(sums, count_bits, means),
        _ => add_across::<8>(sums, count_bits, means),
    }
}

#[inline(always)]
fn add_across<const ACROSS: usize>(sums: &[u16], count_bits: u32, means: &mut [u8]) {
    let half = (1 << count_bits) / 2;
    for (mean, columns) in means.iter_mut().zip(sums.as_chunks::<ACROSS>().0) {
        *mean = ((columns.iter().sum::<u16>() + half) >> count_bits) as u8;
    }
}
