// MixUp, CutMix and AugMix: inside `job.rect`, the image keeps the share `job.amount` of itself.

// The phase before again, but the part of it that has the partner; or the scratch. It holds floats.
@group(1) @binding(1) var<storage, read> partners: array<f32>;

fn mix_with_partner(at: vec2<u32>) -> vec3<f32> {
    let own = fetch(at);
    if !is_within(at, job.rect) {
        return own;
    }
    let values = job.partner + first_value(at) + vec3(0u, 1u, 2u) * u32(job.source_channels > 1u);
    let partner = vec3(partners[values.r], partners[values.g], partners[values.b]);
    return (own - partner) * job.amount + partner;
}
