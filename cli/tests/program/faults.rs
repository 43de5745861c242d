//! Faults in the middle of a job. Each strikes while a request is on its way to a worker.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::support::link::{Catch, Link, Trap};
use crate::support::server::Server;
use crate::support::{Learned, Scratch, succeeded, tables, wait_for};

const GREEDY: &str = "table.csv --algorithm dag";
const MODES: [&str; 2] = ["", "--shards 3"];

/// A worker whose connections, both ways, go through links.
struct Host {
    process: Server,
    inward: Arc<Link>,
    outward: Arc<Link>,
}

struct Cluster {
    hosts: Vec<Host>,
    coordinator: Server,
    trap: Arc<Trap>,
    catches: Receiver<Catch>,
    search: &'static str,
    expected: Learned,
    scratch: Scratch,
}

impl Cluster {
    fn new(workers: usize, search: &'static str) -> Self {
        let scratch = Scratch::new();
        scratch.write("table.csv", tables::dependent(7, 60, 4000));
        scratch.write("blanks.csv", tables::blanked_and_weighted(&tables::dependent(7, 10, 2000), 10));
        let (trap, catches) = Trap::new();
        let (coordinator, expected) = (Server::start(&scratch, "coordinator"), scratch.learn(search));
        let mut cluster = Self { hosts: Vec::new(), coordinator, trap, catches, search, expected, scratch };
        (0..workers).for_each(|_| cluster.add_host());
        cluster
    }

    fn add_host(&mut self) {
        let (inward, outward) = (Link::new(Some(self.trap.clone())), Link::new(None));
        outward.lead_to(&self.coordinator.address);
        let line = format!("worker --threads 1 --coordinator {} --advertise {}", outward.url, inward.url);
        let process = Server::start(&self.scratch, &line);
        inward.lead_to(&process.address);
        self.hosts.push(Host { process, inward, outward });
    }

    /// Runs a job and checks its result. `strike` gets the host of each caught request. Returns the retries.
    fn learn(&mut self, mode: &str, requests_to_pass: usize, mut strike: impl FnMut(&mut Self, usize)) -> u64 {
        let line = format!(
            "learn {} --json -o m.json {mode} --min-workers {} {}",
            self.search,
            self.hosts.len(),
            self.coordinator.flag()
        );
        self.trap.arm(requests_to_pass);
        let mut job = self.scratch.command(&line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_for("the job to end", || {
            while let Ok(catch) = self.catches.try_recv() {
                match self.hosts.iter().position(|host| host.inward.url == catch.link) {
                    Some(host) => strike(self, host),
                    None => self.trap.arm(0),
                }
            }
            job.try_wait().unwrap()
        });
        let report = serde_json::from_str(&succeeded(&line, job.wait_with_output().unwrap())).unwrap();
        let learned = Learned { report, model: self.scratch.read("m.json") };
        learned.assert_equals(&self.expected);
        learned.number("retried_requests")
    }

    fn wait_until_given_up(&self, host: usize) {
        let is_listed = || {
            self.coordinator.list(&self.scratch, "workers").iter().any(|it| it["url"] == self.hosts[host].inward.url)
        };
        wait_for("the worker to be given up", || (!is_listed()).then_some(()));
    }
}

/// Strikes once in each mode, after the shards are loaded and the search has begun.
fn survives(workers: usize, strike: impl Fn(&mut Cluster, usize) + Sync) {
    let run = |mode: &str| {
        assert!(
            Cluster::new(workers, GREEDY).learn(mode, if workers == 1 && mode.is_empty() { 3 } else { 10 }, &strike)
                > 0
        )
    };
    std::thread::scope(|scope| MODES.into_iter().for_each(|mode| _ = scope.spawn(move || run(mode))));
}

#[test]
fn a_killed_worker() {
    survives(3, |cluster, host| drop(cluster.hosts.remove(host)));
}

#[test]
fn a_frozen_worker_is_noticed_within_fifteen_seconds() {
    survives(2, |cluster, host| {
        cluster.hosts[host].process.signal("STOP");
        let frozen = Instant::now();
        cluster.wait_until_given_up(host);
        assert!(frozen.elapsed() < Duration::from_secs(15));
    });
}

#[test]
fn the_only_workers_link_cut_and_restored() {
    survives(1, |cluster, host| {
        let Host { inward, outward, .. } = &cluster.hosts[host];
        [inward, outward].iter().for_each(|link| link.set_silent(true));
        cluster.wait_until_given_up(host);
        [inward, outward].iter().for_each(|link| link.set_silent(false));
    });
}

#[test]
fn all_workers_killed_and_new_ones_started() {
    survives(3, |cluster, _| {
        cluster.hosts.clear();
        (0..2).for_each(|_| cluster.add_host());
    });
}

#[test]
fn fifty_random_faults() {
    let (mut rng, mut cluster) = (Rng::with_seed(50), Cluster::new(3, GREEDY));
    let (mut faults, mut retries) = (0, 0);
    while faults < 50 || retries < 50 {
        let mode = ["", "--shards 2", "--shards 7"][rng.usize(..3)];
        retries += cluster.learn(mode, rng.usize(..12), |cluster, host| {
            faults += 1;
            match rng.usize(..25) {
                0..9 => drop(cluster.hosts.remove(host)),
                9..17 => [&cluster.hosts[host].inward, &cluster.hosts[host].outward]
                    .iter()
                    .for_each(|it| it.break_connections()),
                17..20 => cluster.hosts.clear(),
                kind => {
                    cluster.hosts[host].process.signal(if kind == 20 { "STOP" } else { "TERM" });
                    cluster.wait_until_given_up(host);
                    cluster.hosts.remove(host);
                }
            }
            (cluster.hosts.len()..rng.usize(1..=3)).for_each(|_| cluster.add_host());
            cluster.trap.arm(rng.usize(..24));
        });
        assert!(faults < 200, "only {retries} requests were retried after {faults} faults");
    }
}

#[test]
fn a_worker_killed_in_a_late_round_of_em_is_replayed() {
    for mode in MODES {
        let mut cluster = Cluster::new(2, "blanks.csv --weight w");
        assert!(cluster.learn(mode, 60, |cluster, host| drop(cluster.hosts.remove(host))) > 0);
    }
}
