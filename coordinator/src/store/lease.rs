//! The hold on a store in a bucket: an object that its holder keeps rewriting with conditional puts.
//!
//! A newcomer takes it over once it has seen no change for longer than the holder trusts its last write. Each side
//! reads only its own clock.

use std::sync::Arc;
use std::time::Duration;

use arcwright_rpc::{Failure, Result};
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::Code;

use super::local::in_use;
use super::{failure, s3};
use crate::random_id;

const KEY: &str = "arcwright.lease";
const RENEWAL_INTERVAL: Duration = Duration::from_secs(1);
const TRUSTED_FOR: Duration = Duration::from_secs(4);
const TAKEN_OVER_AFTER: Duration = Duration::from_secs(6);
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const RELEASED: &str = "released";

pub(super) struct Lease {
    /// Closed once the lease is lost or released.
    trusted_until: watch::Receiver<Instant>,
    releasing: CancellationToken,
    location: String,
}

struct Holder {
    objects: Arc<dyn ObjectStore>,
    id: String,
    /// Makes each write differ from the last.
    writes: u64,
}

impl Lease {
    pub async fn take(objects: Arc<dyn ObjectStore>, location: &str) -> Result<Self> {
        let mut holder = Holder { objects, id: random_id(), writes: 0 };
        let taken = holder.take().await.map_err(|error| failure(location, &error))?;
        let version = taken.ok_or_else(|| in_use(location))?;
        let ((trust, trusted_until), releasing) = (watch::channel(Instant::now()), CancellationToken::new());
        tokio::spawn(holder.keep(version, trust, releasing.clone()));
        Ok(Self { trusted_until, releasing, location: location.to_owned() })
    }

    /// Succeeds at a moment when nobody else can have taken over, waiting for a renewal if need be.
    pub async fn confirm(&self) -> Result<()> {
        let mut trusted_until = self.trusted_until.clone();
        let renewal = trusted_until.wait_for(|&until| until > Instant::now());
        match timeout(s3::RETRY_TIME, renewal).await.map(|renewal| renewal.is_ok()) {
            Ok(true) => Ok(()),
            Ok(false) => Err(self.lost().await),
            Err(_) => Err(failure(&self.location, &std::io::Error::other("its lease cannot be renewed"))),
        }
    }

    pub async fn lost(&self) -> Failure {
        let mut trusted_until = self.trusted_until.clone();
        while trusted_until.changed().await.is_ok() {}
        let message = format!("this coordinator has lost the store {} to another", self.location);
        Failure::new(Code::Unavailable, "STORE_LOST", message)
    }

    pub async fn release(&self) {
        self.releasing.cancel();
        self.lost().await;
    }
}

impl Holder {
    /// `None` if a live coordinator has it.
    async fn take(&mut self) -> object_store::Result<Option<UpdateVersion>> {
        let Some((content, version)) = self.read().await? else { return self.write(PutMode::Create).await };
        let seen = Instant::now();
        while content != RELEASED && seen.elapsed() < TAKEN_OVER_AFTER {
            sleep(POLL_INTERVAL).await;
            match self.read().await? {
                Some((now, _)) if now == content => {}
                Some((now, version)) if now == RELEASED => return self.write(PutMode::Update(version)).await,
                _ => return Ok(None),
            }
        }
        self.write(PutMode::Update(version)).await
    }

    async fn keep(mut self, mut version: UpdateVersion, trust: watch::Sender<Instant>, releasing: CancellationToken) {
        let mut is_due = true;
        while is_due {
            let started = Instant::now();
            match timeout(TRUSTED_FOR, self.write(PutMode::Update(version.clone()))).await {
                Ok(Ok(Some(renewed))) => {
                    version = renewed;
                    trust.send_replace(started + TRUSTED_FOR);
                }
                Ok(Ok(None)) => return,
                _ => tracing::warn!("the store's lease could not be renewed"),
            }
            is_due = releasing.run_until_cancelled(sleep(RENEWAL_INTERVAL)).await.is_some();
        }
        trust.send_replace(Instant::now());
        let key = KEY.into();
        timeout(TRUSTED_FOR, self.objects.put_opts(&key, RELEASED.into(), PutMode::Update(version).into())).await.ok();
    }

    /// `None` if the lease is another's.
    async fn write(&mut self, mut mode: PutMode) -> object_store::Result<Option<UpdateVersion>> {
        loop {
            self.writes += 1;
            let content = format!("{} {}", self.id, self.writes);
            match self.objects.put_opts(&KEY.into(), content.into(), mode.into()).await {
                Err(Error::Precondition { .. } | Error::AlreadyExists { .. }) => {}
                outcome => return outcome.map(|written| Some(written.into())),
            }
            // An earlier write of our own may have arrived though its answer did not.
            match self.read().await? {
                Some((content, version)) if content.starts_with(&self.id) => mode = PutMode::Update(version),
                _ => return Ok(None),
            }
        }
    }

    async fn read(&self) -> object_store::Result<Option<(String, UpdateVersion)>> {
        let found = match self.objects.get(&KEY.into()).await {
            Err(Error::NotFound { .. }) => return Ok(None),
            outcome => outcome?,
        };
        let version = UpdateVersion { e_tag: found.meta.e_tag.clone(), version: found.meta.version.clone() };
        Ok(Some((String::from_utf8_lossy(&found.bytes().await?).into_owned(), version)))
    }
}
