//! Runs one plan for many rows at once, a row in each lane of a vector.
//!
//! Rows differ in what they observe, so nothing is cut from the tables: each column enters as a likelihood that is 1
//! for the row's state, or for every state if the cell is blank. That pays where the whole junction tree is small.

use arcwright_schema::VariableId;
use fearless_simd::{Level, dispatch};

use super::{Plan, Run, SAFE_TOTALS, Weight};
use crate::evidence::{Evidence, Likelihood, Reach, Relevance, UNOBSERVED};
use crate::{CompiledModel, Rows};

pub(crate) const LANES: usize = 16;

/// Planning for a single row costs about as much for each variable as this many cells do in a lane.
const CELLS_FOR_A_VARIABLE: f64 = 600.0;
const MEMORY_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

impl Lanes {
    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        for lane in 0..LANES {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }
}

impl Weight for Lanes {
    #[inline(always)]
    fn of(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.zip(other, f64::times)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.zip(other, f64::plus)
    }

    #[inline(always)]
    fn over(self, other: Self) -> Self {
        self.zip(other, f64::over)
    }
}

pub(crate) struct LaneSolver {
    plan: Plan,
    run: Run<Lanes>,
    /// The columns that the rows have, with their state counts.
    given: Vec<(VariableId, u16)>,
    /// For each target, where its posterior starts.
    starts: Vec<usize>,
}

impl LaneSolver {
    /// `None` if rows are better solved one by one. That depends on which columns there are, never on their cells.
    pub fn new(model: &CompiledModel, rows: Rows, targets: &[VariableId]) -> Option<Self> {
        let given = model.schema().ids().filter(|&variable| !rows.column(variable).is_empty());
        let given: Vec<_> = given.map(|variable| (variable, model.family(variable).states as u16)).collect();
        let blank = |&(variable, states): &(_, u16)| Likelihood { variable, weights: vec![1.0; states.into()] };
        let likelihoods: Vec<_> = given.iter().map(blank).collect();
        let evidence =
            Evidence { states: &vec![UNOBSERVED; model.families.len()], likelihoods: &likelihoods, intervened: &[] };
        let (mut relevance, mut plan) = (Relevance::default(), Plan::default());
        relevance.find(model, evidence, targets, Reach::Possibility);
        let worthwhile_cells = CELLS_FOR_A_VARIABLE * relevance.tables.len() as f64;
        let cell_limit = (MEMORY_BYTES.min(model.memory_budget) / (2 * size_of::<Lanes>() as u64)) as f64;
        let fits = plan.make(model, evidence, &relevance.tables, targets, cell_limit.min(worthwhile_cells));
        if !fits || plan.clique_cells() > worthwhile_cells {
            return None;
        }
        let mut run = Run::default();
        run.load_tables(model, &plan);
        let mut starts = vec![0; model.families.len()];
        model.layout(targets).for_each(|(target, cells)| starts[target.index()] = cells.start);
        Some(Self { plan, run, given, starts })
    }

    /// Writes the posteriors of up to [`LANES`] rows, `width` numbers for each row of the batch. Says for each
    /// whether they stand: if not, the row is impossible or needs wider numbers.
    pub fn solve(&mut self, rows: Rows, chosen: &[usize], width: usize, out: &mut [f64]) -> [bool; LANES] {
        let Self { plan, run, given, starts } = self;
        let mut stands = [true; LANES];
        dispatch!(Level::new(), _ => {
            for (index, &(variable, states)) in given.iter().enumerate() {
                let (column, mut codes) = (rows.column(variable), [UNOBSERVED; LANES]);
                codes.iter_mut().zip(chosen).for_each(|(code, &row)| *code = column[row]);
                for (state, weights) in (0..states).zip(run.likelihood(plan, index)) {
                    for (weight, code) in weights.0.iter_mut().zip(codes) {
                        *weight = if code == state || code == UNOBSERVED { 1.0 } else { 0.0 };
                    }
                }
            }
            run.collect::<false>(plan, Lanes::plus);
            for totals in run.totals(plan) {
                stands.iter_mut().zip(totals.0).for_each(|(stands, total)| *stands &= SAFE_TOTALS.contains(&total));
            }
            run.distribute::<false>(plan, |target, posterior| {
                for (lane, &row) in chosen.iter().enumerate() {
                    for (probability, weights) in out[row * width + starts[target.index()]..].iter_mut().zip(posterior) {
                        *probability = weights.0[lane];
                    }
                }
            });
        });
        stands
    }
}
