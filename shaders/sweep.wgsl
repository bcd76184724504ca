// The fused pass: one thread samples, colours and stores one output pixel.

@compute @workgroup_size(WORKGROUP_SIZE)
fn sweep(@builtin(global_invocation_id) id: vec3<u32>) {
    job = jobs[id.y];
    if id.x >= job.size.x * job.size.y {
        return;
    }
    let at = vec2(id.x % job.size.x, id.x / job.size.x);
    var rgb: vec3<f32>;
    switch job.sampler_kind {
        case SAMPLE_SEPARABLE: { rgb = separable(at); }
        case SAMPLE_WARP: { rgb = warp(at); }
        case SAMPLE_SHARPEN: { rgb = sharpen(at); }
        case SAMPLE_MIX: { rgb = mix_with_partner(at); }
        default: { rgb = coloured(at); }
    }
    if job.clamps != 0u {
        rgb = saturate(rgb);
    }
    store(id.x, run_colour(rgb, job.middle, job.last, at));
}
