// Upsamples chroma and converts to RGB, with libjpeg's rounding, a tile at a time.

// Upsampling multiplies a chroma sample by 16. Adding this then makes grey zero.
const CENTRE = -128 * 16;

// Returns the byte of each word that starts at its shift.
fn to_samples(words: vec4<u32>, shifts: vec4<u32>) -> vec4<i32> {
    return vec4<i32>((words >> shifts) & vec4(255u));
}

fn read_tile(plane: Plane, tile: vec2<u32>) -> Square {
    const SHIFTS = vec4(0u, 8u, 16u, 24u);
    let rows = samples[place_of(plane, tile)];
    return Square(
        to_samples(rows.xxxx, SHIFTS), to_samples(rows.yyyy, SHIFTS),
        to_samples(rows.zzzz, SHIFTS), to_samples(rows.wwww, SHIFTS),
    );
}

// Returns the four chroma samples that a tile needs along one axis. At full size those are its own.
// At half size they are its two and their neighbours, and at the image's edge a sample is its own
// neighbour.
fn chroma_places(tile: u32, sampling: u32, last: u32) -> vec4<u32> {
    const EACH = vec4(0u, 1u, 2u, 3u);
    // These start one sample early. Taking the `max` before subtracting keeps that from wrapping.
    let halved = max(2u * tile + EACH, vec4(1u)) - 1u;
    return min(select(4u * tile + EACH, halved, sampling == 2u), vec4(last));
}

// Returns four times the chroma of four pixels, from the samples at `x` in row `y`.
fn widened(plane: Plane, x: vec4<u32>, y: u32) -> vec4<i32> {
    // The four samples lie in at most two tiles: the first sample's and the last one's.
    let left = samples[place_of(plane, vec2(x.x, y) / 4u)][y % 4u];
    let right = samples[place_of(plane, vec2(x.w, y) / 4u)][y % 4u];
    let row = to_samples(select(vec4(right), vec4(left), x / 4u == vec4(x.x / 4u)), x % 4u * 8u);
    // At half size, each pixel takes three parts of its own sample and one of the nearer neighbour.
    return select(4 * row, 3 * row.yyzz + row.xzyw, job.sampling.x == 2u);
}

// Returns a tile's chroma, with grey as zero. Along each axis at half size, a pixel takes three
// parts of the nearer sample and one of the farther.
fn chroma(component: u32, tile: vec2<u32>) -> Square {
    let plane = plane_of(component);
    if luma_blocks() == 1u {
        let rows = read_tile(plane, tile);
        return Square(rows[0] - 128, rows[1] - 128, rows[2] - 128, rows[3] - 128);
    }
    let x = chroma_places(tile.x, job.sampling.x, job.last_chroma.x);
    let y = chroma_places(tile.y, job.sampling.y, job.last_chroma.y);
    let a = widened(plane, x, y.x);
    let b = widened(plane, x, y.y);
    let c = widened(plane, x, y.z);
    let d = widened(plane, x, y.w);
    // libjpeg rounds halves up and down in turn, so as not to shift the colours.
    const BITS = vec4(4u);
    if job.sampling.y == 1u {
        let offset = vec4(4, 8, 4, 8) + CENTRE;
        return Square(
            (4 * a + offset) >> BITS, (4 * b + offset) >> BITS,
            (4 * c + offset) >> BITS, (4 * d + offset) >> BITS,
        );
    }
    let upper = select(vec4(4), vec4(8, 7, 8, 7), job.sampling.x == 2u) + CENTRE;
    let lower = select(vec4(8), vec4(8, 7, 8, 7), job.sampling.x == 2u) + CENTRE;
    return Square(
        (3 * b + a + upper) >> BITS, (3 * b + c + lower) >> BITS,
        (3 * c + b + upper) >> BITS, (3 * c + d + lower) >> BITS,
    );
}

// Adds a chroma term, which has 15 bits of fraction, to the luma.
fn channel(luma: vec4<i32>, scaled: vec4<i32>) -> vec4<i32> {
    return clamp(luma + ((scaled + (1 << 14)) >> vec4(15u)), vec4(0), vec4(255));
}

// Returns four pixels, each with R, G and B from its lowest byte up. They are R = Y + 1.402 Cr,
// G = Y - 0.34414 Cb - 0.71414 Cr and B = Y + 1.772 Cb.
fn to_rgb(y: vec4<i32>, cb: vec4<i32>, cr: vec4<i32>) -> vec4<i32> {
    let green = channel(y, cb * -11277 + cr * -23401);
    return channel(y, cr * 45941) | (green << vec4(8u)) | (channel(y, cb * 58065) << vec4(16u));
}

// Returns a tile's pixels, not yet turned upright.
fn colours(tile: vec2<u32>) -> Square {
    let y = read_tile(plane_of(0u), tile);
    if job.planes == 1u {
        // The product repeats the luma in all three bytes.
        return Square(y[0] * 0x010101, y[1] * 0x010101, y[2] * 0x010101, y[3] * 0x010101);
    }
    let cb = chroma(1u, tile);
    let cr = chroma(2u, tile);
    return Square(
        to_rgb(y[0], cb[0], cr[0]), to_rgb(y[1], cb[1], cr[1]),
        to_rgb(y[2], cb[2], cr[2]), to_rgb(y[3], cb[3], cr[3]),
    );
}
