// Reads a record's bits. No position, however wrong, reads outside the record.

// The next bit to read, counted from the start of the record's scan.
var<private> position: u32;
// The word that holds `position`, and the next, each with its first bit at the top.
var<private> current: u32;
var<private> following: u32;
// The word after those, as it is stored. It is loaded a word early and not touched until it moves
// up, so the thread does not wait for memory.
var<private> ahead: u32;

fn scan_word(word: u32) -> u32 {
    return records[min(job.scan + word, job.last_word)];
}

// A JPEG's bits run from the top of its first byte, and a loaded word has that byte at the bottom.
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

// Returns the next 32 bits.
fn peek() -> u32 {
    let used = position % 32u;
    // `following` is shifted in two steps, because one shift by 32 would do nothing.
    return (current << used) | (following >> 1u >> (31u - used));
}

// Moves on by fewer than 32 bits.
fn consume(bits: u32) {
    let to = position + bits;
    // The two positions are in different words if they differ above their low five bits.
    if (to ^ position) >= 32u {
        current = following;
        following = swap_bytes(ahead);
        ahead = scan_word(to / 32u + 2u);
    }
    position = to;
}
