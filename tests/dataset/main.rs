//! `Dataset<T>` from the outside: every stage against a model, and each promise by itself.

mod cache;
mod cases;
mod checker;
mod checkpoints;
mod concat;
mod disk_cache;
#[cfg(target_os = "linux")]
mod disk_processes;
mod draws;
mod memory;
mod mix;
mod parallelism;
mod profiler;
mod ranks;
mod refusals;
mod schedules;
mod short_way;
mod splits;
mod stages;
mod support;
mod warnings;
