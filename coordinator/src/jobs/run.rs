//! Does a job's work, on the job's own thread.

use std::time::Instant;

use arcwright_model::Model;
use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_table::ReadOptions;

use super::Job;
use super::task::Task;
use crate::Coordinator;
use crate::sources::Source;

pub(super) struct Run<'a> {
    pub coordinator: &'a Coordinator,
    pub job: &'a Job,
    pub result: v1::JobResult,
    pub timing: v1::Timing,
    pub lap_start: Instant,
    /// The variables in which some values are no state and count as missing, each with one such value.
    pub unknown: Vec<(String, String)>,
}

pub(super) fn run(coordinator: &Coordinator, job: &Job, task: Task) -> Result<v1::JobResult> {
    let (result, timing) = Default::default();
    let mut run = Run { coordinator, job, result, timing, lap_start: Instant::now(), unknown: Vec::new() };
    match task {
        Task::Import { sources, options, min_workers } => run.import(&sources, &options, min_workers)?,
        Task::Learn { data, options, time_limit } => run.learn(&data, &options, time_limit)?,
        Task::LearnInstances { data, options } => run.learn_instances(&data, &options)?,
        Task::CrossValidateInstances { data, options, folds, target } => {
            run.cross_validate_instances(&data, &options, folds, target.as_deref())?
        }
        Task::Fit { data, structure, fit } => run.fit(&data, &structure, fit)?,
        Task::Score { data, structure, score } => run.score(&data, &structure, &score)?,
        Task::Evaluate { data, model, target, refuses_unknown } => {
            run.evaluate(&data, &model, target.as_deref(), refuses_unknown)?
        }
        Task::CrossValidate { data, options, folds, target } => {
            run.cross_validate(&data, &options, folds, target.as_deref())?
        }
        Task::Inspect { data, target, first_column } => run.inspect(&data, target.as_deref(), first_column)?,
        Task::Study { data, split_by, options } => run.study(&data, &split_by, &options)?,
    }
    Ok(v1::JobResult { timing: Some(run.timing), ..run.result })
}

impl Run<'_> {
    /// The seconds since the last call.
    pub fn lap(&mut self) -> f64 {
        std::mem::replace(&mut self.lap_start, Instant::now()).elapsed().as_secs_f64()
    }

    fn import(&mut self, sources: &[Source], options: &ReadOptions, min_workers: usize) -> Result<()> {
        let dataset = self.coordinator.import_sources(self.job, sources, options, min_workers)?;
        (self.result.dataset_id, self.result.rows) = (dataset.id, dataset.rows);
        self.timing.read_seconds = self.lap();
        Ok(())
    }

    /// Stores the job's model.
    pub fn keep(&mut self, model: Model) -> Result<()> {
        self.result.model_id = self.job.keep_model(model);
        Ok(())
    }
}
