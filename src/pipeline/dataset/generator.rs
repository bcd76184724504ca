//! Datasets that can only be read in order.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::element::Value;
use super::outline::Pace;
use super::{Cursor, Dataset, Element, Outline, Tag};
use crate::error::{BoxError, Error};
use crate::pipeline::profile::{Meter, Role};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::{Run, SharedList, Stage};

const SPENT: &str = "the generator gave items before, and gives none now: its function must make a new one for \
    each pass, from the start";

impl<T: Send + 'static> Dataset<T> {
    /// A stream: each pass calls `open` and takes the items of what it returns.
    ///
    /// It must give the same items every time, since an item is known by its position, and it is an
    /// error if they are used up. A stream has no length and no random access, and resumes by reading up to the checkpoint again.
    ///
    /// ```
    /// let words = feedline::Dataset::from_generator(|| "to be or not".split(' '));
    /// assert_eq!(words.epoch(0).count(), 4);
    /// ```
    pub fn from_generator<I>(open: impl Fn() -> I + Send + Sync + 'static) -> Self
    where
        I: IntoIterator<Item = T, IntoIter: Send + 'static>,
    {
        Self::try_from_generator(move || Ok::<_, Infallible>(open().into_iter().map(Ok::<_, Infallible>)))
    }

    /// As [`from_generator`](Self::from_generator), for a stream that can fail. An item's `Err` is
    /// a bad sample; a failure to open is one bad sample, and the stream's only element.
    pub fn try_from_generator<I, OpenError, ItemError>(
        open: impl Fn() -> Result<I, OpenError> + Send + Sync + 'static,
    ) -> Self
    where
        I: IntoIterator<Item = Result<T, ItemError>, IntoIter: Send + 'static>,
        OpenError: Into<BoxError>,
        ItemError: Into<BoxError>,
    {
        let mut outline = Outline::default().with_neutral_stage("open", Role::Open);
        outline.has_generator = true;
        let opening = outline.stage();
        let outline = Outline {
            pace: Pace::OnCallersThread,
            is_opaque: true,
            // One origin stands for all its items.
            origins: SharedList::of(Arc::new(move || vec![mix([opening.id])])),
            ..outline.with_transform("read", Role::Read, [])
        };
        let had_items = Arc::new(AtomicBool::new(false));
        let (reading, open) = (outline.stage(), Arc::new(open));
        Self::stream(outline, move |pass, from| {
            let (mut open, mut items) = (Some(open.clone()), None);
            let mut next_item = move |run: &Run| {
                // Opened by the first pull, so that it happens on the thread that reads.
                if let Some(open) = open.take() {
                    match run.work(opening, || open().map(I::into_iter).map_err(Error::other)) {
                        Ok(opened) => items = Some(opened),
                        Err(error) => return Some(Err(error)),
                    }
                }
                read_next(run, reading, items.as_mut()?)
            };
            let (run, occurrence, mut index) = (pass.run.clone(), pass.request.occurrence, 0);
            let had_items = had_items.clone();
            let cursor = Cursor::new(move || {
                run.check()?;
                let Some(item) = next_item(&run) else {
                    if index == 0 && had_items.load(Relaxed) {
                        return Err(Error::invalid(SPENT).in_stage(run.name_of(opening)));
                    }
                    return Ok(None);
                };
                if index == 0 && item.is_ok() {
                    had_items.store(true, Relaxed);
                }
                index += 1;
                Element::new(Tag::new(index - 1, occurrence), Value::Ready(item)).computed(&run).map(Some)
            });
            Ok(cursor.replayed_to(from))
        })
    }
}

fn read_next<T, E: Into<BoxError>>(
    run: &Run,
    stage: Stage,
    items: &mut impl Iterator<Item = Result<T, E>>,
) -> Option<Result<T, Error>> {
    let span = run.meter(stage).map(Meter::start);
    let item = run.attribute(stage, || items.next().transpose().map_err(Error::other)).transpose();
    if item.is_none()
        && let Some(span) = span
    {
        span.end_uncounted();
    }
    item
}
