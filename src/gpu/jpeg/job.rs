//! The structs and constants that the host and the decoder's shaders share.
//!
//! Their WGSL is generated from the declarations here, so the two cannot differ.

use bytemuck::{Pod, Zeroable};

/// The bytes of a `vec4u`. Gathered records start on a multiple of this, and so do planes of
/// samples.
pub(crate) const QUAD: usize = 16;

/// Declares constants, and a function that returns their WGSL.
macro_rules! shared_constants {
    ($($(#[$comment:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$comment])* pub(super) const $name: usize = $value;)*

        pub(super) fn constants_in_wgsl() -> String {
            [$(format!("const {} = {}u;\n", stringify!($name), $name)),*].concat()
        }
    };
}

/// Declares a struct, and its WGSL. The types must have the same name in both languages.
macro_rules! shared_struct {
    ($(#[$about:meta])* $name:ident { $($(#[$comment:meta])* $field:ident: $type:ident,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
        #[repr(C)]
        pub(crate) struct $name {
            $($(#[$comment])* pub $field: $type,)*
        }

        impl $name {
            pub(super) const WGSL: &str = concat!(
                "struct ", stringify!($name), " {",
                $(stringify!($field), ":", stringify!($type), ",",)*
                "}\n"
            );
        }
    };
}

#[expect(non_camel_case_types, reason = "it is WGSL's name")]
type vec2u = [u32; 2];

shared_constants! {
    /// A Huffman table has a word for each length of code, and then 256 symbols.
    HUFFMAN_WORDS = 16 + 64;
    /// A coding has the DC table, the AC table, and then the quantization steps.
    CODING_WORDS = 2 * HUFFMAN_WORDS + 32;
    /// An entry has a position, and then three 16-bit predictors.
    ENTRY_WORDS = 3;

    // The kernels' indices in a job's `first_workgroups`.
    DECODE = 0;
    PAINT = 1;

    PAINT_THREADS = 128;
    GATHER_THREADS = 256;
    QUADS_A_WORKGROUP = 4 * GATHER_THREADS;

    // The bits of a job's `turn`.
    SWAPS_AXES = 1;
    REVERSES_ROWS = 2;
    REVERSES_COLUMNS = 4;
}

shared_struct! {
    /// Decodes one region.
    ///
    /// Its *window* is the rectangle of MCUs that the region depends on. A *tile* is a square of 4
    /// pixels on a side. In every pair, the number across comes before the number down.
    DecodeJob {
        /// Its first workgroup in the kernels `DECODE` and `PAINT`. No workgroup serves two jobs.
        first_workgroups: vec2u,
        /// The luma blocks of an MCU.
        sampling: vec2u,
        /// The size of the window, in MCUs.
        mcus: vec2u,
        /// The window's last chroma sample that lies within the image.
        last_chroma: vec2u,
        /// The region's first tile in the window, as it is stored.
        first_tile: vec2u,
        /// The size of the upright output, in tiles.
        tiles: vec2u,

        /// These four are places in `records`, in words.
        record: u32,
        first_entry: u32,
        scan: u32,
        last_word: u32,
        /// How many entries each row has in the record.
        entry_stride: u32,
        /// How many sets of tables the record has. Later components use the last.
        codings: u32,

        components: u32,
        /// The image's width, in MCUs.
        image_columns: u32,
        /// These two count MCUs.
        restart_interval: u32,
        segment_length: u32,
        /// How many segments each row of the window reaches into.
        segments: u32,
        /// The number in the image of the first MCU that is read.
        first_mcu: u32,
        /// How far to the left of the window that MCU lies.
        skipped: u32,

        /// How many components become samples.
        planes: u32,
        /// The first plane's place in `samples`, in tiles.
        samples: u32,
        /// Any of `SWAPS_AXES`, `REVERSES_ROWS` and `REVERSES_COLUMNS`.
        turn: u32,
        channels: u32,
        /// The output's place in `pixels`, in words.
        pixels: u32,
    }
}

shared_struct! {
    /// Fetches what one region needs of a resident record.
    GatherJob {
        /// Which of the bound slabs has the record.
        slab: u32,
        /// The record's place in that slab and in `records`, and its length, in quads.
        source: u32,
        destination: u32,
        quads: u32,
        /// Where in the record its scan starts, in quads.
        scan: u32,
        /// Where in the record the job's first entry lies, and the one after its last, in words.
        first_entry: u32,
        end_entry: u32,
        /// These two are for `shaders/grid.wgsl`.
        first_workgroup: u32,
        row_start: u32,
    }
}

/// Where in their buffers a job's record, samples and output start, in bytes. A record starts on a
/// word, or on a quad if it is gathered. The others start on quads.
#[derive(Clone, Copy)]
pub(crate) struct DecodeOffsets {
    pub record: usize,
    pub samples: usize,
    pub pixels: usize,
}

impl DecodeJob {
    /// Returns the job with its places moved from zero to these.
    pub fn moved(&self, offsets: DecodeOffsets) -> Self {
        let record = (offsets.record / 4) as u32;
        Self {
            record,
            first_entry: record + self.first_entry,
            scan: record + self.scan,
            last_word: record + self.last_word,
            samples: (offsets.samples / QUAD) as u32,
            pixels: (offsets.pixels / 4) as u32,
            ..*self
        }
    }
}

impl GatherJob {
    /// Returns the job that gathers to this byte of `records`.
    pub fn moved(&self, record: usize) -> Self {
        Self {
            destination: (record / QUAD) as u32,
            ..*self
        }
    }
}
