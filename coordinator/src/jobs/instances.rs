//! The jobs that make message-passing models. The workers hand over the rows, and the dilations are chosen here.

use std::sync::Arc;

use arcwright_inference::choose_dilation;
use arcwright_learning::{LearnError, Statistics, judge_folds};
use arcwright_model::{Combine, InstanceGraph, Model};
use arcwright_proto::v1;
use arcwright_rpc::convert::Wire;
use arcwright_rpc::{Failure, Result};
use rayon::prelude::*;

use super::analysis::find_target;
use super::data::{Data, Needs};
use super::run::Run;
use crate::cluster::ClusterStatistics;

const HOLDS_ROWS: &str = "a message-passing model holds the training rows, so guard it as you do the table";

pub(super) struct InstanceOptions {
    combine: Combine,
    dilation: Option<f64>,
    seed: u64,
    target: Option<String>,
    /// A model whose variables and dilations are kept, while its rows are replaced.
    template: Option<Arc<InstanceGraph>>,
}

impl InstanceOptions {
    /// `None` if the spec, with no template, is for a network.
    pub fn new(spec: &v1::LearnSpec, template: Option<Arc<InstanceGraph>>) -> Result<Option<Self>> {
        let first_given = |flags: &[(&'static str, bool)]| flags.iter().find(|(_, is_given)| *is_given).map(|it| it.0);
        if spec.algorithm() != v1::Algorithm::MessagePassing && template.is_none() {
            return match first_given(&[("--combine", spec.combine != 0), ("--dilation", spec.dilation.is_some())]) {
                Some(flag) => Err(meaningless(flag, "a network; add --algorithm message-passing")),
                None => Ok(None),
            };
        }
        let (score, known) = (spec.score.unwrap_or_default(), spec.constraints.clone().unwrap_or_default());
        let for_networks = [
            ("--score", score.kind != 0),
            ("--penalty", score.penalty.is_some()),
            ("--ess", score.ess.is_some()),
            ("--max-parents", spec.max_parents.is_some()),
            ("--max-table-cells", spec.max_table_cells.is_some()),
            ("--smoothing", spec.smoothing.is_some()),
            ("--order", !spec.order.is_empty()),
            ("--transfer", spec.transfer.is_some()),
            ("--restarts", spec.restarts.is_some()),
            ("--require", !known.required.is_empty()),
            ("--forbid", !known.forbidden.is_empty()),
            ("--allow", !known.allowed.is_empty() || known.only_allowed),
            ("--tiers", !known.tiers.is_empty()),
            ("--bootstrap", spec.bootstrap.is_some()),
            ("--threshold", spec.threshold.is_some()),
            ("--time-limit", spec.time_limit_seconds.is_some()),
        ];
        if let Some(flag) = first_given(&for_networks) {
            return Err(meaningless(flag, "--algorithm message-passing"));
        }
        let dilation = spec.dilation.map(InstanceGraph::checked_dilation).transpose();
        Ok(Some(Self {
            combine: template.as_ref().map_or(Combine::from_wire(spec.combine)?, |template| template.combine()),
            dilation: dilation.map_err(|error| Failure::invalid("BAD_OPTION", error).at("--dilation"))?,
            seed: spec.seed,
            target: Some(spec.target.clone()).filter(|name| !name.is_empty()),
            template,
        }))
    }

    fn needs(&self) -> Needs<'_> {
        Needs {
            model: self.template.as_ref().map(|template| template.schema()),
            only_the_models: self.template.is_some(),
            required: self.target.iter().map(|name| ("--target", name.as_str())).collect(),
            holds_rows: true,
            ..Needs::default()
        }
    }

    fn graph(&self, statistics: &ClusterStatistics) -> Result<InstanceGraph> {
        if statistics.weight() == 0.0 {
            return Err(LearnError::NoRows.into());
        }
        let (rows, weight_unit) = (statistics.distinct_rows()?, statistics.total.rows_of(1));
        Ok(InstanceGraph::new(statistics.schema().clone(), rows, weight_unit, self.combine)?)
    }

    fn with_dilations(&self, graph: InstanceGraph, statistics: &ClusterStatistics) -> Result<Model> {
        let dilation = |&target: &_| {
            let kept = |template: &Arc<InstanceGraph>| {
                template.schema().id(&graph.schema()[target].name).map(|target| template.dilation(target))
            };
            self.template.as_ref().and_then(kept).or(self.dilation).unwrap_or_else(|| match self.combine {
                Combine::Product => choose_dilation(&graph, target, self.seed),
                Combine::Sum => InstanceGraph::DEFAULT_DILATION,
            })
        };
        // Each target in hand has an index of its own, so the largest tables take theirs two at a time.
        let room = 2 * InstanceGraph::MAX_CELLS as usize / (graph.rows().len() * graph.schema().len());
        let (targets, mut dilations): (Vec<_>, Vec<f64>) = (graph.schema().ids().collect(), Vec::new());
        for targets in targets.chunks(room.min(4 * rayon::current_num_threads())) {
            statistics.proceed()?;
            dilations.par_extend(targets.par_iter().map(dilation));
        }
        Ok(Model::Instances(Arc::new(graph.with_dilations(dilations)?)))
    }
}

pub(super) fn meaningless(flag: &'static str, choice: &str) -> Failure {
    LearnError::MeaninglessFlag { flag, choice: choice.to_owned() }.into()
}

impl Run<'_> {
    pub fn learn_instances(&mut self, data: &Data, options: &InstanceOptions) -> Result<()> {
        let needs = Needs { target: options.target.as_deref(), ..options.needs() };
        self.with_statistics(data, &needs, |run, statistics, _| {
            run.job.set_phase("merging equal rows");
            let graph = options.graph(statistics)?;
            run.timing.search_seconds = run.lap();
            run.job.set_phase("choosing dilations");
            let model = options.with_dilations(graph, statistics)?;
            run.timing.fit_seconds = run.lap();
            run.result.stop_reason = "converged".to_owned();
            run.result.notices.push(HOLDS_ROWS.to_owned());
            run.keep(model)
        })
    }

    pub fn cross_validate_instances(
        &mut self,
        data: &Data,
        options: &InstanceOptions,
        folds: u32,
        target: Option<&str>,
    ) -> Result<()> {
        let mut needs = options.needs();
        needs.required.extend(target.map(|name| ("--target", name)));
        self.with_statistics(data, &needs, |run, statistics, _| {
            let target = find_target(statistics.schema(), target)?;
            run.job.set_phase("cross-validating");
            // One at a time, since each fold's model is nearly as large as the table.
            let judgement = judge_folds(statistics, options.seed, folds, 1, |training, test| {
                test.judge_model(options.with_dilations(options.graph(training)?, training)?, target)
            })?;
            run.report_judgement(statistics, &judgement, statistics.schema(), target, false);
            Ok(())
        })
    }
}
