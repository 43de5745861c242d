//! Runs computation on rayon's threads, so that tokio's stay free to answer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::sync::oneshot;

use crate::{Failure, Result};

/// Lets long work stop early once nobody awaits it.
pub struct Interest<'a>(pub &'a (dyn Fn() -> bool + Sync));

impl Interest<'_> {
    pub fn check(&self) -> Result<()> {
        if self.0() { Ok(()) } else { Err(Failure::cancelled()) }
    }
}

/// Starts the work at once. Dropping the future ends the [`Interest`] in it.
pub fn run<T, F>(work: F) -> impl Future<Output = Result<T>> + use<T, F>
where
    T: Send + 'static,
    F: FnOnce(&Interest) -> Result<T> + Send + 'static,
{
    let (sender, receiver) = oneshot::channel();
    rayon::spawn(move || {
        // A panic that escaped `spawn` would abort the process.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&Interest(&|| !sender.is_closed()))));
        if let Ok(result) = outcome {
            sender.send(result).ok();
        }
    });
    async { receiver.await.unwrap_or_else(|_| Err(Failure::internal("a computation panicked"))) }
}
