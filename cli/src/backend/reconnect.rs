//! Carries a command across a restart of its server.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use arcwright_coordinator::STOPPING;
use arcwright_rpc::{Result, transport};

use super::Remote;
use crate::output;

const DEFAULT_RECONNECT_TIME: Duration = Duration::from_secs(600);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// A call that breaks this often is probably what brings the server down.
const MAX_BREAKS: usize = 100;

impl Remote {
    /// Makes a call that is safe to repeat, and makes it again after each outage.
    pub async fn persist<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        if !self.was_reached.load(Ordering::Relaxed) {
            self.reach().await?;
        }
        let (patience, mut breaks, mut stopping_since) =
            (self.reconnect_time.unwrap_or(DEFAULT_RECONNECT_TIME), 0, None);
        loop {
            match attempt().await {
                Err(failure) if failure.is_transport() && breaks < MAX_BREAKS && !patience.is_zero() => {
                    (breaks, stopping_since) = (breaks + 1, None);
                }
                Err(failure)
                    if failure.reason == STOPPING
                        && stopping_since.get_or_insert_with(Instant::now).elapsed() < patience => {}
                outcome => return outcome,
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
            self.wait_for_server(patience).await?;
        }
    }

    /// By default it does not wait: a server that never answered is more likely a wrong address than one that is
    /// restarting.
    pub async fn reach(&self) -> Result<()> {
        self.wait_for_server(self.reconnect_time.unwrap_or_default()).await
    }

    async fn wait_for_server(&self, patience: Duration) -> Result<()> {
        let (since, mut has_told) = (Instant::now(), false);
        while let Err(status) = transport::greet(self.channel.clone()).await {
            let failure = self.failure(status);
            if since.elapsed() >= patience {
                return Err(failure);
            }
            if !std::mem::replace(&mut has_told, true) {
                output::tell(&format!("{failure}; trying again for {} seconds", patience.as_secs()));
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
        self.was_reached.store(true, Ordering::Relaxed);
        Ok(())
    }
}
