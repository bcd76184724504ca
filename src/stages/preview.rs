//! A batch as a contact sheet.

use std::io::Cursor;
use std::path::Path;

use image::{ImageFormat, Rgb, RgbImage};

use super::{Batch, Tensor};
use crate::augment::{Parameters, Step};
use crate::error::{Error, Result};

const GAP: usize = 2;

pub(super) fn save(images: &Tensor, parameters: &[Parameters], path: &Path) -> Result<()> {
    let format = ImageFormat::from_path(path).unwrap_or(ImageFormat::Png);
    if !format.writing_enabled() {
        let reason = "a preview cannot be written in this format: end its name in .png or .jpg";
        return Err(Error::invalid(reason).with_file(path));
    }
    sheet_of(images, parameters)?.save_with_format(path, format).map_err(|cause| Error::io(path, cause))
}

/// The preview of a batch's first `rows`, or of all if it has fewer.
pub fn preview_png<L>(batch: &Batch<L>, rows: usize) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    let sheet = sheet_of(&batch.images, &batch.parameters[..rows.min(batch.len())])?;
    sheet.write_to(&mut file, ImageFormat::Png).map_err(Error::other)?;
    Ok(file.into_inner())
}

/// Has as many images as there are `parameters`.
fn sheet_of(images: &Tensor, parameters: &[Parameters]) -> Result<RgbImage> {
    let (values, format) = (images.to_f32_vec()?, images.format);
    let (size, (pixel_stride, channel_stride)) = (format.size, format.strides());
    let columns = (parameters.len() as f64).sqrt().ceil() as usize;
    let [width, height] = [(columns, size.width), (parameters.len().div_ceil(columns), size.height)]
        .map(|(cells, side)| cells * (side + GAP) + GAP);
    let mut sheet = RgbImage::from_pixel(width as u32, height as u32, Rgb([255; 3]));
    for (index, (values, parameters)) in values.chunks(format.values()).zip(parameters).enumerate() {
        let (left, top) =
            (index % columns * (size.width + GAP) + GAP, index / columns * (size.height + GAP) + GAP);
        let (mean, std) = normalization(parameters);
        for pixel in 0..size.area() {
            let rgb = [0, 1, 2].map(|channel| {
                let value = values[pixel * pixel_stride + channel % format.channels * channel_stride];
                ((value * std[channel % std.len()] + mean[channel % mean.len()]) * 255.0).round() as u8
            });
            sheet.put_pixel((left + pixel % size.width) as u32, (top + pixel / size.width) as u32, Rgb(rgb));
        }
    }
    Ok(sheet)
}

fn normalization(parameters: &Parameters) -> (&[f32], &[f32]) {
    let found = parameters.steps.iter().find_map(|step| match step {
        Step::Normalize { mean, std } => Some((&mean[..], &std[..])),
        _ => None,
    });
    found.unwrap_or((&[0.0], &[1.0]))
}
