// What the host sends, and where every kernel finds it. `src/gpu/job.rs` has the same structs, and a
// test compares the layouts. The constants that both sides use are prepended from there.

// One sweep over one image. A dispatch runs job `workgroup_id.y`.
struct Job {
    fill: vec3<f32>,
    sampler_kind: u32,

    // The input, in `arena`. View pixel (x, y) is pixel `origin + dot(steps, (x, y))` of it.
    source: u32,
    partner: u32,
    source_depth: u32,
    source_channels: u32,
    view_size: vec2<u32>,
    view_steps: vec2<i32>,
    view_origin: u32,

    // The colour program: `first..middle` runs before sampling, and `middle..last` after.
    first: u32,
    middle: u32,
    last: u32,

    // The output, in `arena` or in `tensor`, or a statistic's place in `totals`. Counted in values.
    size: vec2<u32>,
    destination: u32,
    destination_kind: u32,
    pixel_stride: u32,
    channel_stride: u32,
    channels: u32,

    // The sampler's arguments.
    amount: f32,
    tables: vec2<u32>,
    taps: vec2<u32>,
    rect: vec4<u32>,
    warp_origin: vec2<f32>,
    warp_per_x: vec2<f32>,
    warp_per_y: vec2<f32>,
    clamps: u32,
    blends_fill: u32,
}

// One instruction of a colour program.
struct Instruction {
    scale: vec3<f32>,
    kind: u32,
    bias: vec3<f32>,
    // A seed, or a table's place in `arena`.
    word: u32,
    // Left, top, right and bottom.
    rect: vec4<u32>,
}

@group(0) @binding(0) var<storage, read> jobs: array<Job>;
@group(0) @binding(1) var<storage, read_write> program: array<Instruction>;
// Tables, uploaded pixels, and the images between sweeps.
@group(0) @binding(2) var<storage, read_write> arena: array<u32>;
@group(0) @binding(3) var<storage, read_write> totals: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> tensor: array<atomic<u32>>;

var<private> job: Job;

fn is_within(at: vec2<u32>, rect: vec4<u32>) -> bool {
    return all(at >= rect.xy) && all(at < rect.zw);
}
