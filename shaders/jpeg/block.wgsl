// Huffman-decodes one block into the thread's part of workgroup memory.

// Two coefficients to a word, in zigzag order. The threads' words alternate, so each keeps to its own bank.
var<workgroup> blocks: array<u32, 32u * DECODE_THREADS>;

// The word that holds the `k`th coefficient along the zigzag.
fn word_of(k: u32) -> u32 {
    return k / 2u * DECODE_THREADS + lane;
}

// Returns the block's DC coefficient, given the one before. Only their low 16 bits count.
fn read_block(coding: u32, predictor: u32) -> u32 {
    for (var k = 2u; k < 64u; k += 2u) {
        blocks[word_of(k)] = 0u;
    }
    let first_bits = peek();
    let first_step = search(coding, DC, first_bits);
    consume(length_of(first_step));
    let dc = predictor + value_of(first_step, first_bits);

    // The word written last. Coefficients come in order, so no word need be read back.
    var pair = dc & 0xffffu;
    blocks[word_of(0u)] = pair;
    var k = 0u;
    // Every step advances, whatever the bits are.
    while k < 63u {
        let bits = peek();
        let step = look_up(coding, bits);
        consume(length_of(step));
        let before = k;
        k += advance_of(step);
        pair = select(0u, pair, k / 2u == before / 2u) | ((value_of(step, bits) & 0xffffu) << (k % 2u * 16u));
        if k < 64u {
            blocks[word_of(k)] = pair;
        }
    }
    return dc;
}
