//! A random order that needs no memory.

use super::key::{mix, scramble};

/// Enough for every order of a handful of elements to be about equally likely.
const ROUNDS: u64 = 8;
/// Halves of fewer bits reach too few permutations.
const LEAST_HALF_BITS: u32 = 3;

/// Where `index` goes in the permutation of `0..len` that `key` selects, in constant memory.
///
/// A Feistel network permutes the smallest even power of two that covers `len`; applying it until
/// the result is below `len` restricts it to a permutation of `0..len`.
pub(crate) fn permute(index: usize, len: usize, key: u64) -> usize {
    debug_assert!(index < len);
    let half_bits = (usize::BITS - (len - 1).leading_zeros())
        .div_ceil(2)
        .max(LEAST_HALF_BITS);
    let mask = (1 << half_bits) - 1;
    let round_keys: [u64; ROUNDS as usize] = std::array::from_fn(|round| mix([key, round as u64]));
    let mut value = index as u64;
    loop {
        let mut left = value >> half_bits;
        let mut right = value & mask;
        for round_key in round_keys {
            // Whatever the hash is, this step can be undone, so no two values come out equal.
            let mixed = left ^ (scramble(round_key ^ right) & mask);
            left = right;
            right = mixed;
        }
        value = left << half_bits | right;
        if value < len as u64 {
            return value as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn is_a_permutation_of_every_length() {
        for len in (1..130).chain([255, 256, 257, 4097]) {
            let mut order: Vec<_> = (0..len).map(|i| permute(i, len, len as u64)).collect();
            order.sort_unstable();
            assert!(order.into_iter().eq(0..len), "length {len}");
        }
    }

    #[test]
    fn all_orders_of_four_are_equally_likely() {
        let mut counts = HashMap::new();
        for key in 0..24_000 {
            *counts
                .entry([0, 1, 2, 3].map(|i| permute(i, 4, key)))
                .or_insert(0.0) += 1.0;
        }
        let chi_square: f64 = counts
            .values()
            .map(|n: &f64| (n - 1000.0).powi(2) / 1000.0)
            .sum();
        assert_eq!(counts.len(), 24);
        assert!(
            chi_square < 49.7,
            "{chi_square} is past the 0.1% point for 23 degrees of freedom"
        );
    }
}
