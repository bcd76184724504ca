// Takes the statistic that instruction `job.middle` needs, and resolves it into a plain instruction.
//
// The totals are integers, so that they do not depend on the order in which workgroups finish. Each
// channel has `BINS` words: a histogram, or two words for a sum or for the extremes.

const FIXED_ONE = 65535.0;
const MASK_16 = 0xffffu;

var<workgroup> partial: array<atomic<u32>, 3u * BINS>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn measure(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    job = jobs[group.y];
    let kind = program[job.middle].kind;
    let start = group.x * WORKGROUP_SIZE * PIXELS_A_THREAD;
    let end = min(start + WORKGROUP_SIZE * PIXELS_A_THREAD, job.view_size.x * job.view_size.y);

    var sum = vec3(0.0);
    var least = vec3(1.0);
    var most = vec3(0.0);
    for (var pixel = start + thread; pixel < end; pixel += WORKGROUP_SIZE) {
        let rgb = saturate(coloured(vec2(pixel % job.view_size.x, pixel / job.view_size.x)));
        sum += rgb;
        least = min(least, rgb);
        most = max(most, rgb);
        if kind == MEASURE_EQUALIZE {
            let bins = bins_of(rgb);
            atomicAdd(&partial[bins.r], 1u);
            atomicAdd(&partial[BINS + bins.g], 1u);
            atomicAdd(&partial[2u * BINS + bins.b], 1u);
        }
    }
    for (var channel = 0u; channel < 3u && start + thread < end; channel++) {
        if kind == MEASURE_AUTOCONTRAST {
            // Positive floats are ordered as their bits are. The complement makes zero a neutral start.
            atomicMax(&partial[channel * BINS], ~bitcast<u32>(abs(least[channel])));
            atomicMax(&partial[channel * BINS + 1u], bitcast<u32>(abs(most[channel])));
        } else if kind != MEASURE_EQUALIZE {
            atomicAdd(&partial[channel * BINS], u32(sum[channel] * FIXED_ONE + 0.5));
        }
    }
    workgroupBarrier();

    for (var word = thread; word < 3u * BINS; word += WORKGROUP_SIZE) {
        let value = atomicLoad(&partial[word]);
        if value == 0u {
            continue;
        }
        let total = job.destination + word;
        if kind == MEASURE_EQUALIZE {
            atomicAdd(&totals[total], value);
        } else if kind == MEASURE_AUTOCONTRAST {
            atomicMax(&totals[total], value);
        } else {
            // In two halves, since the whole image's sum can need more than 32 bits.
            atomicAdd(&totals[total], value & MASK_16);
            atomicAdd(&totals[total + 1u], value >> 16u);
        }
    }
}

fn totals_at(word: u32) -> vec3<u32> {
    let first = job.destination + word;
    return vec3(atomicLoad(&totals[first]), atomicLoad(&totals[first + BINS]), atomicLoad(&totals[first + 2u * BINS]));
}

@compute @workgroup_size(1)
fn resolve(@builtin(workgroup_id) group: vec3<u32>) {
    job = jobs[group.y];
    let pixels = job.view_size.x * job.view_size.y;
    var step = program[job.middle];
    let means = (vec3<f32>(totals_at(0u)) + vec3<f32>(totals_at(1u)) * 65536.0) / (FIXED_ONE * f32(pixels));
    switch step.kind {
        case MEASURE_CHANNEL_CONTRAST: { step.bias = means * (1.0 - step.scale); }
        case MEASURE_GREY_CONTRAST: { step.bias = dot(means, GREY_WEIGHTS) * (1.0 - step.scale); }
        case MEASURE_AUTOCONTRAST: {
            let least = bitcast<vec3<f32>>(~totals_at(0u));
            let range = bitcast<vec3<f32>>(totals_at(1u)) - least;
            let is_flat = range < vec3(LEAST_RANGE);
            step.scale = 1.0 / select(range, vec3(1.0), is_flat);
            step.bias = select(-least * step.scale, vec3(0.0), is_flat);
        }
        default: { write_equalizing_tables(step.word, pixels); }
    }
    step.kind = select(LINEAR, LOOK_UP, step.kind == MEASURE_EQUALIZE);
    program[job.middle] = step;
}

// Pillow's table, which torchvision copies: the brightest level present does not count.
fn write_equalizing_tables(tables: u32, pixels: u32) {
    var brightest = vec3(0u);
    for (var bin = 0u; bin < BINS; bin++) {
        let counts = totals_at(bin);
        brightest = select(brightest, counts, counts > vec3(0u));
    }
    let per_level = (pixels - brightest) / 255u;
    var darker = vec3(0u);
    for (var bin = 0u; bin < BINS; bin++) {
        let spread = min((darker + per_level / 2u) / max(per_level, vec3(1u)), vec3(255u));
        let levels = bitcast<vec3<u32>>(vec3<f32>(select(spread, vec3(bin), per_level == vec3(0u))) / 255.0);
        arena[tables + bin] = levels.r;
        arena[tables + BINS + bin] = levels.g;
        arena[tables + 2u * BINS + bin] = levels.b;
        darker += totals_at(bin);
    }
}
