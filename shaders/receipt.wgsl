// The last dispatch of every compute pass. It tells the host that the pass ran to its end.
// `src/gpu/device/receipts.rs` says why a fence cannot.

@group(0) @binding(0) var<storage, read_write> count: u32;

@compute @workgroup_size(1)
fn stamp() {
    count += 1u;
}
