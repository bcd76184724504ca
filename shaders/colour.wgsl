// Runs part of the colour program on one pixel.

// Keeps a grey pixel from dividing by zero.
const LEAST_CHROMA = 1e-12;

fn run_colour(input: vec3<f32>, first: u32, last: u32, at: vec2<u32>) -> vec3<f32> {
    var rgb = input;
    for (var index = first; index < last; index++) {
        let step = program[index];
        let amount = step.scale.x;
        switch step.kind {
            case LINEAR: { rgb = saturate(rgb * step.scale + step.bias); }
            case LINEAR_UNCLAMPED: { rgb = rgb * step.scale + step.bias; }
            case SATURATION: { rgb = saturation(rgb, amount); }
            case HUE: { rgb = hue(rgb, amount); }
            case BLEND_WITH_GREY: { rgb = saturate(rgb * amount + dot(rgb, GREY_WEIGHTS) * (1.0 - amount)); }
            case SOLARIZE: { rgb = select(rgb, 1.0 - rgb, rgb >= vec3(amount)); }
            case POSTERIZE: { rgb = clamp(floor((rgb + TIE_BREAK) * amount), vec3(0.0), vec3(amount - 1.0)) / amount; }
            case LOOK_UP: {
                let entries = step.word + vec3(0u, BINS, 2u * BINS) + bins_of(rgb);
                rgb = bitcast<vec3<f32>>(vec3(arena[entries.x], arena[entries.y], arena[entries.z]));
            }
            case ERASE: { rgb = select(rgb, step.bias, is_within(at, step.rect)); }
            case ERASE_WITH_NOISE: {
                if is_within(at, step.rect) {
                    let inside = at - step.rect.xy;
                    let value = (inside.y * (step.rect.z - step.rect.x) + inside.x) * 3u;
                    rgb = vec3(noise(step.word, value), noise(step.word, value + 1u), noise(step.word, value + 2u));
                }
            }
            default: {}
        }
    }
    return rgb;
}

fn largest(rgb: vec3<f32>) -> f32 {
    return max(max(rgb.r, rgb.g), rgb.b);
}

fn smallest(rgb: vec3<f32>) -> f32 {
    return min(min(rgb.r, rgb.g), rgb.b);
}

// Scales each channel's distance from the largest, but not so far that the smallest passes zero.
fn saturation(rgb: vec3<f32>, factor: f32) -> vec3<f32> {
    let value = largest(rgb);
    return (rgb - value) * min(value / max(value - smallest(rgb), LEAST_CHROMA), factor) + value;
}

fn hue(rgb: vec3<f32>, turns: f32) -> vec3<f32> {
    let value = largest(rgb);
    let chroma = value - smallest(rgb);
    // The lean toward one neighbour, and the hue of the largest channel, in sixths of a turn.
    let sector = select(
        select(vec2(rgb.r - rgb.g, 4.0), vec2(rgb.b - rgb.r, 2.0), rgb.g == value),
        vec2(rgb.g - rgb.b, 0.0),
        rgb.r == value,
    );
    let turned = sector.x / max(chroma, LEAST_CHROMA) + sector.y + 6.0 * turns;
    let from_cyan = turned - 6.0 * floor(turned / 6.0) - 3.0;
    let pure = vec3(abs(from_cyan) - 1.0, 2.0 - abs(from_cyan + 1.0), 2.0 - abs(from_cyan - 1.0));
    return saturate(pure) * chroma + smallest(rgb);
}

// The 8-bit levels that torchvision gives floats.
fn bins_of(rgb: vec3<f32>) -> vec3<u32> {
    return vec3<u32>(saturate(rgb) * 255.999);
}

// A standard normal value for each index, by Box and Muller's transform of two hashes.
fn noise(seed: u32, index: u32) -> f32 {
    let first = hash(seed ^ hash(index));
    let uniforms = (vec2<f32>(vec2(first, hash(first)) >> vec2(9u)) + 0.5) / f32(1u << 23u);
    // A GPU's logarithm may come out just above zero near 1.
    return sqrt(max(-2.0 * log(uniforms.x), 0.0)) * cos(radians(360.0) * (uniforms.y - 0.5));
}

// One step of a PCG generator.
fn hash(input: u32) -> u32 {
    let state = input * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}
