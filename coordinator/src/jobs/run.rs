//! Does a job's work, on the job's own thread.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use arcwright_model::Network;
use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_table::{Input, Piece, Plan, ReadOptions};

use super::Job;
use super::task::Task;
use crate::{Coordinator, random_id};

pub(super) struct Run<'a> {
    pub coordinator: &'a Coordinator,
    pub job: &'a Job,
    pub result: v1::JobResult,
    pub timing: v1::Timing,
    pub lap_start: Instant,
}

pub(super) fn run(coordinator: &Coordinator, job: &Job, task: Task) -> Result<v1::JobResult> {
    let (result, timing) = Default::default();
    let mut run = Run { coordinator, job, result, timing, lap_start: Instant::now() };
    match task {
        Task::Import { inputs, options, min_workers } => run.import(&inputs, &options, min_workers)?,
        Task::Learn { data, options, time_limit } => run.learn(&data, &options, time_limit)?,
        Task::Fit { data, structure, fit } => run.fit(&data, &structure, fit)?,
        Task::Score { data, structure, score } => run.score(&data, &structure, &score)?,
        Task::Evaluate { data, network, target, refuses_unknown } => {
            run.evaluate(&data, &network, target.as_deref(), refuses_unknown)?
        }
        Task::CrossValidate { data, options, folds, target } => {
            run.cross_validate(&data, &options, folds, target.as_deref())?
        }
        Task::Study { data, split_by, options } => run.study(&data, &split_by, &options)?,
    }
    Ok(v1::JobResult { timing: Some(run.timing), ..run.result })
}

impl Run<'_> {
    /// The seconds since the last call.
    pub fn lap(&mut self) -> f64 {
        std::mem::replace(&mut self.lap_start, Instant::now()).elapsed().as_secs_f64()
    }

    fn import(&mut self, inputs: &[Input], options: &ReadOptions, min_workers: usize) -> Result<()> {
        let Coordinator { cluster, datasets, data_roots, .. } = self.coordinator;
        self.job.set_phase("reading");
        let plan = Plan::new(inputs, options, &|path| data_roots.confine(path))?;
        self.job.block_on(cluster.wait_for_workers(min_workers, |obstacle| self.job.set_obstacle(obstacle)))?;
        self.job.set_obstacle("");
        let mut excused = HashSet::new();
        let read = |pieces: &[Piece]| self.job.block_on(cluster.read_pieces(pieces, &mut excused, self.job));
        let dataset = datasets.import(random_id(), inputs, &plan, cluster.reading_batch(), read)?;
        (self.result.dataset_id, self.result.rows) = (dataset.id.clone(), dataset.rows());
        self.timing.read_seconds = self.lap();
        Ok(())
    }

    /// Stores the job's model.
    pub fn keep(&mut self, network: Arc<Network>) -> Result<()> {
        self.result.model_id = self.job.block_on(self.coordinator.models.add(network))?.id;
        Ok(())
    }
}
