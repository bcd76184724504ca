//! Values that a stage after `batch` cannot take are bad samples before they get a row.
//!
//! The stage's test travels up with the pass, as far as values keep their keys and nothing changes
//! them, so that an earlier `skip_errors` or `replace_errors` deals with them as with any others.

use std::any::Any;
use std::sync::Arc;

use super::parts::OpenParts;
use super::{Dataset, Element, Pass, Request, Value};
use crate::error::Result;
use crate::pipeline::random::Key;
use crate::pipeline::runtime::Stage;

/// It takes any type, since every stage on the way is generic, and passes those that it does not know.
pub(super) type Admits = Arc<dyn Fn(Key, &dyn Any) -> Result<()> + Send + Sync>;

impl<T: Send + 'static> Dataset<Vec<T>> {
    /// The same batches, for a `stage` that takes lazy members and refuses those that fail `test`.
    pub(crate) fn admitting(
        &self,
        stage: Stage,
        test: impl Fn(Request, Key, &T) -> Result<()> + Clone + Send + Sync + 'static,
    ) -> Self {
        let with_test = move |pass: &Pass| {
            let (test, request, name) = (test.clone(), pass.request, pass.run.name_of(stage).to_owned());
            let admits = move |key, value: &dyn Any| match value.downcast_ref() {
                Some(member) => test(request, key, member).map_err(|error| error.in_stage(&name)),
                None => Ok(()),
            };
            Pass { admits: Some(Arc::new(admits)), ..pass.clone() }
        };
        let parts = self.parts.clone().map(|open| -> OpenParts<Vec<T>> {
            let with_test = with_test.clone();
            Arc::new(move |pass, from| open(&with_test(pass), from))
        });
        Self { parts, ..self.opened_with(with_test) }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// For the input of a stage that takes lazy values and changes them.
    pub(crate) fn admitting_all(&self) -> Self {
        self.opened_with(|pass| Pass { admits: None, ..pass.clone() })
    }
}

impl Pass {
    /// Makes the element a bad sample if its value is ready, and a later stage would refuse it.
    pub(super) fn admit<T: 'static>(&self, element: Element<T>) -> Element<T> {
        // A stage that may change values does not accept lazy ones.
        if let (Some(admits), Value::Ready(Ok(value)), true) =
            (&self.admits, &element.value, self.request.accepts_lazy)
            && let Err(error) = admits(element.tag.key, value)
            && !error.ends_pass()
        {
            // Another epoch's draws may suit it.
            self.forbid_replay();
            return Element { value: Value::Ready(Err(error)), ..element };
        }
        element
    }
}
