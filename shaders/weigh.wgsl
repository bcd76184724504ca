// Writes a separable sampling's tables, as `Axis::taps` does for the CPU. A table has, for each
// output pixel of its axis, the first pixel of the view that it reads and then the weights.

// The axis whose table this thread writes an entry of.
var<private> axis: JobAxis;

// The job's first workgroups write the columns' table, and the others the rows'.
@compute @workgroup_size(WORKGROUP_SIZE)
fn weigh(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let workgroup = load_job(group, groups);
    let for_columns = (job.size.x + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
    let is_rows = workgroup >= for_columns;
    // These are selects, because `job.size[n]` makes NVIDIA's compiler keep the whole job on the
    // stack.
    let outputs = select(job.size.x, job.size.y, is_rows);
    let view_len = select(job.view_size.x, job.view_size.y, is_rows);
    let output = (workgroup - select(0u, for_columns, is_rows)) * WORKGROUP_SIZE + lane;
    if output >= outputs {
        return;
    }
    axis = job.columns;
    if is_rows {
        axis = job.rows;
    }
    let entry = axis.table + output * (axis.taps + 1u);
    let filtered = axis.first + axis.step * i32(output);
    // A negative index becomes a huge one, so one comparison tests both ends.
    if axis.border == BORDER_FILL && u32(filtered) >= axis.resized {
        tables[entry] = OUTSIDE;
        return;
    }
    write_entry(entry, u32(fold_index(axis.border, filtered, axis.resized)), view_len);
}

// Writes the first pixel and the weights of one filtered pixel, at the place `entry`.
fn write_entry(entry: u32, filtered: u32, view_len: u32) {
    var centre = centre_of(filtered);
    if axis.kernel == KERNEL_AREA_OF_TWO {
        // The place is where the area begins. This moves it to where a triangle has the weights.
        let scale = f32(axis.scale.x) + f32(axis.scale.y) / 4294967296.0;
        centre.fraction = 1.0 - (1.0 - centre.fraction) / scale;
    }
    var first = centre.whole + i32(floor(centre.fraction - axis.reach)) + 1;
    var end = centre.whole + i32(ceil(centre.fraction + axis.reach));
    // With antialiasing the filter is cut off at the edge.
    if axis.kernel == KERNEL_WIDE_TRIANGLE
        || axis.kernel == KERNEL_WIDE_CUBIC
        || axis.kernel == KERNEL_LANCZOS
        || axis.kernel == KERNEL_AREA {
        first = max(first, 0);
        end = min(end, i32(axis.len));
    }
    // All the taps must lie within the view, so that the sweep's loops need no test.
    let start = clamp(first - i32(axis.skipped), 0, i32(view_len - axis.taps));
    tables[entry] = u32(start);

    let weights = entry + 1u;
    for (var tap = 0u; tap < axis.taps; tap++) {
        tables[weights + tap] = 0u;
    }
    var sum = 0.0;
    // Past an edge, several pixels fold onto one tap, so the weights are added up in the table.
    for (var pixel = first; pixel < end; pixel++) {
        let tap = u32(folded(pixel) - i32(axis.skipped) - start);
        // Rounding can bring in a pixel beyond the host's count. Its weight is next to nothing.
        if tap < axis.taps {
            let weight = weight_at(abs(f32(pixel - centre.whole) - centre.fraction));
            tables[weights + tap] = bitcast<u32>(bitcast<f32>(tables[weights + tap]) + weight);
            sum += weight;
        }
    }
    for (var tap = 0u; tap < axis.taps; tap++) {
        tables[weights + tap] = bitcast<u32>(bitcast<f32>(tables[weights + tap]) / sum);
    }
}

// A place in the input, in pixels.
struct Centre {
    whole: i32,
    fraction: f32,
}

fn centre_of(filtered: u32) -> Centre {
    if axis.kernel == KERNEL_NEAREST {
        // Here the two fields hold floats. Single precision picks the same pixels as PyTorch.
        let pixel = u32(bitcast<f32>(axis.centre.x) + f32(filtered) * bitcast<f32>(axis.scale.x));
        return Centre(i32(min(pixel, axis.len - 1u)), 0.0);
    }
    // This is `centre + scale * filtered` in 64 bits, which WGSL lacks. The fractions' product
    // overflows into the whole part, and so may their sum, which then comes out smaller.
    let fraction = axis.centre.y + axis.scale.y * filtered;
    let carried = upper_product(axis.scale.y, filtered) + u32(fraction < axis.centre.y);
    // A float holds 24 bits exactly, so the fraction cannot round up to 1.
    return Centre(
        i32(axis.centre.x + axis.scale.x * filtered + carried),
        f32(fraction >> 8u) / f32(1u << 24u)
    );
}

// Returns the upper 32 bits of the product, by long multiplication of 16-bit halves.
fn upper_product(a: u32, b: u32) -> u32 {
    let low = vec2(a, b) & vec2(0xffffu);
    let high = vec2(a, b) >> vec2(16u);
    let one = high.x * low.y + ((low.x * low.y) >> 16u);
    let other = low.x * high.y + (one & 0xffffu);
    return high.x * high.y + (one >> 16u) + (other >> 16u);
}

// Returns the input pixel that stands for one which may be past the edge.
fn folded(pixel: i32) -> i32 {
    let border = select(BORDER_EDGE, BORDER_REFLECT, axis.kernel == KERNEL_GAUSSIAN);
    return fold_index(border, pixel, axis.len);
}

// Returns the filter's weight at a distance in input pixels, before normalizing.
fn weight_at(distance: f32) -> f32 {
    switch axis.kernel {
        case KERNEL_TRIANGLE, KERNEL_WIDE_TRIANGLE, KERNEL_AREA_OF_TWO: {
            return max(1.0 - distance / axis.reach, 0.0);
        }
        case KERNEL_CUBIC: { return cubic(distance, -0.75); }
        case KERNEL_WIDE_CUBIC: { return cubic(2.0 * distance / axis.reach, -0.5); }
        case KERNEL_LANCZOS: {
            return sinc(3.0 * distance / axis.reach) * sinc(distance / axis.reach);
        }
        case KERNEL_LANCZOS_4: { return sinc(distance) * sinc(distance / 4.0); }
        case KERNEL_BOX: { return saturate(axis.reach - distance); }
        // The overlap of two spans is at most the shorter one.
        case KERNEL_AREA: { return min(saturate(axis.reach - distance), 2.0 * axis.reach - 1.0); }
        case KERNEL_GAUSSIAN: {
            let sigmas = distance / job.amount;
            return exp(-0.5 * sigmas * sigmas);
        }
        default: { return 1.0; }
    }
}

// Near zero this uses a series, since dividing would magnify the error of a GPU's sine.
fn sinc(x: f32) -> f32 {
    let angle = radians(180.0) * x;
    let square = angle * angle;
    if angle < 1.0 {
        return 1.0 - square / 6.0 * (1.0 - square / 20.0 * (1.0 - square / 42.0));
    }
    // A GPU's sine is accurate only within half a turn of zero, so whole turns are taken off first.
    return sin(radians(180.0) * (x - 2.0 * round(x / 2.0))) / angle;
}

// Keys's cubic convolution kernel.
fn cubic(x: f32, a: f32) -> f32 {
    if x < 1.0 {
        return ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0;
    }
    return select(0.0, a * (x - 1.0) * (x - 2.0) * (x - 2.0), x < 2.0);
}
