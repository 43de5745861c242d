//! Coded rows that each stand for some number of equal rows.

use arcwright_schema::{Schema, VariableId};
use rayon::prelude::*;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct WeightedRows {
    /// For each variable, each row's state, or `StateCode::MISSING`.
    pub columns: Vec<Vec<u16>>,
    pub weights: Vec<u64>,
}

impl WeightedRows {
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// Adds more rows of the same variables.
    pub fn append(&mut self, more: Self) {
        self.columns.resize(self.columns.len().max(more.columns.len()), Vec::new());
        self.columns.iter_mut().zip(more.columns).for_each(|(column, more)| column.extend(more));
        self.weights.extend(more.weights);
    }

    /// Makes one row of all that are equal. The order of the result depends on neither the rows' order nor the
    /// columns', which are the first variables of the schema.
    pub fn merged(self, schema: &Schema) -> Self {
        let (keys, words) = self.keys(schema);
        let rest = |row: u32| &keys[row as usize * words..][1..words];
        let mut order: Vec<(u64, u32)> = keys.iter().copied().step_by(words).zip(0..).collect();
        order.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| rest(a.1).cmp(rest(b.1))));
        let equal_rows = order.chunk_by(|a, b| a.0 == b.0 && rest(a.1) == rest(b.1));
        let weight = |equal: &[(u64, u32)]| equal.iter().map(|&(_, row)| self.weights[row as usize]).sum::<u64>();
        let (kept, weights): (Vec<u32>, _) = equal_rows.map(|equal| (equal[0].1, weight(equal))).unzip();
        let gather = |column: Vec<u16>| kept.iter().map(|&row| column[row as usize]).collect();
        Self { columns: self.columns.into_par_iter().map(gather).collect(), weights }
    }

    /// Each row's cells, packed in the order of their variables' names, and the words that one row takes.
    fn keys(&self, schema: &Schema) -> (Vec<u64>, usize) {
        const ROWS_AT_ONCE: usize = 1024;
        let mut variables: Vec<VariableId> = schema.ids().take(self.columns.len()).collect();
        variables.sort_by_key(|&variable| &schema[variable].name);
        let (mut fields, mut words, mut free_bits) = (Vec::new(), 1, u64::BITS);
        for variable in variables {
            let bits = schema[variable].state_count().ilog2() + 1;
            if bits > free_bits {
                (words, free_bits) = (words + 1, u64::BITS);
            }
            free_bits -= bits;
            fields.push((&self.columns[variable.index()], words - 1, free_bits));
        }
        let mut keys = vec![0; self.len() * words];
        keys.par_chunks_mut(ROWS_AT_ONCE * words).enumerate().for_each(|(part, keys)| {
            for &(column, word, shift) in &fields {
                for (key, code) in keys.chunks_exact_mut(words).zip(&column[part * ROWS_AT_ONCE..]) {
                    // A missing cell wraps to 0.
                    key[word] |= u64::from(code.wrapping_add(1)) << shift;
                }
            }
        });
        (keys, words)
    }
}
