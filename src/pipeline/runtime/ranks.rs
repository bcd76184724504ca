//! This process's place among the ranks of a training run, as its launcher tells it.
//!
//! No other code reads the launchers' variables. Nothing of them is kept, since Lightning's first
//! rank gets its own only when training starts.

use std::sync::Mutex;

use super::lock;
use crate::error::{Error, Result};

/// Of torchrun and Lightning, Open MPI, and SLURM. One launcher may run inside the next.
pub(super) const LOCAL_RANK_VARIABLES: [&str; 3] =
    ["LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"];
const LOCAL_SIZE_VARIABLES: [&str; 3] = [
    "LOCAL_WORLD_SIZE",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

struct Scheduler {
    name: &'static str,
    rank_variable: &'static str,
    world_variable: &'static str,
}

/// Open MPI comes first: started in a SLURM job, its tasks inherit the variables of their node.
const SCHEDULERS: [Scheduler; 2] = [
    Scheduler {
        name: "Open MPI",
        rank_variable: "OMPI_COMM_WORLD_RANK",
        world_variable: "OMPI_COMM_WORLD_SIZE",
    },
    Scheduler {
        name: "SLURM",
        rank_variable: "SLURM_PROCID",
        world_variable: "SLURM_NTASKS",
    },
];

/// A rank that a framework has given, and no variable.
static TOLD: Mutex<Option<Rank>> = Mutex::new(None);

/// One of the processes that train together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    /// Its number, from 0.
    pub index: usize,
    /// How many there are.
    pub world: usize,
}

/// What the environment says of this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// `WORLD_SIZE`, which may be known when the rank is not.
    pub world: Option<usize>,
    /// The rank that torchrun, accelerate or Lightning has given it.
    pub rank: Option<Rank>,
    /// Present if it is one of several tasks of a scheduler. Those need not train together.
    pub task: Option<SchedulerTask>,
}

/// One of the tasks of SLURM or Open MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SchedulerTask {
    /// The scheduler's name.
    pub scheduler: &'static str,
    /// The task's place among them.
    pub rank: Rank,
}

/// This process's place among the ranks of its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LocalRanks {
    /// It may be past `count`, if only the rank in a world of several hosts is known.
    pub own: usize,
    pub count: usize,
}

impl Launch {
    /// Reads the variables, and fails if one that it needs is not a number.
    pub fn read() -> Result<Self> {
        Variables(from_environment).launch()
    }
}

/// Notes the rank that a framework has given this process.
pub(crate) fn tell(rank: Rank) {
    *lock(&TOLD) = Some(rank);
}

/// How many processes the launcher says train together.
pub(crate) fn world() -> usize {
    Variables(from_environment)
        .first_number("WORLD_SIZE")
        .unwrap_or(1)
}

pub(crate) fn local() -> LocalRanks {
    let cards = || std::fs::read_dir("/proc/driver/nvidia/gpus").map_or(0, Iterator::count);
    let told = *lock(&TOLD);
    Variables(from_environment).local_ranks(told, cards)
}

fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// Looks up variables by their names.
struct Variables<F>(F);

