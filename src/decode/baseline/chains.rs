//! Checks a whole scan and indexes it, reading several parts of it at once.
//!
//! Restart markers say where such parts begin. Without them the starts are guessed. Huffman codes fall into
//! step by themselves: decoding from a wrong start soon reaches the start of a real MCU, and is right from
//! there on. A guessed chain is used only from an MCU that the chain before it has also found.

use super::step::LANES;
use super::stream::Stream;
use super::walk::{Chain, Walker};
use super::{Coding, Doubtful, Entry, Index};

/// How many batches of MCUs a chain reaches into the next one's part. Most meet within that.
const OVERLAP: usize = 2;

pub(super) fn index(walker: &mut Walker, coding: &Coding, stream: &Stream) -> Result<Index, Doubtful> {
    let Coding { layout, restart_interval, .. } = *coding;
    if stream.ends().len() != layout.mcus().div_ceil(restart_interval) {
        return Err(Doubtful);
    }
    let chains = match *stream.ends() {
        [end] => vec![follow_guesses(walker, 8 * end as usize)?],
        ref ends => follow_intervals(walker, restart_interval, ends),
    };
    for (chain, &end) in chains.iter().zip(stream.ends()) {
        if chain.mcus() != chain.most_mcus || chain.end().position.div_ceil(8) != end {
            return Err(Doubtful);
        }
    }
    let mut entries = Vec::with_capacity(layout.segments());
    for row in 0..layout.rows() {
        for column in (0..layout.columns()).step_by(layout.segment_length()) {
            let mcu = row * layout.columns() + column;
            entries.push(chains[mcu / restart_interval].entries[mcu % restart_interval]);
        }
    }
    Ok(Index::new(&entries))
}

fn chain_from(start: Entry, most_mcus: usize, likely_mcus: usize) -> Chain {
    let mut entries = Vec::with_capacity(likely_mcus + 1);
    entries.push(start);
    Chain { entries, most_mcus, until: usize::MAX, is_guess: false }
}

/// A chain for each restart interval.
fn follow_intervals(walker: &mut Walker, interval: usize, ends: &[u32]) -> Vec<Chain> {
    let (mut chains, mut start) = (Vec::with_capacity(ends.len()), 0);
    for (number, &end) in ends.iter().enumerate() {
        let mcus = interval.min(walker.layout.mcus() - number * interval);
        chains.push(chain_from(Entry::restart(start), mcus, mcus));
        start = end as usize;
    }
    walker.extend(&mut chains);
    chains
}

/// The one chain of a scan with no restart markers.
fn follow_guesses(walker: &mut Walker, bits: usize) -> Result<Chain, Doubtful> {
    let mcus = walker.layout.mcus();
    let parts = if mcus > 2 * OVERLAP * walker.batch_mcus() { LANES } else { 1 };
    let overlap = bits / mcus * OVERLAP * walker.batch_mcus();
    // The last byte is padded, and the last part has no overlap.
    let (last_byte, part_bits) = (bits.saturating_sub(7), bits.saturating_sub(overlap) / parts);
    let mut chains = Vec::with_capacity(parts);
    for part in 0..parts {
        let start = Entry { position: (part * part_bits) as u32, predictors: [0; 3] };
        let until = last_byte.min((part + 1) * part_bits + overlap);
        let likely_mcus = if part == 0 { mcus } else { mcus / 2 };
        chains.push(Chain { until, is_guess: part > 0, ..chain_from(start, mcus, likely_mcus) });
    }
    walker.extend(&mut chains);
    let mut known = chains.remove(0);
    for guess in &chains {
        join(walker, &mut known, guess)?;
    }
    if known.mcus() < mcus {
        known.until = usize::MAX;
        walker.extend(std::slice::from_mut(&mut known));
    }
    Ok(known)
}

/// Extends `known` until it meets `guess` or has passed it, and then with the rest of `guess`.
fn join(walker: &mut Walker, known: &mut Chain, guess: &Chain) -> Result<(), Doubtful> {
    while known.mcus() < known.most_mcus && known.end().position < guess.end().position {
        let end = known.end();
        if let Ok(met) = guess.entries.binary_search_by_key(&end.position, |entry| entry.position) {
            // The guess counted its predictors from zero.
            let counted = guess.entries[met].predictors;
            let offsets =
                [0, 1, 2].map(|component| end.predictors[component].wrapping_sub(counted[component]));
            let rest = guess.entries[met + 1..].iter().take(known.most_mcus - known.mcus());
            known.entries.extend(rest.map(|&Entry { position, predictors }| Entry {
                position,
                predictors: [0, 1, 2].map(|component| predictors[component].wrapping_add(offsets[component])),
            }));
            break;
        }
        known.until = 0;
        walker.extend(std::slice::from_mut(known));
        if known.end() == end {
            return Err(Doubtful);
        }
    }
    Ok(())
}
