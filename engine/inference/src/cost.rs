//! What exact inference on a model costs.

use crate::CompiledModel;
use crate::evidence::{Evidence, Reach, UNOBSERVED};
use crate::solver::Solver;

impl CompiledModel {
    /// The cells of all cliques for the costliest question, which asks for every marginal with nothing observed.
    /// `None` if that passes the memory budget.
    pub fn exact_cells(&self) -> Option<f64> {
        let (states, targets) = (vec![UNOBSERVED; self.schema().len()], self.schema().ids().collect::<Vec<_>>());
        let mut solver = Solver::new(self, 0);
        solver.plan(Evidence::seen(&states), &targets, Reach::Targets).then(|| solver.plan.clique_cells())
    }
}
