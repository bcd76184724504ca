//! Decodes a picture once for all its views.

use super::augmenter::Planned;
use crate::augment::Plan;
use crate::decode::Shrunk;
use crate::error::Result;
use crate::image::{Image, Rect};
use crate::runtime::Run;
use crate::sample::Picture;

/// Reads nothing until a view needs pixels, since shaders may decode for them all.
pub(super) struct SharedRead {
    /// Covers what every view reads.
    region: Rect,
    /// What every view allows.
    most_reduction: usize,
    pixels: Option<Pixels>,
}

enum Pixels {
    Shrunk(Shrunk),
    /// With the part of the picture that they are.
    Part(Image, Rect),
}

impl SharedRead {
    /// `None` if the picture has its pixels already.
    pub fn of<'a>(views: impl Iterator<Item = &'a Planned>) -> Option<Self> {
        views
            .filter(|view| matches!(view.picture, Picture::Lazy(_) | Picture::ResidentFile(_)))
            .map(|view| (view.plan.clone().narrow(), view.plan.most_reduction()))
            .reduce(|(all, least), (region, reduction)| (covering(all, region), least.min(reduction)))
            .map(|(region, most_reduction)| Self { region, most_reduction, pixels: None })
    }

    /// As [`Planned::pull`], for one of the views.
    pub fn pull(&mut self, run: &Run, view: Planned) -> Result<(Image, Plan)> {
        let Planned { picture, mut plan, region } = view;
        let pixels = match self.pixels.take() {
            Some(pixels) => pixels,
            None => self.read(run, &picture)?,
        };
        match self.pixels.insert(pixels) {
            Pixels::Shrunk(shrunk) => {
                plan.reduce_input(shrunk.reduction);
                Ok((shrunk.image.clone(), plan))
            }
            Pixels::Part(image, part) => {
                let own = region.unwrap_or_else(|| plan.narrow());
                plan.sweeps[0].view.rect =
                    Rect { top: own.top - part.top, left: own.left - part.left, ..own };
                Ok((image.clone(), plan))
            }
        }
    }

    fn read(&self, run: &Run, picture: &Picture) -> Result<Pixels> {
        match picture {
            Picture::Lazy(lazy) => match lazy.read_shrunk(run, self.most_reduction) {
                Some(shrunk) => Ok(Pixels::Shrunk(shrunk)),
                None => lazy.read(run, self.region).map(|(image, part)| Pixels::Part(image, part)),
            },
            Picture::Pixels(image) | Picture::Resident(image, _) => {
                Ok(Pixels::Part(image.clone(), image.format().size.as_rect()))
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
