//! Holds message passing against a literal simulation of each node, and against tables with known answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arcwright_inference::{
    DEFAULT_MEMORY_BUDGET, Explanation, Imputation, InferenceError, Message, MessagePassing, Observations, Outcome,
    Query, Rows, choose_dilation, most_probable,
};
use arcwright_model::{Combine, InstanceGraph, WeightedRows};
use arcwright_schema::{Schema, StateCode, Variable, VariableId};
use fastrand::Rng;

const BLANK: u16 = StateCode::MISSING.0;

/// Row by row, with nothing merged.
struct Table {
    states: Vec<u16>,
    rows: Vec<Vec<u16>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Row(usize),
    Value(usize, u16),
}

impl Table {
    /// Some rows are repeated.
    fn random(rng: &mut Rng, states: Vec<u16>, rows: usize, blank_share: f64) -> Self {
        let mut table = Self { states, rows: Vec::new() };
        while table.rows.len() < rows {
            let (row, copies) =
                (table.random_row(rng, blank_share), if rng.u8(..5) == 0 { rng.usize(2..8) } else { 1 });
            table.rows.extend(vec![row; copies]);
        }
        table
    }

    fn random_row(&self, rng: &mut Rng, blank_share: f64) -> Vec<u16> {
        self.states.iter().map(|&states| if rng.f64() < blank_share { BLANK } else { rng.u16(..states) }).collect()
    }

    fn graph(&self, combine: Combine, dilation: f64) -> Arc<InstanceGraph> {
        let variable =
            |(index, &states)| Variable::labelled(format!("v{index}"), (0..states).map(|it: u16| it.to_string()));
        let schema = Schema::new(self.states.iter().enumerate().map(variable).collect()).unwrap();
        let rows = WeightedRows { columns: columns(&self.rows), weights: vec![1; self.rows.len()] }.merged(&schema);
        let graph = InstanceGraph::new(Arc::new(schema), rows, 1.0, combine).unwrap();
        Arc::new(graph.with_dilations(std::iter::repeat(dilation)).unwrap())
    }

    fn model(&self, combine: Combine, dilation: f64) -> MessagePassing {
        MessagePassing::new(self.graph(combine, dilation), DEFAULT_MEMORY_BUDGET)
    }

    fn neighbours(&self, node: Node) -> Vec<Node> {
        match node {
            Node::Row(row) => observed(&self.rows[row]).map(|(column, state)| Node::Value(column, state)).collect(),
            Node::Value(column, state) => {
                (0..self.rows.len()).filter(|&row| self.rows[row][column] == state).map(Node::Row).collect()
            }
        }
    }

    /// Every message, one by one. Returns what each state of the target received at each hop.
    fn simulate(&self, start: Node, target: usize, dilation: f64) -> BTreeMap<(u32, u16), f64> {
        let (mut heard_from, mut kept) = (BTreeSet::new(), BTreeMap::new());
        let mut messages: Vec<_> = self.neighbours(start).into_iter().map(|row| (start, row, 1.0)).collect();
        for hop in 0.. {
            let mut received = BTreeMap::new();
            for (from, to, amount) in messages.drain(..) {
                heard_from.insert((to, from));
                match to {
                    Node::Value(column, state) if column == target => *kept.entry((hop, state)).or_default() += amount,
                    _ => *received.entry(to).or_insert(0.0) += amount,
                }
            }
            for (node, sum) in received {
                let onward = self.neighbours(node).into_iter().filter(|&next| !heard_from.contains(&(node, next)));
                messages.extend(onward.map(|next| (node, next, dilation * sum)));
            }
            if messages.is_empty() {
                break;
            }
        }
        kept
    }

    /// `dilation^differences` from each row but `left_out`.
    fn product(&self, given: &[u16], target: usize, dilation: f64, left_out: Option<usize>) -> Option<Vec<f64>> {
        let mut totals = vec![0.0; self.states[target].into()];
        for (_, row) in
            self.rows.iter().enumerate().filter(|&(index, row)| row[target] != BLANK && Some(index) != left_out)
        {
            let differences =
                observed(given).filter(|&(column, state)| column != target && row[column] != state).count();
            totals[usize::from(row[target])] += dilation.powi(differences as i32);
        }
        normalised(totals)
    }
}

fn observed(cells: &[u16]) -> impl Iterator<Item = (usize, u16)> {
    cells.iter().copied().enumerate().filter(|&(_, state)| state != BLANK)
}

