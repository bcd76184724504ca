// Resizing, blurring and padding, by the host's tables. A table has, for each output pixel of its
// axis, the first input pixel and then the weights.

fn separable(at: vec2<u32>) -> vec3<f32> {
    let entries = job.tables + at * (job.taps + 1u);
    let first = vec2(arena[entries.x], arena[entries.y]);
    if any(first == vec2(OUTSIDE)) {
        return job.fill;
    }
    var sum = vec3(0.0);
    for (var y = 0u; y < job.taps.y; y++) {
        var row = vec3(0.0);
        for (var x = 0u; x < job.taps.x; x++) {
            row += coloured(first + vec2(x, y)) * bitcast<f32>(arena[entries.x + 1u + x]);
        }
        sum += row * bitcast<f32>(arena[entries.y + 1u + y]);
    }
    return sum;
}
