// Gathers a thread's pixels into whole words, and stores them. Shaders cannot store less than a
// word, so a thread makes as many pixels as fill one word for each channel.
//
// An image whose pixels do not fill its last words is padded, and `pack` closes the gaps later.

// The batch's tensor, or room for the next pass's input.
@group(2) @binding(0) var<storage, read_write> destination: array<u32>;

// It is 4 for `u8`, 2 for `f16` and 1 for `f32`. It is also how many pixels a thread makes.
override VALUES_A_WORD: u32;
// Whether each channel has a plane of its own, as in NCHW.
override IS_PLANAR: bool;
// Whether values of 16 bits are `bf16`.
override IS_BFLOAT: bool;

// Converts each value to the output's type, in the low bits of a word.
fn bits_of(rgb: vec3<f32>) -> vec3<u32> {
    if VALUES_A_WORD == 4u {
        return vec3<u32>(saturate(rgb) * 255.0 + 0.5);
    }
    if IS_BFLOAT {
        // This rounds to the float's upper half, with ties to even.
        let bits = bitcast<vec3<u32>>(rgb);
        return (bits + 0x7fffu + ((bits >> vec3(16u)) & vec3(1u))) >> vec3(16u);
    }
    if VALUES_A_WORD == 2u {
        return vec3(
            pack2x16float(vec2(rgb.r, 0.0)),
            pack2x16float(vec2(rgb.g, 0.0)),
            pack2x16float(vec2(rgb.b, 0.0))
        );
    }
    return bitcast<vec3<u32>>(rgb);
}

// Returns the bits that the thread's `nth` pixel adds to its three words.
fn placed(rgb: vec3<f32>, nth: u32) -> vec3<u32> {
    let bits = bits_of(rgb);
    let width = 32u / VALUES_A_WORD;
    // In these cases each channel has a word to itself.
    if IS_PLANAR || VALUES_A_WORD == 1u || job.channels == 1u {
        return bits << vec3(nth * width);
    }
    // Otherwise the channels alternate through the three words.
    let values = 3u * nth + vec3(0u, 1u, 2u);
    let shifted = bits << (values % VALUES_A_WORD * width);
    let word = values / VALUES_A_WORD;
    // Each value goes to its word by a select, since indexing by a variable would use the stack.
    let words = vec3(0u, 1u, 2u);
    return select(vec3(0u), shifted.rrr, word.rrr == words)
        | select(vec3(0u), shifted.ggg, word.ggg == words)
        | select(vec3(0u), shifted.bbb, word.bbb == words);
}

// `threads` is how many threads the image has, which is also the length of a plane in words.
fn store(words: vec3<u32>, thread: u32, threads: u32) {
    let first = job.destination + thread * select(job.channels, 1u, IS_PLANAR);
    let stride = select(1u, threads, IS_PLANAR);
    destination[first] = words.x;
    if job.channels == 3u {
        destination[first + stride] = words.y;
        destination[first + 2u * stride] = words.z;
    }
}