fn columns(rows: &[Vec<u16>]) -> Vec<Vec<u16>> {
    (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
}

fn normalised(totals: Vec<f64>) -> Option<Vec<f64>> {
    let sum: f64 = totals.iter().sum();
    (sum > 0.0).then(|| totals.iter().map(|total| total / sum).collect())
}

/// `None` if the evidence reaches no value of the target.
fn ask(model: &MessagePassing, cells: &[u16], target: usize) -> Option<(Vec<f64>, Explanation)> {
    let given = observed(cells).filter(|&(column, _)| column != target);
    let given = given.map(|(column, state)| (VariableId::new(column), StateCode(state))).collect();
    let observations = Observations { given, ..Observations::default() };
    match model.query(&Query { targets: vec![VariableId::new(target)], observations, ..Query::default() }, true) {
        Ok(mut messages) => {
            messages.pop().and_then(|Message { probabilities, explanation, .. }| probabilities.zip(explanation))
        }
        Err(error) => {
            assert_eq!(error, InferenceError::Unreached(Some(format!("v{target}"))));
            None
        }
    }
}

fn predict(model: &MessagePassing, cases: &[Vec<u16>], target: usize) -> Vec<Option<Vec<f64>>> {
    let mut columns = columns(cases);
    columns[target].clear();
    let rows = Rows::new(model.schema(), &columns, cases.len()).unwrap();
    let answers = model.predict(rows, &[VariableId::new(target)]).unwrap();
    let posteriors = answers.probabilities.chunks(answers.probabilities.len() / cases.len());
    posteriors.zip(answers.outcomes).map(|(it, outcome)| (outcome == Outcome::Exact).then(|| it.to_vec())).collect()
}

#[track_caller]
fn assert_close(actual: Option<&[f64]>, expected: Option<&[f64]>) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-11 * b;
    let agree = match (actual, expected) {
        (Some(actual), Some(expected)) => actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        _ => actual == expected,
    };
    assert!(agree, "{actual:?} is not {expected:?}");
}

#[test]
fn the_sum_is_the_literal_procedure() {
    let (mut deepest, mut deep_waves, mut unreached) = (0, 0, 0);
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        // Waves run deepest where a value has about two rows.
        let (rows, others) = (rng.usize(1..250), rng.usize(1..5));
        let most = if seed % 4 == 0 { 4 } else { (rows * others / 3) as u16 };
        let mut states: Vec<u16> = (0..=others).map(|_| rng.u16(most / 2..=most).max(1)).collect();
        let (target, dilation, blanks) =
            (rng.usize(..=others), 0.05 + 0.9 * rng.f64(), [0.0, 0.1, 0.4][rng.usize(..3)]);
        states[target] = rng.u16(1..5);
        let table = Table::random(rng, states, rows, blanks);
        let model = table.model(Combine::Sum, dilation);
        for _ in 0..4 {
            let mut given = table.random_row(rng, 0.3);
            given[target] = BLANK;
            let simulate = |(column, state)| (column, table.simulate(Node::Value(column, state), target, dilation));
            let waves: BTreeMap<_, _> = observed(&given).map(simulate).collect();
            let mut totals = vec![0.0; table.states[target].into()];
            waves.values().flatten().for_each(|(&(_, state), amount)| totals[usize::from(state)] += amount);
            let expected = if waves.is_empty() { table.product(&given, target, 1.0, None) } else { normalised(totals) };

            let (probabilities, explanation) = ask(&model, &given, target).unzip();
            assert_close(probabilities.as_deref(), expected.as_deref());
            assert_eq!(predict(&model, &[given], target), [probabilities]);
            let Some(Explanation::Sum { contributions, are_shares: false }) = explanation else {
                assert_eq!(expected, None);
                unreached += 1;
                continue;
            };
            let mut explained = 0;
            for it in &contributions {
                for &(state, amount) in &it.amounts {
                    let wave = waves[&it.variable.index()].iter();
                    let parts: Vec<_> = wave.filter(|((hop, to), _)| it.hops.contains(hop) && *to == state.0).collect();
                    assert_close(Some(&[amount]), Some(&[parts.iter().map(|(_, part)| *part).sum()]));
                    explained += parts.len();
                }
            }
            assert_eq!(explained, waves.values().map(BTreeMap::len).sum::<usize>());
            let depth = contributions.iter().map(|it| *it.hops.end()).max().unwrap_or(0);
            (deepest, deep_waves) = (deepest.max(depth), deep_waves + usize::from(depth > 10));
        }
    }
    println!("deepest hop {deepest}; {deep_waves} queries beyond hop 10; {unreached} unreached");
    assert!(deepest > 30 && deep_waves > 200 && unreached > 20, "{deepest} {deep_waves} {unreached}");
}

