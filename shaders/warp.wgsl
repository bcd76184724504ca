// Affine sampling. Outside the view is black, which is then blended with the fill if there is one.

fn warp(at: vec2<u32>) -> vec3<f32> {
    let taps = job.columns.taps;
    let centre = job.warp_origin + f32(at.y) * job.warp_per_y + f32(at.x) * job.warp_per_x;
    let first = select(floor(centre) - (f32(taps / 2u) - 1.0), round(centre), taps == 1u);
    var sum = vec3(0.0);
    var inside = 0.0;
    for (var tap = 0u; tap < taps * taps; tap++) {
        let pixel = first + vec2(f32(tap % taps), f32(tap / taps));
        if all(pixel >= vec2(0.0)) && all(pixel < vec2<f32>(job.view_size)) {
            let weights = filter_weights(abs(pixel - centre), taps);
            sum += coloured(vec2<u32>(pixel)) * (weights.x * weights.y);
            inside += weights.x * weights.y;
        }
    }
    return select(sum, (sum - job.fill) * inside + job.fill, job.blends_fill != 0u);
}

fn filter_weights(x: vec2<f32>, taps: u32) -> vec2<f32> {
    switch taps {
        case 1u: { return vec2(1.0); }
        case 2u: { return 1.0 - x; }
        // The two pieces of Keys's cubic, with a = -0.75.
        default: { return select(((-0.75 * x + 3.75) * x - 6.0) * x + 3.0, (1.25 * x - 2.25) * x * x + 1.0, x < vec2(1.0)); }
    }
}
