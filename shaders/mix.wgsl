// MixUp and CutMix: inside `job.rect`, the image keeps the share `job.amount` of itself.

fn mix_with_partner(at: vec2<u32>) -> vec3<f32> {
    let own = fetch(job.source, at);
    if !is_within(at, job.rect) {
        return own;
    }
    let partner = fetch(job.partner, at);
    return (own - partner) * job.amount + partner;
}
