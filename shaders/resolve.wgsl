// Turns a statistic's totals into the arguments of instruction `job.middle`.

// Returns the same word of each channel's totals.
fn totals_at(word: u32) -> vec3<u32> {
    let first = job.destination + word;
    let each = first + vec3(0u, 1u, 2u) * totals_a_channel();
    return vec3(
        atomicLoad(&totals[each.r]), atomicLoad(&totals[each.g]), atomicLoad(&totals[each.b])
    );
}

// A job has one workgroup, or one for each of CLAHE's tiles.
@compute @workgroup_size(1)
fn resolve(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let workgroup = load_job(group, groups);
    if job.kind == MEASURE_CLAHE {
        write_tile_levels(workgroup);
    }
    if workgroup > 0u {
        return;
    }
    let pixels = job.view_size.x * job.view_size.y;
    var step = instruction(job.middle);
    // This joins the two halves of the sums. It means something only for the contrasts, which
    // compute `mean + (x - mean) * scale`, and have their scale already.
    let means = (vec3<f32>(totals_at(0u)) + vec3<f32>(totals_at(1u)) * 65536.0)
        / (FIXED_ONE * f32(pixels));
    switch job.kind {
        case MEASURE_CHANNEL_CONTRAST: { step.bias = means * (1.0 - step.scale); }
        case MEASURE_GREY_CONTRAST: { step.bias = dot(means, GREY_WEIGHTS) * (1.0 - step.scale); }
        case MEASURE_MEAN_BRIGHTNESS: { step.bias *= (means.r + means.g + means.b) / 3.0; }
        case MEASURE_AUTOCONTRAST: {
            // `measure` kept the least value as its complement.
            let least = bitcast<vec3<f32>>(~totals_at(0u));
            let range = bitcast<vec3<f32>>(totals_at(1u)) - least;
            // A flat channel stays as it is.
            let is_flat = range < vec3(LEAST_RANGE);
            step.scale = 1.0 / select(range, vec3(1.0), is_flat);
            step.bias = select(-least * step.scale, vec3(0.0), is_flat);
        }
        case MEASURE_EQUALIZE: {
            if step.rect.x == TABLE_OPENCV {
                write_opencvs_levels(pixels);
            } else {
                write_equalizing_levels(pixels, step.rect.x == TABLE_INCLUSIVE);
            }
        }
        default: {}
    }
    // The other workgroups read the instruction meanwhile, but no word of it that changes.
    program[3u * job.middle] = vec4(bitcast<vec3<u32>>(step.scale), step.kind);
    program[3u * job.middle + 1u] = vec4(bitcast<vec3<u32>>(step.bias), job.columns.table);
}

// Writes each channel's new level for a bin, in the table that `look_up` reads.
fn write_levels(bin: u32, levels: vec3<f32>) {
    let values = bitcast<vec3<u32>>(levels / 255.0);
    let entry = job.columns.table + bin;
    tables[entry] = values.r;
    tables[entry + BINS] = values.g;
    tables[entry + 2u * BINS] = values.b;
}

// Writes Pillow's table, which torchvision copies. It spreads the pixels evenly over the levels,
// but leaves out those of the brightest level that is present. If it is inclusive, a level's own
// pixels count as darker too.
fn write_equalizing_levels(pixels: u32, is_inclusive: bool) {
    // This ends as the count of each channel's last bin that is not empty.
    var brightest = vec3(0u);
    for (var bin = 0u; bin < BINS; bin++) {
        let counts = totals_at(bin);
        brightest = select(brightest, counts, counts > vec3(0u));
    }
    let per_level = (pixels - brightest) / 255u;
    var darker = vec3(0u);
    for (var bin = 0u; bin < BINS; bin++) {
        let counted = darker + totals_at(bin) * u32(is_inclusive);
        let spread = min((counted + per_level / 2u) / max(per_level, vec3(1u)), vec3(255u));
        // A channel with too few pixels to spread stays as it is.
        write_levels(bin, vec3<f32>(select(spread, vec3(bin), per_level == vec3(0u))));
        darker += totals_at(bin);
    }
}

// Writes OpenCV's table, which leaves out the pixels of the darkest level that is present.
fn write_opencvs_levels(pixels: u32) {
    var darkest = vec3(0u);
    var sum = vec3(0u);
    for (var bin = 0u; bin < BINS; bin++) {
        sum += totals_at(bin);
        darkest = select(darkest, sum, darkest == vec3(0u));
        let scale = 255.0 / vec3<f32>(max(pixels - darkest, vec3(1u)));
        let spread = round(vec3<f32>(sum - darkest) * scale);
        // A flat channel stays as it is.
        write_levels(bin, select(spread, vec3(f32(bin)), darkest == vec3(pixels)));
    }
}

// Writes a tile's table for `look_up_tiles`. It flattens the histogram, once the counts above
// `scale` are cut off and dealt out to all the levels.
fn write_tile_levels(tile: u32) {
    let step = instruction(job.middle);
    if tile >= step.rect.z * step.rect.w {
        return;
    }
    let counts = job.destination + tile * BINS;
    let most = u32(step.scale.x);
    var cut_off = 0u;
    for (var bin = 0u; bin < BINS; bin++) {
        cut_off += max(atomicLoad(&totals[counts + bin]), most) - most;
    }
    // What does not divide evenly goes to evenly spaced levels.
    let left_over = cut_off % BINS;
    let spacing = BINS / max(left_over, 1u);
    let scale = 255.0 / f32(step.rect.x * step.rect.y);
    var sum = 0u;
    for (var bin = 0u; bin < BINS; bin++) {
        sum += min(atomicLoad(&totals[counts + bin]), most) + cut_off / BINS;
        sum += u32(bin % spacing == 0u && bin / spacing < left_over);
        tables[job.columns.table + tile * BINS + bin] = u32(round(f32(sum) * scale));
    }
}
