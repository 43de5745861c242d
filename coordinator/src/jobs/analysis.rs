//! The jobs that count: learn, fit, score, evaluate and study; and inspect, which stops short of counting.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arcwright_learning::{
    self as learning, Event, FitOptions, LearnError, LearnOptions, Selection, Statistics, StudyOptions,
};
use arcwright_model::{InstanceGraph, Model, Network, Structure};
use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_rpc::convert::{Wire, results};
use arcwright_rpc::paging::one_part;
use arcwright_schema::{Schema, VariableId};
use arcwright_stats::Score;
use prost::Message;

use super::data::{Data, Needs};
use super::run::Run;
use crate::cluster::{ClusterStatistics, Encoding, Session};

impl Run<'_> {
    pub fn learn(&mut self, data: &Data, options: &LearnOptions, time_limit: Option<Duration>) -> Result<()> {
        let deadline = time_limit.map(|limit| Instant::now() + limit);
        let needs = Needs { target: options.target.as_deref(), ..needs_of(options) };
        self.with_statistics(data, &needs, |run, statistics, encoding| {
            let (job, schema) = (run.job, statistics.schema());
            let options = LearnOptions { deadline, ..for_variables(options, data, schema, encoding) };
            let target = find_target(schema, options.target.as_deref())?;
            job.set_phase("searching");
            let learned = learning::learn(statistics, &options, &mut |event| match event {
                Event::Move(step) => job.record(results::named_move(step, schema)),
                Event::Fitting => {
                    run.timing.search_seconds = run.lap();
                    job.set_phase("fitting");
                }
            })?;
            let result = &mut run.result;
            (result.score, result.families_scored) = (Some(learned.score), learned.families_scored);
            result.stop_reason = if learned.was_cut_short { "time_limit" } else { "converged" }.to_owned();
            result.notices.extend(learned.notices);
            result.differences = results::differences(&learned.differences, schema);
            result.bootstrap = learned.bootstrap.map(|bootstrapped| results::bootstrap(&bootstrapped, schema));
            result.markov_blanket = target.map(|id| results::markov_blanket(&learned.network, id)).unwrap_or_default();
            run.describe_and_keep(learned.network)
        })
    }

    pub fn fit(&mut self, data: &Data, structure: &Structure, options: FitOptions) -> Result<()> {
        self.with_statistics(data, &Needs::of_graph(structure), |run, statistics, encoding| {
            run.job.set_phase("fitting");
            let dag = learning::graph_by_name(statistics.schema(), structure)?;
            let options = FitOptions { draws_missing: encoding.draws_missing, ..options };
            run.describe_and_keep(Arc::new(learning::fit(statistics, &dag, &options)?))
        })
    }

    pub fn score(&mut self, data: &Data, structure: &Structure, score: &Score) -> Result<()> {
        self.with_statistics(data, &Needs::of_graph(structure), |run, statistics, encoding| {
            let dag = learning::graph_by_name(statistics.schema(), structure)?;
            let (max_table_cells, draws_missing) = (score.max_table_cells, encoding.draws_missing);
            let options = FitOptions { max_table_cells, draws_missing, ..FitOptions::default() };
            let (score, notices) = learning::score_graph(statistics, &dag, score, &options)?;
            run.result.score = Some(score);
            run.result.notices.extend(notices);
            Ok(())
        })
    }

    pub fn evaluate(&mut self, data: &Data, judged: &Model, target: Option<&str>, refuses_unknown: bool) -> Result<()> {
        let model = judged.schema();
        let target_id = find_target(model, target)?;
        let required = target.map(|name| ("--target", name)).into_iter().collect();
        let needs =
            Needs { model: Some(model), only_the_models: true, required, only_judges: true, ..Needs::default() };
        self.with_statistics(data, &needs, |run, statistics, encoding| {
            if statistics.weight() == 0.0 {
                return Err(LearnError::NoRows.into());
            }
            // What was said of the columns is about learning from them.
            run.result.notices = coverage_notices(model, statistics.schema(), &run.unknown, refuses_unknown)?;
            run.result.notices.extend(encoding.reading.notices(data.dataset.profile.columns()));
            run.job.set_phase("judging");
            let judgement = statistics.judge_model(judged.clone(), target_id)?;
            run.report_judgement(statistics, &judgement, model, target_id, matches!(judged, Model::Network(_)));
            Ok(())
        })
    }

    pub fn cross_validate(
        &mut self,
        data: &Data,
        options: &LearnOptions,
        folds: u32,
        target: Option<&str>,
    ) -> Result<()> {
        // Cuts chosen for the target would have seen the rows that are judged.
        let mut needs = needs_of(options);
        needs.required.extend(target.map(|name| ("--target", name)));
        self.with_statistics(data, &needs, |run, statistics, encoding| {
            let (schema, target) = (statistics.schema(), find_target(statistics.schema(), target)?);
            run.job.set_phase("cross-validating");
            let judgement =
                learning::cross_validate(statistics, &for_variables(options, data, schema, encoding), folds, target)?;
            run.report_judgement(statistics, &judgement, schema, target, true);
            Ok(())
        })
    }

    pub fn study(&mut self, data: &Data, split_by: &str, options: &StudyOptions) -> Result<()> {
        let needs = Needs { required: vec![("--split-by", split_by)], selector: Some(split_by), ..Needs::default() };
        self.with_statistics(data, &needs, |run, statistics, encoding| {
            let (job, schema, split) = (run.job, statistics.schema(), encoding.schema.require(split_by)?);
            let options =
                StudyOptions { learning: for_variables(&options.learning, data, schema, encoding), ..options.clone() };
            job.set_phase("studying");
            let study = learning::study(statistics, (split, &encoding.schema[split]), &options)?;
            run.timing.search_seconds = run.lap();
            run.result.study = Some(results::study(study, schema, split_by.to_owned(), options.repeats));
            Ok(())
        })
    }

    pub fn inspect(&mut self, data: &Data, target: Option<&str>, first_column: usize) -> Result<()> {
        self.job.set_phase("choosing states");
        let required = target.map(|name| ("--target", name)).into_iter().collect();
        let prepared = data.prepare(self.job, &Needs { target, required, ..Needs::default() })?;
        find_target(&prepared.schema, target)?;
        (self.result.rows, self.result.notices) = (data.dataset.rows(), prepared.notices);
        self.result.column_count = prepared.columns.len() as u32;
        let columns = prepared.columns.into_iter().skip(first_column).map(|column| {
            let variable = prepared.schema.id(&column.name).map(|id| prepared.schema[id].clone().to_wire());
            v1::ColumnReport { variable, ..column }
        });
        self.result.columns = one_part(columns, Message::encoded_len).collect();
        self.timing.read_seconds = self.lap();
        Ok(())
    }

    pub(super) fn with_statistics(
        &mut self,
        data: &Data,
        needs: &Needs,
        work: impl FnOnce(&mut Self, &ClusterStatistics, &Encoding) -> Result<()>,
    ) -> Result<()> {
        self.job.set_phase("choosing states");
        let prepared = data.prepare(self.job, needs)?;
        (self.result.notices, self.unknown) = (prepared.notices, prepared.unknown);
        self.timing.read_seconds = self.lap();
        self.job.set_phase("counting");
        let session =
            Session::open(&self.coordinator.cluster, self.job, &data.dataset, &prepared.encoding, data.demand)?;
        self.timing.load_seconds = self.lap_start.elapsed().as_secs_f64();
        let statistics =
            ClusterStatistics::new(&session, prepared.schema, Selection { view: prepared.view, completion: None })?;
        (self.result.rows, self.result.weight) =
            (statistics.rows(), prepared.encoding.weighting.map(|_| statistics.weight()));
        if needs.holds_rows {
            InstanceGraph::check_size(statistics.rows(), statistics.schema().len())?;
        }
        work(self, &statistics, &prepared.encoding)?;
        if !self.result.model_id.is_empty() {
            // The arcs and the bootstrap's pairs may take a part each, and a message holds four.
            self.result.column_count = prepared.columns.len() as u32;
            self.result.columns = one_part(prepared.columns, Message::encoded_len).collect();
        }
        if statistics.rows() < data.dataset.rows() {
            self.result.notices.push(format!("{} of the {} rows are used", statistics.rows(), data.dataset.rows()));
        }
        Ok(())
    }

    fn describe_and_keep(&mut self, network: Arc<Network>) -> Result<()> {
        let pairs = self.result.bootstrap.as_ref().map_or(&[][..], |bootstrap| &bootstrap.pairs);
        self.result.arcs = one_part(results::arc_details(&network, pairs), Message::encoded_len).collect();
        self.result.inference_cost = Some(results::inference_cost(&network)?);
        self.timing.fit_seconds = self.lap();
        self.keep(Model::Network(network))
    }

    pub(super) fn report_judgement(
        &mut self,
        statistics: &ClusterStatistics,
        judgement: &arcwright_inference::Judgement,
        schema: &Schema,
        target: Option<VariableId>,
        is_network: bool,
    ) {
        let mut evaluation = results::evaluation(judgement, schema, target, |count| statistics.total.rows_of(count));
        evaluation.log_likelihood.take_if(|_| !is_network);
        if judgement.variables.iter().any(|variable| variable.judged() < judgement.rows) {
            let treatment = if is_network { "are summed out" } else { "are no evidence" };
            self.result.notices.push(format!("missing cells {treatment}, and are not themselves judged"));
        }
        if judgement.sampled_rows > 0 {
            self.result
                .notices
                .push("exact inference would pass the memory budget, so some rows were judged by sampling".to_owned());
        }
        self.result.evaluation = Some(evaluation);
    }
}

