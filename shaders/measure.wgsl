// Adds up the statistic that instruction `job.middle` needs.
//
// It goes in three stages, to keep atomics few. A thread adds up its own pixels, the threads add
// to their workgroup's `partial`, and the workgroup adds that to the job's `totals`.

const MASK_16 = 0xffffu;
// A shader that never equalizes needs no room for histograms.
const PARTIAL_WORDS = 3u * select(2u, BINS, MAY_EQUALIZE || MAY_TILE);

var<workgroup> partial: array<atomic<u32>, PARTIAL_WORDS>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn measure(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let workgroup = load_job(group, groups);
    let equalizes = MAY_EQUALIZE && job.kind == MEASURE_EQUALIZE;
    let counts_tile = MAY_TILE && job.kind == MEASURE_CLAHE;
    let stride = totals_a_channel();

    // A workgroup takes pixels `start..end` of a rectangle: a part of the view, or all of a tile.
    var corner = vec2(0u);
    var width = job.view_size.x;
    var start = workgroup * WORKGROUP_SIZE * PIXELS_A_THREAD;
    var end = min(start + WORKGROUP_SIZE * PIXELS_A_THREAD, job.view_size.x * job.view_size.y);
    if counts_tile {
        let tiles = instruction(job.middle).rect;
        corner = vec2(workgroup % tiles.z, workgroup / tiles.z) * tiles.xy;
        width = tiles.x;
        start = 0u;
        end = select(0u, tiles.x * tiles.y, workgroup < tiles.z * tiles.w);
    }
    // This limit keeps the counter from wrapping around, whatever the job holds.
    end = min(end, 1u << 31u);

    var sum = vec3(0.0);
    var least = vec3(1.0);
    var most = vec3(0.0);
    // Neighbouring threads take neighbouring pixels, so that their reads are joined.
    for (var pixel = start + thread; pixel < end; pixel += WORKGROUP_SIZE) {
        var at = corner + vec2(pixel % width, pixel / width);
        if counts_tile {
            at.x = u32(fold_index(BORDER_REFLECT, i32(at.x), job.view_size.x));
            at.y = u32(fold_index(BORDER_REFLECT, i32(at.y), job.view_size.y));
        }
        let rgb = saturate(colour_before(fetch(at), at));
        if counts_tile {
            atomicAdd(&partial[u32(in_steps(rgb, 255.0).r)], 1u);
        }
        sum += rgb;
        least = min(least, rgb);
        most = max(most, rgb);
        if equalizes {
            let bins = bins_of(rgb);
            atomicAdd(&partial[bins.r], 1u);
            atomicAdd(&partial[stride + bins.g], 1u);
            atomicAdd(&partial[2u * stride + bins.b], 1u);
        }
    }
    // A thread that had no pixel adds nothing.
    for (var channel = 0u; channel < 3u && start + thread < end; channel++) {
        if job.kind == MEASURE_AUTOCONTRAST {
            // There are no atomics for floats, but positive floats are ordered as their bits are.
            // `abs` clears the sign of a negative zero. The least is kept as its complement, so
            // that both extremes are maxima, which start at zero.
            atomicMax(&partial[channel * stride], ~bitcast<u32>(abs(least[channel])));
            atomicMax(&partial[channel * stride + 1u], bitcast<u32>(abs(most[channel])));
        } else if !equalizes && !counts_tile {
            atomicAdd(&partial[channel * stride], u32(sum[channel] * FIXED_ONE + 0.5));
        }
    }
    workgroupBarrier();

    let words = select(3u * stride, BINS, counts_tile);
    for (var word = thread; word < words; word += WORKGROUP_SIZE) {
        let value = atomicLoad(&partial[word]);
        if value == 0u {
            continue;
        }
        let total = job.destination + word;
        if counts_tile {
            atomicAdd(&totals[total + workgroup * BINS], value);
        } else if equalizes {
            atomicAdd(&totals[total], value);
        } else if job.kind == MEASURE_AUTOCONTRAST {
            atomicMax(&totals[total], value);
        } else {
            // The halves are added apart, since a whole image's sum can need more than 32 bits.
            atomicAdd(&totals[total], value & MASK_16);
            atomicAdd(&totals[total + 1u], value >> 16u);
        }
    }
}
