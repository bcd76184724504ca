// Says where in the view a warp's pixel comes from. `job.rows.kernel` tells by which rule.
// `Displacement`, in `src/augment/plan`, describes those that have constants.

fn place_of(at: vec2<u32>) -> vec2<f32> {
    let own = vec2<f32>(at);
    if !MAY_PAD_OR_DISPLACE {
        return projected_place(own);
    }
    switch job.rows.kernel {
        case PLACE_RADIAL: { return radial_place(own); }
        // The constants are an x for each column, and then a y for each row.
        case PLACE_AXES: { return bitcast<vec2<f32>>(column_and_row_words(at)); }
        case PLACE_SPLINE: { return own + spline_shift(own); }
        // The constants are a number for each column and each row, and then each tile's shift.
        case PLACE_TILES: {
            let numbers = column_and_row_words(at);
            return own + constant_pair(job.size.x + job.size.y + 2u * (numbers.x + numbers.y));
        }
        default: { return projected_place(own); }
    }
}

fn constant_pair(word: u32) -> vec2<f32> {
    let words = vec2(constant_word(job.last, word), constant_word(job.last, word + 1u));
    return bitcast<vec2<f32>>(words);
}

fn column_and_row_words(at: vec2<u32>) -> vec2<u32> {
    return vec2(constant_word(job.last, at.x), constant_word(job.last, job.size.x + at.y));
}

fn projected_place(own: vec2<f32>) -> vec2<f32> {
    let place = job.warp_origin + own.y * job.warp_per_y + own.x * job.warp_per_x;
    if job.rows.kernel == PLACE_AFFINE {
        return place;
    }
    // A warp has no rectangle, so that field holds the depth's three terms.
    let depth = dot(bitcast<vec3<f32>>(job.rect.xyz), vec3(1.0, own));
    return place / select(depth, LEAST_DEPTH, abs(depth) < LEAST_DEPTH);
}

// The constants are the output's centre, the view's, the scale of the radius, and the two factors.
fn radial_place(own: vec2<f32>) -> vec2<f32> {
    let offset = own - constant_pair(0u);
    let scaled = offset * constant_pair(4u);
    let square = dot(scaled, scaled);
    let k = constant_pair(6u);
    return constant_pair(2u) + offset * (1.0 + square * (k.x + square * k.y));
}

// The constants are one over the points' spacing, how many a row has, and then the points.
fn spline_shift(own: vec2<f32>) -> vec2<f32> {
    let at = own * bitcast<f32>(constant_word(job.last, 0u));
    let columns = constant_word(job.last, 1u);
    let first = vec2<u32>(at);
    let across = spline_weights(fract(at.x));
    var down = spline_weights(fract(at.y));
    var shift = vec2(0.0);
    for (var y = 0u; y < 4u; y++) {
        let word = 2u + 2u * ((first.y + y) * columns + first.x);
        let row = constant_pair(word) * across.x + constant_pair(word + 2u) * across.y
            + constant_pair(word + 4u) * across.z + constant_pair(word + 6u) * across.w;
        shift += row * down.x;
        down = down.yzwx;
    }
    return shift;
}

// Returns the cubic B-spline's weights, for a place between the second point and the third.
fn spline_weights(ahead: f32) -> vec4<f32> {
    let t = vec2(ahead, 1.0 - ahead);
    let outer = t * t * t / 6.0;
    let inner = (0.5 * t - 1.0) * t * t + 2.0 / 3.0;
    return vec4(outer.y, inner.x, inner.y, outer.x);
}
