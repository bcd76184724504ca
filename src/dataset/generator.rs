//! Datasets that can only be read in order.

use std::convert::Infallible;
use std::sync::Arc;

use super::element::Value;
use super::outline::Pace;
use super::{Cursor, Dataset, Element, Outline, Tag};
use crate::error::{BoxError, Error};
use crate::profile::{Meter, Role};

impl<T: Send + 'static> Dataset<T> {
    /// A stream: each pass calls `open` and takes the items of what it returns.
    ///
    /// It must give the same items every time, since an item is known by its position. A stream
    /// has no length and no random access, and resumes by reading up to the checkpoint again.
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
        let outline = Outline::default().with_neutral_stage("open", Role::Open);
        let opening = outline.stage();
        let outline =
            Outline { pace: Pace::OnCallersThread, ..outline.with_transform("read", Role::Read, []) };
        let (reading, open) = (outline.stage(), Arc::new(open));
        Self::stream(outline, move |pass, from| {
            let (run, occurrence, mut open) = (pass.run.clone(), pass.request.occurrence, Some(open.clone()));
            let (mut items, mut index) = (None, 0);
            let cursor = Cursor::new(move || {
                run.check()?;
                // Opened by the first pull, so that it happens on the thread that reads.
                let opened = open.take().map(|open| {
                    run.work(opening, || {
                        open().map(|opened| items = Some(opened.into_iter())).map_err(Error::other)
                    })
                });
                let item = match (opened, &mut items) {
                    (Some(Err(error)), _) => Err(error),
                    (_, None) => return Ok(None),
                    (_, Some(items)) => {
                        let span = run.meter(reading).map(Meter::start);
                        let item = run.attribute(reading, || items.next().transpose().map_err(Error::other));
                        let Some(item) = item.transpose() else {
                            if let Some(span) = span {
                                span.end_uncounted();
                            }
                            return Ok(None);
                        };
                        item
                    }
                };
                index += 1;
                Element::new(Tag::new(index - 1, occurrence), Value::Ready(item)).computed(&run).map(Some)
            });
            Ok(cursor.replayed_to(from))
        })
    }
}
