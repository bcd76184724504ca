//! The structs and constants that the host and the shaders share.

use bytemuck::{Pod, Zeroable};

use super::limits::BINDING_ALIGNMENT;
use crate::augment::{
    self, Filter, GREY_WEIGHTS, Kernel, LEAST_DEPTH, LEAST_RANGE, Sampler, TIE_BREAK, Taps,
};
use crate::image::{Depth, Rect};

/// Declares constants here, and a function that gives their WGSL.
macro_rules! shared_constants {
    ($($name:ident = $value:expr),* $(,)?) => {
        $(pub(super) const $name: u32 = $value;)*

        pub(super) fn constants_in_wgsl() -> String {
            let integers = [$(format!("const {} = {}u;\n", stringify!($name), $name)),*].concat();
            let [red, green, blue] = GREY_WEIGHTS;
            let floats = format!("const LEAST_RANGE = {LEAST_RANGE:e};\nconst TIE_BREAK = {TIE_BREAK:e};\n");
            let depth = format!("const LEAST_DEPTH = {LEAST_DEPTH:e};\n");
            format!("{integers}{floats}{depth}const GREY_WEIGHTS = vec3({red}, {green}, {blue});\n")
        }
    };
}

/// Declares a struct that the shaders have too, and lists its fields for the test of the layouts.
macro_rules! shared_struct {
    ($name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
        #[repr(C)]
        pub(super) struct $name {
            $(pub $field: $type),*
        }

        #[cfg(test)]
        impl $name {
            const OFFSETS: &[(&str, usize)] = &[$((stringify!($field), std::mem::offset_of!($name, $field))),*];
        }
    };
}

shared_constants! {
    WORKGROUP_SIZE = 128, PIXELS_A_THREAD = 32, BINS = 256, OUTSIDE = Taps::OUTSIDE,
    DEPTH_U8 = 0, DEPTH_U16 = 1, DEPTH_F16 = 2, DEPTH_F32 = 3,
    SAMPLE_COPY = 0, SAMPLE_SEPARABLE = 1, SAMPLE_WARP = 2, SAMPLE_SHARPEN = 3, SAMPLE_MIX = 4,
    MEASURE_CHANNEL_CONTRAST = 5, MEASURE_GREY_CONTRAST = 6, MEASURE_AUTOCONTRAST = 7, MEASURE_EQUALIZE = 8,
    KERNEL_IDENTITY = 0, KERNEL_NEAREST = 1, KERNEL_TRIANGLE = 2, KERNEL_CUBIC = 3,
    KERNEL_WIDE_TRIANGLE = 4, KERNEL_WIDE_CUBIC = 5, KERNEL_GAUSSIAN = 6, KERNEL_LANCZOS = 7, KERNEL_BOX = 8,
    WARP_FADING = 0, WARP_PILLOW = 1, WARP_PERSPECTIVE = 2,
    CLAMPS = 1, BLENDS_FILL = 2, FILTERS_BYTES = 4, FILTERS_FLOATS = 8,
}

shared_struct!(Job {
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
    columns: Axis,
    rows: Axis,
    first_workgroup: u32,
    row_start: u32,
});

// A dispatch's binding can then start at any job.
const _: () = assert!(size_of::<Job>() == BINDING_ALIGNMENT);

shared_struct!(Axis {
    kernel: u32,
    len: u32,
    resized: u32,
    skipped: u32,
    first: i32,
    step: i32,
    reflects: u32,
    taps: u32,
    table: u32,
    reach: f32,
    centre: [u32; 2],
    scale: [u32; 2],
});

shared_struct!(Instruction { scale: [f32; 3], kind: u32, bias: [f32; 3], word: u32, rect: [u32; 4] });

shared_struct!(Packing { source: u32, destination: u32, len: u32, first_run: u32, run: u32, gap: u32 });

pub(super) fn depth_code(depth: Depth) -> u32 {
    match depth {
        Depth::U8 => DEPTH_U8,
        Depth::U16 => DEPTH_U16,
        Depth::F16 => DEPTH_F16,
        Depth::F32 => DEPTH_F32,
    }
}

