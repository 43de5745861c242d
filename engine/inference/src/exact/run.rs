//! Does the arithmetic of a plan.

use arcwright_schema::VariableId;

use super::plan::{Bucket, Plan, SliceAxis};
use super::{Number, Weight};
use crate::CompiledModel;

/// The weights of one plan's factors. Its buffers serve case after case.
pub(crate) struct Run<W> {
    weights: Vec<W>,
    /// Laid out as `weights`. At a message: the joint weight of the evidence and each of the message's cells.
    beliefs: Vec<W>,
    /// A weight for each state of the variable in hand.
    marginal: Vec<W>,
    positions: Vec<usize>,
    counters: Vec<usize>,
}

impl<W> Default for Run<W> {
    fn default() -> Self {
        Self { weights: vec![], beliefs: vec![], marginal: vec![], positions: vec![], counters: vec![] }
    }
}

/// Evaluates `$body` with `$positions` as a place for each factor of a bucket. If `UNROLLED`, then for the usual
/// numbers of factors that is an array, so that the loops over them unroll and the positions stay in registers.
macro_rules! with_positions {
    ($factors:expr, $spare:expr, |$positions:ident| $body:expr) => {
        with_positions!($factors, $spare, $positions, $body, 1 2 3 4)
    };
    ($factors:expr, $spare:expr, $positions:ident, $body:expr, $($count:literal)*) => {
        match $factors {
            $($count if UNROLLED => {
                let $positions = &mut [0; $count][..];
                $body
            })*
            count => {
                $spare.resize(count, 0);
                let $positions = &mut $spare[..];
                $body
            }
        }
    };
}

/// Evaluates `$body` for runs of states that cover a variable's, each with its `$start` and a constant `$width`. If
/// `UNROLLED`, the runs are as wide as vectors.
macro_rules! in_pieces {
    ($states:expr, |$start:ident, $width:ident| $body:expr) => {
        let mut $start = 0;
        in_pieces!($states, $start, $width, $body, 4 2 1);
    };
    ($states:expr, $start:ident, $width:ident, $body:expr, $($size:literal)*) => {$(
        while (UNROLLED || $size == 1) && $states - $start >= $size {
            const $width: usize = $size;
            $body;
            $start += $size;
        }
    )*};
}

impl<W: Weight> Run<W> {
    /// Copies in the plan's slices of the model's tables.
    pub fn load_tables(&mut self, model: &CompiledModel, plan: &Plan) {
        grow(&mut self.weights, plan.weights);
        for slice in &plan.slices {
            let table = &model.network.table(slice.table)[slice.first_cell..];
            copy_slice(table, &plan.slice_axes[slice.axes.clone()], &mut self.weights[slice.offset..]);
        }
    }

    /// The weights from the start of the evidence's likelihood number `index`.
    pub fn likelihood(&mut self, plan: &Plan, index: usize) -> &mut [W] {
        &mut self.weights[plan.likelihoods[index]..]
    }

    /// The first pass: each bucket makes its message, with `combine` over its variable's states. `UNROLLED` code suits
    /// weights that are not vectors themselves.
    #[inline(always)]
    pub fn collect<const UNROLLED: bool>(&mut self, plan: &Plan, combine: impl Fn(W, W) -> W) {
        for bucket in &plan.buckets {
            let (weights, message) = self.weights[..bucket.message.end].split_at_mut(bucket.message.start);
            with_positions!(bucket.factors, self.positions, |positions| {
                let mut walk = Walk::start(plan, bucket, positions, &mut self.counters);
                for cell in message {
                    *cell = W::of(0.0);
                    in_pieces!(bucket.states, |start, WIDTH| {
                        *cell = combine(*cell, reduce(walk.product::<W, WIDTH>(weights, start), &combine));
                    });
                    walk.advance();
                }
            });
        }
    }

    /// After the first pass, the weight of each connected part of the plan.
    pub fn totals(&self, plan: &Plan) -> impl Iterator<Item = W> {
        plan.buckets.iter().filter(|bucket| bucket.scope.is_empty()).map(|root| self.weights[root.message.start])
    }

    /// The second pass, after a first that summed: reports each hidden target's posterior.
    #[inline(always)]
    pub fn distribute<const UNROLLED: bool>(&mut self, plan: &Plan, mut report: impl FnMut(VariableId, &[W])) {
        grow(&mut self.beliefs, plan.weights);
        for bucket in plan.buckets.iter().filter(|bucket| bucket.leads_to_target()) {
            if bucket.scope.is_empty() {
                self.beliefs[bucket.message.start] = self.weights[bucket.message.start];
            } else {
                self.beliefs[bucket.message.clone()].fill(W::of(0.0));
            }
        }
        for bucket in plan.buckets.iter().rev().filter(|bucket| bucket.leads_to_target()) {
            let (beliefs, own_beliefs) = self.beliefs[..bucket.message.end].split_at_mut(bucket.message.start);
            let (weights, to_targets) = (&self.weights[..], bucket.factors_to_targets);
            self.marginal.clear();
            self.marginal.resize(bucket.states, W::of(0.0));
            let marginal = &mut self.marginal[..bucket.states];
            with_positions!(bucket.factors, self.positions, |positions| {
                let mut walk = Walk::start(plan, bucket, positions, &mut self.counters);
                for (belief, &sent) in own_beliefs.iter().zip(&weights[bucket.message.clone()]) {
                    let outside = belief.over(sent);
                    in_pieces!(bucket.states, |start, WIDTH| {
                        let mut joint = walk.product::<W, WIDTH>(weights, start);
                        joint.iter_mut().for_each(|weight| *weight = weight.times(outside));
                        add(&mut marginal[start..], joint);
                        for (factor, position) in walk.positions.iter().enumerate() {
                            if factor < to_targets {
                                add(&mut beliefs[position + start..], joint);
                            }
                        }
                    });
                    walk.advance();
                }
            });
            if bucket.is_target {
                normalise(marginal);
                report(bucket.variable, marginal);
            }
        }
    }
}