#[test]
fn the_product_is_its_formula_with_or_without_an_index() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let width = [1, 2, 6, 15, 16, 17, 31, 32, 33, 70][seed as usize % 10];
        let states = (0..width).map(|_| [1, 2, 2, 3, 5, 64, 65, 300][rng.usize(..8)]).collect();
        let (rows, blanks, dilation) = (rng.usize(1..3000), [0.0, 0.2][rng.usize(..2)], 0.05 + 0.9 * rng.f64());
        let (table, target) = (Table::random(rng, states, rows, blanks), rng.usize(..width));
        let graph = table.graph(Combine::Product, dilation);
        let mut cases: Vec<_> = [0.0, 0.0, 0.3, 0.8, 1.0].iter().map(|&blanks| table.random_row(rng, blanks)).collect();
        cases.extend(table.rows.iter().take(3).cloned());

        let indexed = MessagePassing::new(graph.clone(), DEFAULT_MEMORY_BUDGET);
        let answers = predict(&indexed, &cases, target);
        assert_eq!(answers, predict(&MessagePassing::new(graph, 0), &cases, target));
        for (given, answer) in cases.iter().zip(answers) {
            assert_close(answer.as_deref(), table.product(given, target, dilation, None).as_deref());
            let (probabilities, explanation) = ask(&indexed, given, target).unzip();
            assert_eq!(probabilities, answer);
            let Some(Explanation::Product(heaviest)) = explanation else { continue };
            let mut sent: BTreeMap<&[u16], f64> = BTreeMap::new();
            let differences = |row: &[u16]| observed(given).filter(|&(at, it)| at != target && row[at] != it).count();
            for row in table.rows.iter().filter(|row| row[target] != BLANK) {
                *sent.entry(row).or_default() += dilation.powi(differences(row) as i32);
            }
            let mut shares = normalised(sent.values().copied().collect()).unwrap();
            shares.sort_by(|a, b| b.total_cmp(a));
            shares.truncate(10);
            assert_close(Some(&heaviest.iter().map(|row| row.share).collect::<Vec<_>>()), Some(&shares));
            for row in heaviest {
                let cells: Vec<u16> = row.cells.iter().map(|cell| cell.0).collect();
                assert_eq!(row.weight, table.rows.iter().filter(|&other| *other == cells).count() as f64);
                assert_eq!(row.differences.len(), differences(&cells));
            }
        }
    }
}

#[test]
fn the_chosen_dilation_has_the_best_leave_one_out_likelihood() {
    let mut chosen = BTreeSet::new();
    for (seed, noise) in [0.02, 0.15, 0.4, 1.0].into_iter().enumerate() {
        let rng = &mut Rng::with_seed(seed as u64);
        let mut table = Table::random(rng, vec![2, 3, 3, 3, 2], 400, 0.0);
        for row in &mut table.rows {
            row[0] = if rng.f64() < noise { rng.u16(..2) } else { (row[1] + row[2]) % 2 };
            row[3] = if rng.f64() < 0.1 { BLANK } else { row[3] };
        }
        let likelihood = |dilation| -> f64 {
            let own = |(index, row): (_, &Vec<u16>)| {
                table.product(row, 0, dilation, Some(index)).unwrap()[usize::from(row[0])]
            };
            table.rows.iter().enumerate().map(own).map(f64::ln).sum()
        };
        let dilation = choose_dilation(&table.graph(Combine::Product, 0.5), VariableId(0), 0);
        for other in [0.001, 0.01, 0.03, 0.07, 0.125, 0.2, 0.3, 0.5, 0.7, 0.9, 0.99] {
            assert!(likelihood(dilation) >= likelihood(other) - 1e-6, "{dilation} loses to {other}");
        }
        chosen.insert(dilation.to_bits());
    }
    assert_eq!(chosen.len(), 4);
}

#[test]
fn judging_counts_what_predicting_says() {
    for combine in [Combine::Product, Combine::Sum] {
        let rng = &mut Rng::with_seed(7);
        let table = Table::random(rng, vec![2, 3, 40, 500], 300, 0.2);
        let (model, cases): (_, Vec<_>) =
            (table.model(combine, 0.3), (0..200).map(|_| table.random_row(rng, 0.3)).collect());
        let (columns, weights): (_, Vec<u32>) = (columns(&cases), (0..200).map(|_| rng.u32(1..9)).collect());
        let judgement = model.judge(Rows::new(model.schema(), &columns, 200).unwrap(), Some(&weights), None).unwrap();
        for (target, judged) in judgement.variables.iter().enumerate() {
            let answers = predict(&model, &cases, target);
            let is_right =
                |&row: &usize| answers[row].as_ref().is_some_and(|it| most_probable(it) as u16 == cases[row][target]);
            assert_eq!(judged.correct, (0..200).filter(is_right).map(|row| u64::from(weights[row])).sum::<u64>());
        }
    }
}

