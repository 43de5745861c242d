//! What is shown of a model. A server keeps a message-passing model's rows to itself unless a file is wanted.

use std::path::Path;

use arcwright_model::{Combine, Format, Model, Structure};
use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_rpc::convert::{Wire, from_wire_all};
use arcwright_schema::Variable;

use super::{Backend, Place, Remote, open_model, open_structure, stored_model};

pub enum Outline {
    Graph(Structure),
    Instances(InstanceOutline),
}

pub struct InstanceOutline {
    pub combine: Combine,
    pub distinct_rows: u64,
    /// Each with its dilation as a target.
    pub variables: Vec<(Variable, f64)>,
}

impl Outline {
    pub fn of(model: &Model) -> Self {
        match model {
            Model::Network(network) => Self::Graph(Structure::Network(network.clone())),
            Model::Instances(graph) => Self::Instances(InstanceOutline {
                combine: graph.combine(),
                distinct_rows: graph.rows().len() as u64,
                variables: graph.schema().ids().map(|id| (graph.schema()[id].clone(), graph.dilation(id))).collect(),
            }),
        }
    }

    /// Reads a model's file or a list of arcs, or asks about `model:ID`.
    pub async fn open(name: &str, remote: Option<&Remote>) -> Result<Self> {
        match stored_model(name).zip(remote) {
            Some((id, remote)) => Self::fetch(remote, id).await,
            None if names_arcs(name) => open_structure(name, remote).await.map(Self::Graph),
            None => Ok(Self::of(&open_model(name, remote).await?)),
        }
    }

    async fn fetch(remote: &Remote, name: &str) -> Result<Self> {
        let (mut request, mut variables) =
            (v1::ModelServiceGetRequest { id: name.into(), ..Default::default() }, vec![]);
        loop {
            let get = || async { remote.answer(remote.models().get(request.clone()).await) };
            let page = remote.persist(get).await?;
            let v1::Model { id, instances, .. } = page.model.unwrap_or_default();
            let Some(v1::InstanceSummary { combine, distinct_rows }) = instances else {
                return Ok(Self::of(&remote.model(&id).await?));
            };
            variables.extend(from_wire_all::<Variable>(page.variables)?.into_iter().zip(page.dilations));
            if page.next_page_token.is_empty() {
                let combine = Combine::from_wire(combine)?;
                return Ok(Self::Instances(InstanceOutline { combine, distinct_rows, variables }));
            }
            request = v1::ModelServiceGetRequest { id, page_token: page.next_page_token };
        }
    }
}

pub(super) fn names_arcs(name: &str) -> bool {
    stored_model(name).is_none() && matches!(Format::from_path(Path::new(name)), Ok(Format::Arcs))
}

impl Backend {
    pub async fn outline(&self, model_id: &str) -> Result<Outline> {
        match &self.place {
            Place::Here(_) => Ok(Outline::of(&self.model(model_id).await?)),
            Place::Server(remote) => Outline::fetch(remote, model_id).await,
        }
    }
}