impl<W: Number> Run<W> {
    /// After the first pass, gives each hidden variable the state that `pick` takes from its distribution given the
    /// ones picked before. After a pass of sums that is an exact draw; after one of maxima, the best completion.
    pub fn trace(&self, plan: &Plan, states: &mut [u16], mut pick: impl FnMut(&[f64]) -> u16) {
        let (mut weights, mut probabilities) = (Vec::new(), Vec::new());
        for bucket in plan.buckets.iter().rev() {
            let layout = &plan.layouts[bucket.layout..];
            weights.clear();
            weights.resize(bucket.states, W::of(1.0));
            for factor in 0..bucket.factors {
                let mut position = layout[factor];
                for (axis, (variable, _)) in plan.scopes[bucket.scope.clone()].iter().enumerate() {
                    position += usize::from(states[variable.index()]) * layout[(1 + axis) * bucket.factors + factor];
                }
                weights.iter_mut().zip(&self.weights[position..]).for_each(|(weight, &by)| *weight = weight.times(by));
            }
            normalise(&mut weights);
            probabilities.clear();
            probabilities.extend(weights.iter().map(|weight| weight.to_f64()));
            states[bucket.variable.index()] = pick(&probabilities);
        }
    }
}

/// Steps through the cells of a bucket's message, and keeps each factor's position in step.
struct Walk<'a> {
    positions: &'a mut [usize],
    scope_strides: &'a [usize],
    scope: &'a [(VariableId, usize)],
    counters: &'a mut [usize],
}

impl<'a> Walk<'a> {
    #[inline(always)]
    fn start(plan: &'a Plan, bucket: &Bucket, positions: &'a mut [usize], counters: &'a mut Vec<usize>) -> Self {
        let (offsets, scope_strides) = plan.layouts[bucket.layout..].split_at(positions.len());
        positions.copy_from_slice(offsets);
        // A whole walk leaves every counter at 0 again.
        if counters.len() < bucket.scope.len() {
            counters.resize(bucket.scope.len(), 0);
        }
        Self { positions, scope_strides, scope: &plan.scopes[bucket.scope.clone()], counters }
    }

    /// The product of the factors, for `WIDTH` states from `start`.
    #[inline(always)]
    fn product<W: Weight, const WIDTH: usize>(&self, weights: &[W], start: usize) -> [W; WIDTH] {
        let mut product = [W::of(1.0); WIDTH];
        for position in &*self.positions {
            let factor = &weights[position + start..position + start + WIDTH];
            product.iter_mut().zip(factor).for_each(|(weight, &by)| *weight = weight.times(by));
        }
        product
    }

    #[inline(always)]
    fn advance(&mut self) {
        let factors = self.positions.len();
        for (axis, (counter, &(_, states))) in self.counters.iter_mut().zip(self.scope).enumerate() {
            let moves = self.positions.iter_mut().zip(&self.scope_strides[axis * factors..][..factors]);
            if *counter + 1 < states {
                *counter += 1;
                moves.for_each(|(position, stride)| *position += stride);
                return;
            }
            moves.for_each(|(position, stride)| *position -= *counter * stride);
            *counter = 0;
        }
    }
}

/// Combines halves, which vectors do in one step.
#[inline(always)]
fn reduce<W: Weight, const WIDTH: usize>(mut weights: [W; WIDTH], combine: impl Fn(W, W) -> W) -> W {
    for level in (0..WIDTH.ilog2()).rev() {
        for index in 0..1 << level {
            weights[index] = combine(weights[index], weights[index + (1 << level)]);
        }
    }
    weights[0]
}

#[inline(always)]
fn add<W: Weight, const WIDTH: usize>(sums: &mut [W], terms: [W; WIDTH]) {
    sums[..WIDTH].iter_mut().zip(terms).for_each(|(sum, term)| *sum = sum.plus(term));
}

#[inline(always)]
fn normalise<W: Weight>(weights: &mut [W]) {
    let mut total = W::of(0.0);
    for &weight in &*weights {
        total = total.plus(weight);
    }
    for weight in weights {
        *weight = weight.over(total);
    }
}

fn grow<W: Weight>(weights: &mut Vec<W>, length: usize) {
    if weights.len() < length {
        weights.resize(length, W::of(0.0));
    }
}

/// Copies the cells that `axes` reach to the start of `out`, and returns how many there are.
fn copy_slice<W: Weight>(table: &[f64], axes: &[SliceAxis], out: &mut [W]) -> usize {
    match *axes {
        [] => 0,
        [SliceAxis { states, stride, .. }] => {
            for (state, weight) in out[..states].iter_mut().enumerate() {
                *weight = W::of(table[state * stride]);
            }
            states
        }
        [ref inner @ .., SliceAxis { states, stride, .. }] => {
            (0..states).fold(0, |done, state| done + copy_slice(&table[state * stride..], inner, &mut out[done..]))
        }
    }
}
