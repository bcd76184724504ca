//! This process's place among the ranks of its host, as its launcher tells it.
//!
//! Nothing is kept, since Lightning's first rank gets its variables only when training starts.

use std::sync::Mutex;

use super::lock;

/// Of torchrun and Lightning, Open MPI, and SLURM. One launcher may run inside the next.
pub(super) const LOCAL_RANK_VARIABLES: [&str; 3] =
    ["LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"];
const LOCAL_SIZE_VARIABLES: [&str; 3] =
    ["LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"];

/// A rank and a world size that no variable gives.
static TOLD: Mutex<Option<(usize, usize)>> = Mutex::new(None);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LocalRanks {
    /// It may be past `count`, if only the rank in a world of several hosts is known.
    pub own: usize,
    pub count: usize,
}

pub(crate) fn tell(rank: usize, world: usize) {
    *lock(&TOLD) = Some((rank, world));
}

/// How many processes the launcher says train together.
pub(crate) fn world() -> usize {
    std::env::var("WORLD_SIZE").ok().and_then(|world| world.trim().parse().ok()).unwrap_or(1)
}

pub(crate) fn local() -> LocalRanks {
    let cards = || std::fs::read_dir("/proc/driver/nvidia/gpus").map_or(0, Iterator::count);
    let told = *lock(&TOLD);
    deduce(|name| std::env::var(name).ok(), told, cards)
}

fn deduce(
    variable: impl Fn(&str) -> Option<String>,
    told: Option<(usize, usize)>,
    cards: impl Fn() -> usize,
) -> LocalRanks {
    // SLURM writes "4(x2),3" for three hosts.
    let number = |name: &str| variable(name)?.trim().split(['(', ',']).next()?.parse::<usize>().ok();
    let own = LOCAL_RANK_VARIABLES.into_iter().find_map(number);
    if let Some(count) = LOCAL_SIZE_VARIABLES.into_iter().filter_map(number).find(|&count| count > 1) {
        return LocalRanks { own: own.unwrap_or(0), count };
    }
    let (own, world) = match (number("WORLD_SIZE"), number("LOCAL_RANK"), told) {
        // Lightning does not say how many of the world are on this host.
        (Some(world), Some(own), _) if number("LOCAL_WORLD_SIZE").is_none() => (own, world),
        (None, None, Some(told)) => told,
        // The others may be on other hosts, as in a container each, unless there is a card for all.
        (Some(_), None, Some((rank, world))) if own.is_none() => {
            (rank, if world <= cards() { world } else { 1 })
        }
        _ => (own.unwrap_or(0), 1),
    };
    // Then each card is taken to have one rank.
    let most = if world > 1 { cards() } else { 1 };
    LocalRanks { own, count: if most == 0 { world } else { world.clamp(1, most) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_launcher_is_understood() {
        for (variables, told, cards, expected) in [
            ("", None, 8, (0, 1)),
            ("LOCAL_RANK=3 LOCAL_WORLD_SIZE=4 WORLD_SIZE=16 SLURM_LOCALID=0", None, 8, (3, 4)),
            ("LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 WORLD_SIZE=16", Some((5, 16)), 8, (0, 1)),
            ("LOCAL_RANK=1 WORLD_SIZE=2", None, 0, (1, 2)),
            ("LOCAL_RANK=1 WORLD_SIZE=2 SLURM_STEP_TASKS_PER_NODE=1", None, 8, (1, 2)),
            ("LOCAL_RANK=5 WORLD_SIZE=32 NODE_RANK=2", None, 8, (5, 8)),
            ("RANK=7 WORLD_SIZE=16", Some((7, 16)), 1, (7, 1)),
            ("RANK=3 WORLD_SIZE=4", Some((3, 4)), 4, (3, 4)),
            ("", Some((2, 4)), 8, (2, 4)),
            ("SLURM_LOCALID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3", None, 0, (2, 4)),
            ("SLURM_LOCALID=0 SLURM_TASKS_PER_NODE=4", None, 0, (0, 1)),
            ("OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2", None, 0, (1, 2)),
            ("LOCAL_RANK=x LOCAL_WORLD_SIZE=-1 WORLD_SIZE=0", None, 0, (0, 1)),
        ] {
            let variable = |name: &str| {
                variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.into()))
            };
            let LocalRanks { own, count } = deduce(variable, told, || cards);
            assert_eq!((own, count), expected, "{variables}");
        }
    }
}
