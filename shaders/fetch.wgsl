// Reads a pixel of the job's view as floats. A grey pixel is repeated.

fn fetch(source: u32, at: vec2<u32>) -> vec3<f32> {
    let pixel = u32(i32(job.view_origin) + dot(job.view_steps, vec2<i32>(at)));
    let first = pixel * job.source_channels;
    var values: vec3<f32>;
    switch job.source_depth {
        case DEPTH_U8: {
            let word = source + first / 4u;
            let shift = first % 4u * 8u;
            // Two shifts, because a shift by 32 would do nothing.
            let straddling = arena[word + 1u] << (31u - shift) << 1u;
            values = unpack4x8unorm((arena[word] >> shift) | straddling).xyz;
        }
        case DEPTH_U16: {
            let word = source + first / 2u;
            let four = vec4(unpack2x16unorm(arena[word]), unpack2x16unorm(arena[word + 1u]));
            values = select(four.xyz, four.yzw, first % 2u == 1u);
        }
        default: {
            let word = source + first;
            values = bitcast<vec3<f32>>(vec3(arena[word], arena[word + 1u], arena[word + 2u]));
        }
    }
    return select(values, values.xxx, job.source_channels == 1u);
}

// A pixel of the view, as the sampler sees it.
fn coloured(at: vec2<u32>) -> vec3<f32> {
    return run_colour(fetch(job.source, at), job.first, job.middle, at);
}
