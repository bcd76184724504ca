// Reads a pixel of the job's view as floats. A grey pixel is repeated.

// It holds uploaded or decoded pixels, a cache's slab, the pass before, or the phase before.
@group(1) @binding(0) var<storage, read> source: array<u32>;

// Returns the index of a pixel's first value, counted from the start of its image.
fn first_value(at: vec2<u32>) -> u32 {
    return u32(i32(job.view_origin) + dot(job.view_steps, vec2<i32>(at))) * job.source_channels;
}

// Returns the 32 bits that begin `shift` bits into `low`.
fn straddling(low: u32, high: u32, shift: u32) -> u32 {
    // `high` is shifted in two steps, because one shift by 32 would do nothing.
    return (low >> shift) | (high << (31u - shift) << 1u);
}

fn three_floats(word: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(vec3(source[word], source[word + 1u], source[word + 2u]));
}

// It always reads three values, so for a grey image it may read a word or two past the end. Those
// are not used.
fn fetch(at: vec2<u32>) -> vec3<f32> {
    let first = first_value(at);
    var values: vec3<f32>;
    if job.source_depth == DEPTH_U8 {
        let word = job.source + first / 4u;
        // Three bytes can start anywhere in a word, and run on into the next.
        values = unpack4x8unorm(straddling(source[word], source[word + 1u], first % 4u * 8u)).xyz;
    } else if job.source_depth == DEPTH_U16 {
        let word = job.source + first / 2u;
        // Two words have four values, of which the pixel has the first three or the last three.
        let four = vec4(unpack2x16unorm(source[word]), unpack2x16unorm(source[word + 1u]));
        values = select(four.xyz, four.yzw, first % 2u == 1u);
    } else {
        values = three_floats(job.source + first);
    }
    return select(values, values.xxx, job.source_channels == 1u);
}