#[test]
fn draws_follow_the_posterior_and_belong_together() {
    let rows = [vec![vec![0, 0, 0]; 30], vec![vec![0, 1, 1]; 10]].concat();
    let model = Table { states: vec![1, 2, 2], rows }.model(Combine::Product, 0.001);
    let columns = columns(&vec![vec![0, BLANK, BLANK]; 4000]);
    let fills = |draw| {
        let rows = Rows::new(model.schema(), &columns, 4000).unwrap();
        let fills = model.impute(rows, Imputation { draw, seed: 1, first_row: 0 }).fills;
        fills[1].iter().zip(&fills[2]).map(|(a, b)| (a.state.0, b.state.0)).collect::<Vec<_>>()
    };
    assert_eq!(fills(false), [(0, 0); 4000]);
    assert!((900..1100).contains(&fills(true).iter().filter(|&&pair| pair == (1, 1)).count()));
    assert!(fills(true).iter().filter(|(a, b)| a != b).count() < 20);
}

/// Row `i` shares a value with each of its two neighbours, and only the last two have a target value.
fn chain(links: u16, copies: usize) -> Table {
    let link = |row: u16| vec![vec![row / 2, row.div_ceil(2), row.checked_sub(links - 2).unwrap_or(BLANK)]; copies];
    Table { states: vec![links, links, 2], rows: (0..links).flat_map(link).collect() }
}

#[test]
fn a_wave_of_a_million_rows_neither_overflows_nor_underflows() {
    // Each link multiplies the message by copies · dilation², so it leaves the range of a float either way.
    for (links, copies, dilation) in [(10_000, 100, 0.5), (20_000, 50, 0.000_566), (60_000, 1, 0.5)] {
        let (probabilities, explanation) =
            ask(&chain(links, copies).model(Combine::Sum, dilation), &[BLANK, 0, BLANK], 2).unwrap();
        let link = copies as f64 * dilation * dilation;
        assert_close(Some(&probabilities), normalised(vec![1.0, link]).as_deref());
        let Explanation::Sum { contributions, are_shares: true } = explanation else { panic!("{explanation:?}") };
        assert_eq!(*contributions[1].hops.end(), 2 * u32::from(links) - 1);
        assert_eq!(contributions[1].amounts, [(StateCode(1), probabilities[1])]);
    }
}

#[test]
fn a_million_rows_give_the_formula() {
    let rng = &mut Rng::with_seed(3);
    let table = Table::random(rng, vec![3, 30, 30, 30, 30, 30], 1_000_000, 0.01);
    let given = table.random_row(rng, 0.0);
    let answer = predict(&table.model(Combine::Product, 0.125), std::slice::from_ref(&given), 0).remove(0);
    assert_close(answer.as_deref(), table.product(&given, 0, 0.125, None).as_deref());
    let (spread, _) = ask(&table.model(Combine::Sum, 0.5), &given, 0).unwrap();
    assert!(spread.iter().all(|probability| (probability - 1.0 / 3.0).abs() < 0.01), "{spread:?}");
}

#[test]
fn a_thousand_differences_do_not_underflow() {
    // Each row differs from the evidence in 999 or 1,000 attributes, and 0.001^999 is far below any float.
    let mut rows = Table::random(&mut Rng::with_seed(5), vec![2; 1001], 600, 0.0).rows;
    rows.iter_mut().for_each(|row| row[1] = 2 * row[0]);
    let table = Table { states: [vec![2], vec![3; 1000]].concat(), rows };
    let count = |state| table.rows.iter().filter(|row| row[0] == state).count() as f64;
    let given = [vec![BLANK], vec![2; 1000]].concat();
    let (model, expected) = (table.model(Combine::Product, 0.001), normalised(vec![0.001 * count(0), count(1)]));
    assert_close(ask(&model, &given, 0).unzip().0.as_deref(), expected.as_deref());
    assert_close(predict(&model, &[given], 0)[0].as_deref(), expected.as_deref());

    let (spread, _) = ask(&table.model(Combine::Sum, 0.001), &table.rows[0], 0).unwrap();
    assert!(spread.iter().all(|probability| (0.3..0.7).contains(probability)), "{spread:?}");
}
