// A thread decodes one segment. It transforms each block as soon as it is read, so coefficients
// never leave the workgroup. The job alone decides how many blocks there are and where they go.

// The thread's index in its workgroup.
var<private> lane: u32;

// Each component's last DC coefficient.
var<private> predictors: vec3<u32>;

// Moves to the start of the segment whose entry is at this place in `records`.
fn start_at(entry: u32) {
    seek(records[entry]);
    // Only a predictor's low 16 bits count, so the first needs no mask.
    predictors = vec3(records[entry + 1u], records[entry + 1u] >> 16u, records[entry + 2u]);
}

// Reads an MCU's blocks. If it `is_needed`, it also stores their samples, and `mcu` is then its
// column and row in the window.
fn read_mcu(mcu: vec2<u32>, is_needed: bool) {
    for (var block = 0u; block < luma_blocks() + job.components - 1u; block++) {
        // The luma blocks come first, and `max` makes them all component 0. Then come 1 and 2.
        let component = max(block + 1u, luma_blocks()) - luma_blocks();
        let coding = min(component, job.codings - 1u);
        // A mask reads and writes the component's predictor. Indexing the vector by a variable
        // could move it to the stack.
        let is_own = vec3(component) == vec3(0u, 1u, 2u);
        let dc = read_block(coding, dot(predictors, vec3<u32>(is_own)));
        predictors = select(predictors, vec3(dc), is_own);
        if is_needed && component < job.planes {
            // An MCU is one or two blocks wide, so `wide` is 0 or 1. As a mask it gives the block's
            // column, and as a shift its row, without a division.
            let wide = job.sampling.x - 1u;
            let luma = mcu * job.sampling + vec2(block & wide, block >> wide);
            transform(coding, plane_of(component), select(mcu, luma, component == 0u));
        }
    }
}

@compute @workgroup_size(DECODE_THREADS)
fn decode(
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(local_invocation_index) thread: u32
) {
    lane = thread;
    let number = find_job(DECODE, workgroup.x) * DECODE_THREADS + lane;
    // A thread with no segment must help with this too, before it returns.
    load_tables();
    let row = number / job.segments;
    let segment = number % job.segments;
    if row >= job.mcus.y {
        return;
    }
    start_at(job.first_entry + (row * job.entry_stride + segment) * ENTRY_WORDS);

    // Columns count from the start of the row's first segment. The first `job.skipped` of them are
    // to the left of the window, and are read only to get past them.
    let first = segment * job.segment_length;
    let end = min(first + job.segment_length, job.skipped + job.mcus.x);
    var since_restart = (job.first_mcu + row * job.image_columns + first) % job.restart_interval;
    for (var column = first; column < end; column++) {
        read_mcu(vec2(column - job.skipped, row), column >= job.skipped);
        since_restart++;
        if since_restart == job.restart_interval {
            since_restart = 0u;
            predictors = vec3(0u);
            // The host has removed the marker, and the next interval starts on the next whole byte.
            consume((0u - position) % 8u);
        }
    }
}
