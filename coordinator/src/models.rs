//! The models.

use std::sync::Arc;

use arcwright_model::Network;
use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use dashmap::DashMap;

use crate::{now_seconds, random_id};

#[derive(Default)]
pub struct Models {
    by_id: DashMap<String, (v1::Model, Arc<Network>)>,
}

impl Models {
    pub async fn add(&self, network: Arc<Network>) -> Result<v1::Model> {
        self.add_as(random_id(), network).await
    }

    pub(crate) async fn add_as(&self, id: String, network: Arc<Network>) -> Result<v1::Model> {
        let summary = v1::Model {
            id: id.clone(),
            variable_count: network.schema().len() as u32,
            arc_count: network.dag().arcs().count() as u32,
            create_time_seconds: now_seconds(),
        };
        Ok(self.by_id.entry(id).or_insert((summary, network)).0.clone())
    }

    pub async fn get(&self, id: &str) -> Result<(v1::Model, Arc<Network>)> {
        self.by_id.get(id).map(|model| model.clone()).ok_or_else(|| Failure::not_found("model", id))
    }

    pub(crate) fn summaries(&self) -> Vec<v1::Model> {
        self.by_id.iter().map(|model| model.0.clone()).collect()
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<()> {
        self.by_id.remove(id).map(drop).ok_or_else(|| Failure::not_found("model", id))
    }
}
