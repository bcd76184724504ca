// The colour functions of equalizing: those that take the lightness apart from the rest of a colour
// or put it back, and those that look levels up. `src/cpu/colour/spaces.rs` explains the numbers.

const BLACK_ROOT = 16.0 / 116.0;
const DARK_SLOPE = 7.787;
const DARK_END = 0.008856;
const LIGHT_STEPS = 2040.0;

// Rounds to a whole number of `steps`. A mean of two levels goes up, however it was computed.
fn in_steps(values: vec3<f32>, steps: f32) -> vec3<f32> {
    return floor(saturate(values) * steps + 0.501);
}

fn enter_lab(given: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let rgb = in_steps(given, 255.0) / 255.0;
    let exact = select(rgb / 12.92, pow((rgb + 0.055) / 1.055, vec3(2.4)), rgb > vec3(0.04045));
    let light = in_steps(exact, LIGHT_STEPS) / LIGHT_STEPS;
    let mixed = vec3(
        dot(light, vec3(0.433953, 0.376219, 0.189828)),
        dot(light, vec3(871.0, 2929.0, 296.0) / 4096.0),
        dot(light, vec3(0.017758, 0.109477, 0.872765))
    );
    let xyz = in_steps(mixed, LIGHT_STEPS) / LIGHT_STEPS;
    let cube_roots = pow(max(xyz, vec3(DARK_END)), vec3(1.0 / 3.0));
    let roots = select(xyz * DARK_SLOPE + BLACK_ROOT, cube_roots, xyz > vec3(DARK_END));
    return vec3(296.0 / 255.0 * roots.y - 0.16, roots.x - roots.y, roots.y - roots.z);
}

fn leave_lab(lab: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let above_black = lab.x / 1.16 + vec3(lab.y, 0.0, -lab.z);
    let roots = above_black + BLACK_ROOT;
    let is_dark = above_black <= vec3(DARK_END * DARK_SLOPE);
    let xyz = select(roots * roots * roots, above_black / DARK_SLOPE, is_dark);
    let light = vec3(
        dot(xyz, vec3(3.079933, -1.53715, -0.542783)),
        dot(xyz, vec3(-0.921235, 1.87599, 0.045245)),
        dot(xyz, vec3(0.052891, -0.204043, 1.151152))
    );
    let curved = 1.055 * pow(max(light, vec3(0.0031308)), vec3(1.0 / 2.4)) - 0.055;
    return saturate(select(light * 12.92, curved, light > vec3(0.0031308)));
}

fn enter_luma(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let luma = dot(rgb, LUMA_WEIGHTS);
    return vec3(in_steps(vec3(luma), 255.0).x / 255.0, rgb.rb - luma);
}

fn leave_luma(parts: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let green = -dot(parts.yz, LUMA_WEIGHTS.rb) / LUMA_WEIGHTS.g;
    return saturate(parts.x + vec3(parts.y, green, parts.z));
}

// Returns the 8-bit levels that torchvision gives to floats.
fn bins_of(rgb: vec3<f32>) -> vec3<u32> {
    return vec3<u32>(saturate(rgb) * 255.999);
}

// Replaces each channel's level by its entry in the table that `resolve` wrote.
fn look_up(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    let entries = step.word + vec3(0u, BINS, 2u * BINS) + bins_of(rgb);
    let found = bitcast<vec3<f32>>(vec3(tables[entries.x], tables[entries.y], tables[entries.z]));
    let first_only = step.rect.y != 0u;
    return select(found, vec3(found.r, rgb.gb), first_only);
}

// Blends the first channel's entries in the tables of the four tiles around the pixel. `rect` has
// the size of a tile, and then how many there are across and down.
fn look_up_tiles(rgb: vec3<f32>, step: Instruction, at: vec2<u32>) -> vec3<f32> {
    // This counts in half pixels, from the centre of a tile before the first.
    let halves = 2u * at + step.rect.xy;
    let cell = halves / (2u * step.rect.xy);
    let through = vec2<f32>(halves % (2u * step.rect.xy)) / vec2<f32>(2u * step.rect.xy);
    let before = max(cell, vec2(1u)) - 1u;
    let after = min(cell, step.rect.zw - 1u);
    let tiles = vec2(before.y, after.y).xxyy * step.rect.z + vec2(before.x, after.x).xyxy;
    let entries = step.word + tiles * BINS + u32(in_steps(rgb, 255.0).r);
    let levels = vec4<f32>(
        vec4(tables[entries.x], tables[entries.y], tables[entries.z], tables[entries.w])
    );
    let rows = mix(levels.xz, levels.yw, through.x);
    return vec3(mix(rows.x, rows.y, through.y) / 255.0, rgb.gb);
}
