// The sampler that loses what a JPEG loses. `src/cpu/samplers/jpeg.rs` explains the roundings.
//
// It takes six passes, and `job.columns.kernel` says which this is. Between them a pixel holds Y,
// Cb and Cr, as levels less 128. The two halved channels fill only the top left quarter of the
// image, so that all three have their blocks in the same places.
//
// The constants are three blocks: the cosines, the steps for Y, and those for Cb and Cr.

// Cb and Cr are how far blue and red are above the luma, divided by these.
const CHROMA_SPANS = vec2(1.772, 1.402);

fn compress(at: vec2<u32>) -> vec3<f32> {
    let stage = job.columns.kernel;
    if stage == JPEG_SPLIT {
        return split_samples(vec2<i32>(at));
    }
    if stage == JPEG_JOIN {
        return join_samples(at);
    }
    let sum = transform_line(at, stage);
    if stage == JPEG_DOWN {
        let entry = at.y % 8u * 8u + at.x % 8u;
        let steps = vec2(jpeg_constant(64u + entry), jpeg_constant(128u + entry)).xyy;
        let eighths = floor(abs(sum) * 8.0 + 0.5) + 0.5;
        return sign(sum) * floor(eighths / (8.0 * steps) + 0.5) * steps;
    }
    let samples = clamp(floor(sum + 0.5), vec3(-128.0), vec3(127.0));
    return select(sum, samples, stage == JPEG_BACK_ALONG);
}

fn jpeg_constant(index: u32) -> f32 {
    return bitcast<f32>(constant_word(job.last + job.columns.skipped, index));
}

// Returns one value of the cosine transform, or of its inverse, of a block's row or column.
fn transform_line(at: vec2<u32>, stage: u32) -> vec3<f32> {
    let is_down = stage == JPEG_DOWN || stage == JPEG_BACK_DOWN;
    let direction = select(vec2(1u, 0u), vec2(0u, 1u), is_down);
    let own = select(at.x, at.y, is_down) % 8u;
    var sum = vec3(0.0);
    for (var other = 0u; other < 8u; other++) {
        let entry = select(own * 8u + other, other * 8u + own, stage >= JPEG_BACK_DOWN);
        sum += fetch(at - own * direction + other * direction) * jpeg_constant(entry);
    }
    return sum;
}

fn samples_at(pixel: vec2<i32>) -> vec3<f32> {
    let levels = floor(saturate(fetch_nearest(pixel)) * 255.0 + 0.5) - 128.0;
    let luma = dot(levels, LUMA_WEIGHTS);
    return min(floor(vec3(luma, (levels.br - luma) / CHROMA_SPANS) + 0.5), vec3(127.0));
}

fn split_samples(at: vec2<i32>) -> vec3<f32> {
    // Below the image, it is the last halved row that is repeated.
    let corner = 2 * vec2(at.x, min(at.y, (i32(job.view_size.y) - 1) / 2));
    var sum = vec2(f32(1 + at.x % 2));
    for (var pixel = 0; pixel < 4; pixel++) {
        sum += samples_at(corner + vec2(pixel % 2, pixel / 2)).yz;
    }
    return vec3(samples_at(at).x, floor(sum / 4.0));
}

fn join_samples(at: vec2<u32>) -> vec3<f32> {
    let luma = fetch(at).x;
    let nearer = at / 2u;
    let beside = vec2<i32>(nearer) + 2 * vec2<i32>(at % 2u) - 1;
    let farther = min(vec2<u32>(max(beside, vec2(0))), (job.size - 1u) / 2u);
    let sum = 9.0 * fetch(nearer) + fetch(farther)
        + 3.0 * (fetch(vec2(nearer.x, farther.y)) + fetch(vec2(farther.x, nearer.y)));
    let chroma = floor((sum.yz + f32(8u - at.x % 2u)) / 16.0);
    let above = select(chroma * CHROMA_SPANS, vec2(0.0), job.source_channels == 1u);
    let green = -dot(above, LUMA_WEIGHTS.br) / LUMA_WEIGHTS.g;
    return saturate(floor(luma + vec3(above.y, green, above.x) + 128.5) / 255.0);
}
