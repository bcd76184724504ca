// Adds up the statistic that instruction `job.middle` needs.
//
// It goes in three stages, to keep atomics few. A thread adds up its own pixels, the threads add
// to their workgroup's `partial`, and the workgroup adds that to the job's `totals`.

const MASK_16 = 0xffffu;
// A shader that never equalizes needs no room for histograms.
const PARTIAL_WORDS = 3u * select(2u, BINS, MAY_EQUALIZE);

var<workgroup> partial: array<atomic<u32>, PARTIAL_WORDS>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn measure(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let start = load_job(group, groups) * WORKGROUP_SIZE * PIXELS_A_THREAD;
    let equalizes = MAY_EQUALIZE && job.kind == MEASURE_EQUALIZE;
    let stride = totals_a_channel();
    let end = min(start + WORKGROUP_SIZE * PIXELS_A_THREAD, job.view_size.x * job.view_size.y);

    var sum = vec3(0.0);
    var least = vec3(1.0);
    var most = vec3(0.0);
    // Neighbouring threads take neighbouring pixels, so that their reads are joined.
    for (var pixel = start + thread; pixel < end; pixel += WORKGROUP_SIZE) {
        let at = vec2(pixel % job.view_size.x, pixel / job.view_size.x);
        let rgb = saturate(colour_before(fetch(at), at));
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
        } else if !equalizes {
            atomicAdd(&partial[channel * stride], u32(sum[channel] * FIXED_ONE + 0.5));
        }
    }
    workgroupBarrier();

    for (var word = thread; word < 3u * stride; word += WORKGROUP_SIZE) {
        let value = atomicLoad(&partial[word]);
        if value == 0u {
            continue;
        }
        let total = job.destination + word;
        if equalizes {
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
