//! Names that move from model to model.
//!
//! Each move is a new item `<name>.<revision>`, and the highest revision counts. So a write that arrives late, after
//! a retry has overtaken it, can't undo a later move. A deleted alias leaves a revision that names no model.

use std::collections::BTreeMap;
use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::{Coded, Schema};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::{Mutex, watch};
use tonic::Code;

use crate::store::Catalog;
use crate::{Coordinator, Store, is_id, now_seconds};

/// All of them travel in one message.
const MAX_ALIASES: usize = 1000;
const MAX_NAME_BYTES: usize = 64;

pub(crate) struct Aliases {
    catalog: Arc<Catalog<v1::Alias>>,
    /// Each name's highest revision.
    current: watch::Sender<Revisions>,
    /// Held from comparing to swapping.
    last_revision: Mutex<u64>,
}

type Revisions = BTreeMap<String, (u64, v1::Alias)>;

fn exists(alias: &v1::Alias) -> bool {
    !alias.model_id.is_empty() || !alias.damage.is_empty()
}

fn existing(revisions: &Revisions) -> Vec<v1::Alias> {
    revisions.values().map(|(_, alias)| alias.clone()).filter(exists).collect()
}

impl Aliases {
    pub fn new(store: Option<Arc<Store>>) -> Self {
        let catalog = Catalog::new("alias", "aliases", store);
        Self { catalog, current: watch::Sender::default(), last_revision: Mutex::new(0) }
    }

    pub async fn recover(&self) -> Result<()> {
        self.catalog.recover(|alias, _| async { Ok(alias) }).await?;
        let parse = |id: &String| {
            let (name, revision) = id.rsplit_once('.')?;
            Some((revision.parse::<u64>().ok()?, name.to_owned(), id.clone()))
        };
        let mut revisions: Vec<_> = self.catalog.ids().iter().filter_map(parse).collect();
        revisions.sort();
        for (revision, name, id) in revisions {
            let damaged = |damage: Failure| v1::Alias { name, damage: damage.message, ..v1::Alias::default() };
            self.show(revision, self.catalog.get(&id).unwrap_or_else(damaged));
            *self.last_revision.lock().await = revision;
        }
        Ok(())
    }

    pub fn all(&self) -> Vec<v1::Alias> {
        existing(&self.current.borrow())
    }

    pub fn watch(&self) -> BoxStream<'static, Vec<v1::Alias>> {
        let mut current = self.current.subscribe();
        current.mark_changed();
        let changes = stream::unfold(current, |mut current| async move {
            current.changed().await.ok()?;
            let aliases = existing(&current.borrow_and_update());
            Some((aliases, current))
        });
        changes.boxed()
    }

    /// `None` if there is no such alias.
    pub fn model_id(&self, name: &str) -> Result<Option<String>> {
        match self.find(name) {
            Some(alias) if alias.model_id.is_empty() => {
                Err(Failure::new(Code::DataLoss, "STORE_DAMAGED", alias.damage))
            }
            alias => Ok(alias.map(|alias| alias.model_id)),
        }
    }

    pub fn refuse_if_naming(&self, model_id: &str) -> Result<()> {
        let message = match self.all().iter().find(|alias| alias.model_id == model_id || alias.name == model_id) {
            Some(alias) if alias.name == model_id => format!("{model_id:?} is an alias; give a model's id"),
            Some(alias) => format!("the alias {:?} names the model; move or remove it first", alias.name),
            None => return Ok(()),
        };
        Err(Failure::new(Code::FailedPrecondition, "MODEL_IN_USE", message))
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        let mut last_revision = self.last_revision.lock().await;
        let name = self.find(name).ok_or_else(|| Failure::not_found("alias", name))?.name;
        self.write(&mut last_revision, v1::Alias { name, ..v1::Alias::default() }).await.map(drop)
    }

    fn find(&self, name: &str) -> Option<v1::Alias> {
        self.current.borrow().get(name).map(|(_, alias)| alias.clone()).filter(exists)
    }

    async fn write(&self, last_revision: &mut u64, alias: v1::Alias) -> Result<v1::Alias> {
        *last_revision += 1;
        self.catalog.draft(&format!("{}.{last_revision}", alias.name)).commit(&alias, alias.clone()).await?;
        self.show(*last_revision, alias.clone());
        Ok(alias)
    }

    fn show(&self, revision: u64, alias: v1::Alias) {
        self.current.send_modify(|current| {
            if let Some((earlier, alias)) = current.insert(alias.name.clone(), (revision, alias)) {
                self.catalog.remove(&format!("{}.{earlier}", alias.name)).ok();
            }
        });
    }
}

