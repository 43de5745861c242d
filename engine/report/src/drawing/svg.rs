//! A drawing as SVG, alone or inside a page.

use graphlay::{Layout, Placement};
use maud::{Markup, html};

use super::layout::{label, path, text_width};
use super::{DrawnArc, KeyLine, Kind, LaidOut, visible};

const MARGIN: f64 = 16.0;
const KEY_LINE_HEIGHT: f64 = 20.0;
const KEY_INDENT: f64 = 40.0;
const DASHES: &str = "7 4";

impl LaidOut<'_> {
    /// A file of its own, with the key beneath the graph.
    pub fn svg_file(&self) -> String {
        self.svg(&self.drawing.key).into_string() + "\n"
    }

    /// The graph and its key, apart, so that a page can move one and not the other.
    pub fn svg_parts(&self) -> (Markup, Markup) {
        let (width, height) = key_size(&self.drawing.key);
        (self.svg(&[]), html! { svg #key width=(width) height=(height) font-size="12" { (key(&self.drawing.key)) } })
    }

    fn svg(&self, key_lines: &[KeyLine]) -> Markup {
        let Layout { nodes, edges, bounds, .. } = &self.layout;
        let (key_width, key_height) = key_size(key_lines);
        let (left, top) = ((bounds.min.x - MARGIN).floor(), (bounds.min.y - MARGIN).floor());
        let width = (bounds.width().max(key_width) + 2.0 * MARGIN).ceil();
        let height = (bounds.height() + key_height + 3.0 * MARGIN).ceil();
        html! {
            svg #graph xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                viewBox={ (left) " " (top) " " (width) " " (height) }
                font-family="Helvetica, Arial, sans-serif" font-size="13" {
                defs { @for kind in Kind::ALL { (arrowhead(kind)) } }
                rect x=(left) y=(top) width=(width) height=(height) fill="#fff" {}
                g fill="none" { @for (arc, route) in self.drawing.arcs.iter().zip(edges) { (self.arc(arc, path(&route.points))) } }
                g text-anchor="middle" { @for (index, place) in nodes.iter().enumerate() { (self.node(index, place)) } }
                g transform={ "translate(" (left + MARGIN) " " ((bounds.max.y + MARGIN).round()) ")" } font-size="12" {
                    (key(key_lines))
                }
            }
        }
    }

    fn arc(&self, arc: &DrawnArc, path: String) -> Markup {
        let name = |node: usize| visible(self.drawing.nodes[node].0);
        html! {
            path.arc data-parent=(arc.parent) data-child=(arc.child) d=(path) stroke=(arc.kind.colour())
                stroke-width=(format!("{:.1}", arc.width())) stroke-dasharray=[arc.is_dashed.then_some(DASHES)]
                marker-end={ "url(#head" (arc.kind as u8) ")" } {
                title { (name(arc.parent)) " → " (name(arc.child)) "\n" (arc.note.trim()) }
            }
        }
    }

    fn node(&self, index: usize, Placement { center, size, .. }: &Placement) -> Markup {
        let (name, kind) = self.drawing.nodes[index];
        html! {
            g.node transform=(format!("translate({:.1} {:.1})", center.x, center.y)) {
                title { (visible(name)) }
                rect x=(-size.width / 2.0) y=(-size.height / 2.0) width=(size.width) height=(size.height) rx="6" fill="#f1f5f9"
                    stroke=(kind.colour()) stroke-width=[(kind != Kind::Plain).then_some(2.5)] {}
                text y="4.5" fill="#111827" { (label(name)) }
            }
        }
    }
}

fn arrowhead(kind: Kind) -> Markup {
    html! {
        marker id={ "head" (kind as u8) } markerUnits="userSpaceOnUse" markerWidth="12" markerHeight="10"
            refX="9" refY="5" orient="auto" { path d="M0 0L12 5L0 10z" fill=(kind.colour()) {} }
    }
}

fn key_size(lines: &[KeyLine]) -> (f64, f64) {
    let widths = lines.iter().map(|line| KEY_INDENT + text_width(line.words));
    (widths.fold(0.0, f64::max), lines.len() as f64 * KEY_LINE_HEIGHT)
}

fn key(lines: &[KeyLine]) -> Markup {
    html! {
        @for (index, line) in lines.iter().enumerate() {
            @let middle = (index as f64 + 0.5) * KEY_LINE_HEIGHT;
            path d={ "M0 " (middle) "h30" } stroke=(line.kind.colour()) stroke-width="2.5"
                stroke-dasharray=[line.is_dashed.then_some(DASHES)] {}
            text x=(KEY_INDENT) y=(middle + 4.0) fill="#374151" { (line.words) }
        }
    }
}
