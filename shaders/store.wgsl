// Writes a pixel for the next sweep, or into the batch's tensor.
//
// WGSL stores whole words, and a word of bytes or halves can span rows, channels and images. So the
// tensor starts as zeros, and each value is merged into its word.

fn store(pixel: u32, rgb: vec3<f32>) {
    for (var channel = 0u; channel < job.channels; channel++) {
        let at = job.destination + pixel * job.pixel_stride + channel * job.channel_stride;
        let value = rgb[channel];
        switch job.destination_kind {
            case DEPTH_U8: { atomicOr(&tensor[at / 4u], u32(saturate(value) * 255.0 + 0.5) << (at % 4u * 8u)); }
            case DEPTH_F16: { atomicOr(&tensor[at / 2u], pack2x16float(vec2(value, 0.0)) << (at % 2u * 16u)); }
            case DEPTH_F32: { atomicStore(&tensor[at], bitcast<u32>(value)); }
            default: { arena[at] = bitcast<u32>(value); }
        }
    }
}
