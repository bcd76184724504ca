//! One rank's records of a file that several ranks share.

use std::ops::Range;
use std::sync::Arc;

/// Which records of a file are one rank's. The choice repeats with a period, since the file's
/// length is not known.
#[derive(Clone, Debug)]
pub(crate) struct Portion {
    period: usize,
    /// The places within a period that it has, in rising order. There is at least one.
    places: Arc<[usize]>,
}

impl Portion {
    pub fn all() -> Self {
        Self {
            period: 1,
            places: Arc::new([0]),
        }
    }

    /// These `parts` of a file that is divided into `period` of them.
    pub(super) fn of(parts: Range<usize>, period: usize) -> Self {
        if parts.len() == period {
            return Self::all();
        }
        // Steps of the golden ratio spread neighbouring parts evenly, so a file that is shorter
        // than the period is divided fairly too. Without a common divisor they reach every place.
        let mut step = (period as u128 * 618 / 1000) as usize;
        while greatest_common_divisor(step, period) != 1 {
            step += 1;
        }
        let place_of = |part| (part as u128 * step as u128 % period as u128) as usize;
        let mut places: Vec<_> = parts.map(place_of).collect();
        places.sort_unstable();
        Self {
            period,
            places: places.into(),
        }
    }

    /// Whether it has the file's record with this number.
    pub fn contains(&self, number: usize) -> bool {
        self.places.binary_search(&(number % self.period)).is_ok()
    }

    /// The number in the file of its `nth` record.
    pub fn number_of(&self, nth: usize) -> usize {
        nth / self.places.len() * self.period + self.places[nth % self.places.len()]
    }
}

pub(super) fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 {
        return a;
    }
    greatest_common_divisor(b, a % b)
}
