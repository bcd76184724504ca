// Huffman-decodes one block into the thread's part of workgroup memory.

// Each thread's block, in zigzag order, with two coefficients to a word. The threads' words
// alternate, so that each thread keeps to its own bank of the memory.
var<workgroup> blocks: array<u32, 32u * DECODE_THREADS>;

// Returns the word that holds the thread's `k`th coefficient along the zigzag.
fn word_of(k: u32) -> u32 {
    return k / 2u * DECODE_THREADS + lane;
}

// Reads a block, and returns its DC coefficient. `predictor` is the one before. Only the low 16
// bits of either count.
fn read_block(coding: u32, predictor: u32) -> u32 {
    // Most coefficients are zeros, which the stream skips. The first word is written below.
    for (var k = 2u; k < 64u; k += 2u) {
        blocks[word_of(k)] = 0u;
    }
    let first_bits = peek();
    let first_step = search(coding, DC, first_bits);
    consume(length_of(first_step));
    let dc = predictor + value_of(first_step, first_bits);

    // This is the word written last. Coefficients come in order, so none need be read back.
    var pair = dc & 0xffffu;
    blocks[word_of(0u)] = pair;
    var k = 0u;
    // Every step advances, whatever the bits are, so the loop ends.
    while k < 63u {
        let bits = peek();
        let step = look_up(coding, bits);
        consume(length_of(step));
        let before = k;
        k += advance_of(step);
        // The value joins the last one if they share a word, and otherwise starts a new word. A
        // run of sixteen zeros needs no case of its own, since its value is zero.
        pair = select(0u, pair, k / 2u == before / 2u)
            | ((value_of(step, bits) & 0xffffu) << (k % 2u * 16u));
        // The end of the block, or a wrong run, has moved past the last coefficient.
        if k < 64u {
            blocks[word_of(k)] = pair;
        }
    }
    return dc;
}