impl<F: Fn(&str) -> Option<String>> Variables<F> {
    fn number(&self, name: &str) -> Result<Option<usize>> {
        let Some(text) = (self.0)(name) else {
            return Ok(None);
        };
        match text.trim().parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(Error::invalid(format!(
                "the environment variable {name} is {text:?}, not a number"
            ))),
        }
    }

    /// The number that a variable begins with, if any. SLURM writes "4(x2),3" for three hosts.
    fn first_number(&self, name: &str) -> Option<usize> {
        (self.0)(name)?
            .trim()
            .split(['(', ','])
            .next()?
            .parse()
            .ok()
    }

    fn launch(&self) -> Result<Launch> {
        let world = self.number("WORLD_SIZE")?;
        let rank = match (self.number("RANK")?, world) {
            (Some(index), Some(world)) => Some(Rank { index, world }),
            (None, Some(world)) => self.rank_under_lightning(world)?,
            (None | Some(0), None) => None,
            // No shard accepts this, which is better than ranks that all read the same samples.
            (Some(index), None) => Some(Rank { index, world: 1 }),
        };
        Ok(Launch {
            world,
            rank,
            task: self.task()?,
        })
    }

    /// Lightning numbers the nodes and a node's processes, but need not say how many a node has.
    fn rank_under_lightning(&self, world: usize) -> Result<Option<Rank>> {
        let Some(local) = self.number("LOCAL_RANK")? else {
            return Ok(None);
        };
        let node = self.number("NODE_RANK")?;
        let node_size = self.number("LOCAL_WORLD_SIZE")?;
        if node == Some(0) || node_size == Some(world) {
            return Ok(Some(Rank {
                index: local,
                world,
            }));
        }
        let (Some(node), Some(node_size)) = (node, node_size) else {
            return Ok(None);
        };
        Ok(Some(Rank {
            index: node.saturating_mul(node_size).saturating_add(local),
            world,
        }))
    }

    fn task(&self) -> Result<Option<SchedulerTask>> {
        for scheduler in SCHEDULERS {
            let index = self.number(scheduler.rank_variable)?;
            let world = self.number(scheduler.world_variable)?;
            if let (Some(index), Some(world @ 2..)) = (index, world) {
                return Ok(Some(SchedulerTask {
                    scheduler: scheduler.name,
                    rank: Rank { index, world },
                }));
            }
        }
        Ok(None)
    }

    /// `cards` counts the host's NVIDIA cards, or gives zero.
    fn local_ranks(&self, told: Option<Rank>, cards: impl Fn() -> usize) -> LocalRanks {
        let number = |name| self.first_number(name);
        let own = LOCAL_RANK_VARIABLES.into_iter().find_map(number);
        if let Some(count) = LOCAL_SIZE_VARIABLES
            .into_iter()
            .filter_map(number)
            .find(|&count| count > 1)
        {
            return LocalRanks {
                own: own.unwrap_or(0),
                count,
            };
        }
        let rank = match (number("WORLD_SIZE"), number("LOCAL_RANK"), told) {
            // Lightning does not say how many of the world are on this host.
            (Some(world), Some(index), _) if number("LOCAL_WORLD_SIZE").is_none() => {
                Rank { index, world }
            }
            (None, None, Some(told)) => told,
            // The others may be on other hosts, as in a container each, unless there is a card for
            // all.
            (Some(_), None, Some(told)) if own.is_none() => Rank {
                world: if told.world <= cards() { told.world } else { 1 },
                ..told
            },
            _ => Rank {
                index: own.unwrap_or(0),
                world: 1,
            },
        };
        if rank.world <= 1 {
            return LocalRanks {
                own: rank.index,
                count: 1,
            };
        }
        // Each card is taken to have one rank.
        let count = match cards() {
            0 => rank.world,
            cards => rank.world.min(cards),
        };
        LocalRanks {
            own: rank.index,
            count,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_launcher_is_understood() {
        for (variables, told, cards, expected) in [
            ("", None, 8, (0, 1)),
            (
                "LOCAL_RANK=3 LOCAL_WORLD_SIZE=4 WORLD_SIZE=16 SLURM_LOCALID=0",
                None,
                8,
                (3, 4),
            ),
            (
                "LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 WORLD_SIZE=16",
                Some((5, 16)),
                8,
                (0, 1),
            ),
            ("LOCAL_RANK=1 WORLD_SIZE=2", None, 0, (1, 2)),
            (
                "LOCAL_RANK=1 WORLD_SIZE=2 SLURM_STEP_TASKS_PER_NODE=1",
                None,
                8,
                (1, 2),
            ),
            ("LOCAL_RANK=5 WORLD_SIZE=32 NODE_RANK=2", None, 8, (5, 8)),
            ("RANK=7 WORLD_SIZE=16", Some((7, 16)), 1, (7, 1)),
            ("RANK=3 WORLD_SIZE=4", Some((3, 4)), 4, (3, 4)),
            ("", Some((2, 4)), 8, (2, 4)),
            (
                "SLURM_LOCALID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3",
                None,
                0,
                (2, 4),
            ),
            ("SLURM_LOCALID=0 SLURM_TASKS_PER_NODE=4", None, 0, (0, 1)),
            (
                "OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2",
                None,
                0,
                (1, 2),
            ),
            (
                "LOCAL_RANK=x LOCAL_WORLD_SIZE=-1 WORLD_SIZE=0",
                None,
                0,
                (0, 1),
            ),
        ] {
            let told = told.map(|(index, world)| Rank { index, world });
            let LocalRanks { own, count } = set(variables).local_ranks(told, || cards);
            assert_eq!((own, count), expected, "{variables}");
        }
    }

    #[test]
    fn a_rank_is_given_only_where_the_variables_settle_it() {
        for (variables, expected) in [
            ("", None),
            ("RANK=0", None),
            ("RANK=2", Some((2, 1))),
            ("RANK=5 WORLD_SIZE=8 LOCAL_RANK=1", Some((5, 8))),
            ("WORLD_SIZE=8", None),
            ("WORLD_SIZE=8 LOCAL_RANK=1 NODE_RANK=0", Some((1, 8))),
            ("WORLD_SIZE=8 LOCAL_RANK=1 NODE_RANK=1", None),
            (
                "WORLD_SIZE=8 LOCAL_RANK=1 NODE_RANK=1 LOCAL_WORLD_SIZE=4",
                Some((5, 8)),
            ),
            ("WORLD_SIZE=4 LOCAL_RANK=3 LOCAL_WORLD_SIZE=4", Some((3, 4))),
        ] {
            let rank = set(variables).launch().unwrap().rank;
            assert_eq!(
                rank.map(|rank| (rank.index, rank.world)),
                expected,
                "{variables}"
            );
        }
        assert!(
            set("RANK=first")
                .launch()
                .unwrap_err()
                .to_string()
                .contains("RANK")
        );
    }

    #[test]
    fn open_mpi_goes_before_the_slurm_job_around_it() {
        let slurm = "SLURM_PROCID=1 SLURM_NTASKS=2";
        let task_of = |variables: &str| {
            set(variables)
                .launch()
                .unwrap()
                .task
                .map(|task| (task.scheduler, task.rank.index))
        };
        assert_eq!(task_of(slurm), Some(("SLURM", 1)));
        assert_eq!(
            task_of(&format!(
                "{slurm} OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8"
            )),
            Some(("Open MPI", 5))
        );
        assert_eq!(task_of("SLURM_PROCID=0 SLURM_NTASKS=1"), None);
    }

    /// Takes words such as `RANK=3`.
    fn set(variables: &str) -> Variables<impl Fn(&str) -> Option<String>> {
        Variables(move |name: &str| {
            variables
                .split(' ')
                .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        })
    }
}
