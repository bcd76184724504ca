// Dequantizes a block, and runs libjpeg's accurate integer inverse DCT on it. Both overflow and
// saturate just as the CPU's do, so that even a strange file gives the same bytes.
//
// Every index is a constant once the calls are inlined, so the block stays in registers.

// The cosines are integers with this many bits of fraction.
const CONSTANT_BITS = 13u;
// The first pass keeps this many bits of fraction for the second.
const EXTRA_BITS = 2u;

// Four eight-point transforms, side by side.
alias Lines = array<vec4<i32>, 8>;

// Turns frequencies into samples. Those are rounded to `shift` fewer bits, and `centre` is added.
fn inverse_dct(f: Lines, shift: u32, centre: i32) -> Lines {
    const ONE = 1i << CONSTANT_BITS;
    // Every sample includes `sum` or `difference` once, so the centre and the half that rounds are
    // added only to those two.
    let offset = (centre << shift) + (1i << (shift - 1u));
    let sum = (f[0] + f[4]) * ONE + offset;
    let difference = (f[0] - f[4]) * ONE + offset;
    let outer = f[2] * 10703 + f[6] * 4433;
    let inner = f[2] * 4433 - f[6] * 10704;
    let even = Square(sum + outer, difference + inner, difference - inner, sum - outer);
    let odd = Square(
        f[1] * 11363 + f[3] * 9633 + f[5] * 6437 + f[7] * 2260,
        f[1] * 9633 - f[3] * 2259 - f[5] * 11362 - f[7] * 6436,
        f[1] * 6437 - f[3] * 11362 + f[5] * 2261 + f[7] * 9633,
        f[1] * 2260 - f[3] * 6436 + f[5] * 9633 - f[7] * 11363,
    );
    // The even frequencies are symmetric about the middle, and the odd ones change their sign.
    let by = vec4(shift);
    return Lines(
        (even[0] + odd[0]) >> by, (even[1] + odd[1]) >> by,
        (even[2] + odd[2]) >> by, (even[3] + odd[3]) >> by,
        (even[3] - odd[3]) >> by, (even[2] - odd[2]) >> by,
        (even[1] - odd[1]) >> by, (even[0] - odd[0]) >> by,
    );
}

// Returns the `k`th coefficient along the zigzag times its quantization step, wrapped to 16 bits.
// `steps` is the place of those steps in `records`.
fn dequantized(steps: u32, k: u32) -> i32 {
    let shift = k % 2u * 16u;
    // A product's low 16 bits depend only on those of its factors, so neither needs a mask.
    let product = (blocks[word_of(k)] >> shift) * (records[steps + k / 2u] >> shift);
    // Shifting up and back down extends the sign.
    return i32(product << 16u) >> 16u;
}

fn four(steps: u32, a: u32, b: u32, c: u32, d: u32) -> vec4<i32> {
    return vec4(
        dequantized(steps, a), dequantized(steps, b), dequantized(steps, c), dequantized(steps, d)
    );
}

// Four rows of four values. Construct it by this name only. With `array(..)` as well, naga's HLSL
// defines the constructor twice.
alias Square = array<vec4<i32>, 4>;

fn transposed(rows: Square) -> Square {
    return Square(
        vec4(rows[0].x, rows[1].x, rows[2].x, rows[3].x),
        vec4(rows[0].y, rows[1].y, rows[2].y, rows[3].y),
        vec4(rows[0].z, rows[1].z, rows[2].z, rows[3].z),
        vec4(rows[0].w, rows[1].w, rows[2].w, rows[3].w),
    );
}

fn to_short(values: vec4<i32>) -> vec4<i32> {
    return clamp(values, vec4(-32768), vec4(32767));
}

fn to_byte(values: vec4<i32>) -> vec4<u32> {
    return vec4<u32>(clamp(values, vec4(0), vec4(255)));
}

// Packs four columns into a tile, which has a word for each row.
fn to_tile(a: vec4<i32>, b: vec4<i32>, c: vec4<i32>, d: vec4<i32>) -> vec4<u32> {
    return to_byte(a)
        | (to_byte(b) << vec4(8u))
        | (to_byte(c) << vec4(16u))
        | (to_byte(d) << vec4(24u));
}

// Transforms four rows, given their two halves, and stores them as two tiles.
fn store_rows(place: u32, left: Square, right: Square) {
    let l = transposed(left);
    let r = transposed(right);
    // The CPU keeps 16 bits between the two passes, and saturates.
    let frequencies = Lines(
        to_short(l[0]), to_short(l[1]), to_short(l[2]), to_short(l[3]),
        to_short(r[0]), to_short(r[1]), to_short(r[2]), to_short(r[3]),
    );
    // The two passes leave a factor of 8, which takes three more bits.
    let x = inverse_dct(frequencies, CONSTANT_BITS + EXTRA_BITS + 3u, 128);
    samples[place] = to_tile(x[0], x[1], x[2], x[3]);
    samples[place + 1u] = to_tile(x[4], x[5], x[6], x[7]);
}

// Makes the samples of the block that was read last. `block` is its column and row in the plane.
fn transform(coding: u32, plane: Plane, block: vec2<u32>) {
    let steps = job.record + coding * CODING_WORDS + 2u * HUFFMAN_WORDS;
    // The first pass transforms the columns, the left four and then the right four. Each `four` is
    // half a row of the block, given as places along the zigzag.
    let l = inverse_dct(Lines(
        four(steps, 0, 1, 5, 6), four(steps, 2, 4, 7, 13), four(steps, 3, 8, 12, 17),
        four(steps, 9, 11, 18, 24), four(steps, 10, 19, 23, 32), four(steps, 20, 22, 33, 38),
        four(steps, 21, 34, 37, 47), four(steps, 35, 36, 48, 49),
    ), CONSTANT_BITS - EXTRA_BITS, 0);
    let r = inverse_dct(Lines(
        four(steps, 14, 15, 27, 28), four(steps, 16, 26, 29, 42), four(steps, 25, 30, 41, 43),
        four(steps, 31, 40, 44, 53), four(steps, 39, 45, 52, 54), four(steps, 46, 51, 55, 60),
        four(steps, 50, 56, 59, 61), four(steps, 57, 58, 62, 63),
    ), CONSTANT_BITS - EXTRA_BITS, 0);
    let place = place_of(plane, 2u * block);
    store_rows(place, Square(l[0], l[1], l[2], l[3]), Square(r[0], r[1], r[2], r[3]));
    store_rows(
        place + plane.tiles_across, Square(l[4], l[5], l[6], l[7]), Square(r[4], r[5], r[6], r[7])
    );
}
