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
    let across = warp_weights(first.x, centre.x, nearest.x, last.x);
    var down = warp_weights(first.y, centre.y, nearest.y, last.y);
    var sum = vec3(0.0);
    var inside = 0.0;
    // The weights are rotated into place, since indexing a vector by a variable can move it to the stack.
    for (var y = 0u; y < taps; y++) {
        var weights = across * down.x;
        for (var x = 0u; x < taps; x++) {
            if weights.x != 0.0 {
                let pixel = clamp(first + vec2(f32(x), f32(y)), vec2(0.0), last);
                sum += coloured(vec2<u32>(pixel)) * weights.x;
                inside += weights.x;
            }
            weights = weights.yzwx;
        }
        down = down.yzwx;
    }
    return select(sum, (sum - job.fill) * inside + job.fill, has(BLENDS_FILL));
}

// Along one axis, the weights of up to four pixels from `first` on. One that counts as outside has none.
fn warp_weights(first: f32, centre: f32, nearest: f32, last: f32) -> vec4<f32> {
    let pixels = first + vec4(0.0, 1.0, 2.0, 3.0);
    let judged = select(pixels, vec4(nearest), job.columns.kernel == WARP_PILLOW);
    let is_inside = (judged >= vec4(0.0)) & (judged <= vec4(last));
    return select(vec4(0.0), filter_weights(abs(pixels - centre)), is_inside);
}

fn filter_weights(x: vec4<f32>) -> vec4<f32> {
    if job.columns.taps == 1u {
        return vec4(1.0);
    }
    if job.columns.taps == 2u {
        return 1.0 - x;
    }
    // The two pieces of Keys's cubic.
    let a = job.amount;
    return select(((a * x - 5.0 * a) * x + 8.0 * a) * x - 4.0 * a, ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0, x < vec4(1.0));
}
