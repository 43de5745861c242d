//! Shows that a job is alive: a spinner on a terminal, plain lines otherwise. A quick job shows nothing.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use arcwright_proto::v1;
use indicatif::ProgressBar;

use crate::output;

const QUIET_START: Duration = Duration::from_millis(400);
const LINE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress {
    started: Instant,
    spinner: Option<ProgressBar>,
    last_line: Option<(Instant, String)>,
}

impl Progress {
    pub fn new() -> Self {
        Self { started: Instant::now(), spinner: None, last_line: None }
    }

    pub fn show(&mut self, job: &v1::Job) {
        let Some(progress) = job.progress.as_ref().filter(|_| self.started.elapsed() > QUIET_START) else { return };
        let phase = if job.state() == v1::JobState::Queued { "queued" } else { &progress.phase };
        let line = match progress.steps {
            0 => phase.to_owned(),
            steps => format!("{phase}: {steps} steps"),
        };
        if std::io::stderr().is_terminal() {
            let spinner = self.spinner.get_or_insert_with(ProgressBar::new_spinner);
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner.set_message(line);
        } else if self.last_line.as_ref().is_none_or(|(when, last)| last != phase || when.elapsed() > LINE_INTERVAL) {
            output::tell(&line);
            self.last_line = Some((Instant::now(), phase.to_owned()));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }
}
