// Keeps one file's Huffman tables in workgroup memory, and tells what its next bits mean.
//
// The answer is a *step*, which has three numbers in 16 bits:
//
// - from bit 0, how many bits the code and its value take;
// - from bit 5, how many of those are the value;
// - from bit 9, how far it moves along the zigzag.

const DC = 0u;
const AC = 1u;
// Moving this far ends any block, so the loop over coefficients needs no case for it.
const END_OF_BLOCK = 64u;
const LOOKUP_WORDS = 1u << (LOOKUP_BITS - 1u);

// The DC and the AC table of each coding.
var<workgroup> tables: array<u32, 3u * 2u * HUFFMAN_WORDS>;
// For each coding, the AC step that each pattern of `LOOKUP_BITS` bits begins, two to a word. Zero
// means that the code is longer. A block has only one DC code, so a lookup for those would not earn
// its room.
var<workgroup> lookups: array<u32, 3u * LOOKUP_WORDS>;

// Returns the step for a code of any length. Bits that are no code give some step all the same.
// `huffman_words` in `src/gpu/jpeg/record.rs` describes the table.
fn search(coding: u32, kind: u32, bits: u32) -> u32 {
    let table = (2u * coding + kind) * HUFFMAN_WORDS;
    // Only the top 16 bits are to be compared. With the others all set, the offset in the low half
    // of a table's word never decides.
    let key = bits | 0xffffu;
    // A binary search without branches counts the lengths that are too short for this code.
    var shorter = select(0u, 8u, key >= tables[table + 7u]);
    shorter += select(0u, 4u, key >= tables[table + shorter + 3u]);
    shorter += select(0u, 2u, key >= tables[table + shorter + 1u]);
    shorter += select(0u, 1u, key >= tables[table + shorter]);
    // The code plus its length's offset is the symbol's index. The mask drops the word's high half.
    let place = ((bits >> (31u - shorter)) + tables[table + shorter]) & 255u;
    let symbol = (tables[table + 16u + place / 4u] >> (place % 4u * 8u)) & 255u;
    // A symbol has the number of zeros to skip in its high four bits, and the value's size below.
    let size = symbol & 15u;
    let advance = select((symbol >> 4u) + 1u, END_OF_BLOCK, symbol == 0u);
    return (shorter + 1u + size) | (size << 5u) | (advance << 9u);
}

// Returns the step for an AC code.
fn look_up(coding: u32, bits: u32) -> u32 {
    let prefix = bits >> (32u - LOOKUP_BITS);
    let step = (lookups[coding * LOOKUP_WORDS + prefix / 2u] >> (prefix % 2u * 16u)) & 0xffffu;
    if step == 0u {
        return search(coding, AC, bits);
    }
    return step;
}

fn length_of(step: u32) -> u32 {
    return step & 31u;
}

fn size_of(step: u32) -> u32 {
    return (step >> 5u) & 15u;
}

fn advance_of(step: u32) -> u32 {
    return step >> 9u;
}

// Returns the value that follows the code, in two's complement.
fn value_of(step: u32, bits: u32) -> u32 {
    let ones = (1u << size_of(step)) - 1u;
    let value = (bits >> (32u - length_of(step))) & ones;
    // A value whose first bit is 0 is negative, and is stored with `ones` added.
    return select(value, value - ones, 2u * value < ones);
}

// Returns the step that a prefix begins, or zero if the code is longer than the prefix.
fn lookup_entry(coding: u32, prefix: u32) -> u32 {
    let step = search(coding, AC, prefix << (32u - LOOKUP_BITS));
    return select(0u, step, length_of(step) - size_of(step) <= LOOKUP_BITS);
}

// Copies the job's tables, and then derives the lookups from them. The whole workgroup must call
// this, since it has barriers.
fn load_tables() {
    const BOTH = 2u * HUFFMAN_WORDS;
    // The index steps over the quantization steps that follow each coding's two tables.
    for (var word = lane; word < job.codings * BOTH; word += DECODE_THREADS) {
        tables[word] = records[job.record + word / BOTH * CODING_WORDS + word % BOTH];
    }
    workgroupBarrier();
    for (var word = lane; word < job.codings * LOOKUP_WORDS; word += DECODE_THREADS) {
        let coding = word / LOOKUP_WORDS;
        let prefix = word % LOOKUP_WORDS * 2u;
        lookups[word] = lookup_entry(coding, prefix) | (lookup_entry(coding, prefix + 1u) << 16u);
    }
    workgroupBarrier();
}
