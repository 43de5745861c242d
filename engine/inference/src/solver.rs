//! Answers one case at a time: exactly where the memory budget allows, and else by sampling.

use arcwright_schema::VariableId;

use crate::evidence::{Evidence, Reach, Relevance};
use crate::exact::{Number, Plan, Run, SAFE_TOTALS, Weight, Wide};
use crate::random::keyed;
use crate::sampling::Sampler;
use crate::{CompiledModel, Outcome};

/// A cell may need a weight and a belief, both wide.
const BYTES_PER_CELL: u64 = 2 * size_of::<Wide>() as u64;

/// How the first pass does away with a variable.
#[derive(Clone, Copy)]
pub(crate) enum Pass {
    Sum,
    Max,
}

/// Its buffers serve case after case.
pub(crate) struct Solver<'a> {
    pub model: &'a CompiledModel,
    seed: u64,
    relevance: Relevance,
    pub plan: Plan,
    plain: Run<f64>,
    /// Present if the last pass needed it.
    wide: Option<Run<Wide>>,
    /// For each target, where its posterior starts.
    starts: Vec<usize>,
    /// The weight that the last answer found. With [`Reach::Evidence`] it is the probability of the evidence.
    total: Wide,
    sampled_log_total: Option<f64>,
}

impl<'a> Solver<'a> {
    pub fn new(model: &'a CompiledModel, seed: u64) -> Self {
        Self {
            model,
            seed,
            relevance: Relevance::default(),
            plan: Plan::default(),
            plain: Run::default(),
            wide: None,
            starts: vec![0; model.families.len()],
            total: Wide::of(1.0),
            sampled_log_total: None,
        }
    }

    pub fn log_total(&self) -> f64 {
        self.sampled_log_total.unwrap_or_else(|| self.total.ln())
    }

    /// Writes the posteriors of distinct targets one after another. An observed target is certain.
    pub fn posteriors(&mut self, evidence: Evidence, targets: &[VariableId], reach: Reach, out: &mut [f64]) -> Outcome {
        out.fill(0.0);
        for (target, cells) in self.model.layout(targets) {
            self.starts[target.index()] = cells.start;
            if !evidence.is_hidden(target) {
                out[cells.start + usize::from(evidence.states[target.index()])] = 1.0;
            }
        }
        if self.plan(evidence, targets, reach) {
            return self.run_plan(evidence, out);
        }
        // Each target alone may leave out enough of the others' ancestors. The last ones tend to have the most.
        if targets.len() > 1 && targets.chunks(1).rev().all(|target| self.plan(evidence, target, reach)) {
            let mut alone = targets.chunks(1);
            let is_possible =
                alone.all(|target| self.plan(evidence, target, reach) && self.run_plan(evidence, out).is_answered());
            return if is_possible { Outcome::Exact } else { Outcome::Impossible };
        }
        // Keyed by the evidence, so that equal rows get equal answers wherever they stand.
        let mut rng =
            evidence.states.iter().fold(keyed(self.seed, 0), |mut rng, &state| keyed(rng.u64(..), state.into()));
        let (outcome, log_evidence) = Sampler::new(self.model, evidence, targets, &mut rng).posteriors(targets, out);
        self.sampled_log_total = Some(log_evidence);
        outcome
    }

    /// Plans an exact answer, and says whether it fits the memory budget.
    pub fn plan(&mut self, evidence: Evidence, targets: &[VariableId], reach: Reach) -> bool {
        self.relevance.find(self.model, evidence, targets, reach);
        let cell_limit = (self.model.memory_budget / BYTES_PER_CELL) as f64;
        self.plan.make(self.model, evidence, &self.relevance.tables, targets, cell_limit)
    }

    /// Runs the plan's first pass, and says whether the evidence is possible.
    pub fn collect(&mut self, evidence: Evidence, pass: Pass) -> bool {
        first_pass(&mut self.plain, self.model, &self.plan, evidence, pass);
        let is_safe = self.plain.totals(&self.plan).all(|total| SAFE_TOTALS.contains(&total));
        self.wide = (!is_safe).then(Run::default);
        let constant = self.plan.constant(self.model);
        self.sampled_log_total = None;
        self.total = match &mut self.wide {
            Some(wide) => {
                first_pass(wide, self.model, &self.plan, evidence, pass);
                wide.totals(&self.plan).fold(constant, Wide::times)
            }
            None => self.plain.totals(&self.plan).map(Number::to_wide).fold(constant, Wide::times),
        };
        !self.total.is_zero()
    }

    /// After [`Self::collect`], fills in the plan's hidden variables: see [`Run::trace`].
    pub fn trace(&self, states: &mut [u16], pick: impl FnMut(&[f64]) -> u16) {
        match &self.wide {
            Some(wide) => wide.trace(&self.plan, states, pick),
            None => self.plain.trace(&self.plan, states, pick),
        }
    }

    fn run_plan(&mut self, evidence: Evidence, out: &mut [f64]) -> Outcome {
        if !self.collect(evidence, Pass::Sum) {
            return Outcome::Impossible;
        }
        match &mut self.wide {
            Some(wide) => second_pass(wide, &self.plan, &self.starts, out),
            None => second_pass(&mut self.plain, &self.plan, &self.starts, out),
        }
        Outcome::Exact
    }
}

fn first_pass<W: Number>(run: &mut Run<W>, model: &CompiledModel, plan: &Plan, evidence: Evidence, pass: Pass) {
    run.load_tables(model, plan);
    for (index, likelihood) in evidence.likelihoods.iter().enumerate() {
        run.likelihood(plan, index).iter_mut().zip(&likelihood.weights).for_each(|(to, &from)| *to = W::of(from));
    }
    match pass {
        Pass::Sum => run.collect::<true>(plan, W::plus),
        Pass::Max => run.collect::<true>(plan, W::larger),
    }
}

fn second_pass<W: Number>(run: &mut Run<W>, plan: &Plan, starts: &[usize], out: &mut [f64]) {
    run.distribute::<true>(plan, |target, posterior| {
        for (probability, weight) in out[starts[target.index()]..].iter_mut().zip(posterior) {
            *probability = weight.to_f64();
        }
    });
}
