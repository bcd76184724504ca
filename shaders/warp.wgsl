// The sampler that reads the view at any places, which `displace.wgsl` gives.
//
// `job.columns` has its number of `taps` along an axis, its `border`, and in `kernel` how it treats
// the edges. As in torchvision, the filter may find black outside the view, and the result is then
// blended with the fill if there is one. In Pillow's warp a pixel is all fill or none, and the edge
// is repeated. In OpenCV's, the filter finds the border.

// Beyond this a float has no fraction, and its taps would all be one pixel.
const FARTHEST_PLACE = 8388608.0;

fn warp(at: vec2<u32>) -> vec3<f32> {
    let taps = job.columns.taps;
    let border = warp_border();
    let limit = vec2<f32>(job.view_size) + FARTHEST_PLACE;
    let centre = clamp(place_of(at), vec2(-FARTHEST_PLACE), limit);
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
        let row = fold_index(border, i32(first.y) + i32(y), job.view_size.y);
        var weights = across * down.x;
        for (var x = 0u; x < taps; x++) {
            if weights.x != 0.0 {
                let column = fold_index(border, i32(first.x) + i32(x), job.view_size.x);
                sum += coloured(vec2(u32(column), u32(row))) * weights.x;
                inside += weights.x;
            }
            weights = weights.yzwx;
        }
        down = down.yzwx;
    }
    // torchvision fades what is inside a second time.
    let is_padded = MAY_PAD_OR_DISPLACE && job.columns.kernel == WARP_PADDED;
    let kept = select(sum * inside, sum, is_padded);
    return select(sum, kept + job.fill * (1.0 - inside), has(BLENDS_FILL));
}

// Most recipes have no other border than the fill, and their shaders leave the others out.
fn warp_border() -> u32 {
    return select(BORDER_FILL, job.columns.border, MAY_PAD_OR_DISPLACE);
}

// Returns the weights of up to four pixels along one axis, from `first` on. A pixel that counts as
// outside the view gets zero.
fn warp_weights(first: f32, centre: f32, nearest: f32, last: f32) -> vec4<f32> {
    let pixels = first + vec4(0.0, 1.0, 2.0, 3.0);
    // Pillow judges all the taps by the pixel under the centre.
    let judged = select(pixels, vec4(nearest), job.columns.kernel == WARP_PILLOW);
    let is_inside = (judged >= vec4(0.0)) & (judged <= vec4(last));
    let counts = is_inside | vec4(warp_border() != BORDER_FILL);
    return select(vec4(0.0), filter_weights(abs(pixels - centre)), counts);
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