pub(super) fn sampling(sampler: &Sampler) -> u32 {
    match sampler {
        Sampler::Copy => SAMPLE_COPY,
        Sampler::Separable { .. } => SAMPLE_SEPARABLE,
        Sampler::Warp(_) => SAMPLE_WARP,
        Sampler::Sharpen(_) => SAMPLE_SHARPEN,
        Sampler::Mix { .. } => SAMPLE_MIX,
    }
}

pub(super) fn edges(rect: Rect) -> [u32; 4] {
    [rect.left, rect.top, rect.left + rect.width, rect.top + rect.height].map(|edge| edge as u32)
}

impl Axis {
    /// `table` is where its weights are to go.
    pub fn new(axis: &augment::Axis, table: usize) -> Self {
        let (start, scale) = (axis.span.start, axis.scale());
        let (kernel, reach) = match axis.kernel {
            Kernel::Identity => (KERNEL_IDENTITY, 0.5),
            Kernel::Resize(Filter::Nearest) => (KERNEL_NEAREST, 0.5),
            Kernel::Resize(Filter::Bilinear) => (KERNEL_TRIANGLE, 1.0),
            Kernel::Resize(Filter::Bicubic) => (KERNEL_CUBIC, 2.0),
            Kernel::Resize(Filter::BilinearAntialias) => (KERNEL_WIDE_TRIANGLE, scale.max(1.0)),
            Kernel::Resize(Filter::BicubicAntialias) => (KERNEL_WIDE_CUBIC, 2.0 * scale.max(1.0)),
            Kernel::Resize(Filter::LanczosAntialias) => (KERNEL_LANCZOS, 3.0 * scale.max(1.0)),
            Kernel::Box { radius } => (KERNEL_BOX, radius + 1.0),
            Kernel::Gaussian { size, .. } => (KERNEL_GAUSSIAN, size as f64 / 2.0),
        };
        let [centre, scale] = match kernel {
            KERNEL_NEAREST => [start as f32, axis.nearest_scale()].map(|value| [value.to_bits(), 0]),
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
            reflects: axis.reflects.into(),
            taps: axis.count() as u32,
            table: table as u32,
            reach: reach as f32,
            centre,
            scale,
        }
    }
}

/// The whole number at or below `value`, and the rest as a 32-bit fraction.
fn fixed_point(value: f64) -> [u32; 2] {
    let bits = (value * (1u64 << 32) as f64 + 0.5) as i64;
    [(bits >> 32) as u32, bits as u32]
}

/// It goes in the list of jobs.
impl From<Packing> for Job {
    fn from(packing: Packing) -> Self {
        let mut job = Self::zeroed();
        bytemuck::bytes_of_mut(&mut job)[..size_of::<Packing>()]
            .copy_from_slice(bytemuck::bytes_of(&packing));
        job
    }
}

#[cfg(test)]
mod tests {
    use wgpu::naga;

    use super::*;
    use crate::gpu::shader;

    #[test]
    fn the_structs_are_laid_out_as_the_shaders_expect() {
        let ours = [
            (shader::deriving(), "Job", Job::OFFSETS, size_of::<Job>()),
            (shader::deriving(), "Axis", Axis::OFFSETS, size_of::<Axis>()),
            (shader::deriving(), "Instruction", Instruction::OFFSETS, size_of::<Instruction>()),
            (shader::packing(), "Packing", Packing::OFFSETS, size_of::<Packing>()),
        ];
        for (source, name, offsets, size) in ours {
            let module = naga::front::wgsl::parse_str(&source.wgsl).unwrap();
            let (_, theirs) =
                module.types.iter().find(|(_, theirs)| theirs.name.as_deref() == Some(name)).unwrap();
            let naga::TypeInner::Struct { members, span } = &theirs.inner else {
                panic!("{name} is no struct")
            };
            let members: Vec<_> = members
                .iter()
                .map(|member| (member.name.as_deref().unwrap(), member.offset as usize))
                .collect();
            assert_eq!((&members[..], *span as usize), (offsets, size), "{name}");
        }
    }
}
