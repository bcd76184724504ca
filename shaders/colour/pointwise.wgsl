// The colour functions that need only the pixel. All in this folder have one signature, so that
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

fn gamma(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    // WGSL does not define the powers of zero.
    return select(vec3(0.0), saturate(pow(max(rgb, vec3(1e-30)), step.scale)), rgb > vec3(0.0));
}

// Gives each channel the value of the one whose number `rect` has.
fn pick(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let sources = step.rect.xyz;
    return select(select(rgb.bbb, rgb.ggg, sources == vec3(1u)), rgb.rrr, sources == vec3(0u));
}

fn grey_by_rank(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return vec3(dot(step.scale, vec3(largest(rgb), smallest(rgb), (rgb.r + rgb.g + rgb.b) / 3.0)));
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

// Multiplies the saturation in HSV, without converting. That scales each channel's distance from
// the largest, but not so far that the smallest passes zero.
fn saturation(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let factor = step.scale.x;
    let value = largest(rgb);
    return (rgb - value) * min(value / max(value - smallest(rgb), LEAST_CHROMA), factor) + value;
}

// Turns the hue in HSV. The largest and the smallest value stay as they are.
fn hue(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    return pure_hue(rgb, step.scale.x) * (largest(rgb) - smallest(rgb)) + smallest(rgb);
}

// Adds the three numbers of `scale` to the hue, the saturation and the value.
fn shift_hsv(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let chroma = largest(rgb) - smallest(rgb);
    let shifted = saturate(chroma / max(largest(rgb), LEAST_CHROMA) + step.scale.y);
    let new_saturation = select(0.0, shifted, chroma >= GREY_CHROMA);
    let value = saturate(largest(rgb) + step.scale.z);
    return value * (1.0 - new_saturation * (1.0 - pure_hue(rgb, step.scale.x)));
}

// Returns the brightest and most saturated colour whose hue is `turns` on from that of `rgb`.
fn pure_hue(rgb: vec3<f32>, turns: f32) -> vec3<f32> {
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
    return saturate(pure);
}

fn largest(rgb: vec3<f32>) -> f32 {
    return max(max(rgb.r, rgb.g), rgb.b);
}

fn smallest(rgb: vec3<f32>) -> f32 {
    return min(min(rgb.r, rgb.g), rgb.b);
}
