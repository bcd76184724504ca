// The sampler for affine and perspective warps.
//
// As in torchvision, the filter finds black outside the view, and the result is then blended with
// the fill if there is one. In Pillow's warp a pixel is all fill or none, and the edge is repeated.

fn warp(at: vec2<u32>) -> vec3<f32> {
    let taps = job.columns.taps;
    var centre = job.warp_origin + f32(at.y) * job.warp_per_y + f32(at.x) * job.warp_per_x;
    if job.columns.kernel == WARP_PERSPECTIVE {
        // A warp has no rectangle, so that field holds the depth's three terms.
        let depth = dot(bitcast<vec3<f32>>(job.rect.xyz), vec3(1.0, vec2<f32>(at)));
        centre /= select(depth, LEAST_DEPTH, abs(depth) < LEAST_DEPTH);
    }
    let is_pillows = job.columns.kernel == WARP_PILLOW;
    // torchvision rounds a half to the even pixel, and Pillow rounds it up.
    let nearest = select(round(centre), floor(centre + 0.5), is_pillows);
    let first = select(floor(centre) - (f32(taps / 2u) - 1.0), nearest, taps == 1u);
    let last = vec2<f32>(job.view_size - 1u);
    let across = warp_weights(first.x, centre.x, nearest.x, last.x);
    var down = warp_weights(first.y, centre.y, nearest.y, last.y);
    var sum = vec3(0.0);
    // The share of the filter that falls within the view.
    var inside = 0.0;
    // Each turn rotates the next weight into `x`. Indexing a vector by a variable could move it to
    // the stack.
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

// Returns the weights of up to four pixels along one axis, from `first` on. A pixel that counts as
// outside the view gets zero.
fn warp_weights(first: f32, centre: f32, nearest: f32, last: f32) -> vec4<f32> {
    let pixels = first + vec4(0.0, 1.0, 2.0, 3.0);
    // Pillow judges all the taps by the pixel under the centre.
    let judged = select(pixels, vec4(nearest), job.columns.kernel == WARP_PILLOW);
    let is_inside = (judged >= vec4(0.0)) & (judged <= vec4(last));
    return select(vec4(0.0), filter_weights(abs(pixels - centre)), is_inside);
}

// Returns the weights at four distances. The number of taps tells which filter it is.
fn filter_weights(x: vec4<f32>) -> vec4<f32> {
    if job.columns.taps == 1u {
        return vec4(1.0);
    }
    if job.columns.taps == 2u {
        return 1.0 - x;
    }
    // Keys's cubic has one polynomial from 1 to 2, and another below 1.
    let a = job.amount;
    return select(
        ((a * x - 5.0 * a) * x + 8.0 * a) * x - 4.0 * a,
        ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x < vec4(1.0)
    );
}
