//! A worker's side: a brief pass that gives one task's elements.

use std::sync::Arc;

use super::forecast::ReadCount;
use super::messages::{self, Ending, PackedTag, Reply, Report, ReportedElement, Task};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::pipeline::dataset::{Dataset, Pass, Position};
use crate::pipeline::runtime::LoggedSample;

/// Computes a task. An error of the pipeline's is part of the reply.
///
/// The task says which seed and epoch it is of, and the launchers' variables have no part in it.
pub fn compute_task<T: Send + 'static>(input: &Dataset<T>, task: &[u8]) -> Result<Reply<T>> {
    let task: Task = messages::decode(task)?;
    // Tasks that run at once share the process's cores, unless the user has given a number.
    let input = match input.outline.facts.settings.budgets.threads {
        Some(_) => input.clone(),
        None => input.on_borrowed_workers(),
    };
    let mut draft = Draft {
        position: task.from.clone(),
        report: Report::default(),
        values: Vec::new(),
        errors: Vec::new(),
        logged: Vec::new(),
    };

    // Without a limit, the stages would work ahead on the samples of other tasks.
    let reads = ReadCount::up_to(task.reads);
    let mut outcome = draft.fill(&input, &task, Some(reads.clone()));
    if outcome.is_err() && reads.is_past_limit() {
        // Bad samples have made the task longer. Any other error comes again.
        outcome = draft.fill(&input, &task, None);
    }
    if let Err(error) = outcome {
        draft.report.ending = Some(Ending::Failed);
        draft.errors.push(error);
    }
    Ok(draft.into_reply(&input))
}

/// A reply that is being made.
struct Draft<T> {
    /// The position after its last element.
    position: Position,
    report: Report,
    values: Vec<T>,
    errors: Vec<Error>,
    logged: Vec<LoggedSample>,
}

impl<T: Send + 'static> Draft<T> {
    /// Runs a pass for the elements that are still missing.
    fn fill(
        &mut self,
        input: &Dataset<T>,
        task: &Task,
        reads: Option<Arc<ReadCount>>,
    ) -> Result<()> {
        let run = input.new_run();
        run.journal.start();
        let pass = Pass {
            request: task.request,
            reads,
            ..Pass::new(run.clone(), 0, 0)
        };
        let mut cursor = None;
        let outcome = catch_panic(ErrorKind::Panic, || {
            let cursor = cursor.insert(input.open_parallel(&pass, self.position.clone())?);
            while self.report.elements.len() < task.count {
                let Some(element) = cursor.next()? else {
                    self.report.ending = Some(Ending::Finished);
                    break;
                };
                let value = element.value.outcome(&run)?;
                self.position = element.position.clone();
                self.report.elements.push(ReportedElement {
                    tag: PackedTag::of(element.tag),
                    position: element.position,
                    is_bad: value.is_err(),
                });
                match value {
                    Ok(value) => self.values.push(value),
                    Err(error) => self.errors.push(error),
                }
            }
            Ok(())
        });
        run.stop(|| drop(cursor));
        self.logged.extend(run.journal.take());
        outcome
    }

    fn into_reply(mut self, input: &Dataset<T>) -> Reply<T> {
        // Stages have other ids in each process, so their logs go by number.
        let stages: Vec<_> = input.outline.logs().map(|(stage, _)| stage.id).collect();
        for LoggedSample { stage, id, error } in self.logged {
            if let Some(log) = stages.iter().position(|&known| known == stage.id) {
                self.report.logged.push((log, id));
                self.errors.push(error);
            }
        }
        for warning in input.warnings() {
            let topic = warning.topic().to_owned();
            self.report.warnings.push((topic, warning.to_string()));
        }
        Reply {
            report: messages::encode(&self.report),
            values: self.values,
            errors: self.errors,
        }
    }
}
