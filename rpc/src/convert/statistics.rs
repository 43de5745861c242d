//! Views, families and counts.

use arcwright_proto::v1;
use arcwright_schema::VariableId;
use arcwright_stats::{Addition, Condition, CountRequest, CountTable, Family, FamilyQuery, Fold, Neighbourhood, View};

use super::{Wire, from_wire_all, to_wire_all};
use crate::Result;

impl Wire for Condition {
    type Message = v1::view::Condition;

    fn to_wire(self) -> Self::Message {
        Self::Message { variable: self.variable.0, state: self.state.to_wire(), equal: self.equal }
    }

    fn from_wire(v1::view::Condition { variable, state, equal }: Self::Message) -> Result<Self> {
        Ok(Self { variable: VariableId(variable), state: Wire::from_wire(state)?, equal })
    }
}

impl Wire for View {
    type Message = v1::View;

    fn to_wire(self) -> v1::View {
        let fold =
            self.fold.map(|Fold { seed, count, index, held_out }| v1::view::Fold { seed, count, index, held_out });
        v1::View { conditions: to_wire_all(self.conditions), complete_in: to_wire_all(self.complete_in), fold }
    }

    fn from_wire(view: v1::View) -> Result<Self> {
        let fold =
            view.fold.map(|v1::view::Fold { seed, count, index, held_out }| Fold { seed, count, index, held_out });
        Ok(Self { conditions: from_wire_all(view.conditions)?, complete_in: from_wire_all(view.complete_in)?, fold })
    }
}

impl Wire for FamilyQuery {
    type Message = v1::FamilyQuery;

    fn to_wire(self) -> Self::Message {
        let parents = to_wire_all(self.family.parents().iter().copied());
        Self::Message { child: self.family.child().0, parents, with_additions: self.with_additions }
    }

    fn from_wire(v1::FamilyQuery { child, parents, with_additions }: Self::Message) -> Result<Self> {
        Ok(Self { family: Family::new(VariableId(child), parents.into_iter().map(VariableId)), with_additions })
    }
}

impl Wire for Neighbourhood {
    type Message = v1::Neighbourhood;

    fn to_wire(self) -> Self::Message {
        let Self { score, removal_gains, additions, held_back } = self;
        let (added_parents, addition_gains) = additions.iter().map(|it| (it.parent.0, it.gain)).unzip();
        Self::Message { score, removal_gains, added_parents, addition_gains, held_back }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let v1::Neighbourhood { score, removal_gains, added_parents, addition_gains, held_back } = message;
        let additions = added_parents.into_iter().zip(addition_gains);
        let additions = additions.map(|(parent, gain)| Addition { parent: VariableId(parent), gain }).collect();
        Ok(Self { score, removal_gains, additions, held_back })
    }
}

impl Wire for CountRequest {
    type Message = v1::CountRequest;

    fn to_wire(self) -> Self::Message {
        let (first_candidate, end_candidate) = (self.candidates.start as u32, self.candidates.end as u32);
        Self::Message { variables: to_wire_all(self.variables), first_candidate, end_candidate }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let candidates = message.first_candidate as usize..message.end_candidate as usize;
        Ok(Self { variables: from_wire_all(message.variables)?, candidates })
    }
}

impl Wire for CountTable<u32> {
    type Message = v1::CountTable;

    fn to_wire(self) -> Self::Message {
        let Self { cells, totals, columns, counts } = self;
        Self::Message { cells, totals, first_column: columns.start as u32, end_column: columns.end as u32, counts }
    }

    fn from_wire(v1::CountTable { cells, totals, first_column, end_column, counts }: Self::Message) -> Result<Self> {
        Ok(Self { cells, totals, columns: first_column as usize..end_column as usize, counts })
    }
}
