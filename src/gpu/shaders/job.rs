//! The structs and constants that the host and the augmenting shaders share.
//!
//! `shaders/job.wgsl` has the same structs, and says what each field means. A test compares their
//! layouts. The constants exist only here, and are put before the WGSL when it is compiled.

use bytemuck::{Pod, Zeroable};

use crate::augment::{
    Axis, Border, Filter, GREY_CHROMA, GREY_WEIGHTS, Kernel, LEAST_DEPTH, LEAST_RANGE,
    LUMA_WEIGHTS, Sampler, Sweep, TIE_BREAK, Taps,
};
use crate::gpu::device::BINDING_ALIGNMENT;
use crate::image::{Depth, Rect};

/// Declares integer constants, and a list of their names and values.
macro_rules! shared_constants {
    ($($(#[$comment:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$comment])* pub(crate) const $name: u32 = $value;)*

        const INTEGERS: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

/// Declares a struct that the shaders have too, and lists its fields for the test of the layouts.
macro_rules! shared_struct {
    ($(#[$comment:meta])* $name:ident { $($field:ident: $type:ty,)* }) => {
        $(#[$comment])*
        #[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
        #[repr(C)]
        pub(crate) struct $name {
            $(pub $field: $type,)*
        }

        #[cfg(test)]
        impl $name {
            pub const OFFSETS: &[(&str, usize)] =
                &[$((stringify!($field), std::mem::offset_of!($name, $field))),*];
        }
    };
}

shared_constants! {
    WORKGROUP_SIZE = 128;
    /// How many pixels a thread of `measure` adds up.
    PIXELS_A_THREAD = 32;
    /// The size of a channel's histogram.
    BINS = 256;
    OUTSIDE = Taps::OUTSIDE;

    // A job's `source_depth`.
    DEPTH_U8 = 0;
    DEPTH_U16 = 1;
    DEPTH_F16 = 2;
    DEPTH_F32 = 3;

    // A job's `kind`: a sweep's sampler, or else a statistic.
    SAMPLE_COPY = 0;
    SAMPLE_SEPARABLE = 1;
    SAMPLE_WARP = 2;
    SAMPLE_SHARPEN = 3;
    SAMPLE_MIX = 4;
    SAMPLE_STENCIL = 5;
    SAMPLE_MEDIAN = 6;
    SAMPLE_JPEG = 7;
    MEASURE_CHANNEL_CONTRAST = 8;
    MEASURE_GREY_CONTRAST = 9;
    MEASURE_MEAN_BRIGHTNESS = 10;
    MEASURE_AUTOCONTRAST = 11;
    MEASURE_CLAHE = 12;
    MEASURE_EQUALIZE = 13;

    // Whose table an instruction that equalizes uses.
    TABLE_PILLOW = 0;
    TABLE_INCLUSIVE = 1;
    TABLE_OPENCV = 2;

    // An axis's `kernel`, in a separable sampling. The wide ones antialias.
    KERNEL_IDENTITY = 0;
    KERNEL_NEAREST = 1;
    KERNEL_TRIANGLE = 2;
    KERNEL_CUBIC = 3;
    KERNEL_WIDE_TRIANGLE = 4;
    KERNEL_WIDE_CUBIC = 5;
    KERNEL_GAUSSIAN = 6;
    KERNEL_LANCZOS = 7;
    KERNEL_BOX = 8;
    KERNEL_AREA = 9;
    KERNEL_AREA_OF_TWO = 10;
    KERNEL_LANCZOS_4 = 11;

    // An axis's `border`.
    BORDER_FILL = Border::Fill as u32;
    BORDER_REFLECT = Border::Reflect as u32;
    BORDER_SYMMETRIC = Border::Symmetric as u32;
    BORDER_EDGE = Border::Edge as u32;
    BORDER_WRAP = Border::Wrap as u32;

    // The columns' `kernel`, in a warp: how it treats the edges.
    WARP_FADING = 0;
    WARP_PILLOW = 1;
    WARP_PADDED = 2;

    // The rows' `kernel`, in a warp: how it finds a pixel's place.
    PLACE_AFFINE = 0;
    PLACE_PERSPECTIVE = 1;
    PLACE_RADIAL = 2;
    PLACE_AXES = 3;
    PLACE_SPLINE = 4;
    PLACE_TILES = 5;

    // The columns' `kernel`, in the passes of a JPEG, in their order.
    JPEG_SPLIT = 0;
    JPEG_ALONG = 1;
    JPEG_DOWN = 2;
    JPEG_BACK_DOWN = 3;
    JPEG_BACK_ALONG = 4;
    JPEG_JOIN = 5;
    /// The most passes that a median makes over its square. Each at least halves the range in which
    /// it searches, so this many find a 16-bit level.
    MEDIAN_ROUNDS = 18;

    // What holes are filled with.
    HOLE_CONSTANT = 0;
    HOLE_NOISE = 1;
    HOLE_RANDOM_COLOUR = 2;

    // A job's `flags`.
    /// The sampler's result is clamped.
    CLAMPS = 1;
    /// A warp blends its result with the fill.
    BLENDS_FILL = 2;
    /// A separable sampling can use the loop for RGB bytes.
    FILTERS_BYTES = 4;
    /// A separable sampling can use the loop for RGB floats.
    FILTERS_FLOATS = 8;
}

/// Returns the WGSL that declares all the shared constants.
pub(super) fn constants_in_wgsl() -> String {
    let mut wgsl = String::new();
    for (name, value) in INTEGERS {
        wgsl += &format!("const {name} = {value}u;\n");
    }
    for (name, value) in [
        ("LEAST_RANGE", LEAST_RANGE),
        ("TIE_BREAK", TIE_BREAK),
        ("LEAST_DEPTH", LEAST_DEPTH),
        ("GREY_CHROMA", GREY_CHROMA),
    ] {
        wgsl += &format!("const {name} = {value:e};\n");
    }
    for (name, [red, green, blue]) in [
        ("GREY_WEIGHTS", GREY_WEIGHTS),
        ("LUMA_WEIGHTS", LUMA_WEIGHTS),
    ] {
        wgsl += &format!("const {name} = vec3({red}, {green}, {blue});\n");
    }
    wgsl
}

shared_struct! {
    /// One image's part of a dispatch.
    ImageJob {
        fill: [f32; 3],
        kind: u32,
        source: u32,
        partner: u32,
        source_depth: u32,
        source_channels: u32,
        view_size: [u32; 2],
        view_steps: [i32; 2],
        view_origin: u32,
        first: u32,
        middle: u32,
        last: u32,
        slots_before: u32,
        slots_after: u32,
        size: [u32; 2],
        destination: u32,
        channels: u32,
        amount: f32,
        flags: u32,
        rect: [u32; 4],
        warp_origin: [f32; 2],
        warp_per_x: [f32; 2],
        warp_per_y: [f32; 2],
        columns: JobAxis,
        rows: JobAxis,
        first_workgroup: u32,
        row_start: u32,
    }
}

// A dispatch's binding can then start at any job.
const _: () = assert!(size_of::<ImageJob>() == BINDING_ALIGNMENT);

shared_struct! {
    /// A plan's [`Axis`], as the shaders take it.
    JobAxis {
        kernel: u32,
        len: u32,
        resized: u32,
        skipped: u32,
        first: i32,
        step: i32,
        border: u32,
        taps: u32,
        table: u32,
        reach: f32,
        centre: [u32; 2],
        scale: [u32; 2],
    }
}

shared_struct! {
    /// The arguments of one call in a colour program.
    Instruction {
        scale: [f32; 3],
        kind: u32,
        bias: [f32; 3],
        word: u32,
        rect: [u32; 4],
    }
}

shared_struct! {
    /// The job of `shaders/pack.wgsl`.
    Packing {
        source: u32,
        destination: u32,
        len: u32,
        first_run: u32,
        run: u32,
        gap: u32,
    }
}

pub(crate) fn depth_code(depth: Depth) -> u32 {
    match depth {
        Depth::U8 => DEPTH_U8,
        Depth::U16 => DEPTH_U16,
        // No shader reads either of these.
        Depth::F16 | Depth::BF16 => DEPTH_F16,
        Depth::F32 => DEPTH_F32,
    }
}

/// Returns the `kind` of the job that runs a sampler.
pub(crate) fn sampler_kind(sampler: &Sampler) -> u32 {
    match sampler {
        // The view's steps do a transposition.
        Sampler::Copy | Sampler::Transpose => SAMPLE_COPY,
        Sampler::Stencil(_) => SAMPLE_STENCIL,
        Sampler::Median(_) => SAMPLE_MEDIAN,
        Sampler::Jpeg(_) => SAMPLE_JPEG,
        Sampler::Separable { .. } => SAMPLE_SEPARABLE,
        Sampler::Warp(_) => SAMPLE_WARP,
        Sampler::Sharpen(_) => SAMPLE_SHARPEN,
        Sampler::Mix { .. } => SAMPLE_MIX,
    }
}

/// Whether the colour instructions before the sampler get a pass of their own.
///
/// A sampler runs them again for each pixel that it reads. That costs too much if it reads many, or
/// if they include CLAHE.
pub(crate) fn colours_in_own_pass(sweep: &Sweep) -> bool {
    match sweep.sampler {
        Sampler::Copy => false,
        Sampler::Stencil(_) | Sampler::Median(_) | Sampler::Jpeg(_) => !sweep.before.is_empty(),
        _ => sweep.is_tiled(),
    }
}

/// Returns a rectangle's left, top, right and bottom.
pub(crate) fn edges(rect: Rect) -> [u32; 4] {
    [
        rect.left,
        rect.top,
        rect.left + rect.width,
        rect.top + rect.height,
    ]
    .map(|edge| edge as u32)
}

impl JobAxis {
    /// `table` is the place in the tables where the axis's weights are to go.
    pub fn new(axis: &Axis, table: usize) -> Self {
        let start = axis.span.start;
        let scale = axis.scale();
        let widening = scale.max(1.0);
        let (kernel, reach) = match axis.kernel {
            Kernel::Identity => (KERNEL_IDENTITY, 0.5),
            Kernel::Resize(Filter::Nearest | Filter::NearestExact) => (KERNEL_NEAREST, 0.5),
            Kernel::Resize(Filter::Area) => (KERNEL_AREA, (scale + 1.0) / 2.0),
            Kernel::Resize(Filter::Lanczos4) => (KERNEL_LANCZOS_4, 4.0),
            Kernel::AreaOfTwo => (KERNEL_AREA_OF_TWO, 1.0),
            Kernel::Resize(Filter::Bilinear) => (KERNEL_TRIANGLE, 1.0),
            Kernel::Resize(Filter::Bicubic) => (KERNEL_CUBIC, 2.0),
            Kernel::Resize(Filter::BilinearAntialias) => (KERNEL_WIDE_TRIANGLE, widening),
            Kernel::Resize(Filter::BicubicAntialias | Filter::PillowBicubic) => {
                (KERNEL_WIDE_CUBIC, 2.0 * widening)
            }
            Kernel::Resize(Filter::LanczosAntialias) => (KERNEL_LANCZOS, 3.0 * widening),
            Kernel::Box { radius } => (KERNEL_BOX, radius + 1.0),
            Kernel::Gaussian { size, .. } => (KERNEL_GAUSSIAN, size as f64 / 2.0),
        };
        let [centre, scale] = match kernel {
            // These are floats, because PyTorch picks the nearest pixel in single precision.
            KERNEL_NEAREST => {
                [axis.nearest_start(), axis.nearest_scale()].map(|value| [value.to_bits(), 0])
            }
            KERNEL_AREA_OF_TWO => [axis.area_start(), scale].map(fixed_point),
            KERNEL_IDENTITY | KERNEL_GAUSSIAN | KERNEL_BOX => [0.0, 1.0].map(fixed_point),
            _ => [start + 0.5 * scale - 0.5, scale].map(fixed_point),
        };
        Self {
            kernel,
            len: axis.len as u32,
            resized: axis.resized as u32,
            skipped: axis.skipped as u32,
            first: axis.first as i32,
            step: axis.step as i32,
            border: axis.border as u32,
            taps: axis.count() as u32,
            table: table as u32,
            reach: reach as f32,
            centre,
            scale,
        }
    }
}

/// Returns the whole number at or below `value`, and the rest as a 32-bit fraction.
fn fixed_point(value: f64) -> [u32; 2] {
    let bits = (value * (1u64 << 32) as f64 + 0.5) as i64;
    [(bits >> 32) as u32, bits as u32]
}

/// A packing travels in the list of jobs, as the first bytes of one.
impl From<Packing> for ImageJob {
    fn from(packing: Packing) -> Self {
        let mut job = Self::zeroed();
        let start = &mut bytemuck::bytes_of_mut(&mut job)[..size_of::<Packing>()];
        start.copy_from_slice(bytemuck::bytes_of(&packing));
        job
    }
}
