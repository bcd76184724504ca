// The sampler of MixUp, CutMix and AugMix. Inside `job.rect` the image keeps the share `job.amount`
// of itself, and takes the rest from its partner.

// It is the same buffer as `source`. In one that is too large to bind, it may be another part.
@group(1) @binding(1) var<storage, read> partners: array<f32>;

fn mix_with_partner(at: vec2<u32>) -> vec3<f32> {
    let own = fetch(at);
    if !is_within(at, job.rect) {
        return own;
    }
    // For a grey image all three offsets are zero, which repeats its value.
    let values = job.partner + first_value(at) + vec3(0u, 1u, 2u) * u32(job.source_channels > 1u);
    let partner = vec3(partners[values.r], partners[values.g], partners[values.b]);
    return (own - partner) * job.amount + partner;
}
