//! Stages that decide which elements come, and in what order. None of them computes a value.

mod buffer;
mod classes;
mod deal;
mod portion;
mod quota;
mod repeat;
mod sampling;
mod select;
mod shard;
mod shuffle;
mod take;
mod unsharded;

pub(super) use self::classes::sorted_by_class;
pub(crate) use self::portion::Portion;
pub use self::shard::ShardPolicy;
pub(super) use self::unsharded::Unsharded;
