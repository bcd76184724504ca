// Closes the gaps in a tensor whose planes or images were padded to whole words. A thread gathers
// one word of the result, whichever planes and images it spans.

// One piece of the result. `destination` is counted in words, and the other fields in bytes.
struct Packing {
    source: u32,
    destination: u32,
    len: u32,
    // How much comes before the first gap, and then between gaps.
    first_run: u32,
    run: u32,
    gap: u32,
}

@group(0) @binding(0) var<storage, read> packing: Packing;
@group(1) @binding(0) var<storage, read> source: array<u32>;
@group(2) @binding(0) var<storage, read_write> destination: array<u32>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn pack(@builtin(global_invocation_id) id: vec3<u32>) {
    let first = 4u * id.x;
    if first >= packing.len {
        return;
    }
    var word = 0u;
    for (var byte = first; byte < min(first + 4u, packing.len); byte++) {
        // Each gap that comes before this byte has moved it further on in the source.
        let gaps = select(
            1u + (byte - packing.first_run) / packing.run,
            0u,
            byte < packing.first_run
        );
        let at = packing.source + byte + gaps * packing.gap;
        word |= extractBits(source[at / 4u], at % 4u * 8u, 8u) << (byte % 4u * 8u);
    }
    destination[packing.destination + id.x] = word;
}
