// What the host sends. `src/gpu/job.rs` has the same structs, and a test compares the layouts. The
// constants that both sides use are prepended from there.

// One pass over one image. Places are counted in words.
struct ImageJob {
    fill: vec3<f32>,
    // The sampler, or the statistic.
    kind: u32,

    // The input. View pixel (x, y) is pixel `origin + dot(steps, (x, y))` of it.
    source: u32,
    partner: u32,
    source_depth: u32,
    source_channels: u32,
    view_size: vec2<u32>,
    view_steps: vec2<i32>,
    view_origin: u32,

    // The colour program: `first..middle` runs before sampling, and `middle..last` after. Each has a
    // bit for every slot of the recipe's code that it fills.
    first: u32,
    middle: u32,
    last: u32,
    slots_before: u32,
    slots_after: u32,

    // The output, or a statistic's place in `totals`.
    size: vec2<u32>,
    destination: u32,
    channels: u32,

    // The sampler's arguments.
    amount: f32,
    flags: u32,
    // CutMix's rectangle, or the bits of a perspective's depth.
    rect: vec4<u32>,
    warp_origin: vec2<f32>,
    warp_per_x: vec2<f32>,
    warp_per_y: vec2<f32>,
    // For equalizing, `columns.table` is where its levels go.
    columns: JobAxis,
    rows: JobAxis,

    // For `grid.wgsl`.
    first_workgroup: u32,
    row_start: u32,
}

// `len` input pixels are filtered to `resized`. Output pixel `i` is filtered pixel `first + step * i`.
struct JobAxis {
    kernel: u32,
    len: u32,
    resized: u32,
    // How many input pixels come before the view.
    skipped: u32,
    first: i32,
    step: i32,
    reflects: u32,
    taps: u32,
    // Where in `tables` its weights are.
    table: u32,
    reach: f32,
    // Filtered pixel `i` lies at `centre + scale * i`. Each is a whole number and a 32-bit fraction,
    // since a float would be a hundredth of a pixel off at the far end of a panorama.
    centre: vec2<u32>,
    scale: vec2<u32>,
}

// The arguments of one step of a colour program.
struct Instruction {
    scale: vec3<f32>,
    // Which of `colour.wgsl`'s.
    kind: u32,
    bias: vec3<f32>,
    // A seed, or a place in `tables`.
    word: u32,
    // Left, top, right and bottom.
    rect: vec4<u32>,
}

@group(0) @binding(0) var<storage, read> jobs: array<ImageJob>;
// Only `weigh` and `resolve` may write the next two, so the host fills in their access.
@group(0) @binding(1) var<storage, ACCESS> program: array<Instruction>;
@group(0) @binding(2) var<storage, ACCESS> tables: array<u32>;
// A statistic's running totals are integers, so that they do not depend on the order in which
// workgroups finish. Each channel has a histogram, or two words for a sum or for the extremes.
@group(0) @binding(3) var<storage, read_write> totals: array<atomic<u32>>;

var<private> job: ImageJob;

// Loads the job that a workgroup serves, and returns the workgroup's number within it.
fn load_job(group: vec3<u32>, groups: vec3<u32>) -> u32 {
    let assignment = assignment_of(group, groups);
    job = jobs[assignment.job];
    return assignment.workgroup;
}

fn has(flag: u32) -> bool {
    return (job.flags & flag) != 0u;
}

const FIXED_ONE = 65535.0;

fn totals_a_channel() -> u32 {
    return select(2u, BINS, job.kind == MEASURE_EQUALIZE);
}
