//! A user's own colour function, in WGSL.

use wgpu::naga;
use wgpu::naga::valid::{FunctionError, ValidationError};

use super::bounds::{Verdict, require};
use crate::pipeline::random::hash_bytes;

pub(super) const MOST_NUMBERS: usize = 4;
const MOST_BYTES: usize = 1 << 16;

/// Tells a recipe's functions apart.
pub(crate) fn wgsl_id(body: &str) -> u32 {
    hash_bytes(body) as u32
}

/// The whole function, named `wgsl_` and its id. The body's lines keep their numbers.
pub(crate) fn wgsl_function(body: &str) -> String {
    let id = wgsl_id(body);
    format!("fn wgsl_{id}(rgb: vec3f, at: vec2f, size: vec2f, numbers: vec4f) -> vec3f {{ {body}\n}}\n")
}

/// Compiles it by itself, so that it can name nothing of ours, and needs no GPU.
pub(super) fn check(body: &str) -> Verdict {
    require(body.len() <= MOST_BYTES, &format!("the code must be at most {MOST_BYTES} bytes"))?;
    let source = wgsl_function(body);
    let body_start = source.find('{').unwrap_or_default();
    let blame = |place: Option<naga::SourceLocation>, reason: String| {
        let number =
            place.filter(|place| place.offset as usize > body_start).map(|place| place.line_number as usize);
        match number.and_then(|number| Some((number, body.lines().nth(number - 1)?))) {
            Some((number, line)) => format!("line {number}, `{}`: {reason}", line.trim()),
            None => reason,
        }
    };
    let module = naga::front::wgsl::parse_str(&source)
        .map_err(|error| blame(error.location(&source), error.message().into()))?;
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty());
    let info = validator.validate(&module).map_err(|error| {
        // The innermost cause and span are the fault.
        let causes =
            std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |cause| cause.source());
        let place = error.spans().map(|(span, _)| span.location(&source)).max_by_key(|place| place.offset);
        let reason = match error.as_inner() {
            ValidationError::Function { source: FunctionError::InvalidReturnType { .. }, .. } => {
                "the code must return a vec3f".to_owned()
            }
            _ => causes.last().map(ToString::to_string).unwrap_or_default(),
        };
        blame(place, reason)
    })?;
    // Whatever follows a stray brace would be declared among our own shaders' names.
    let (function, _) = module.functions.iter().next().expect("the source begins with one");
    let end = module.functions.get_span(function).to_range().map(|range| range.end);
    require(
        module.functions.len() == 1 && end == Some(source.len() - 1),
        "the code must be only a function's body",
    )?;
    require(
        info[function].available_stages.contains(naga::valid::ShaderStages::all()),
        "the code sees one pixel: it cannot use barriers, derivatives or discard",
    )
}
