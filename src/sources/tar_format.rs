//! What the readers of tars in folders and of WebDataset shards both know of the format.

pub(super) const BLOCK_BYTES: u64 = 512;
/// With its long name and attributes, which the tar crate reads whole, at whatever length they claim.
pub(super) const MOST_HEADER_BYTES: u64 = 1 << 20;
/// No archive ends with more zeros than this, so a reader need not look further.
pub(super) const MOST_PADDING_BYTES: u64 = END_MARKER_BYTES + LARGEST_RECORD_BYTES;

const END_MARKER_BYTES: u64 = 2 * BLOCK_BYTES;
/// An archive is padded with zeros to a whole number of records.
const USUAL_RECORD_BYTES: u64 = 20 * BLOCK_BYTES;
const LARGEST_RECORD_BYTES: u64 = 4 << 20;

/// Whether so many zeros before `end` can be an archive's ending. A download that has only reserved its space has more.
pub(super) fn is_padding(zeros: u64, end: u64) -> bool {
    // Records of another size are nearly always a power of two.
    let record = (1 << end.trailing_zeros().min(LARGEST_RECORD_BYTES.ilog2())).max(USUAL_RECORD_BYTES);
    zeros < END_MARKER_BYTES + record
}
