//! Seeded networks, and brute force over their joint tables.

use std::sync::Arc;

use arcwright_inference::{CompiledModel, DEFAULT_MEMORY_BUDGET, Observations};
use arcwright_model::{Dag, Network};
use arcwright_schema::{Schema, StateCode, Variable, VariableId};
use fastrand::Rng;

pub const BLANK: u16 = StateCode::MISSING.0;

pub fn id(index: usize) -> VariableId {
    VariableId::new(index)
}

pub fn variable(index: usize, states: usize) -> Variable {
    Variable::labelled(format!("v{index}"), (0..states).map(|state| format!("s{state}")))
}

/// Takes each variable with its parents and its table.
pub fn network(families: Vec<(Variable, Vec<usize>, Vec<f64>)>) -> Arc<Network> {
    let schema = Schema::new(families.iter().map(|family| family.0.clone()).collect()).unwrap();
    let dag = Dag::from_parents(families.iter().map(|family| family.1.iter().copied().map(id).collect()).collect());
    let tables = families.into_iter().map(|family| family.2).collect();
    Arc::new(Network::new(Arc::new(schema), dag.unwrap(), tables).unwrap())
}

pub fn compile(network: &Arc<Network>) -> CompiledModel {
    CompiledModel::new(network.clone(), DEFAULT_MEMORY_BUDGET).unwrap()
}

pub fn random_table(rng: &mut Rng, rows: usize, states: usize, zeros: f64) -> Vec<f64> {
    let row = |_| {
        let mut weights: Vec<f64> =
            (0..states).map(|_| if rng.f64() < zeros { 0.0 } else { 0.05 + rng.f64() }).collect();
        weights[rng.usize(..states)] += 0.1 + rng.f64();
        let total: f64 = weights.iter().sum();
        weights.into_iter().map(move |weight| weight / total)
    };
    (0..rows).flat_map(row).collect()
}

/// Up to eight variables of one to four states, not in topological order. Every other network has zeros.
pub fn random_network(rng: &mut Rng) -> Arc<Network> {
    let (count, zeros, density) = (rng.usize(1..=8), if rng.bool() { 0.4 } else { 0.0 }, rng.f64());
    let states: Vec<usize> = (0..count).map(|_| [1, 2, 2, 2, 3, 3, 4][rng.usize(..7)]).collect();
    let mut rank: Vec<usize> = (0..count).collect();
    rng.shuffle(&mut rank);
    let family = |child: usize| {
        let mut parents: Vec<usize> = (0..count).filter(|&it| rank[it] < rank[child] && rng.f64() < density).collect();
        rng.shuffle(&mut parents);
        let zeros = if rng.bool() { zeros } else { 0.0 };
        let table = random_table(rng, parents.iter().map(|&parent| states[parent]).product(), states[child], zeros);
        (variable(child, states[child]), parents, table)
    };
    network((0..count).map(family).collect())
}

/// Cells at random, so that some rows are impossible. Each row has its own share of blanks.
pub fn random_columns(rng: &mut Rng, schema: &Schema, rows: usize) -> Vec<Vec<u16>> {
    let blanks: Vec<f64> = (0..rows).map(|_| if rng.bool() { 0.0 } else { rng.f64() }).collect();
    let mut cell = |states: usize, blanks| if rng.f64() < blanks { BLANK } else { rng.u16(..states as u16) };
    schema.variables().iter().map(|it| blanks.iter().map(|&blanks| cell(it.state_count(), blanks)).collect()).collect()
}

pub fn observations_of(columns: &[Vec<u16>], row: usize) -> Observations {
    let cells =
        columns.iter().enumerate().filter_map(|(index, column)| Some((id(index), StateCode(*column.get(row)?))));
    Observations { given: cells.filter(|&(_, state)| state != StateCode::MISSING).collect(), ..Default::default() }
}

/// Every full assignment that agrees with some observations, and its weight.
pub struct Joint(pub Vec<(Vec<u16>, f64)>);

impl Joint {
    pub fn new(network: &Network, observations: &Observations) -> Self {
        let schema = network.schema();
        let mut assignments = vec![Vec::new()];
        for variable in schema.ids() {
            let fixed = observations.given.iter().chain(&observations.interventions).find(|it| it.0 == variable);
            let states = fixed.map_or(0..schema[variable].state_count() as u16, |(_, state)| state.0..state.0 + 1);
            let extend =
                |start: &Vec<u16>| states.clone().map(|state| [&start[..], &[state]].concat()).collect::<Vec<_>>();
            assignments = assignments.iter().flat_map(extend).collect();
        }
        let weight = |states: &[u16]| {
            let own = schema.ids().filter(|&variable| observations.interventions.iter().all(|it| it.0 != variable));
            let tables = own.map(|variable| {
                let members = network.dag().parents(variable).iter().chain([&variable]);
                let step = |cell, &it: &VariableId| cell * schema[it].state_count() + usize::from(states[it.index()]);
                network.table(variable)[members.fold(0, step)]
            });
            let soft = observations.likelihoods.iter().map(|it| it.weights[usize::from(states[it.variable.index()])]);
            tables.chain(soft).product::<f64>()
        };
        Self(assignments.into_iter().map(|states| (states.clone(), weight(&states))).collect())
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|it| it.1).sum()
    }

    pub fn largest(&self) -> f64 {
        self.0.iter().map(|it| it.1).fold(0.0, f64::max)
    }

    pub fn weight(&self, states: &[u16]) -> f64 {
        self.0.iter().find(|it| it.0 == states).map_or(0.0, |it| it.1)
    }

    pub fn posterior(&self, network: &Network, variable: VariableId) -> Vec<f64> {
        let (mut posterior, total) = (vec![0.0; network.schema()[variable].state_count()], self.total());
        self.0.iter().for_each(|(states, weight)| posterior[usize::from(states[variable.index()])] += weight / total);
        posterior
    }

    /// Checks that each assignment is as frequent among the rows as it should be, within five standard errors.
    #[track_caller]
    pub fn assert_drawn(&self, rows: &[Vec<u16>]) {
        let (count, total) = (rows.len() as f64, self.total());
        assert!(rows.iter().all(|row| self.weight(row) > 0.0));
        for (states, weight) in &self.0 {
            let (expected, found) = (count * weight / total, rows.iter().filter(|&row| row == states).count() as f64);
            assert!((found - expected).abs() < 5.0 * expected.sqrt() + 3.0, "{found} rows, not {expected}");
        }
    }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}
