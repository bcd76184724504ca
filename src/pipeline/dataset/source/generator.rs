//! Datasets that can only be read in order.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{BoxError, Error, Result};
use crate::pipeline::dataset::outline::Pace;
use crate::pipeline::dataset::{
    Cursor, Dataset, Element, Outline, Pass, SourceKind, SourceRecord, Tag, Value,
};
use crate::pipeline::profile::{Meter, Role};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::{SharedList, Stage};

const SPENT: &str = "the generator gave items before, and gives none now: its function must make \
    a new one for each pass, from the start";

impl<T: Send + 'static> Dataset<T> {
    /// A stream: each pass calls `open` and takes the items of what it returns.
    ///
    /// It must give the same items every time, since an item is known by its position, and it is an
    /// error if they are used up. A stream has no length and no random access, and resumes by
    /// reading up to the checkpoint again.
    ///
    /// ```
    /// let words = feedline::Dataset::from_generator(|| "to be or not".split(' '));
    /// assert_eq!(words.epoch(0).count(), 4);
    /// ```
    pub fn from_generator<I>(open: impl Fn() -> I + Send + Sync + 'static) -> Self
    where
        I: IntoIterator<Item = T, IntoIter: Send + 'static>,
    {
        Self::try_from_generator(move || {
            Ok::<_, Infallible>(open().into_iter().map(Ok::<_, Infallible>))
        })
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
        Self::from_generator_of_epochs(move |_| open())
    }

    /// As [`try_from_generator`](Self::try_from_generator), for a function that is told the epoch.
    pub(crate) fn from_generator_of_epochs<I, OpenError, ItemError>(
        open: impl Fn(u64) -> Result<I, OpenError> + Send + Sync + 'static,
    ) -> Self
    where
        I: IntoIterator<Item = Result<T, ItemError>, IntoIter: Send + 'static>,
        OpenError: Into<BoxError>,
        ItemError: Into<BoxError>,
    {
        let opening = Outline::beginning_with("open", Role::Open);
        let mut outline = opening.with_transform("read", Role::Read, []);
        outline.last.is_opaque = true;
        outline.facts.pace = Pace::OnCallersThread;
        outline.sources.push(SourceRecord {
            kind: SourceKind::Generator,
            ..SourceRecord::default()
        });
        // One origin stands for all its items.
        let origin = mix([opening.stage().id]);
        outline.origins = SharedList::of(Arc::new(move || vec![origin]));

        let open = move |epoch| -> Result<GeneratedItems<T>> {
            let items = open(epoch).map_err(Error::other)?.into_iter();
            Ok(Box::new(items.map(|item| item.map_err(Error::other))))
        };
        let generator = Arc::new(Generator {
            open: Box::new(open),
            opening: opening.stage(),
            reading: outline.stage(),
            had_items: AtomicBool::new(false),
        });
        Self::stream(outline, move |pass, from| {
            let mut reader = GeneratorReader {
                generator: generator.clone(),
                pass: pass.clone(),
                items: None,
                index: 0,
            };
            Ok(Cursor::new(move || reader.next()).replayed_to(from))
        })
    }
}

type GeneratedItems<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// What all passes share.
struct Generator<T> {
    open: Box<dyn Fn(u64) -> Result<GeneratedItems<T>> + Send + Sync>,
    opening: Stage,
    reading: Stage,
    /// Whether any pass has begun with a good item.
    had_items: AtomicBool,
}

struct GeneratorReader<T> {
    generator: Arc<Generator<T>>,
    pass: Pass,
    /// Opened for the first element, so that it happens on the thread that reads them.
    items: Option<GeneratedItems<T>>,
    index: u64,
}

impl<T: Send + 'static> GeneratorReader<T> {
    fn next(&mut self) -> Result<Option<Element<T>>> {
        self.pass.run.check()?;
        let is_first = self.index == 0;
        let Some(item) = self.next_item() else {
            if is_first && self.generator.had_items.load(Relaxed) {
                return Err(
                    Error::invalid(SPENT).in_stage(self.pass.run.name_of(self.generator.opening))
                );
            }
            return Ok(None);
        };
        if is_first && item.is_ok() {
            self.generator.had_items.store(true, Relaxed);
        }
        let tag = Tag::new(self.index, self.pass.request.occurrence);
        self.index += 1;
        let item = Value::Ready(item).outcome(&self.pass.run)?;
        Ok(Some(Element::new(tag, Value::Ready(item))))
    }

    fn next_item(&mut self) -> Option<Result<T>> {
        let Generator {
            open,
            opening,
            reading,
            ..
        } = &*self.generator;
        let run = &self.pass.run;
        if self.index == 0 {
            match run.work(*opening, || open(self.pass.request.epoch)) {
                Ok(items) => self.items = Some(items),
                Err(error) => return Some(Err(error)),
            }
        }
        let items = self.items.as_mut()?;
        let span = run.meter(*reading).map(Meter::start);
        let item = run
            .attribute(*reading, || items.next().transpose())
            .transpose();
        if let (None, Some(span)) = (&item, span) {
            span.end_uncounted();
        }
        item
    }
}
