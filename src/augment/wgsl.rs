//! Wraps and checks a colour function that the user wrote in WGSL.

use std::error::Error;

use wgpu::naga::valid::{
    Capabilities, FunctionError, ModuleInfo, ShaderStages, ValidationError, ValidationFlags,
    Validator,
};
use wgpu::naga::{self, SourceLocation};

use crate::pipeline::random::hash_bytes;

const MOST_BYTES: usize = 1 << 16;

/// Returns the number by which shaders tell a recipe's functions apart.
pub(crate) fn wgsl_id(body: &str) -> u32 {
    hash_bytes(body) as u32
}

/// Makes a whole function of the body, named `wgsl_` and its id.
///
/// The signature shares the body's first line, so the compiler's line numbers are the user's.
pub(crate) fn wgsl_function(body: &str) -> String {
    let id = wgsl_id(body);
    let signature = "(rgb: vec3f, at: vec2f, size: vec2f, numbers: vec4f) -> vec3f";
    format!("fn wgsl_{id}{signature} {{ {body}\n}}\n")
}

/// Compiles the function, and says what is wrong with it.
///
/// It is compiled apart from our shaders, so it cannot use their names, and no GPU is needed.
pub(super) fn check(body: &str) -> Result<(), String> {
    if body.len() > MOST_BYTES {
        return Err(format!("the code must be at most {MOST_BYTES} bytes"));
    }
    let source = wgsl_function(body);
    let module = naga::front::wgsl::parse_str(&source)
        .map_err(|error| with_line(body, &source, error.location(&source), error.message()))?;
    let info = validate(&module, body, &source)?;

    // A stray brace would end the function early, and declare the rest among our own shaders.
    let (function, _) = module
        .functions
        .iter()
        .next()
        .expect("the source begins with a function");
    let span = module.functions.get_span(function).to_range();
    let is_whole_source = span.is_some_and(|span| span.end == source.len() - 1);
    if module.functions.len() != 1 || !is_whole_source {
        return Err("the code must be only a function's body".into());
    }
    // Barriers work only in compute shaders, and the other two only in fragment shaders.
    if !info[function]
        .available_stages
        .contains(ShaderStages::all())
    {
        return Err(
            "the code sees one pixel: it cannot use barriers, derivatives or discard".into(),
        );
    }
    Ok(())
}

fn validate(module: &naga::Module, body: &str, source: &str) -> Result<ModuleInfo, String> {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
    validator.validate(module).map_err(|error| {
        // The spans nest, so the one that starts last is the nearest to the mistake.
        let locations = error.spans().map(|(span, _)| span.location(source));
        let innermost = locations.max_by_key(|location| location.offset);
        with_line(body, source, innermost, &reason_for(error.as_inner()))
    })
}

fn reason_for(error: &ValidationError) -> String {
    if let ValidationError::Function {
        source: FunctionError::InvalidReturnType { .. },
        ..
    } = error
    {
        return "the code must return a vec3f".into();
    }
    let mut innermost: &dyn Error = error;
    while let Some(cause) = innermost.source() {
        innermost = cause;
    }
    innermost.to_string()
}

/// Puts the user's line before the reason, if the location is in the body.
fn with_line(body: &str, source: &str, location: Option<SourceLocation>, reason: &str) -> String {
    let body_start = source.find('{').unwrap_or_default();
    if let Some(location) = location
        && location.offset as usize > body_start
        && let Some(line) = body.lines().nth(location.line_number as usize - 1)
    {
        return format!("line {}, `{}`: {reason}", location.line_number, line.trim());
    }
    reason.to_owned()
}
