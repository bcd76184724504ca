// A thread decodes one segment, and transforms each block as soon as it is read, so coefficients never
// leave the workgroup. The job alone decides how many blocks there are and where they go.

var<private> lane: u32;

// Each component's last DC coefficient.
var<private> predictors: vec3<u32>;

fn start_at(entry: u32) {
    seek(records[entry]);
    predictors = vec3(records[entry + 1u], records[entry + 1u] >> 16u, records[entry + 2u]);
}

// `mcu` is its column and row in the window, and means nothing unless it `is_needed`.
fn read_mcu(mcu: vec2<u32>, is_needed: bool) {
    for (var block = 0u; block < luma_blocks() + job.components - 1u; block++) {
        let component = max(block + 1u, luma_blocks()) - luma_blocks();
        let coding = min(component, job.codings - 1u);
        let is_own = vec3(component) == vec3(0u, 1u, 2u);
        let dc = read_block(coding, dot(predictors, vec3<u32>(is_own)));
        predictors = select(predictors, vec3(dc), is_own);
        if is_needed && component < job.planes {
            let wide = job.sampling.x - 1u;
            let luma = mcu * job.sampling + vec2(block & wide, block >> wide);
            transform(coding, plane_of(component), select(mcu, luma, component == 0u));
        }
    }
}

@compute @workgroup_size(DECODE_THREADS)
fn decode(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    lane = thread;
    let number = find_job(DECODE, workgroup.x) * DECODE_THREADS + lane;
    load_tables();
    let row = number / job.segments;
    let segment = number % job.segments;
    if row >= job.mcus.y {
        return;
    }
    start_at(job.first_entry + (row * job.entry_stride + segment) * ENTRY_WORDS);

    // Columns count from the start of the row's first segment.
    let first = segment * job.segment_length;
    let end = min(first + job.segment_length, job.skipped + job.mcus.x);
    var since_restart = (job.first_mcu + row * job.image_columns + first) % job.restart_interval;
    for (var column = first; column < end; column++) {
        read_mcu(vec2(column - job.skipped, row), column >= job.skipped);
        since_restart++;
        if since_restart == job.restart_interval {
            since_restart = 0u;
            predictors = vec3(0u);
            consume((0u - position) % 8u);
        }
    }
}
