//! Stages that decide which elements come, and in what order. None of them computes a value.

mod classes;
mod repeat;
mod sampling;
mod select;
mod shard;
mod shuffle;
mod take;
mod unsharded;

pub(super) use self::classes::sorted_by_class;
pub use self::shard::ShardPolicy;
pub(super) use self::unsharded::Unsharded;
