//! The structs and constants that the host and the shaders share.

use bytemuck::{Pod, Zeroable};

use crate::augment::{Colour, Erasure, GREY_WEIGHTS, LEAST_RANGE, Statistic, TIE_BREAK, Taps};
use crate::image::{Depth, Rect};

/// Declares constants here, and a function that gives their WGSL.
macro_rules! shared_constants {
    ($($name:ident = $value:expr),* $(,)?) => {
        $(pub(super) const $name: u32 = $value;)*

        pub(super) fn constants_in_wgsl() -> String {
            let integers = [$(format!("const {} = {}u;\n", stringify!($name), $name)),*].concat();
            let [red, green, blue] = GREY_WEIGHTS;
            let floats = format!("const LEAST_RANGE = {LEAST_RANGE:e};\nconst TIE_BREAK = {TIE_BREAK:e};\n");
            format!("{integers}{floats}const GREY_WEIGHTS = vec3({red}, {green}, {blue});\n")
        }
    };
}

/// Declares a struct of `shaders/job.wgsl`, and lists its fields for the test of the layouts.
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
    DEPTH_U8 = 0, DEPTH_U16 = 1, DEPTH_F16 = 2, DEPTH_F32 = 3, TO_ARENA = 4,
    SAMPLE_COPY = 0, SAMPLE_SEPARABLE = 1, SAMPLE_WARP = 2, SAMPLE_SHARPEN = 3, SAMPLE_MIX = 4,
    LINEAR = 0, LINEAR_UNCLAMPED = 1, SATURATION = 2, HUE = 3, BLEND_WITH_GREY = 4, SOLARIZE = 5, POSTERIZE = 6,
    LOOK_UP = 7, ERASE = 8, ERASE_WITH_NOISE = 9,
    MEASURE_CHANNEL_CONTRAST = 10, MEASURE_GREY_CONTRAST = 11, MEASURE_AUTOCONTRAST = 12, MEASURE_EQUALIZE = 13,
}

shared_struct!(Job {
    fill: [f32; 3],
    sampler_kind: u32,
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
    size: [u32; 2],
    destination: u32,
    destination_kind: u32,
    pixel_stride: u32,
    channel_stride: u32,
    channels: u32,
    amount: f32,
    tables: [u32; 2],
    taps: [u32; 2],
    rect: [u32; 4],
    warp_origin: [f32; 2],
    warp_per_x: [f32; 2],
    warp_per_y: [f32; 2],
    clamps: u32,
    blends_fill: u32,
});

shared_struct!(Instruction { scale: [f32; 3], kind: u32, bias: [f32; 3], word: u32, rect: [u32; 4] });

pub(super) fn depth_code(depth: Depth) -> u32 {
    match depth {
        Depth::U8 => DEPTH_U8,
        Depth::U16 => DEPTH_U16,
        Depth::F16 => DEPTH_F16,
        Depth::F32 => DEPTH_F32,
    }
}

pub(super) fn edges(rect: Rect) -> [u32; 4] {
    [rect.left, rect.top, rect.left + rect.width, rect.top + rect.height].map(|edge| edge as u32)
}

impl From<&Colour> for Instruction {
    fn from(colour: &Colour) -> Self {
        let with = |kind, amount| Self { kind, scale: [amount; 3], ..Self::default() };
        match *colour {
            Colour::Linear { scale, bias, clamp } => {
                Self { scale, bias, ..with(if clamp { LINEAR } else { LINEAR_UNCLAMPED }, 0.0) }
            }
            Colour::Saturation(factor) => with(SATURATION, factor),
            Colour::Hue(turns) => with(HUE, turns),
            Colour::BlendWithGrey(factor) => with(BLEND_WITH_GREY, factor),
            Colour::Solarize(threshold) => with(SOLARIZE, threshold),
            Colour::Posterize(levels) => with(POSTERIZE, levels),
            Colour::Erase(rect, Erasure::Value(bias)) => Self { bias, rect: edges(rect), ..with(ERASE, 0.0) },
            Colour::Erase(rect, Erasure::Noise(word)) => {
                Self { word, rect: edges(rect), ..with(ERASE_WITH_NOISE, 0.0) }
            }
            Colour::Measured(Statistic::ChannelContrast(factor)) => with(MEASURE_CHANNEL_CONTRAST, factor),
            Colour::Measured(Statistic::GreyContrast(factor)) => with(MEASURE_GREY_CONTRAST, factor),
            Colour::Measured(Statistic::Autocontrast) => with(MEASURE_AUTOCONTRAST, 0.0),
            Colour::Measured(Statistic::Equalize) => with(MEASURE_EQUALIZE, 0.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use wgpu::naga;

    use super::*;

    #[test]
    fn the_structs_are_laid_out_as_the_shaders_expect() {
        let module = naga::front::wgsl::parse_str(&crate::gpu::kernels::source()).unwrap();
        let ours = [
            ("Job", Job::OFFSETS, size_of::<Job>()),
            ("Instruction", Instruction::OFFSETS, size_of::<Instruction>()),
        ];
        for (name, offsets, size) in ours {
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
