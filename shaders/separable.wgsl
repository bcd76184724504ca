// The sampler that resizes, blurs and pads, by the tables that `weigh` wrote.
//
// Most of a batch's instructions are spent in these loops. So the two usual inputs, RGB bytes and
// RGB floats with no colour step before the filter, have loops that decide nothing for each tap.

// How many taps of a row `filter_strip` reads at once. Four pixels of three bytes are whole words.
const STRIP = 4u;

fn separable(at: vec2<u32>) -> vec3<f32> {
    // On each axis, an output pixel's entry is its first tap's pixel and then its weights.
    let entries = vec2(job.columns.table, job.rows.table)
        + at * (vec2(job.columns.taps, job.rows.taps) + 1u);
    let first = vec2(tables[entries.x], tables[entries.y]);
    if any(first == vec2(OUTSIDE)) {
        return job.fill;
    }
    if has(FILTERS_BYTES) {
        return filter_bytes(first, entries + 1u);
    }
    if has(FILTERS_FLOATS) {
        return filter_floats(first, entries + 1u);
    }
    return filter_anything(first, entries + 1u);
}

fn weight(place: u32) -> f32 {
    return bitcast<f32>(tables[place]);
}

// Filters any input, with any colour steps before it. Here and below, `first` is the first tap's
// pixel, and `weights` has the place of its weight on each axis.
fn filter_anything(first: vec2<u32>, weights: vec2<u32>) -> vec3<f32> {
    var sum = vec3(0.0);
    for (var y = 0u; y < job.rows.taps; y++) {
        var row = vec3(0.0);
        for (var x = 0u; x < job.columns.taps; x++) {
            row += coloured(first + vec2(x, y)) * weight(weights.x + x);
        }
        sum += row * weight(weights.y + y);
    }
    return sum;
}

// Filters RGB floats. The inner loop goes down a column, since the second pass of a wide filter has
// many rows and only one column.
fn filter_floats(first: vec2<u32>, weights: vec2<u32>) -> vec3<f32> {
    // A mirrored view's step is negative. As an unsigned number it wraps, and so still subtracts.
    let steps = 3u * bitcast<vec2<u32>>(job.view_steps);
    let corner = job.source + first_value(first);
    var sum = vec3(0.0);
    for (var x = 0u; x < job.columns.taps; x++) {
        var word = corner + x * steps.x;
        var column = vec3(0.0);
        for (var y = 0u; y < job.rows.taps; y++) {
            column += three_floats(word) * weight(weights.y + y);
            word += steps.y;
        }
        sum += column * weight(weights.x + x);
    }
    return sum;
}

// Filters RGB bytes, a strip of up to four columns at a time.
fn filter_bytes(first: vec2<u32>, weights: vec2<u32>) -> vec3<f32> {
    // The columns are taken in the order in which they are stored. In a mirrored view that means
    // starting at the last tap, and going backwards through the weights.
    let leftmost = vec2(select(0u, job.columns.taps - 1u, job.view_steps.x < 0), 0u);
    var byte = 4u * job.source + first_value(first + leftmost);
    var strip_weights = weights + leftmost;
    var left = job.columns.taps;
    var sum = vec3(0.0);
    while left > STRIP {
        sum += filter_strip(byte, strip_weights, STRIP);
        byte += 3u * STRIP;
        strip_weights.x += STRIP * bitcast<u32>(job.view_steps.x);
        left -= STRIP;
    }
    // Each call has a constant width, so that its copy of the loop has no branch and no idle tap.
    if left == 2u {
        sum += filter_strip(byte, strip_weights, 2u);
    } else if left == 3u {
        sum += filter_strip(byte, strip_weights, 3u);
    } else if left == 4u {
        sum += filter_strip(byte, strip_weights, 4u);
    } else {
        sum += filter_strip(byte, strip_weights, 1u);
    }
    // The levels are scaled once here, and not for each tap.
    return sum * (1.0 / 255.0);
}

// Filters `width` neighbouring columns from `corner` down, in levels of 255.
fn filter_strip(corner: u32, weights: vec2<u32>, width: u32) -> vec3<f32> {
    // It loads four weights whatever the width is. Those past the width are not used.
    let places = weights.x + vec4(0u, 1u, 2u, 3u) * bitcast<u32>(job.view_steps.x);
    let across = vec4(weight(places.x), weight(places.y), weight(places.z), weight(places.w));
    var byte = corner;
    var sum = vec3(0.0);
    for (var y = 0u; y < job.rows.taps; y++) {
        let word = byte / 4u;
        let shift = byte % 4u * 8u;
        let stored = vec4(source[word], source[word + 1u], source[word + 2u], source[word + 3u]);
        // Shifted to start at the first pixel, three words hold RGBR, GBRG and BRGB.
        let a = levels_of(straddling(stored.x, stored.y, shift));
        let b = levels_of(straddling(stored.y, stored.z, shift));
        var row = a.xyz * across.x;
        if width > 1u {
            row += vec3(a.w, b.xy) * across.y;
        }
        if width == 3u {
            // Nine bytes never reach a fourth word.
            row += vec3(b.zw, levels_of(stored.z >> shift).x) * across.z;
        }
        if width == 4u {
            let c = levels_of(straddling(stored.z, stored.w, shift));
            row += vec3(b.zw, c.x) * across.z;
            row += c.yzw * across.w;
        }
        sum += row * weight(weights.y + y);
        byte += 3u * bitcast<u32>(job.view_steps.y);
    }
    return sum;
}

// Returns a word's four bytes as floats. Cards convert any byte in one instruction, and
// `unpack4x8unorm` would add another to scale it.
fn levels_of(word: u32) -> vec4<f32> {
    return vec4<f32>((vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(255u));
}
