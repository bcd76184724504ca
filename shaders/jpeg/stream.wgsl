// Reads a record's bits. No position, however wrong, reads outside the record.

// In bits, from the start of the record's scan.
var<private> position: u32;
// The word that holds `position`, and the next, each with its first bit at the top.
var<private> current: u32;
var<private> following: u32;
// The word after those, as it is stored. Nothing waits for it until it moves up.
var<private> ahead: u32;

fn scan_word(word: u32) -> u32 {
    return records[min(job.scan + word, job.last_word)];
}

fn swap_bytes(word: u32) -> u32 {
    let halves = (word << 16u) | (word >> 16u);
    return ((halves & 0x00ff00ffu) << 8u) | ((halves >> 8u) & 0x00ff00ffu);
}

fn seek(to: u32) {
    position = to;
    current = swap_bytes(scan_word(to / 32u));
    following = swap_bytes(scan_word(to / 32u + 1u));
    ahead = scan_word(to / 32u + 2u);
}

// The next 32 bits.
fn peek() -> u32 {
    let used = position % 32u;
    // Two shifts, because a shift by 32 would do nothing.
    return (current << used) | (following >> 1u >> (31u - used));
}

// Moves on by fewer than 32 bits.
fn consume(bits: u32) {
    let to = position + bits;
    if (to ^ position) >= 32u {
        current = following;
        following = swap_bytes(ahead);
        ahead = scan_word(to / 32u + 2u);
    }
    position = to;
}
