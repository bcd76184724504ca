// Brings what each region needs of a resident file from its slab into `records`.
//
// Decoding takes as long as its slowest thread, however few files it has, and a dispatch can bind
// only a few slabs. So this short kernel runs once for every few slabs, and decoding runs once.
//
// `GatherJob` and the constants are put before this file from `src/gpu/jpeg/job.rs`. A *quad* is a
// `vec4<u32>`.

@group(0) @binding(0) var<storage, read> jobs: array<GatherJob>;
@group(0) @binding(1) var<storage, read_write> records: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> slab_0: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read> slab_1: array<vec4<u32>>;
@group(0) @binding(4) var<storage, read> slab_2: array<vec4<u32>>;
@group(0) @binding(5) var<storage, read> slab_3: array<vec4<u32>>;
@group(0) @binding(6) var<storage, read> slab_4: array<vec4<u32>>;
@group(0) @binding(7) var<storage, read> slab_5: array<vec4<u32>>;

// Reads a quad of the job's record. Core WGSL has no arrays of bindings, hence the switch.
fn read_quad(job: GatherJob, quad: u32) -> vec4<u32> {
    let place = job.source + quad;
    switch job.slab {
        case 0u: { return slab_0[place]; }
        case 1u: { return slab_1[place]; }
        case 2u: { return slab_2[place]; }
        case 3u: { return slab_3[place]; }
        case 4u: { return slab_4[place]; }
        default: { return slab_5[place]; }
    }
}

// Returns the quad of the record in which an entry's segment starts. A quad has 128 bits.
fn quad_of(job: GatherJob, entry: u32) -> u32 {
    return job.scan + read_quad(job, entry / 4u)[entry % 4u] / 128u;
}

// Copies the tables, the entries, and the bits from the region's first segment to its last.
// Each keeps its place in the record.
@compute @workgroup_size(GATHER_THREADS)
fn gather(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let assignment = assignment_of(group, groups);
    let job = jobs[assignment.job];
    // Both are clamped, so that a wrong index cannot reach another file's record.
    let end = min(quad_of(job, job.end_entry) + 1u, job.quads);
    // This many quads at the start of the scan come before the region.
    let unused = min(quad_of(job, job.first_entry), end) - job.scan;
    let first = assignment.workgroup * QUADS_A_WORKGROUP;
    for (
        var count = first + lane;
        count < min(first + QUADS_A_WORKGROUP, end - unused);
        count += GATHER_THREADS
    ) {
        // The threads count only the quads to be copied, and so jump over the unused ones.
        let quad = select(count + unused, count, count < job.scan);
        records[job.destination + quad] = read_quad(job, quad);
    }
}
