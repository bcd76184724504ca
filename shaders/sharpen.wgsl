// The sampler of `adjust_sharpness`. It scales a pixel's difference from a 3×3 blur, and leaves the
// border as it is.

fn sharpen(at: vec2<u32>) -> vec3<f32> {
    let centre = coloured(at);
    if any(at == vec2(0u)) || any(at + 1u == job.view_size) {
        return centre;
    }
    // The centre weighs 5 and each neighbour 1. The loop adds the centre's fifth part.
    var sum = 4.0 * centre;
    for (var tap = 0u; tap < 9u; tap++) {
        sum += coloured(at + vec2(tap % 3u, tap / 3u) - 1u);
    }
    let blurred = sum / 13.0;
    return saturate((centre - blurred) * job.amount + blurred);
}
