//! Where the boxes and lines of a drawing go: in layers, down or across.

use graphlay::{
    Direction, Effort, GraphBuilder, Layout, LayoutError, LayoutOptions, Point, PortSides, RoutingStyle, Size,
};

use super::{Drawing, visible};

const BOX_HEIGHT: f64 = 30.0;
const BOX_PADDING: f64 = 20.0;
const LONGEST_LABEL: usize = 32;

/// Larger graphs get fewer passes against crossings.
const THOROUGH_ARCS: usize = 400;

/// Beyond these a picture is a blot, and slow to lay out. A long arc has a waypoint in each layer that it crosses.
const MAX_ARCS: usize = 1500;
const MAX_WAYPOINTS: usize = 4000;

pub(crate) struct LaidOut<'a> {
    pub(super) drawing: Drawing<'a>,
    pub(super) layout: Layout,
    /// Says what was left out.
    pub notice: Option<String>,
}

pub(super) fn label(name: &str) -> String {
    match name.char_indices().nth(LONGEST_LABEL) {
        Some((end, _)) => visible(&name[..end]) + "…",
        None => visible(name),
    }
}

/// A little more than the text takes in the usual sans-serif fonts at 13 pixels.
pub(super) fn text_width(text: &str) -> f64 {
    let width = |letter: char| match letter {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | 'I' | ' ' | '.' | ',' | '-' => 5.0,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '\u{2000}'.. => 13.0,
        _ if letter.is_uppercase() => 9.5,
        _ => 8.0,
    };
    text.chars().map(width).sum()
}

impl<'a> Drawing<'a> {
    /// Keeps as many of the widest arcs as a picture can hold.
    pub fn lay_out(mut self) -> Result<LaidOut<'a>, LayoutError> {
        let count = self.arcs.len();
        self.arcs.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        self.arcs.truncate(MAX_ARCS);
        let layout = loop {
            match self.layout() {
                Err(LayoutError::TooLarge { .. }) if !self.arcs.is_empty() => {
                    self.arcs.truncate(self.arcs.len() * 3 / 4)
                }
                layout => break layout?,
            }
        };
        let shown = self.arcs.len();
        let notice = format!("the picture has room for the {shown} widest of {count} arcs; a .dot file has them all");
        Ok(LaidOut { drawing: self, layout, notice: (shown < count).then_some(notice) })
    }

    /// Boxes are wide, so layers go down the page unless they are few or crowded.
    fn direction(&self) -> Direction {
        const FEW_LAYERS: usize = 5;
        let crowded_layers = self.nodes.len().isqrt().max(FEW_LAYERS);
        let mut has_long_path = vec![true; self.nodes.len()];
        for _ in 0..crowded_layers {
            let before = std::mem::replace(&mut has_long_path, vec![false; self.nodes.len()]);
            self.arcs.iter().for_each(|arc| has_long_path[arc.child] |= before[arc.parent]);
        }
        if has_long_path.contains(&true) { Direction::TopBottom } else { Direction::LeftRight }
    }

    fn layout(&self) -> Result<Layout, LayoutError> {
        let mut graph = GraphBuilder::new();
        let sizes = self.nodes.iter().map(|(name, _)| Size::new(text_width(&label(name)) + BOX_PADDING, BOX_HEIGHT));
        let nodes: Vec<_> = sizes.map(|size| graph.add_box(size)).collect();
        for arc in &self.arcs {
            graph.connect(nodes[arc.parent], nodes[arc.child]);
        }
        let mut options = LayoutOptions::layered_default();
        options.routing.style = RoutingStyle::Diagonal;
        options.routing.port_sides = PortSides::FacingOnly;
        options.direction = self.direction();
        options.limits.max_dummies = Some(MAX_WAYPOINTS);
        let layer_gap = if options.direction == Direction::TopBottom { 38.0 } else { 70.0 };
        let spacing = &mut options.spacing;
        (spacing.layer_gap, spacing.node_gap, spacing.dummy_gap, spacing.isolated_gap) = (layer_gap, 16.0, 9.0, 16.0);
        (spacing.port_gap, spacing.port_stroke_clear) = (7.0, 4.0);
        spacing.isolated_max_columns = (self.nodes.len() / 4).isqrt().max(4);
        if self.arcs.len() > THOROUGH_ARCS {
            options.effort = Effort::Fast;
        }
        graphlay::layout(&graph.build(), &options)
    }
}

/// An SVG path along a route, with its corners rounded.
pub(super) fn path(points: &[Point]) -> String {
    const RADIUS: f64 = 14.0;
    let at = |point: Point| format!("{:.1} {:.1}", point.x, point.y);
    let towards = |corner: Point, other: Point| {
        let share = (RADIUS / (other.x - corner.x).hypot(other.y - corner.y)).min(0.5);
        at(Point { x: corner.x + share * (other.x - corner.x), y: corner.y + share * (other.y - corner.y) })
    };
    let [first, .., last] = *points else { return String::new() };
    let corners = points.array_windows().map(|&[before, corner, after]| {
        format!("L{}Q{} {}", towards(corner, before), at(corner), towards(corner, after))
    });
    format!("M{}{}L{}", at(first), corners.collect::<String>(), at(last))
}
