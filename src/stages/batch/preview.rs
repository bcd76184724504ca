//! A batch as a contact sheet.

use std::io::Cursor;
use std::path::Path;

use image::{ImageFormat, Rgb, RgbImage};

use super::Batch;
use super::captions::{Caption, ClassesOf};
use crate::augment::Parameters;
use crate::disk::output_path;
use crate::error::{Error, Result};
use crate::image::Format;

/// The white pixels around each image.
const GAP: usize = 2;

/// Writes the preview of a batch.
pub fn save_preview<L>(batch: &Batch<L>, path: &Path, classes_of: ClassesOf<L>) -> Result<()> {
    let path = output_path(path)?;
    let format = ImageFormat::from_path(&path).unwrap_or(ImageFormat::Png);
    if !format.writing_enabled() {
        let reason = "a preview cannot be written in this format: end its name in .png or .jpg";
        return Err(Error::invalid(reason).with_file(&path));
    }
    let sheet = sheet_of(batch, batch.len(), classes_of)?;
    sheet
        .save_with_format(&path, format)
        .map_err(|cause| Error::io(&path, cause))
}

/// Encodes the preview of a batch's first `rows`, or of all if it has fewer.
pub fn preview_png<L>(batch: &Batch<L>, rows: usize, classes_of: ClassesOf<L>) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    let sheet = sheet_of(batch, rows.min(batch.len()), classes_of)?;
    sheet
        .write_to(&mut file, ImageFormat::Png)
        .map_err(Error::other)?;
    Ok(file.into_inner())
}

/// Draws the first `count` images with their captions, in a grid of about as many rows as columns.
fn sheet_of<L>(batch: &Batch<L>, count: usize, classes_of: ClassesOf<L>) -> Result<RgbImage> {
    let values = batch.images.to_f32_vec()?;
    let format = batch.images.format;
    let columns = (count as f64).sqrt().ceil() as usize;
    let rows = count.div_ceil(columns);
    let caption_width = format.size.width.max(Caption::LEAST_WIDTH);
    let cell_width = caption_width + GAP;
    let cell_height = format.size.height + Caption::HEIGHT + GAP;
    let width = columns * cell_width + GAP;
    let height = rows * cell_height + GAP;
    let mut sheet = RgbImage::from_pixel(width as u32, height as u32, Rgb([255; 3]));
    for (index, values) in values.chunks(format.values()).take(count).enumerate() {
        let left = index % columns * cell_width + GAP;
        let top = index / columns * cell_height + GAP;
        let picture = picture_of(values, format, &batch.parameters[index]);
        image::imageops::replace(&mut sheet, &picture, left as i64, top as i64);
        let caption = Caption::of(batch, index, classes_of);
        caption.draw(&mut sheet, left, top + format.size.height, caption_width);
    }
    Ok(sheet)
}

/// One image of a tensor, with its normalization undone.
fn picture_of(values: &[f32], format: Format, parameters: &Parameters) -> RgbImage {
    let (pixel_stride, channel_stride) = format.strides();
    let (mean, std) = parameters.normalization().unwrap_or(([0.0; 3], [1.0; 3]));
    RgbImage::from_fn(
        format.size.width as u32,
        format.size.height as u32,
        |x, y| {
            let pixel = y as usize * format.size.width + x as usize;
            // A grey image serves all three channels.
            Rgb([0, 1, 2].map(|channel| {
                let value =
                    values[pixel * pixel_stride + channel % format.channels * channel_stride];
                let level = value * std[channel] + mean[channel];
                (level * 255.0).round() as u8
            }))
        },
    )
}
