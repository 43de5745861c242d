//! Views, families and counts.

use std::sync::Arc;

use arcwright_inference::Judgement;
use arcwright_learning::{Completion, Selection};
use arcwright_model::{Model, Network};
use arcwright_proto::v1;
use arcwright_schema::VariableId;
use arcwright_stats::{
    Addition, Additions, Condition, CountRequest, Family, FamilyQuery, Neighbourhood, PackedTable, Sample, View,
};

use super::{Wire, from_wire_all, known, malformed, to_wire_all};
use crate::Result;

impl Wire for Condition {
    type Message = v1::selection::Condition;

    fn to_wire(self) -> Self::Message {
        Self::Message { variable: self.variable.0, state: self.state.to_wire(), equal: self.equal }
    }

    fn from_wire(v1::selection::Condition { variable, state, equal }: Self::Message) -> Result<Self> {
        Ok(Self { variable: VariableId(variable), state: Wire::from_wire(state)?, equal })
    }
}

impl Wire for Sample {
    type Message = v1::selection::Sample;

    fn to_wire(self) -> Self::Message {
        Self::Message {
            seed: self.seed,
            first_ticket: self.tickets.start,
            end_ticket: self.tickets.end,
            inside: self.inside,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self { seed: message.seed, tickets: message.first_ticket..message.end_ticket, inside: message.inside })
    }
}

/// As our own model file.
impl Wire for Arc<Network> {
    type Message = String;

    fn to_wire(self) -> String {
        Model::Network(self).to_wire()
    }

    fn from_wire(file: String) -> Result<Self> {
        Ok(Model::from_wire(file)?.into_network()?)
    }
}

impl Wire for Completion {
    type Message = v1::selection::Completion;

    fn to_wire(self) -> Self::Message {
        let Self { network, seed, draw_bits, run, round } = self;
        Self::Message { network: network.to_wire(), seed, draw_bits, run, round }
    }

    fn from_wire(v1::selection::Completion { network, seed, draw_bits, run, round }: Self::Message) -> Result<Self> {
        Ok(Self { network: Wire::from_wire(network)?, seed, draw_bits: draw_bits.min(8), run, round })
    }
}

impl Wire for Selection {
    type Message = v1::Selection;

    fn to_wire(self) -> v1::Selection {
        let View { conditions, complete_in, incomplete_in, samples, unweighted, resample, cache_tag } = self.view;
        v1::Selection {
            conditions: to_wire_all(conditions),
            complete_in: to_wire_all(complete_in),
            incomplete_in: to_wire_all(incomplete_in),
            samples: to_wire_all(samples),
            unweighted,
            resample,
            cache_tag,
            completion: self.completion.map(Wire::to_wire),
        }
    }

    fn from_wire(message: v1::Selection) -> Result<Self> {
        let view = View {
            conditions: from_wire_all(message.conditions)?,
            complete_in: from_wire_all(message.complete_in)?,
            incomplete_in: from_wire_all(message.incomplete_in)?,
            samples: from_wire_all(message.samples)?,
            unweighted: message.unweighted,
            resample: message.resample,
            cache_tag: message.cache_tag,
        };
        Ok(Self { view, completion: message.completion.map(Wire::from_wire).transpose()? })
    }
}

impl Wire for FamilyQuery {
    type Message = v1::FamilyQuery;

    fn to_wire(self) -> Self::Message {
        let additions = match self.additions {
            Additions::None => v1::Additions::Unspecified,
            Additions::Gaining => v1::Additions::Gaining,
            Additions::All => v1::Additions::All,
        };
        let parents = to_wire_all(self.family.parents().iter().copied());
        Self::Message { child: self.family.child().0, parents, additions: additions.into() }
    }

    fn from_wire(v1::FamilyQuery { child, parents, additions }: Self::Message) -> Result<Self> {
        let additions = match known("choice of additions", additions)? {
            v1::Additions::Unspecified => Additions::None,
            v1::Additions::Gaining => Additions::Gaining,
            v1::Additions::All => Additions::All,
        };
        Ok(Self { family: Family::new(VariableId(child), parents.into_iter().map(VariableId)), additions })
    }
}

impl Wire for Judgement {
    type Message = String;

    fn to_wire(self) -> String {
        serde_json::to_string(&self).expect("it holds only whole numbers")
    }

    fn from_wire(json: String) -> Result<Self> {
        serde_json::from_str(&json).map_err(malformed)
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

impl Wire for PackedTable {
    type Message = v1::CountTable;

    fn to_wire(self) -> Self::Message {
        let Self { cells, totals, columns, counts } = self;
        Self::Message {
            cells,
            totals,
            first_column: columns.start as u32,
            end_column: columns.end as u32,
            packed_counts: counts,
        }
    }

    fn from_wire(
        v1::CountTable { cells, totals, first_column, end_column, packed_counts }: Self::Message,
    ) -> Result<Self> {
        Ok(Self { cells, totals, columns: first_column as usize..end_column as usize, counts: packed_counts })
    }
}
