//! Decodes the part of an image that its plans read. On the cores, every crop is decoded here.

use std::borrow::Cow;

use crate::augment::Plan;
use crate::decode::LazyImage;
use crate::error::Result;
use crate::image::{Image, Rect, Reduction};
use crate::pipeline::runtime::Run;
use crate::sample::SampleImage;

/// What a recipe's first phase does with one image.
#[derive(Clone)]
pub(crate) struct RowPlan {
    pub plan: Plan,
    /// The region of the image that it reads, once the plan has been narrowed to that.
    pub region: Option<Rect>,
}

impl RowPlan {
    pub fn new(plan: Plan) -> Self {
        Self { plan, region: None }
    }

    /// Narrows the plan to the pixels that matter, unless that is done, and returns their region.
    pub fn narrow(&mut self) -> Rect {
        *self.region.get_or_insert_with(|| self.plan.narrow())
    }

    /// As [`narrow`](Self::narrow), for an image that is decoded at a reduced scale, or not.
    fn narrow_reduced(&mut self, reduction: Option<Reduction>) -> Rect {
        if let Some(reduction) = reduction {
            self.plan.reduce_input(reduction);
        }
        self.narrow()
    }
}

/// Gives the plans of one sample their pixels. It decodes nothing until one asks, since shaders may
/// decode for them all.
pub(crate) struct CropReader<'a> {
    run: &'a Run,
    pub image: &'a SampleImage,
    /// Present if several views read an image that is still to be decoded.
    shared: Option<SharedCrop>,
}

/// One crop that covers what every view reads.
struct SharedCrop {
    /// The reduction that every view allows.
    reduction: Option<Reduction>,
    /// The crop's place in the image, after that reduction.
    region: Rect,
    pixels: Option<Image>,
}

impl<'a> CropReader<'a> {
    pub fn new(run: &'a Run, image: &'a SampleImage, plans: &[RowPlan]) -> Self {
        if plans.len() == 1 || image.pixels().is_some() {
            return Self::for_one_view(run, image);
        }
        Self {
            run,
            image,
            shared: Some(SharedCrop::covering(image, plans)),
        }
    }

    pub fn for_one_view(run: &'a Run, image: &'a SampleImage) -> Self {
        Self {
            run,
            image,
            shared: None,
        }
    }

    /// Warns if the image was put on a device for nothing.
    pub fn report_unused_device(&self) {
        if let SampleImage::OnDevice(image) = self.image {
            image.report_unused(self.run);
        }
    }

    /// Returns pixels that include all that the plan reads, and adapts the plan to them.
    pub fn read(&mut self, plan: &mut RowPlan) -> Result<Cow<'a, Image>> {
        if let Some(pixels) = self.image.pixels() {
            plan.narrow();
            return Ok(Cow::Borrowed(pixels));
        }
        let crop = match &mut self.shared {
            Some(shared) => shared.read(self.run, self.image, plan)?,
            None => read_own_crop(self.run, self.image, plan)?,
        };
        Ok(Cow::Owned(crop))
    }
}

fn read_own_crop(run: &Run, image: &SampleImage, plan: &mut RowPlan) -> Result<Image> {
    match image {
        SampleImage::Jpeg(jpeg) => decode_crop(run, jpeg, plan),
        SampleImage::OnDevice(image) => read_own_crop(run, &image.to_host(run)?, plan),
        SampleImage::File(_) | SampleImage::PartOfFile(..) | SampleImage::Pixels(_) => {
            plan.narrow();
            image.to_pixels(run)
        }
    }
}

fn decode_crop(run: &Run, jpeg: &LazyImage, plan: &mut RowPlan) -> Result<Image> {
    let reduction = jpeg.reduction(plan.plan.most_reduction());
    let region = plan.narrow_reduced(reduction);
    let crop = jpeg.read(run, region, reduction)?;
    plan.plan.crop_input();
    Ok(crop)
}

impl SharedCrop {
    fn covering(image: &SampleImage, plans: &[RowPlan]) -> Self {
        let reduction = match image {
            SampleImage::Jpeg(jpeg) => {
                let most = plans.iter().map(|plan| plan.plan.most_reduction()).min();
                jpeg.reduction(most.unwrap_or(1))
            }
            _ => None,
        };
        let regions = plans
            .iter()
            .map(|plan| plan.clone().narrow_reduced(reduction));
        let region = regions.reduce(Rect::covering).expect("there is a view");
        Self {
            reduction,
            region,
            pixels: None,
        }
    }

    fn read(&mut self, run: &Run, image: &SampleImage, plan: &mut RowPlan) -> Result<Image> {
        let pixels = match self.pixels.clone() {
            Some(pixels) => pixels,
            None => self.decode(run, image)?,
        };
        self.pixels = Some(pixels.clone());
        let own = plan.narrow_reduced(self.reduction);
        let within = Rect {
            top: own.top - self.region.top,
            left: own.left - self.region.left,
            ..own
        };
        plan.plan.sweeps[0].view.rect = within;
        Ok(pixels)
    }

    fn decode(&mut self, run: &Run, image: &SampleImage) -> Result<Image> {
        match image {
            SampleImage::Jpeg(jpeg) => jpeg.read(run, self.region, self.reduction),
            SampleImage::OnDevice(image) => self.decode(run, &image.to_host(run)?),
            SampleImage::File(_) | SampleImage::PartOfFile(..) | SampleImage::Pixels(_) => {
                let whole = image.to_pixels(run)?;
                self.region = whole.format().size.as_rect();
                Ok(whole)
            }
        }
    }
}
