//! The scores as they are defined, and the searches as the slides give them, with no thought for speed.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use arcwright_stats::{Score, ScoreKind};
use libm::lgamma;

use crate::data::Table;

pub type Graph = Vec<BTreeSet<usize>>;

pub fn states(table: &Table, column: usize) -> usize {
    table.schema.variables()[column].state_count()
}

pub fn family_score(table: &Table, score: &Score, child: usize, parents: &BTreeSet<usize>) -> f64 {
    let mut counts: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for row in 0..table.rows() {
        let configuration = parents.iter().fold(0, |j, &p| j * states(table, p) + usize::from(table.columns[p][row]));
        let row_counts = counts.entry(configuration).or_insert_with(|| vec![0.0; states(table, child)]);
        row_counts[usize::from(table.columns[child][row])] += 1.0;
    }
    let r = states(table, child) as f64;
    let q: f64 = parents.iter().map(|&parent| states(table, parent) as f64).product();
    let over_rows = |term: &dyn Fn(f64, &[f64]) -> f64| counts.values().map(|n| term(n.iter().sum(), n)).sum::<f64>();
    let likelihood =
        over_rows(&|n_j, n| n.iter().filter(|&&n_jk| n_jk > 0.0).map(|n_jk| n_jk * (n_jk / n_j).ln()).sum());
    let dirichlet = |a: f64| {
        over_rows(&|n_j, n| {
            lgamma(r * a) - lgamma(r * a + n_j) + n.iter().map(|n| lgamma(a + n) - lgamma(a)).sum::<f64>()
        })
    };
    match score.kind {
        ScoreKind::LogLikelihood => likelihood,
        ScoreKind::Aic => likelihood - score.penalty * q * (r - 1.0),
        ScoreKind::Bic => likelihood - score.penalty * (table.rows() as f64).ln() / 2.0 * q * (r - 1.0),
        ScoreKind::Flat => dirichlet(1.0 / r),
        ScoreKind::K2 => dirichlet(1.0),
        ScoreKind::Bdeu => dirichlet(score.equivalent_sample_size / (r * q)),
        ScoreKind::Bds => dirichlet(score.equivalent_sample_size / (r * counts.len() as f64)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Remove,
    Reverse,
    Add,
}

type FamilyScore<'a> = dyn Fn(usize, &BTreeSet<usize>) -> f64 + 'a;

pub struct Learner<'a> {
    table: &'a Table,
    score: Score,
    max_parents: usize,
    other_score: Option<&'a FamilyScore<'a>>,
    known: RefCell<BTreeMap<(usize, BTreeSet<usize>), f64>>,
}

impl<'a> Learner<'a> {
    pub fn new(table: &'a Table, score: Score, max_parents: Option<usize>) -> Self {
        Self {
            table,
            score,
            max_parents: max_parents.unwrap_or(usize::MAX),
            other_score: None,
            known: RefCell::default(),
        }
    }

    pub fn scoring_by(self, family: &'a FamilyScore<'a>) -> Self {
        Self { other_score: Some(family), ..self }
    }

    pub fn empty(&self) -> Graph {
        vec![BTreeSet::new(); self.table.columns.len()]
    }

    pub fn score(&self, graph: &Graph) -> f64 {
        let family = |(child, parents): (usize, &BTreeSet<usize>)| {
            let compute = || {
                self.other_score
                    .map_or_else(|| family_score(self.table, &self.score, child, parents), |it| it(child, parents))
            };
            *self.known.borrow_mut().entry((child, parents.clone())).or_insert_with(compute)
        };
        graph.iter().enumerate().map(family).sum()
    }

    pub fn is_allowed(&self, graph: &Graph) -> bool {
        let mut placed = BTreeSet::new();
        while let Some(next) = (0..graph.len()).find(|v| !placed.contains(v) && graph[*v].is_subset(&placed)) {
            placed.insert(next);
        }
        let cells =
            |child: usize| graph[child].iter().chain([&child]).map(|&v| states(self.table, v) as u64).product::<u64>();
        let fits = |child: usize| graph[child].len() <= self.max_parents && cells(child) <= self.score.max_table_cells;
        placed.len() == graph.len() && (0..graph.len()).all(fits)
    }

    /// The best neighbour that is better than `graph`, among the moves that `consider` admits.
    fn best_neighbour(&self, graph: &Graph, consider: impl Fn(Kind, usize, usize) -> bool) -> Option<Graph> {
        let epsilon = 1e-9 * self.table.rows() as f64;
        let name = |column: usize| &self.table.schema.variables()[column].name;
        let mut neighbours = Vec::new();
        for kind in [Kind::Remove, Kind::Reverse, Kind::Add] {
            for (parent, child) in
                (0..graph.len()).flat_map(|parent| (0..graph.len()).map(move |child| (parent, child)))
            {
                let mut next = graph.clone();
                let changed = match kind {
                    Kind::Remove => next[child].remove(&parent),
                    Kind::Reverse => next[child].remove(&parent) && next[parent].insert(child),
                    Kind::Add => next[child].insert(parent),
                };
                if changed && consider(kind, parent, child) && self.is_allowed(&next) {
                    neighbours.push((self.score(&next) - self.score(graph), (kind, name(child), name(parent)), next));
                }
            }
        }
        let best = neighbours.iter().map(|it| it.0).fold(f64::MIN, f64::max);
        let tied = neighbours.into_iter().filter(|it| it.0 > epsilon && it.0 >= best - epsilon);
        tied.min_by_key(|it| it.1).map(|it| it.2)
    }

    fn add_parents(&self, graph: &mut Graph, attribute: usize, possible: &[usize]) {
        let adds_one = |kind, parent, child| kind == Kind::Add && child == attribute && possible.contains(&parent);
        while let Some(better) = self.best_neighbour(graph, adds_one) {
            *graph = better;
        }
    }

    pub fn k2(&self, order: &[usize]) -> Graph {
        let mut graph = self.empty();
        for (place, &attribute) in order.iter().enumerate() {
            self.add_parents(&mut graph, attribute, &order[..place]);
        }
        graph
    }

    pub fn k2_transfer(&self, order: &[usize], source: &Graph) -> Graph {
        let (mut graph, mut placed) = (self.empty(), Vec::new());
        while let Some(&attribute) =
            order.iter().find(|v| !placed.contains(*v) && source[**v].iter().all(|parent| placed.contains(parent)))
        {
            self.add_parents(&mut graph, attribute, &Vec::from_iter(source[attribute].clone()));
            self.add_parents(&mut graph, attribute, &placed);
            placed.push(attribute);
        }
        graph
    }

    pub fn dag(&self) -> Graph {
        self.climb(&self.empty())
    }

    pub fn climb(&self, start: &Graph) -> Graph {
        let mut current = start.clone();
        while let Some(better) = self.best_neighbour(&current, |_, _, _| true) {
            current = better;
        }
        current
    }

    pub fn dag_transfer(&self, source: &Graph) -> Graph {
        let mut current = source.clone();
        loop {
            if let Some(better) = self.best_neighbour(&current, |kind, _, _| kind == Kind::Remove) {
                current = better;
            } else if let Some(better) = self.best_neighbour(&current, |kind, _, _| kind == Kind::Reverse) {
                current = better;
            } else if let Some(better) = self.best_neighbour(&current, |kind, _, _| kind == Kind::Add) {
                current = better;
            } else {
                return current;
            }
        }
    }
}
