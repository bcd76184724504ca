//! Facts about the tar format, for the reader of archives and the reader of WebDataset shards.

pub(super) const BLOCK_BYTES: u64 = 512;
/// The most bytes in a header, with its long name and attributes. The tar crate would read those
/// whole, at whatever length they claim.
pub(super) const MOST_HEADER_BYTES: u64 = 1 << 20;
/// No archive ends with more zeros than this, so a reader need not look further.
pub(super) const MOST_PADDING_BYTES: u64 = END_MARKER_BYTES + LARGEST_RECORD_BYTES;

const END_MARKER_BYTES: u64 = 2 * BLOCK_BYTES;
/// An archive is padded with zeros to a whole number of records.
const USUAL_RECORD_BYTES: u64 = 20 * BLOCK_BYTES;
const LARGEST_RECORD_BYTES: u64 = 4 << 20;

/// Whether this many zeros before the offset `end` can be an archive's ending. A download that has
/// only reserved its space has more.
pub(super) fn is_padding(zeros: u64, end: u64) -> bool {
    // A record of another size than the usual one is nearly always a power of two, and it must
    // divide the archive's length. So take the largest power of two that does.
    let exponent = end.trailing_zeros().min(LARGEST_RECORD_BYTES.ilog2());
    let record_bytes = USUAL_RECORD_BYTES.max(1 << exponent);
    zeros < END_MARKER_BYTES + record_bytes
}
