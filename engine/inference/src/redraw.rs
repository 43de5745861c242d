//! Draws the blanks of training rows, for EM.

use crate::evidence::{Evidence, UNOBSERVED};
use crate::random::keyed;
use crate::solver::{Pass, Solver};
use crate::{CompiledModel, InferenceError, Outcome, Rows};

impl CompiledModel {
    /// Repeats each row `times` times, each with a joint draw for its blanks, and returns the columns.
    /// A row's draws depend only on the seed and its entry in `keys`.
    pub fn redraw(&self, rows: Rows, keys: &[u64], seed: u64, times: usize) -> Result<Vec<Vec<u16>>, InferenceError> {
        let mut columns = vec![Vec::with_capacity(keys.len() * times); self.schema().len()];
        let mut solver = Solver::new(self, seed);
        let (mut given, mut blanks, mut drawn) = (Vec::new(), Vec::new(), Vec::new());
        for (row, &key) in keys.iter().enumerate() {
            rows.copy_row(row, &mut given);
            blanks.clear();
            blanks.extend(self.schema().ids().filter(|id| given[id.index()] == UNOBSERVED));
            let (mut rng, mut is_planned) = (keyed(seed, key), false);
            for _ in 0..times {
                if is_planned {
                    solver.trace(&mut drawn, |probabilities| crate::random::draw(probabilities, &mut rng));
                } else {
                    let outcome = solver.complete(Evidence::seen(&given), &blanks, Pass::Sum, &mut rng, &mut drawn);
                    is_planned = outcome.answered()? == Outcome::Exact;
                }
                columns.iter_mut().zip(&drawn).for_each(|(column, &state)| column.push(state));
            }
        }
        Ok(columns)
    }
}
