//! Tests the search on a model of the pipeline, whose buffers hide and delay each side's lateness.

use std::time::Duration;

use super::search::{ShareReason, ShareSearch};
use super::window::{BatchTimes, BatchWindow};

/// How many batches the workers may be ahead of the prefetcher, and the prefetcher ahead of the
/// GPU.
const BACKLOG: usize = 3;
const IN_FLIGHT: usize = 2;
const EPOCH: usize = 1000;
const PREFETCHES: [usize; 3] = [1, 2, 16];

/// The times of one batch. Each side takes 1, and `cores` or `gpu` more if it decodes all of it.
#[derive(Clone, Copy, Debug)]
struct ModelHost {
    step: f64,
    cores: f64,
    gpu: f64,
}

/// When a batch passed each point.
#[derive(Clone, Copy, Default)]
struct Times {
    lowered: f64,
    submitted: f64,
    augmented: f64,
    taken: f64,
}

#[derive(Default)]
struct ModelPipeline {
    prefetch: usize,
    search: ShareSearch,
    window: BatchWindow,
    now: f64,
    /// The share from each moment on.
    shares: Vec<(f64, f64)>,
    noise: u32,
}

struct EpochOutcome {
    time_a_batch: f64,
    least_share: f64,
    most_share: f64,
}

impl ModelHost {
    fn best_time(self) -> f64 {
        self.step
            .max(1.0 + self.cores * self.gpu / (self.cores + self.gpu))
    }
}

impl ModelPipeline {
    fn new(prefetch: usize) -> Self {
        Self {
            prefetch,
            shares: vec![(0.0, ShareSearch::default().share())],
            ..Self::default()
        }
    }

    /// Within a tenth either way.
    fn varied(&mut self, time: f64) -> f64 {
        self.noise = self
            .noise
            .wrapping_mul(1_664_525)
            .wrapping_add(1_013_904_223);
        time * (0.9 + 0.2 * f64::from(self.noise) / f64::from(u32::MAX))
    }

    fn share_at(&self, time: f64) -> f64 {
        self.shares
            .iter()
            .rfind(|(since, _)| *since <= time)
            .unwrap()
            .1
    }

    /// Begins with empty buffers, after a pause.
    fn epoch(&mut self, host: ModelHost) -> EpochOutcome {
        let start = self.now + 100.0 * host.best_time();
        let idle = Times {
            lowered: start,
            submitted: start,
            augmented: start,
            taken: start,
        };
        let mut batches = Vec::<Times>::new();
        let mut shares = Vec::new();
        for batch in 0..EPOCH {
            let back = |count| {
                batch
                    .checked_sub(count)
                    .map_or(idle, |earlier| batches[earlier])
            };
            let claimed = back(1).lowered.max(back(BACKLOG).submitted);
            let share = self.share_at(claimed);
            let lowered = claimed + self.varied(1.0 + host.cores * (1.0 - share));
            let asked = back(1).submitted.max(back(self.prefetch).taken);
            let received = asked.max(lowered);
            let submitted = received.max(back(IN_FLIGHT).augmented);
            let augmented = submitted.max(back(1).augmented) + self.varied(1.0 + host.gpu * share);
            let taken = submitted.max(back(1).taken + self.varied(host.step));
            self.deliver(submitted, received - asked, submitted - received);
            batches.push(Times {
                lowered,
                submitted,
                augmented,
                taken,
            });
            shares.push(share);
        }
        EpochOutcome {
            time_a_batch: (batches[EPOCH - 1].taken - start) / EPOCH as f64,
            least_share: shares.iter().copied().fold(1.0, f64::min),
            most_share: shares.iter().copied().fold(0.0, f64::max),
        }
    }

    fn deliver(&mut self, now: f64, for_cores: f64, for_gpu: f64) {
        let [elapsed, for_cores, for_gpu] =
            [now - self.now, for_cores, for_gpu].map(Duration::from_secs_f64);
        self.now = now;
        if let Some(observation) = self.window.add(BatchTimes {
            elapsed,
            for_cores,
            for_gpu,
        }) {
            self.search.observe(observation);
            self.shares.push((now, self.search.share()));
        }
    }
}

#[test]
fn the_share_settles_near_the_best() {
    let hosts = [
        (0.0, 50.0, 0.0),
        (0.0, 10.0, 10.0),
        (0.0, 30.0, 10.0),
        (0.0, 10.0, 100.0),
        (6.0, 20.0, 1.0),
        (6.0, 10.0, 1.0),
        (6.0, 6.0, 1.0),
        (3.0, 100.0, 1.0),
    ];
    for (step, cores, gpu) in hosts {
        for prefetch in PREFETCHES {
            let host = ModelHost { step, cores, gpu };
            let mut pipeline = ModelPipeline::new(prefetch);
            for number in 0..8 {
                let EpochOutcome {
                    time_a_batch,
                    least_share,
                    most_share,
                } = pipeline.epoch(host);
                let loss = time_a_batch / host.best_time();
                let about = format!("epoch {number} on {host:?}, {prefetch} deep");
                let swing = most_share - least_share;
                assert!(
                    number < 1 || loss < 1.05,
                    "{loss} times the best in {about}"
                );
                assert!(
                    number < 4 || swing < 0.1,
                    "from {least_share} to {most_share} in {about}"
                );
            }
        }
    }
}

#[test]
fn a_first_epoch_loses_little_to_slow_cores() {
    for host in [
        ModelHost {
            step: 0.0,
            cores: 50.0,
            gpu: 0.0,
        },
        ModelHost {
            step: 6.0,
            cores: 20.0,
            gpu: 1.0,
        },
    ] {
        for prefetch in PREFETCHES {
            let loss = ModelPipeline::new(prefetch).epoch(host).time_a_batch / host.best_time();
            assert!(
                loss < 1.05,
                "{loss} times the best on {host:?}, {prefetch} deep"
            );
        }
    }
}

#[test]
fn cores_that_keep_up_get_it_all() {
    for prefetch in PREFETCHES {
        let host = ModelHost {
            step: 20.0,
            cores: 10.0,
            gpu: 1.0,
        };
        let mut pipeline = ModelPipeline::new(prefetch);
        pipeline.epoch(host);
        assert_eq!(pipeline.epoch(host).most_share, 0.0);
        assert_eq!(pipeline.search.reason, ShareReason::BothKeepUp);
    }
}

#[test]
fn a_settled_share_follows_the_host() {
    let fast_cores = ModelHost {
        step: 6.0,
        cores: 3.0,
        gpu: 1.0,
    };
    let slow_cores = ModelHost {
        cores: 20.0,
        ..fast_cores
    };
    let fast_trainer = ModelHost {
        step: 3.0,
        ..slow_cores
    };
    for prefetch in PREFETCHES {
        let mut pipeline = ModelPipeline::new(prefetch);
        let mut settle = |host| (0..6).map(|_| pipeline.epoch(host)).last().unwrap();
        // The cores keep up with a quarter of the files, then with all, and then with a tenth.
        assert!((0.7..0.85).contains(&settle(slow_cores).most_share));
        assert_eq!(settle(fast_cores).most_share, 0.0);
        assert!(settle(fast_trainer).time_a_batch < 1.05 * fast_trainer.best_time());
    }
}
