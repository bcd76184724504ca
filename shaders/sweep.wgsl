// One pass over the pixels. A thread samples, colours and stores as many pixels as fill a word.
// `src/gpu/shaders/modules.rs` writes `sample`, which calls the job's sampler.

@compute @workgroup_size(WORKGROUP_SIZE)
fn sweep(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let thread = load_job(group, groups) * WORKGROUP_SIZE + lane;
    let pixels = job.size.x * job.size.y;
    let threads = (pixels + VALUES_A_WORD - 1u) / VALUES_A_WORD;
    if thread >= threads {
        return;
    }
    var words = vec3(0u);
    for (var nth = 0u; nth < VALUES_A_WORD; nth++) {
        // The image's last pixel is repeated to fill its last word.
        let pixel = min(thread * VALUES_A_WORD + nth, pixels - 1u);
        let at = vec2(pixel % job.size.x, pixel / job.size.x);
        let rgb = sample(at);
        words |= placed(colour_after(select(rgb, saturate(rgb), has(CLAMPS)), at), nth);
    }
    store(words, thread, threads);
}

// Returns a pixel of the view, as a sampler sees it.
fn coloured(at: vec2<u32>) -> vec3<f32> {
    return colour_before(fetch(at), at);
}
