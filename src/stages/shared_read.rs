//! Decodes a picture once for all its views.

use super::augmenter::Planned;
use crate::augment::Plan;
use crate::error::Result;
use crate::image::{Image, Rect, Reduction};
use crate::pipeline::runtime::Run;
use crate::sample::Picture;

/// Reads nothing until a view needs pixels, since shaders may decode for them all.
pub(super) struct SharedRead {
    /// What every view allows.
    reduction: Option<Reduction>,
    /// Covers what every view reads, after that reduction.
    region: Rect,
    /// With the part of the picture that they are.
    pixels: Option<(Image, Rect)>,
}

impl SharedRead {
    /// `None` if the picture has its pixels already.
    pub fn of<'a>(views: impl Iterator<Item = &'a Planned>) -> Option<Self> {
        let views: Vec<_> = views.collect();
        let most = views.iter().map(|view| view.plan.most_reduction()).min()?;
        let reduction = match &views[0].picture {
            Picture::Lazy(lazy) => lazy.reduction(most),
            Picture::ResidentFile(_) => None,
            Picture::Pixels(_) | Picture::Resident(..) => return None,
        };
        let region_of = |view: &&Planned| {
            let mut plan = view.plan.clone();
            if let Some(reduction) = reduction {
                plan.reduce_input(reduction);
            }
            plan.narrow()
        };
        let region = views.iter().map(region_of).reduce(covering)?;
        Some(Self { reduction, region, pixels: None })
    }

    /// As [`Planned::pull`], for one of the views.
    pub fn pull(&mut self, run: &Run, view: Planned) -> Result<(Image, Plan)> {
        let Planned { picture, mut plan, region } = view;
        let (image, part) = match &self.pixels {
            Some(pixels) => pixels,
            None => self.pixels.insert(self.read(run, &picture)?),
        };
        if let Some(reduction) = self.reduction {
            plan.reduce_input(reduction);
        }
        let own = region.unwrap_or_else(|| plan.narrow());
        plan.sweeps[0].view.rect = Rect { top: own.top - part.top, left: own.left - part.left, ..own };
        Ok((image.clone(), plan))
    }

    fn read(&self, run: &Run, picture: &Picture) -> Result<(Image, Rect)> {
        match picture {
            Picture::Lazy(lazy) => Ok((lazy.read(run, self.region, self.reduction)?, self.region)),
            Picture::Pixels(image) | Picture::Resident(image, _) => {
                Ok((image.clone(), image.format().size.as_rect()))
            }
            Picture::ResidentFile(file) => self.read(run, &file.on_host(run)?),
        }
    }
}

fn covering(a: Rect, b: Rect) -> Rect {
    Rect::spanning(
        a.top.min(b.top)..a.rows().end.max(b.rows().end),
        a.left.min(b.left)..a.columns().end.max(b.columns().end),
    )
}
