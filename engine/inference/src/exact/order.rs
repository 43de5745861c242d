//! Chooses the order in which hidden variables are summed out.

use fearless_simd::{Level, dispatch};

/// What a greedy ordering keeps small at each step.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// The table that the step leaves. It is by far the quickest to follow.
    MessageCells,
    /// The pairs of neighbours that the step joins.
    Fill,
    /// The same, with each pair counted by the product of its state counts.
    WeightedFill,
}

/// A slower rule is tried while the best order has more cells than this for each node: about that rule's own cost.
const CELLS_WORTH_A_RETRY: f64 = 400.0;

/// An order of the nodes of an undirected graph.
#[derive(Default)]
pub(super) struct Order {
    /// Each node, and the end in `neighbours` of those it still had.
    pub steps: Vec<(u32, u32)>,
    pub neighbours: Vec<u32>,
    /// The cells of all the cliques: a measure of time.
    pub cells: f64,
}

/// The graph that joins the hidden variables of each table, as rows of bits.
#[derive(Default)]
pub(super) struct Orderer {
    words: usize,
    edges: Vec<u64>,
    /// The graph as elimination leaves it.
    remaining: Vec<u64>,
    /// A node's score above its number, so that the least key names the next node.
    keys: Vec<u64>,
    stale: Vec<u64>,
    trial: Order,
    pub best: Order,
}

const ELIMINATED: u64 = u64::MAX;

impl Orderer {
    /// The bytes that a graph of so many nodes takes.
    pub fn bytes(nodes: usize) -> u64 {
        (nodes as u64).pow(2) / 4
    }

    pub fn reset(&mut self, nodes: usize) {
        self.words = nodes.div_ceil(64);
        self.edges.clear();
        self.edges.resize(nodes * self.words, 0);
    }

    pub fn join(&mut self, a: u32, b: u32) {
        set(&mut self.edges[a as usize * self.words..], b as usize);
        set(&mut self.edges[b as usize * self.words..], a as usize);
    }

    /// Finds `best`, with `last` at its end. Fails if every order's messages have more than `cell_limit` cells.
    pub fn choose(&mut self, states: &[f32], last: Option<u32>, cell_limit: f64) -> bool {
        self.best.cells = f64::INFINITY;
        for rule in [Rule::MessageCells, Rule::WeightedFill, Rule::Fill] {
            if dispatch!(Level::new(), _ => self.follow(rule, states, last, cell_limit)) {
                std::mem::swap(&mut self.best, &mut self.trial);
            }
            if self.best.cells <= CELLS_WORTH_A_RETRY * states.len() as f64 {
                break;
            }
        }
        self.best.cells.is_finite()
    }

    /// Makes `trial`, and gives up once it passes the limit or cannot beat `best`.
    #[inline(always)]
    fn follow(&mut self, rule: Rule, states: &[f32], last: Option<u32>, mut cell_limit: f64) -> bool {
        let Self { words, edges, remaining, keys, stale, trial, best } = self;
        let words = *words;
        remaining.clone_from(edges);
        trial.steps.clear();
        trial.neighbours.clear();
        trial.cells = 0.0;
        keys.clear();
        keys.resize(states.len(), 0);
        stale.clear();
        stale.resize(words, 0);
        (0..states.len()).for_each(|node| set(stale, node));
        for _ in 0..states.len() {
            for node in ones(stale) {
                let is_last = last == Some(node as u32);
                let score = if is_last { f32::INFINITY } else { score(rule, node, remaining, words, states) };
                keys[node] = u64::from(score.to_bits()) << 32 | node as u64;
            }
            let node = keys.iter().fold(ELIMINATED, |least, &key| least.min(key)) as u32 as usize;
            keys[node] = ELIMINATED;

            let start = trial.neighbours.len();
            let mut message_cells = 1.0;
            stale.copy_from_slice(&remaining[node * words..][..words]);
            for neighbour in ones(stale) {
                trial.neighbours.push(neighbour as u32);
                message_cells *= f64::from(states[neighbour]);
            }
            trial.steps.push((node as u32, trial.neighbours.len() as u32));
            trial.cells += message_cells * f64::from(states[node]);
            cell_limit -= message_cells;
            if cell_limit < 0.0 || trial.cells >= best.cells {
                return false;
            }

            let neighbours = &trial.neighbours[start..];
            let mut has_filled = false;
            for &neighbour in neighbours {
                let row = &mut remaining[neighbour as usize * words..][..words];
                set(row, neighbour as usize);
                for (word, &clique) in row.iter_mut().zip(&*stale) {
                    has_filled |= clique & !*word != 0;
                    *word |= clique;
                }
                clear(row, neighbour as usize);
                clear(row, node);
            }
            // A new edge changes the fill of every node that is next to both its ends.
            if has_filled && rule != Rule::MessageCells {
                for &neighbour in neighbours {
                    let row = &remaining[neighbour as usize * words..][..words];
                    stale.iter_mut().zip(row).for_each(|(word, &more)| *word |= more);
                }
            }
        }
        true
    }
}

#[inline(always)]
fn score(rule: Rule, node: usize, graph: &[u64], words: usize, states: &[f32]) -> f32 {
    let row = &graph[node * words..][..words];
    let (mut cells, mut fill) = (1.0, 0.0);
    for neighbour in ones(row) {
        cells *= states[neighbour];
        if rule == Rule::MessageCells {
            continue;
        }
        for (index, (&mine, &theirs)) in row.iter().zip(&graph[neighbour * words..]).enumerate() {
            // Each pair is met from its higher end.
            let strangers = [mine & !theirs];
            for other in ones(&strangers).map(|bit| 64 * index + bit).take_while(|&other| other < neighbour) {
                fill += if rule == Rule::Fill { 1.0 } else { states[neighbour] * states[other] };
            }
        }
    }
    let cells = f32::min(cells, f32::MAX);
    // The bits of a float rise with its logarithm, which makes a tie-breaker below 1.
    if rule == Rule::MessageCells { cells } else { fill + cells.to_bits() as f32 / u32::MAX as f32 }
}

#[inline(always)]
fn set(bits: &mut [u64], position: usize) {
    bits[position / 64] |= 1 << (position % 64);
}

#[inline(always)]
fn clear(bits: &mut [u64], position: usize) {
    bits[position / 64] &= !(1 << (position % 64));
}

/// The positions of the set bits, in order.
#[inline(always)]
fn ones(bits: &[u64]) -> impl Iterator<Item = usize> {
    let (mut word, mut next) = (0u64, 0);
    std::iter::from_fn(move || {
        while word == 0 {
            word = *bits.get(next)?;
            next += 1;
        }
        let position = 64 * (next - 1) + word.trailing_zeros() as usize;
        word &= word - 1;
        Some(position)
    })
}