impl Coordinator {
    pub(crate) async fn promote(&self, request: v1::ModelServicePromoteRequest) -> Result<v1::Alias> {
        let v1::ModelServicePromoteRequest { alias: name, model_id, expected_model_id, force } = request;
        check_name(&name)?;
        let (aliases, _references) = (&self.models.aliases, self.references.read().await);
        let mut last_revision = aliases.last_revision.lock().await;
        let (model, content) = self.models.get(&model_id).await?;
        let current = aliases.find(&name).unwrap_or_default();
        // Repeating a promotion whose answer was lost is no clash.
        if current.model_id == model.id {
            return Ok(current);
        }
        if let Some(expected) = expected_model_id.filter(|expected| *expected != current.model_id) {
            let named = |id: &str| if id.is_empty() { "no model".to_owned() } else { format!("the model {id}") };
            let (found, expected) = (named(&current.model_id), named(&expected));
            let message = format!("the alias {name:?} names {found}, and was expected to name {expected}");
            return Err(Failure::new(Code::Aborted, "ALIAS_MOVED", message));
        }
        if !exists(&current) && aliases.all().len() >= MAX_ALIASES {
            let message = format!("there may be at most {MAX_ALIASES} aliases");
            return Err(Failure::new(Code::ResourceExhausted, "TOO_MANY_ALIASES", message));
        }
        if exists(&current) && !force {
            let unchecked = |failure: Failure| failure.at("without --force, the model in service must be readable");
            let (_, in_service) = self.models.get(&name).await.map_err(unchecked)?;
            refuse_losses(in_service.schema(), content.schema())?;
        }
        let alias = v1::Alias {
            name,
            model_id: model.id,
            previous_model_id: current.model_id,
            update_time_seconds: now_seconds(),
            damage: String::new(),
        };
        let alias = aliases.write(&mut last_revision, alias).await?;
        tracing::info!(
            alias = alias.name,
            model = alias.model_id,
            previous = alias.previous_model_id,
            "moved an alias"
        );
        metrics::counter!("arcwright_promotions_total").increment(1);
        Ok(alias)
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.".contains(&byte);
    let starts_well = name.starts_with(|first: char| first.is_ascii_lowercase());
    if starts_well && name.len() <= MAX_NAME_BYTES && name.bytes().all(is_plain) && !is_id(name) {
        return Ok(());
    }
    let rule = format!("start with a letter, have at most {MAX_NAME_BYTES} of a-z, 0-9, '-', '_' and '.'");
    Err(Failure::invalid("BAD_ALIAS", format!("the alias {name:?} must {rule}, and not look like an id")))
}

/// Refuses a new schema that would not understand all that the old one does. Cut points move with every night's
/// rows, and numbers fit any of them, so the labels of bins don't count.
fn refuse_losses(old: &Schema, new: &Schema) -> Result<()> {
    const SHOWN: usize = 8;
    let mut losses = Vec::new();
    for variable in old.variables() {
        let Some(id) = new.id(&variable.name) else {
            losses.push(format!("the variable {:?}", variable.name));
            continue;
        };
        if variable.bins.is_some() && new[id].bins.is_none() {
            losses.push(format!("the bins of {:?}", variable.name));
        }
        let (coder, bins) = (new.coder(id), variable.bins.as_ref().map_or(0, |bins| bins.cuts.len() + 1));
        let lost = variable.states.iter().skip(bins).filter(|state| coder.code(state) == Coded::Unknown);
        losses.extend(lost.map(|state| format!("the state {state:?} of {:?}", variable.name)));
    }
    let more = match losses.len() {
        0 => return Ok(()),
        1..=SHOWN => String::new(),
        count => format!(" and {} more", count - SHOWN),
    };
    losses.truncate(SHOWN);
    let message = format!(
        "clients may be sending what the new model lacks: {}{more}; add --force to go ahead",
        losses.join(", ")
    );
    Err(Failure::new(Code::FailedPrecondition, "PROMOTION_DROPS_INPUTS", message))
}
