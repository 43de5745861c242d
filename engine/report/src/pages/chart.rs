//! Learning curves: a figure against the training size, with a line for each learner.

use maud::{Markup, html};

use crate::study::Summary;

const SIZE: (f64, f64) = (520.0, 300.0);
/// The plot's left, right, top and bottom edges.
const EDGES: [f64; 4] = [56.0, 510.0, 10.0, 256.0];
/// How far apart the learners' marks stand at one size, so that their whiskers do not hide each other.
const DODGE: f64 = 6.0;

/// A figure and its spread.
pub(super) type Measure = fn(&Summary) -> Option<(f64, f64)>;

/// A transfer learner has a darker shade than the learner that it is set against.
fn colour(algorithm: &str) -> &'static str {
    match algorithm {
        "k2" => "#e69f00",
        "k2-transfer" => "#d55e00",
        "dag" => "#56b4e9",
        "dag-transfer" => "#0072b2",
        "adapt" => "#009e73",
        _ => "#66707c",
    }
}

fn learners(summary: &[Summary]) -> Vec<&str> {
    let is_first = |index: usize| summary[..index].iter().all(|it| it.algorithm != summary[index].algorithm);
    (0..summary.len()).filter(|&index| is_first(index)).map(|index| summary[index].algorithm.as_str()).collect()
}

pub(super) fn key(summary: &[Summary]) -> Markup {
    html! { p.key { @for name in learners(summary) { span { i style={ "background:" (colour(name)) } {} (name) } } } }
}

/// Round values that enclose the range, and the decimals that they need.
fn ticks(low: f64, high: f64) -> (Vec<f64>, usize) {
    let rough = (high - low).max(1e-3) / 6.0;
    let power = 10f64.powf(rough.log10().floor());
    let step = power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0);
    let (first, last) = ((low / step).floor() as i64, (high / step).ceil() as i64);
    (
        (first..=last.max(first + 1)).map(|index| index as f64 * step).collect(),
        (-step.log10().floor()).max(0.0) as usize,
    )
}

pub(super) fn chart(title: &str, summary: &[Summary], measure: Measure) -> Markup {
    let finite = |it| measure(it).filter(|(mean, spread)| (mean + spread).is_finite());
    let mut marks: Vec<_> =
        summary.iter().filter_map(|it| finite(it).map(|(mean, spread)| (it, mean, spread))).collect();
    marks.sort_by_key(|(it, ..)| it.rows);
    let mut sizes: Vec<u64> = marks.iter().map(|(it, ..)| it.rows).collect();
    sizes.dedup();
    let (Some(&least), Some(&most)) = (sizes.first(), sizes.last()) else { return html! {} };
    let ends = || marks.iter().flat_map(|(_, mean, spread)| [mean - spread, mean + spread]);
    let (ticks, decimals) = ticks(ends().fold(f64::MAX, f64::min), ends().fold(f64::MIN, f64::max));

    let [left, right, top, bottom] = EDGES;
    let x = |rows: u64| {
        let share =
            if least == most { 0.5 } else { (rows as f64 / least as f64).ln() / (most as f64 / least as f64).ln() };
        (left + 30.0 + share * (right - left - 60.0)).round()
    };
    let y = |value: f64| (bottom - (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]) * (bottom - top)).round();
    let learners = learners(summary);
    html! {
        figure {
            figcaption { (title) }
            svg.chart viewBox={ "0 0 " (SIZE.0) " " (SIZE.1) } role="img" aria-label=(title) {
                @for &tick in &ticks {
                    path.grid d={ "M" (left) " " (y(tick)) "H" (right) } {}
                    text x=(left - 8.0) y=(y(tick) + 4.0) text-anchor="end" { (format!("{tick:.decimals$}")) }
                }
                @for &size in &sizes { text x=(x(size)) y=(bottom + 18.0) text-anchor="middle" { (size) } }
                text x=((left + right) / 2.0) y=(bottom + 38.0) text-anchor="middle" { "training rows" }
                @for (index, &name) in learners.iter().enumerate() {
                    @let shift = DODGE * (index as f64 - (learners.len() - 1) as f64 / 2.0);
                    @let own = || marks.iter().filter(|(it, ..)| it.algorithm == name);
                    g stroke=(colour(name)) fill=(colour(name)) {
                        polyline stroke-dasharray=[(name == "source").then_some("5 4")]
                            points={ @for (it, mean, _) in own() { (x(it.rows) + shift) "," (y(*mean)) " " } } {}
                        @for (it, mean, spread) in own() {
                            path d={ "M" (x(it.rows) + shift) " " (y(mean - spread)) "V" (y(mean + spread)) } {}
                            circle cx=(x(it.rows) + shift) cy=(y(*mean)) r="3" {
                                title { (name) ", " (it.rows) " rows: " (format!("{mean:.3}")) }
                            }
                        }
                    }
                }
            }
        }
    }
}
