// Turns a statistic's totals into the arguments of instruction `job.middle`.

// Returns the same word of each channel's totals.
fn totals_at(word: u32) -> vec3<u32> {
    let first = job.destination + word;
    let each = first + vec3(0u, 1u, 2u) * totals_a_channel();
    return vec3(
        atomicLoad(&totals[each.r]), atomicLoad(&totals[each.g]), atomicLoad(&totals[each.b])
    );
}

// Each job has one workgroup, and so a row of the grid.
@compute @workgroup_size(1)
fn resolve(@builtin(workgroup_id) group: vec3<u32>) {
    job = jobs[group.y];
    let pixels = job.view_size.x * job.view_size.y;
    var step = program[job.middle];
    // This joins the two halves of the sums. It means something only for the contrasts, which
    // compute `mean + (x - mean) * scale`, and have their scale already.
    let means = (vec3<f32>(totals_at(0u)) + vec3<f32>(totals_at(1u)) * 65536.0)
        / (FIXED_ONE * f32(pixels));
    switch job.kind {
        case MEASURE_CHANNEL_CONTRAST: { step.bias = means * (1.0 - step.scale); }
        case MEASURE_GREY_CONTRAST: { step.bias = dot(means, GREY_WEIGHTS) * (1.0 - step.scale); }
        case MEASURE_AUTOCONTRAST: {
            // `measure` kept the least value as its complement.
            let least = bitcast<vec3<f32>>(~totals_at(0u));
            let range = bitcast<vec3<f32>>(totals_at(1u)) - least;
            // A flat channel stays as it is.
            let is_flat = range < vec3(LEAST_RANGE);
            step.scale = 1.0 / select(range, vec3(1.0), is_flat);
            step.bias = select(-least * step.scale, vec3(0.0), is_flat);
        }
        default: {
            step.word = job.columns.table;
            write_equalizing_levels(pixels);
        }
    }
    program[job.middle] = step;
}

// Writes the table that `look_up` reads. It is Pillow's, which torchvision copies: it spreads the
// pixels evenly over the levels, but leaves out those of the brightest level that is present.
fn write_equalizing_levels(pixels: u32) {
    // This ends as the count of each channel's last bin that is not empty.
    var brightest = vec3(0u);
    for (var bin = 0u; bin < BINS; bin++) {
        let counts = totals_at(bin);
        brightest = select(brightest, counts, counts > vec3(0u));
    }
    let per_level = (pixels - brightest) / 255u;
    var darker = vec3(0u);
    for (var bin = 0u; bin < BINS; bin++) {
        let spread = min((darker + per_level / 2u) / max(per_level, vec3(1u)), vec3(255u));
        // A channel with too few pixels to spread stays as it is.
        let levels = bitcast<vec3<u32>>(
            vec3<f32>(select(spread, vec3(bin), per_level == vec3(0u))) / 255.0
        );
        let entry = job.columns.table + bin;
        tables[entry] = levels.r;
        tables[entry + BINS] = levels.g;
        tables[entry + 2u * BINS] = levels.b;
        darker += totals_at(bin);
    }
}
