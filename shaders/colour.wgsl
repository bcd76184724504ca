// The functions that a colour program can call. They all have one signature, so that
// `src/gpu/shaders/modules.rs` can write the calls, as `colour_before` and `colour_after`.
// `src/gpu/shaders/colour.rs` says which field of the instruction holds which argument.

// Keeps a grey pixel from dividing by zero.
const LEAST_CHROMA = 1e-12;

fn linear(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return saturate(rgb * step.scale + step.bias);
}

fn linear_unclamped(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return rgb * step.scale + step.bias;
}

fn blend_with_grey(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return saturate(rgb * step.scale.x + dot(rgb, GREY_WEIGHTS) * (1.0 - step.scale.x));
}

fn solarize(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return select(rgb, 1.0 - rgb, rgb >= step.scale);
}

// Rounds down to one of `levels` steps. An earlier posterizing leaves values exactly on the steps'
// edges, and `TIE_BREAK` keeps a rounding error from taking them one step lower.
fn posterize(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let levels = step.scale.x;
    return clamp(floor((rgb + TIE_BREAK) * levels), vec3(0.0), vec3(levels - 1.0)) / levels;
}

// Adds to the values below one half.
fn solarize_add(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return select(saturate(rgb + step.scale), rgb, rgb >= vec3(0.5 - TIE_BREAK));
}

// Rounds to an 8-bit level, and then down to a multiple of `scale`, as masking its low bits would.
fn keep_bits(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return floor(((saturate(rgb) + TIE_BREAK) * 255.0 + 0.5) / step.scale) * step.scale / 255.0;
}

// The noise is a function of the value's index in an RGB image that is `rect.z` wide, so it is the
// same on the CPU.
fn add_noise(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let value = (at.y * step.rect.z + at.x) * 3u;
    let normal = vec3(
        noise(step.word, value), noise(step.word, value + 1u), noise(step.word, value + 2u)
    );
    return saturate(rgb + step.bias + step.scale * normal);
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

// Replaces each channel's level by its entry in the table that `resolve` wrote.
fn look_up(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let entries = step.word + vec3(0u, BINS, 2u * BINS) + bins_of(rgb);
    return bitcast<vec3<f32>>(vec3(tables[entries.x], tables[entries.y], tables[entries.z]));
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

// Multiplies the saturation in HSV, without converting. That scales each channel's distance from
// the largest, but not so far that the smallest passes zero.
fn saturation(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let factor = step.scale.x;
    let value = largest(rgb);
    return (rgb - value) * min(value / max(value - smallest(rgb), LEAST_CHROMA), factor) + value;
}

// Turns the hue in HSV. The largest and the smallest value stay as they are.
fn hue(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let turns = step.scale.x;
    let value = largest(rgb);
    let chroma = value - smallest(rgb);
    // Hues count in sixths of a turn. The largest channel has the hue `sector.y`, and `sector.x`
    // is how far the colour leans from that toward one neighbour.
    let sector = select(
        select(vec2(rgb.r - rgb.g, 4.0), vec2(rgb.b - rgb.r, 2.0), rgb.g == value),
        vec2(rgb.g - rgb.b, 0.0),
        rgb.r == value,
    );
    let turned = sector.x / max(chroma, LEAST_CHROMA) + sector.y + 6.0 * turns;
    // This wraps the hue to one turn, and measures it from the middle, which is cyan.
    let from_cyan = turned - 6.0 * floor(turned / 6.0) - 3.0;
    // Over that turn, each channel of the pure hue is a triangle wave that is cut off at 0 and 1.
    let pure = vec3(abs(from_cyan) - 1.0, 2.0 - abs(from_cyan + 1.0), 2.0 - abs(from_cyan - 1.0));
    return saturate(pure) * chroma + smallest(rgb);
}

fn is_within(at: vec2<u32>, rect: vec4<u32>) -> bool {
    return all(at >= rect.xy) && all(at < rect.zw);
}

fn largest(rgb: vec3<f32>) -> f32 {
    return max(max(rgb.r, rgb.g), rgb.b);
}

fn smallest(rgb: vec3<f32>) -> f32 {
    return min(min(rgb.r, rgb.g), rgb.b);
}

// Returns the 8-bit levels that torchvision gives to floats.
fn bins_of(rgb: vec3<f32>) -> vec3<u32> {
    return vec3<u32>(saturate(rgb) * 255.999);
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
