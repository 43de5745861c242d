//! A network as another program's format can hold it.

use std::io;

use arcwright_schema::VariableId;

use super::names::{Spelled, Spelling, spell};
use super::{MAX_REPEATED_CELLS, properties};
use crate::files::{Output, write_separated};
use crate::{ModelError, Network};

/// What a format's usual readers can take.
pub struct Dialect {
    pub name: &'static str,
    pub spelling: Spelling,
    /// Texts that a property's value must not show.
    pub searched_for: &'static [&'static str],
}

pub struct Portable<'a> {
    pub network: &'a Network,
    dialect: &'a Dialect,
    variables: Vec<Spelled>,
}

impl std::ops::Index<VariableId> for Portable<'_> {
    type Output = Spelled;

    fn index(&self, id: VariableId) -> &Spelled {
        &self.variables[id.index()]
    }
}

impl<'a> Portable<'a> {
    /// Fails if padding would blow the tables up: each padded parent doubles its child's.
    pub fn new(network: &'a Network, dialect: &'a Dialect) -> Result<Self, ModelError> {
        let portable = Self { network, dialect, variables: spell(network.schema(), dialect.spelling) };
        let mut repeated: usize = 0;
        for child in network.schema().ids() {
            let variable = &network.schema()[child];
            let parents = portable.parents(child).map(|parent| parent.states.len());
            let cells = parents.fold(variable.state_count(), usize::saturating_mul);
            repeated = repeated.saturating_add(cells - network.table(child).len());
            if repeated > MAX_REPEATED_CELLS {
                let cause = format!("{} gives each a second state, which makes the table too large", dialect.name);
                let name = &variable.name;
                return Err(ModelError::BadFile(format!(
                    "{name:?} has too many parents of one state: {cause}; use .json"
                )));
            }
        }
        Ok(portable)
    }

    pub fn parents(&self, child: VariableId) -> impl DoubleEndedIterator<Item = &Spelled> {
        self.network.dag().parents(child).iter().map(|&parent| &self[parent])
    }

    pub fn parent_names(&self, child: VariableId) -> Vec<&str> {
        self.parents(child).map(|parent| parent.name.as_str()).collect()
    }

    /// Each key, with its value in quotes.
    pub fn network_properties(&self) -> impl Iterator<Item = (String, String)> {
        self.quoted(properties::of_schema(self.network.schema()))
    }

    /// Each key, with its value in quotes.
    pub fn properties(&self, id: VariableId) -> impl Iterator<Item = (String, String)> {
        self.quoted(properties::of_variable(&self.network.schema()[id], &self[id]))
    }

    fn quoted(&self, properties: Vec<(String, String)>) -> impl Iterator<Item = (String, String)> {
        properties.into_iter().map(|(key, value)| (key, properties::quoted(&value, self.dialect.searched_for)))
    }

    /// The child's probabilities for a state of each parent. A parent's padding state repeats the real one's row.
    pub fn row(&self, child: VariableId, parent_states: &[usize]) -> impl Iterator<Item = f64> + use<'a> {
        let schema = self.network.schema();
        let row =
            self.network.dag().parents(child).iter().zip(parent_states).fold(0, |row, (&parent, state)| {
                row * schema[parent].state_count() + state % schema[parent].state_count()
            });
        let states = schema[child].state_count();
        let padding = (self[child].states.len() > states).then_some(0.0);
        self.network.table(child)[row * states..][..states].iter().copied().chain(padding)
    }

    /// Each combination of the parents' states, the last parent varying fastest.
    pub fn combinations(&self, child: VariableId) -> impl Iterator<Item = Vec<usize>> {
        let counts: Vec<usize> = self.parents(child).map(|parent| parent.states.len()).collect();
        std::iter::successors(Some(vec![0; counts.len()]), move |last| {
            let moved = last.iter().zip(&counts).rposition(|(state, count)| state + 1 < *count)?;
            let mut next = last.clone();
            next[moved] += 1;
            next[moved + 1..].fill(0);
            Some(next)
        })
    }

    /// Writes the whole table, row after row, with single spaces.
    pub fn write_table(&self, out: &mut Output, child: VariableId) -> io::Result<()> {
        write_separated(out, " ", self.combinations(child).flat_map(|states| self.row(child, &states)))
    }

    /// Where an editor should put each variable: a row for each generation, from the top left.
    pub fn positions(&self) -> Vec<(usize, usize)> {
        const STEP: (usize, usize) = (160, 110);
        let dag = self.network.dag();
        let (mut cells, mut row_lengths) = (vec![(0, 0); dag.len()], vec![0; dag.len()]);
        for &id in dag.topological_order() {
            let row = dag.parents(id).iter().map(|parent| cells[parent.index()].1 + 1).max().unwrap_or(0);
            cells[id.index()] = (row_lengths[row], row);
            row_lengths[row] += 1;
        }
        cells.into_iter().map(|(column, row)| (20 + column * STEP.0, 20 + row * STEP.1)).collect()
    }

    /// What was changed, if anything was.
    pub fn notices(&self) -> Vec<String> {
        let pairs = || self.network.schema().variables().iter().zip(&self.variables);
        let names = pairs().map(|(variable, spelled)| (&variable.name, &spelled.name));
        let labels = pairs().flat_map(|(variable, spelled)| variable.states.iter().zip(&spelled.states));
        let padded = pairs().filter(|(variable, spelled)| variable.state_count() < spelled.states.len());
        let renamed = |(old, new): (&String, &String)| (old != new).then(|| format!("{old:?} to {new}"));
        let changes = [
            summary("renamed", "variable", names.filter_map(renamed)),
            summary("renamed", "state", labels.filter_map(renamed)),
            summary("added a state of probability 0 to", "constant", padded.map(|(it, _)| format!("{:?}", it.name))),
        ];
        let changes: Vec<String> = changes.into_iter().flatten().collect();
        let (format, advice) = (self.dialect.name, "Arcwright restores the originals when it reads the file");
        let notice = format!("so that other programs can read the {format} file, {}; {advice}", changes.join(", "));
        if changes.is_empty() { Vec::new() } else { vec![notice] }
    }
}

/// Such as `renamed 3 states ("<=28" to le_28, ...)`.
fn summary(action: &str, noun: &str, mut examples: impl Iterator<Item = String>) -> Option<String> {
    let first = examples.next()?;
    Some(match examples.count() {
        0 => format!("{action} 1 {noun} ({first})"),
        more => format!("{action} {} {noun}s ({first}, ...)", more + 1),
    })
}
