// Resizing, blurring and padding, by the tables that `weigh` wrote.

fn separable(at: vec2<u32>) -> vec3<f32> {
    let taps = vec2(job.columns.taps, job.rows.taps);
    let entries = vec2(job.columns.table, job.rows.table) + at * (taps + 1u);
    let first = vec2(tables[entries.x], tables[entries.y]);
    if any(first == vec2(OUTSIDE)) {
        return job.fill;
    }
    var sum = vec3(0.0);
    for (var y = 0u; y < taps.y; y++) {
        var row = vec3(0.0);
        for (var x = 0u; x < taps.x; x++) {
            row += coloured(first + vec2(x, y)) * bitcast<f32>(tables[entries.x + 1u + x]);
        }
        sum += row * bitcast<f32>(tables[entries.y + 1u + y]);
    }
    return sum;
}
