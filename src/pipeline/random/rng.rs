//! A generator of random numbers, and the distributions that are drawn from it.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use super::key::{GOLDEN_GAMMA, scramble};

/// The random numbers of one sample at one stage, handed to
/// [`map_random`](crate::Dataset::map_random).
///
/// To use another crate's distributions, seed its generator from [`next_u64`](Self::next_u64).
///
/// ```
/// let numbers = feedline::Dataset::range(0..3).seed(1);
/// let noisy = numbers.map_random(|x, rng| x as f64 + rng.normal());
/// let pass = |epoch| noisy.epoch(epoch).collect::<Result<Vec<_>, _>>();
/// assert_eq!(pass(0)?, pass(0)?);
/// assert_ne!(pass(0)?, pass(1)?);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rng {
    state: u64,
}

impl Rng {
    pub(crate) fn new(state: u64) -> Self {
        Self { state }
    }

    /// 64 random bits (SplitMix64).
    pub fn next_u64(&mut self) -> u64 {
        self.state = self.state.wrapping_add(GOLDEN_GAMMA);
        scramble(self.state)
    }

    /// Goes on as if [`next_u64`](Self::next_u64) had been called `draws` times.
    pub(crate) fn skip(&mut self, draws: u64) {
        self.state = self.state.wrapping_add(GOLDEN_GAMMA.wrapping_mul(draws));
    }

    /// Uniform in `[0, 1)`.
    pub(crate) fn unit(&mut self) -> f64 {
        // An `f64` holds 53 bits exactly.
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A number drawn uniformly from `range`.
    pub fn uniform(&mut self, range: RangeInclusive<f64>) -> f64 {
        range.start() + (range.end() - range.start()) * self.unit()
    }

    /// An integer drawn uniformly from `0..bound`; zero if `bound` is zero.
    pub fn below(&mut self, bound: usize) -> usize {
        // The high half of the product is the draw's share of the bound, with no division.
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    /// True with the given probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// A draw from the standard normal distribution.
    pub fn normal(&mut self) -> f64 {
        // This is Box and Muller's method. One minus the draw is never zero.
        let radius = (-2.0 * (1.0 - self.unit()).ln()).sqrt();
        let angle = TAU * self.unit();
        radius * angle.cos()
    }

    /// A draw from Beta(`alpha`, `alpha`).
    pub(crate) fn symmetric_beta(&mut self, alpha: f64) -> f64 {
        // In logarithms, because both gammas underflow when alpha is small.
        let a = self.log_gamma(alpha);
        let b = self.log_gamma(alpha);
        1.0 / (1.0 + (b - a).exp())
    }

    /// The logarithm of a Gamma(`shape`) draw: Marsaglia and Tsang's method for `shape + 1`,
    /// scaled back by a power of a uniform.
    pub(crate) fn log_gamma(&mut self, shape: f64) -> f64 {
        let d = shape + 2.0 / 3.0;
        loop {
            let x = self.normal();
            let v = (1.0 + x / (9.0 * d).sqrt()).powi(3);
            if v <= 0.0 {
                continue;
            }
            let log_uniform = (1.0 - self.unit()).ln();
            if log_uniform < 0.5 * x * x + d * (1.0 - v + v.ln()) {
                return (d * v).ln() + (1.0 - self.unit()).ln() / shape;
            }
        }
    }

    /// Shuffles by Fisher and Yates's method.
    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_splitmix64s_published_sequence() {
        let mut rng = Rng::new(1_234_567);
        let expected = [
            6457827717110365317,
            3203168211198807973,
            9817491932198370423,
        ];
        assert_eq!([(); 3].map(|()| rng.next_u64()), expected);
    }
}
