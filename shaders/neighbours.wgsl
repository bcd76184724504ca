// The samplers that read many of a pixel's neighbours. The view is coloured in an earlier pass.

// Adds up `job.columns.taps` neighbours. The constants have each one's offset and weight.
fn stencil(at: vec2<u32>) -> vec3<f32> {
    var sum = vec3(0.0);
    for (var index = 0u; index < job.columns.taps; index++) {
        let tap = program[3u * job.last + index];
        let pixel = vec2<i32>(at) + bitcast<vec2<i32>>(tap.xy);
        let column = fold_index(BORDER_REFLECT, pixel.x, job.view_size.x);
        let row = fold_index(BORDER_REFLECT, pixel.y, job.view_size.y);
        sum += fetch(vec2(u32(column), u32(row))) * bitcast<f32>(tap.z);
    }
    return sum;
}

// Returns the pixel of the view that is nearest to any.
fn fetch_nearest(pixel: vec2<i32>) -> vec3<f32> {
    return fetch(vec2<u32>(clamp(pixel, vec2(0), vec2<i32>(job.view_size) - 1)));
}

// Returns the median of a square whose side is `job.columns.taps`.
//
// Sorting would keep the whole square in registers, which slows every sampler of the shader. So
// this halves a range that has the median, and moves its end on to the nearest value of the square.
// The range closes after about as many rounds as the square's area has bits.
fn median(at: vec2<u32>) -> vec3<f32> {
    let side = job.columns.taps;
    let corner = vec2<i32>(at) - i32(side / 2u);
    var low = vec3(0.0);
    var high = vec3(1.0);
    // The first guess is the pixel itself, which is usually near the median.
    var guess = saturate(fetch(at));
    for (var round = 0u; round < MEDIAN_ROUNDS && any(low < high); round++) {
        var count = vec3(0u);
        var most_below = low;
        var least_above = high;
        for (var y = 0u; y < side; y++) {
            for (var x = 0u; x < side; x++) {
                let value = fetch_nearest(corner + vec2<i32>(vec2(x, y)));
                let is_below = value <= guess;
                count += vec3<u32>(is_below);
                most_below = max(most_below, select(low, value, is_below));
                least_above = min(least_above, select(value, high, is_below));
            }
        }
        let median_is_below = count > vec3(side * side / 2u);
        high = select(high, most_below, median_is_below);
        low = select(least_above, low, median_is_below);
        // Between two neighbouring floats the middle may round up, and then nothing would change.
        let middle = 0.5 * (low + high);
        guess = select(low, middle, middle < high);
    }
    return low;
}
