// The colour functions that depend on where in the output a pixel is.

// The noise is a function of the value's index in an RGB image that is `rect.z` wide, so it is the
// same on the CPU.
fn add_noise(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let value = (at.y * step.rect.z + at.x) * 3u;
    let normal = vec3(
        noise(step.word, value), noise(step.word, value + 1u), noise(step.word, value + 2u)
    );
    let is_shared = step.rect.w != 0u;
    return saturate(rgb + step.bias + step.scale * select(normal, normal.rrr, is_shared));
}

// Calls the user's function whose id is `word`, through the generated `users_function`. A grey
// image has only its first value, both going in and coming out.
fn users_colour(given: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let is_grey = step.bias.y != 0.0;
    let rgb = select(given, given.rrr, is_grey);
    let numbers = vec4(step.scale, step.bias.x);
    let changed = saturate(
        users_function(step.word, rgb, vec2<f32>(at) + 0.5, vec2<f32>(step.rect.zw), numbers)
    );
    return select(changed, changed.rrr, is_grey);
}

fn erase(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return select(rgb, step.bias, is_within(at, step.rect));
}

fn erase_with_noise(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    if !is_within(at, step.rect) {
        return rgb;
    }
    // The noise's index counts from the rectangle's corner.
    let inside = at - step.rect.xy;
    let value = (inside.y * (step.rect.z - step.rect.x) + inside.x) * 3u;
    return vec3(
        noise(step.word, value), noise(step.word, value + 1u), noise(step.word, value + 2u)
    );
}

// `rect` has where the constants are, the kind of fill, and the output's width and height. The
// constants are a range of holes for each row, and then the holes.
fn cut_holes(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let start = job.middle + step.rect.x;
    let rects = 3u * start + (step.rect.w + 1u) / 2u;
    let end = constant_word(start, 2u * at.y + 1u);
    // Where holes overlap, the last one counts.
    var found = end;
    for (var hole = constant_word(start, 2u * at.y); hole < end; hole++) {
        found = select(found, hole, is_within(at, program[rects + hole]));
    }
    if found == end {
        return rgb;
    }
    if step.rect.y == HOLE_CONSTANT {
        return step.bias;
    }
    // A hole's colour is the noise of the pixel that has the hole's number.
    let value = 3u * select(found, at.y * step.rect.z + at.x, step.rect.y == HOLE_NOISE);
    return vec3(
        even_noise(step.word, value),
        even_noise(step.word, value + 1u),
        even_noise(step.word, value + 2u)
    );
}

fn is_within(at: vec2<u32>, rect: vec4<u32>) -> bool {
    return all(at >= rect.xy) && all(at < rect.zw);
}

// Returns a uniform value between 0 and 1 for each index.
fn even_noise(seed: u32, index: u32) -> f32 {
    return (f32(hash(seed ^ hash(index)) >> 9u) + 0.5) / f32(1u << 23u);
}

// Returns a standard normal value for each index, by Box and Muller's transform of two hashes.
fn noise(seed: u32, index: u32) -> f32 {
    let first = hash(seed ^ hash(index));
    // A float holds 23 bits and a half exactly. The half keeps the logarithm away from zero.
    let uniforms = (vec2<f32>(vec2(first, hash(first)) >> vec2(9u)) + 0.5) / f32(1u << 23u);
    return sqrt(2.0 * negated_log(uniforms.x)) * cosine_of_turns(uniforms.y - 0.5);
}

// Near 1 this uses a series. A GPU's logarithm may be off by 2^-21 there, which the square root
// would magnify.
fn negated_log(x: f32) -> f32 {
    let gap = 1.0 - x;
    return select(-log(x), gap * (1.0 + gap * (1.0 / 2.0 + gap * (1.0 / 3.0))), gap < 1.0 / 64.0);
}

// Takes up to half a turn either way. A GPU's own cosine may be off by 2^-11, which shows in strong
// noise.
fn cosine_of_turns(turns: f32) -> f32 {
    // The cosine is the sine of the complementary angle, whose series converges quickly.
    let angle = radians(360.0) * (0.25 - abs(turns));
    let square = angle * angle;
    return angle * (1.0 + square * (-1.0 / 6.0 + square * (1.0 / 120.0
        + square * (-1.0 / 5040.0 + square * (1.0 / 362880.0)))));
}

// Mixes the bits, by one step of a PCG generator.
fn hash(input: u32) -> u32 {
    let state = input * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}
