// What the host sends. `src/gpu/shaders/job.rs` has the same structs, and a test compares their
// layouts. The constants that both sides use are put before this file from there.

// One image's part of a dispatch. A place in a buffer is counted in words, and a pair is x and y.
struct ImageJob {
    // The colour of padding, and of what a warp finds outside the image.
    fill: vec3<f32>,
    // Which sampler or statistic it is: one of the `SAMPLE_` or `MEASURE_` constants.
    kind: u32,

    // The input. View pixel (x, y) is pixel `origin + dot(steps, (x, y))` of it.
    source: u32,
    partner: u32,
    source_depth: u32,
    source_channels: u32,
    view_size: vec2<u32>,
    view_steps: vec2<i32>,
    view_origin: u32,

    // The colour program. Instructions `first..middle` run before sampling, and `middle..last`
    // after it. A recipe's own shader has its calls written out as slots, and for each half a bit
    // says whether this job uses the slot.
    first: u32,
    middle: u32,
    last: u32,
    slots_before: u32,
    slots_after: u32,

    // The output. For a statistic, `destination` is its place in `totals`.
    size: vec2<u32>,
    destination: u32,
    channels: u32,

    // The sampler's arguments. `amount` is a blur's deviation, a cubic's sharpness, a sharpening's
    // factor, or the share that an image keeps in a mix.
    amount: f32,
    flags: u32,
    // The rectangle of a mix, or the three floats of a perspective's depth.
    rect: vec4<u32>,
    warp_origin: vec2<f32>,
    warp_per_x: vec2<f32>,
    warp_per_y: vec2<f32>,
    // Other samplers borrow a few fields of these, and say which. A statistic writes its levels to
    // `columns.table`.
    columns: JobAxis,
    rows: JobAxis,

    // `grid.wgsl` finds a workgroup's job by these two.
    first_workgroup: u32,
    row_start: u32,
}

// One axis of a separable sampling. `len` input pixels are filtered to `resized`, and output pixel
// `i` is filtered pixel `first + step * i`.
struct JobAxis {
    kernel: u32,
    len: u32,
    resized: u32,
    // How many input pixels come before the view.
    skipped: u32,
    first: i32,
    step: i32,
    // What the output shows past the filtered pixels: one of the `BORDER_` constants.
    border: u32,
    // How many weights each output pixel has.
    taps: u32,
    // Where in `tables` its weights are.
    table: u32,
    // The filter is zero from this many input pixels away.
    reach: f32,
    // Filtered pixel `i` lies at `centre + scale * i`. Each is a whole number and a 32-bit
    // fraction, since a float would be a hundredth of a pixel off at the far end of a panorama.
    centre: vec2<u32>,
    scale: vec2<u32>,
}

// The arguments of one step of a colour program.
struct Instruction {
    scale: vec3<f32>,
    // Which of the functions in `colour` it calls.
    kind: u32,
    bias: vec3<f32>,
    // A seed, a place in `tables`, or the id of a user's function.
    word: u32,
    // Left, top, right and bottom.
    rect: vec4<u32>,
}

@group(0) @binding(0) var<storage, read> jobs: array<ImageJob>;
// Only `weigh` and `resolve` may write the next two, so the host fills in their access.
@group(0) @binding(1) var<storage, ACCESS> program: array<vec4<u32>>;
@group(0) @binding(2) var<storage, ACCESS> tables: array<u32>;
// A statistic's running totals are integers, so that they do not depend on the order in which
// workgroups finish. Each channel has a histogram, or two words for a sum or for the extremes.
@group(0) @binding(3) var<storage, read_write> totals: array<atomic<u32>>;

// The job that this thread serves.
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

// An instruction is three vectors of `program`. So are twelve words of the constants that follow a
// sweep's instructions.
fn instruction(index: u32) -> Instruction {
    let first = program[3u * index];
    let second = program[3u * index + 1u];
    return Instruction(
        bitcast<vec3<f32>>(first.xyz), first.w,
        bitcast<vec3<f32>>(second.xyz), second.w,
        program[3u * index + 2u]
    );
}

// Returns a word of the constants that begin at instruction `start`.
fn constant_word(start: u32, index: u32) -> u32 {
    return program[3u * start + index / 4u][index % 4u];
}

// Returns the pixel in `0..len` that stands for any index. For the fill it is the nearest one.
fn fold_index(border: u32, index: i32, len: u32) -> i32 {
    // A negative index becomes a huge one, so one comparison tests both ends.
    if u32(index) < len || border == BORDER_FILL || border == BORDER_EDGE {
        return clamp(index, 0, i32(len) - 1);
    }
    if border == BORDER_REFLECT {
        let period = max(2u * (len - 1u), 1u);
        let within = u32(abs(index)) % period;
        return i32(min(within, period - within));
    }
    // This mirrors a negative index about the image's edge, which leaves none negative.
    let outwards = u32(max(index, -1 - index));
    if border == BORDER_WRAP {
        return i32(select(outwards % len, len - 1u - outwards % len, index < 0));
    }
    let within = outwards % (2u * len);
    return i32(min(within, 2u * len - 1u - within));
}

// A sum of values is kept as an integer, in which this stands for 1.
const FIXED_ONE = 65535.0;

// How many words of `totals` the job's statistic has for each channel.
fn totals_a_channel() -> u32 {
    return select(2u, BINS, job.kind == MEASURE_EQUALIZE);
}
