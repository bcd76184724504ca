//! Stages that compute values, or that need them computed.

mod bad_samples;
mod filter;
mod map;
mod prefetch;
