//! What a network remembers of the rows that it was fitted to.

use arcwright_schema::VariableId;

/// Each list has an entry for each child, in the order of its parents, or is empty if it was not measured.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Training {
    pub rows: u64,
    /// How strongly the rows support each arc; higher is stronger.
    pub arc_strengths: Vec<Vec<f64>>,
    /// The share of bootstrap samples whose graph has the arc.
    pub arc_confidences: Vec<Vec<f64>>,
}

impl Training {
    /// The strengths of the arcs into a variable, if they were measured.
    pub fn strengths(&self, child: VariableId) -> Option<&[f64]> {
        self.arc_strengths.get(child.index()).map(Vec::as_slice)
    }

    /// The confidences of the arcs into a variable, if they were measured.
    pub fn confidences(&self, child: VariableId) -> Option<&[f64]> {
        self.arc_confidences.get(child.index()).map(Vec::as_slice)
    }
}
