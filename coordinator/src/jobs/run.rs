//! Does a job's work, on the job's own thread.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use arcwright_learning::{self as learning, FitOptions, SearchOptions, Statistics};
use arcwright_model::Dag;
use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_rpc::convert::named_move;
use arcwright_table::{Input, Piece, Plan, ReadOptions};

use super::Job;
use super::data::{Data, Given};
use super::task::Task;
use crate::cluster::{Session, ViewStatistics};
use crate::{Coordinator, random_id};

struct Run<'a> {
    coordinator: &'a Coordinator,
    job: &'a Job,
    result: v1::JobResult,
    timing: v1::Timing,
    lap_start: Instant,
}

pub(super) fn run(coordinator: &Coordinator, job: &Job, task: Task) -> Result<v1::JobResult> {
    let (result, timing) = Default::default();
    let mut run = Run { coordinator, job, result, timing, lap_start: Instant::now() };
    match task {
        Task::Import { inputs, options, min_workers } => run.import(&inputs, &options, min_workers)?,
        Task::Learn { data, search, fit } => run.learn(&data, search, &fit)?,
        Task::Fit { data, structure, fit } => {
            run.with_statistics(&data, Given::Graph(&structure), |run, statistics| {
                run.fit(statistics, &learning::graph_by_name(statistics.schema(), &structure)?, &fit)
            })?
        }
        Task::Score { data, structure, score } => {
            run.with_statistics(&data, Given::Graph(&structure), |run, statistics| {
                let dag = learning::graph_by_name(statistics.schema(), &structure)?;
                run.result.score = Some(learning::score_graph(statistics, &dag, &score)?);
                Ok(())
            })?
        }
    }
    Ok(v1::JobResult { timing: Some(run.timing), ..run.result })
}

impl Run<'_> {
    /// The seconds since the last call.
    fn lap(&mut self) -> f64 {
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

    fn with_statistics(
        &mut self,
        data: &Data,
        given: Given,
        work: impl FnOnce(&mut Self, &ViewStatistics) -> Result<()>,
    ) -> Result<()> {
        self.job.set_phase("choosing states");
        let prepared = data.prepare(self.job, given)?;
        self.result.notices = prepared.notices;
        self.timing.read_seconds = self.lap();
        self.job.set_phase("counting");
        let session =
            Session::open(&self.coordinator.cluster, self.job, &data.dataset, prepared.shard_schema, data.demand)?;
        self.timing.load_seconds = self.lap_start.elapsed().as_secs_f64();
        let statistics = ViewStatistics::new(&session, prepared.schema, prepared.view)?;
        self.result.rows = statistics.rows();
        if statistics.rows() < data.dataset.rows() {
            self.result.notices.push(format!("{} of the {} rows are used", statistics.rows(), data.dataset.rows()));
        }
        work(self, &statistics)
    }

    fn learn(&mut self, data: &Data, mut options: SearchOptions, fit: &FitOptions) -> Result<()> {
        let source = options.source.clone();
        self.with_statistics(data, source.as_ref().map_or(Given::Nothing, Given::Source), |run, statistics| {
            let (job, schema) = (run.job, statistics.schema());
            // An order may name columns that were left out.
            options.order.retain(|name| schema.id(name).is_some() || !data.dataset.profile.columns().contains(name));
            job.set_phase("searching");
            let found = learning::search(statistics, &options, &mut |step| job.record(named_move(step, schema)))?;
            run.timing.search_seconds = run.lap();
            run.result.score = Some(found.score);
            run.result.stop_reason = "converged".to_owned();
            run.result.families_scored = found.families_scored;
            run.result.notices.extend(found.notices);
            run.fit(statistics, &found.dag, fit)
        })
    }

    fn fit(&mut self, statistics: &ViewStatistics, dag: &Dag, options: &FitOptions) -> Result<()> {
        self.job.set_phase("fitting");
        let network = learning::fit(statistics, dag, options)?;
        self.timing.fit_seconds = self.lap();
        self.result.model_id = self.job.block_on(self.coordinator.models.add(Arc::new(network)))?.id;
        Ok(())
    }
}
