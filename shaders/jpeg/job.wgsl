// What `decode` and `paint` share. `DecodeJob` and the constants are put before this file from
// `src/gpu/jpeg/job.rs`, which says what they mean.

@group(0) @binding(0) var<storage, read> jobs: array<DecodeJob>;
// Parts of files: their tables, entries and bits. `src/gpu/jpeg/record.rs` describes them.
@group(0) @binding(1) var<storage, read> records: array<u32>;
// A plane for each component of each job, as rows of tiles. A tile is four words of four samples.
@group(0) @binding(2) var<storage, read_write> samples: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read_write> pixels: array<u32>;

var<private> job: DecodeJob;

// Loads the job that a kernel's workgroup serves, and returns the workgroup's number within it.
fn find_job(kernel: u32, workgroup: u32) -> u32 {
    // The jobs are in the order of their workgroups, so a binary search finds it.
    var low = 0u;
    var high = arrayLength(&jobs);
    while high - low > 1u {
        let middle = (low + high) / 2u;
        if jobs[middle].first_workgroups[kernel] <= workgroup {
            low = middle;
        } else {
            high = middle;
        }
    }
    job = jobs[low];
    return workgroup - job.first_workgroups[kernel];
}

// Returns how many blocks of an MCU are luma.
fn luma_blocks() -> u32 {
    return job.sampling.x * job.sampling.y;
}

// Where a component's samples in the job's window are. Both fields count tiles.
struct Plane {
    start: u32,
    tiles_across: u32,
}

// The planes lie end to end. A block is two tiles wide, and has four.
fn plane_of(component: u32) -> Plane {
    if component == 0u {
        return Plane(job.samples, 2u * job.mcus.x * job.sampling.x);
    }
    let blocks_before = job.mcus.x * job.mcus.y * (luma_blocks() + component - 1u);
    return Plane(job.samples + 4u * blocks_before, 2u * job.mcus.x);
}

fn place_of(plane: Plane, tile: vec2<u32>) -> u32 {
    return plane.start + tile.y * plane.tiles_across + tile.x;
}
