//! A GPU that is chosen at the first pass, since a launcher may say only then which rank this is.

use std::sync::{Arc, OnceLock};

use crate::gpu::{self, CardChoice, Gpu, WantedCard};
use crate::pipeline::runtime::Warning;

pub(super) struct LateChoice {
    wanted: WantedCard,
    settled: OnceLock<Settled>,
}

enum Settled {
    Gpu(Arc<Gpu>),
    /// With the reason, if a card is there.
    Cpu(Option<String>),
}

impl LateChoice {
    pub fn new(wanted: WantedCard) -> Self {
        Self {
            wanted,
            settled: OnceLock::new(),
        }
    }

    /// Chooses for good, and opens the GPU.
    pub fn settle(&self) -> Option<&Arc<Gpu>> {
        let open = || match gpu::choose(self.wanted) {
            CardChoice::Gpu(adapter) => match gpu::open(&adapter) {
                Ok(gpu) => Settled::Gpu(gpu),
                Err(cause) => {
                    Settled::Cpu(Some(format!("The card is full or has failed ({cause}).")))
                }
            },
            CardChoice::Cpu => Settled::Cpu(None),
            CardChoice::Unreachable(reason) => Settled::Cpu(Some(reason)),
        };
        match self.settled.get_or_init(open) {
            Settled::Gpu(gpu) => Some(gpu),
            Settled::Cpu(_) => None,
        }
    }

    /// Describes the GPU that was chosen, or that would be as things stand. It settles nothing.
    pub fn description(&self) -> Option<String> {
        match self.settled.get() {
            Some(Settled::Gpu(gpu)) => Some(gpu.description()),
            Some(Settled::Cpu(_)) => None,
            None => match gpu::choose(self.wanted) {
                CardChoice::Gpu(adapter) => Some(adapter.description()),
                CardChoice::Cpu | CardChoice::Unreachable(_) => None,
            },
        }
    }

    /// Whether it can be a GPU, whatever rank this turns out to be.
    pub fn may_be_gpu(&self) -> bool {
        match self.settled.get() {
            Some(settled) => matches!(settled, Settled::Gpu(_)),
            None => gpu::has_real_gpu(),
        }
    }

    /// Says why it is the CPU although a card is there, if that is known without settling or
    /// starting anything.
    pub fn reason_for_cpu(&self) -> Option<String> {
        match self.settled.get() {
            Some(Settled::Gpu(_)) => None,
            Some(Settled::Cpu(reason)) => reason.clone(),
            None => match gpu::choose_without_starting_cuda(self.wanted)? {
                CardChoice::Unreachable(reason) => Some(reason),
                CardChoice::Gpu(_) | CardChoice::Cpu => None,
            },
        }
    }
}

/// The warning that the CPU stands in for a card.
///
/// A process raises one, for whichever reason it meets first, and every dataset that is on the CPU
/// for any reason has it.
pub(super) fn warning_of(reason: &str) -> Warning {
    static RAISED: OnceLock<Warning> = OnceLock::new();
    let raise = || {
        let text = format!(
            "Augmenting on the CPU. {reason} Ask for the CPU device, and there is no warning."
        );
        Warning::raise("device", &text)
    };
    RAISED.get_or_init(raise).clone()
}