fn needs_of(options: &LearnOptions) -> Needs<'_> {
    let constraints = options.constraints.required.iter().flat_map(|(parent, child)| [parent, child]);
    let required = constraints
        .map(|name| ("--require", name.as_str()))
        .chain(options.target.as_deref().map(|it| ("--target", it)));
    Needs {
        model: options.source.as_ref().and_then(Structure::schema),
        required: required.collect(),
        ..Needs::default()
    }
}

/// An order or a constraint may name columns that did not become variables. It says nothing about the others.
fn for_variables(options: &LearnOptions, data: &Data, schema: &Schema, encoding: &Encoding) -> LearnOptions {
    let left_out: std::collections::HashSet<_> =
        data.dataset.profile.columns().iter().filter(|name| schema.id(name).is_none()).collect();
    let mut options = options.clone();
    let constraints = &mut options.constraints;
    for names in constraints.tiers.iter_mut().chain([&mut options.order]) {
        names.retain(|name| !left_out.contains(name));
    }
    for arcs in constraints.allowed.iter_mut().chain([&mut constraints.forbidden]) {
        arcs.retain(|(parent, child)| !left_out.contains(parent) && !left_out.contains(child));
    }
    options.fit.draws_missing = encoding.draws_missing;
    options
}

pub(super) fn find_target(schema: &Schema, name: Option<&str>) -> Result<Option<VariableId>> {
    name.map(|name| schema.require(name).map_err(|cause| LearnError::UnknownName { place: "--target", cause }.into()))
        .transpose()
}

/// Says what the model and the table do not share. The table's states begin with the model's.
fn coverage_notices(
    model: &Schema,
    table: &Schema,
    forgiven: &[(String, String)],
    refuses_unknown: bool,
) -> Result<Vec<String>> {
    let (mut absent, mut unknown) = (Vec::new(), Vec::new());
    for variable in model.variables() {
        let forgiven = || forgiven.iter().find(|(name, _)| *name == variable.name).map(|(_, value)| value);
        match table.id(&variable.name).map(|id| table[id].states.get(variable.state_count()).or_else(forgiven)) {
            None => absent.push(variable.name.as_str()),
            Some(Some(state)) if refuses_unknown => return Err(variable.unknown_state(state).into()),
            Some(Some(state)) => unknown.push(format!("{}={state}", variable.name)),
            Some(None) => {}
        }
    }
    let absent = (!absent.is_empty()).then(|| format!("the table has no column for {}", learning::some_names(absent)));
    let examples = learning::some_names(unknown.iter().map(String::as_str));
    let unknown = (!unknown.is_empty())
        .then(|| format!("values that the model has not seen count as missing, such as {examples}"));
    Ok(absent.into_iter().chain(unknown).collect())
}
