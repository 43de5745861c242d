//! A graph to be drawn: a model's, or two graphs as one.

mod dot;
mod layout;
mod svg;

use arcwright_model::Structure;
use arcwright_schema::VariableId;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

pub(crate) use layout::LaidOut;

use crate::sample::Sample;
use crate::{ChangedArc, Comparison, NamedArc};

pub(crate) struct Drawing<'a> {
    nodes: Vec<(&'a str, Kind)>,
    arcs: Vec<DrawnArc>,
    key: Vec<KeyLine>,
}

/// What a colour stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    Added,
    Lost,
    Reversed,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Plain, Self::Added, Self::Lost, Self::Reversed];

    /// From the palette of Okabe and Ito, which colour-blind readers can tell apart.
    fn colour(self) -> &'static str {
        match self {
            Self::Plain => "#66707c",
            Self::Added => "#0072b2",
            Self::Lost => "#d55e00",
            Self::Reversed => "#cc79a7",
        }
    }
}

struct DrawnArc {
    parent: usize,
    child: usize,
    kind: Kind,
    /// From 0 to 1.
    weight: f64,
    is_dashed: bool,
    note: String,
}

impl DrawnArc {
    fn width(&self) -> f64 {
        1.0 + 3.0 * self.weight
    }
}

/// A line of a picture's key.
struct KeyLine {
    kind: Kind,
    is_dashed: bool,
    words: &'static str,
}

impl<'a> Drawing<'a> {
    /// The sample, if there is one, gives the strengths that the model does not record.
    pub fn of_structure(structure: &'a Structure, sample: Option<&Sample>) -> Self {
        let names = structure.names();
        let dag = structure.dag_over(&names);
        let reversible: HashSet<_> = dag.reversible_arcs().into_iter().collect();
        let arcs: Vec<_> = dag.arcs().collect();
        let measured: Vec<_> =
            arcs.par_iter().map(|&arc| sample.map(|it| strength(it, arc)).unwrap_or_default()).collect();
        let strongest = measured.iter().map(|(strength, _)| *strength).fold(f64::MIN_POSITIVE, f64::max);
        let arcs = arcs.iter().zip(measured).map(|(arc, (strength, note))| {
            let is_dashed = reversible.contains(arc);
            let note =
                if is_dashed { [note, "the data cannot tell its direction".to_owned()].join("\n") } else { note };
            let weight = (strength.max(0.0) / strongest).sqrt();
            DrawnArc { parent: arc.0.index(), child: arc.1.index(), kind: Kind::Plain, weight, is_dashed, note }
        });
        let key = [
            (sample.is_some() && dag.arcs().next().is_some(), false, "a wider arc is stronger"),
            (!reversible.is_empty(), true, "the data cannot tell the direction"),
        ];
        let key = key.into_iter().filter(|line| line.0).map(|(_, is_dashed, words)| KeyLine {
            kind: Kind::Plain,
            is_dashed,
            words,
        });
        Self {
            nodes: names.into_iter().map(|name| (name, Kind::Plain)).collect(),
            arcs: arcs.collect(),
            key: key.collect(),
        }
    }

    pub fn of_comparison(comparison: &'a Comparison) -> Self {
        let Comparison { variables, only_in_first, only_in_second, shared, added, lost, reversed, .. } = comparison;
        let nodes = [(variables, Kind::Plain), (only_in_first, Kind::Lost), (only_in_second, Kind::Added)];
        let nodes = nodes.into_iter().flat_map(|(names, kind)| names.iter().map(move |name| (name.as_str(), kind)));
        let positions: HashMap<&str, usize> = variables.iter().map(String::as_str).zip(0..).collect();
        let drawn = |NamedArc { parent, child }: &NamedArc, kind, weight, is_dashed, note| {
            let (&parent, &child) = positions.get(&**parent).zip(positions.get(&**child))?;
            Some(DrawnArc { parent, child, kind, weight, is_dashed, note })
        };
        let mut arcs: Vec<_> =
            shared.iter().filter_map(|it| drawn(it, Kind::Plain, 0.0, false, "in both".to_owned())).collect();
        let mut key = vec![KeyLine { kind: Kind::Plain, is_dashed: false, words: "in both" }];
        for (changes, kind, words) in [
            (added, Kind::Added, "only in the second"),
            (lost, Kind::Lost, "only in the first"),
            (reversed, Kind::Reversed, "reversed, drawn as in the second"),
        ] {
            key.push(KeyLine { kind, is_dashed: false, words });
            arcs.extend(changes.iter().filter_map(|ChangedArc { arc, verdict, .. }| {
                let weight = if verdict.is_explained() { 0.1 } else { 0.7 };
                drawn(arc, kind, weight, verdict.is_explained(), format!("{words}\n{}", verdict.words()))
            }));
        }
        if arcs.iter().any(|arc| arc.is_dashed) {
            key.push(KeyLine { kind: Kind::Plain, is_dashed: true, words: "dashed: no sign that the domains differ" });
        }
        Self { nodes: nodes.collect(), arcs, key }
    }
}

/// What the rows said of an arc when the model was fitted, or else its information; and that in words.
fn strength(sample: &Sample, (parent, child): (VariableId, VariableId)) -> (f64, String) {
    let position = sample.network.dag().parents(child).iter().position(|&other| other == parent);
    let recorded = |values: Option<&[f64]>| values?.get(position?).copied();
    let training = sample.network.training();
    let (strength, mut note) = match recorded(training.and_then(|it| it.strengths(child))) {
        Some(strength) => (strength, format!("strength {strength:.3}")),
        None => {
            let nats = sample.arc_information(parent, child).nats;
            (nats, format!("information {nats:.3} nats"))
        }
    };
    if let Some(confidence) = recorded(training.and_then(|it| it.confidences(child))) {
        note.push_str(&format!(", confidence {confidence:.2}"));
    }
    (strength, note)
}

/// The text with a picture in place of each control character, which XML cannot hold and a reader cannot see.
pub(crate) fn visible(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let shown = |letter| match letter {
        ..' ' => char::from_u32(CONTROL_PICTURES + u32::from(letter)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    text.chars().map(shown).collect()
}
