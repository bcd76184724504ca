// Affine and perspective sampling. Outside the view is black, which is then blended with the fill if
// there is one. Pillow's warp is all fill or none, and repeats the edge.

fn warp(at: vec2<u32>) -> vec3<f32> {
    let taps = job.columns.taps;
    var centre = job.warp_origin + f32(at.y) * job.warp_per_y + f32(at.x) * job.warp_per_x;
    if job.columns.kernel == WARP_PERSPECTIVE {
        let depth = dot(bitcast<vec3<f32>>(job.rect.xyz), vec3(1.0, vec2<f32>(at)));
        centre /= select(depth, LEAST_DEPTH, abs(depth) < LEAST_DEPTH);
    }
    let is_pillows = job.columns.kernel == WARP_PILLOW;
    let nearest = select(round(centre), floor(centre + 0.5), is_pillows);
    let first = select(floor(centre) - (f32(taps / 2u) - 1.0), nearest, taps == 1u);
    let last = vec2<f32>(job.view_size - 1u);
    var sum = vec3(0.0);
    var inside = 0.0;
    for (var tap = 0u; tap < taps * taps; tap++) {
        let pixel = first + vec2(f32(tap % taps), f32(tap / taps));
        let judged = select(pixel, nearest, is_pillows);
        if all(judged >= vec2(0.0)) && all(judged <= last) {
            let weights = filter_weights(abs(pixel - centre), taps);
            sum += coloured(vec2<u32>(clamp(pixel, vec2(0.0), last))) * (weights.x * weights.y);
            inside += weights.x * weights.y;
        }
    }
    return select(sum, (sum - job.fill) * inside + job.fill, job.blends_fill != 0u);
}

fn filter_weights(x: vec2<f32>, taps: u32) -> vec2<f32> {
    switch taps {
        case 1u: { return vec2(1.0); }
        case 2u: { return 1.0 - x; }
        // The two pieces of Keys's cubic.
        default: {
            let a = job.amount;
            return select(((a * x - 5.0 * a) * x + 8.0 * a) * x - 4.0 * a, ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0, x < vec2(1.0));
        }
    }
}
