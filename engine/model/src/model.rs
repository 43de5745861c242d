//! The two kinds of model.

use std::sync::Arc;

use arcwright_schema::Schema;

use crate::{InstanceGraph, ModelError, Network};

#[derive(Debug, Clone, PartialEq)]
pub enum Model {
    Network(Arc<Network>),
    Instances(Arc<InstanceGraph>),
}

impl Model {
    pub fn schema(&self) -> &Arc<Schema> {
        match self {
            Self::Network(network) => network.schema(),
            Self::Instances(graph) => graph.schema(),
        }
    }

    /// For work that needs arcs or probability tables.
    pub fn into_network(self) -> Result<Arc<Network>, ModelError> {
        match self {
            Self::Network(network) => Ok(network),
            Self::Instances(_) => Err(ModelError::NotANetwork),
        }
    }
}
