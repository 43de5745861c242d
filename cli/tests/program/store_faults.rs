//! Stores that are damaged, full, or failing.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::api::DAG;
use crate::support::server::Server;
use crate::support::{Scratch, succeeded, tables, wait_for};

#[test]
fn each_damaged_object_is_named_and_never_used() {
    let scratch = Scratch::new();
    let start = || Server::start(&scratch, "serve --store store");
    let server = start();
    let learned = scratch.learn(&format!("deliveries.csv {DAG} {}", server.flag()));
    let [dataset, job, model] = ["dataset_id", "job_id", "model_id"].map(|key| learned.report[key].as_str().unwrap());
    scratch.run(&format!("models promote {model} live {}", server.flag()));
    scratch.write("model.json", &learned.model);
    let commands =
        [format!("score model.json dataset:{dataset}"), format!("jobs get {job}"), "show model:live".to_owned()];
    let mut objects = scratch.files_under("store");
    objects.retain(|path| !path.ends_with("arcwright.lock"));
    let right = commands.each_ref().map(|command| scratch.run(&format!("{command} {}", server.flag())));
    drop(server);
    assert_eq!(objects.len(), 9, "{objects:?}");
    for (index, object) in objects.iter().enumerate() {
        let (sound, another) = (fs::read(object).unwrap(), fs::read(&objects[(index + 1) % objects.len()]).unwrap());
        let mut flipped = sound.clone();
        flipped[fastrand::Rng::with_seed(index as u64).usize(..sound.len())] ^= 4;
        let name = object.strip_prefix(scratch.path("")).unwrap().to_str().unwrap();
        for damaged in [flipped, sound[..sound.len() - 1].to_vec(), Vec::new(), another] {
            fs::write(object, damaged).unwrap();
            let server = start();
            let mut refusals = 0;
            for (command, right) in commands.iter().zip(&right) {
                let output = scratch.output(&format!("{command} {}", server.flag()));
                if output.status.success() {
                    assert_eq!(String::from_utf8(output.stdout).unwrap(), *right, "{name}");
                } else {
                    let message = String::from_utf8(output.stderr).unwrap();
                    assert!(message.contains(&format!("{name} is damaged")), "{name}: {message}");
                    refusals += 1;
                }
            }
            assert!(refusals == 1 && server.log().contains(name), "{name}");
        }
        fs::write(object, sound).unwrap();
    }
}

#[test]
fn uploading_again_mends_a_dataset_that_a_worker_could_not_load() {
    let scratch = Scratch::new();
    let coordinator = Server::start(&scratch, "coordinator --store store");
    let _worker = coordinator.worker(&scratch, "");
    scratch.run(&format!("datasets add deliveries.csv {}", coordinator.flag()));
    let chunk = scratch.files_under("store").into_iter().find(|path| path.ends_with("chunk-0")).unwrap();
    fs::remove_file(&chunk).unwrap();
    let arguments = format!("deliveries.csv {DAG} --categorical all");
    scratch.fails(&format!("learn {arguments} {}", coordinator.flag()), 1, &["chunk-0 is damaged: it is missing"]);
    scratch.learn(&format!("{arguments} {}", coordinator.flag())).assert_equals(&scratch.learn(&arguments));
    wait_for("the damaged records to go", || (!chunk.parent().unwrap().exists()).then_some(()));
}

/// A job ends while the store takes no writes. It shows nothing until it is durable, and then all is well.
fn a_result_waits(scratch: &Scratch, coordinator: &Server, cause: &str, spoil: impl Fn(), mend: impl Fn()) {
    let line = format!("learn deliveries.csv {DAG} -o out.json {}", coordinator.flag());
    let learning = scratch.spawn(&line);
    let phase = || coordinator.list(scratch, "jobs").first().map(|job| job["progress"]["phase"].to_string());
    wait_for("the job", phase);
    spoil();
    let _worker = coordinator.worker(scratch, "");
    wait_for("the job to tell of the store", || phase().filter(|phase| phase.contains(cause)));
    assert!(coordinator.list(scratch, "models").is_empty());
    mend();
    succeeded(&line, learning.wait_with_output().unwrap());
    assert_eq!(scratch.read("out.json"), scratch.learn(&format!("deliveries.csv {DAG}")).model);
}

#[test]
fn a_result_waits_for_a_store_that_fails() {
    let scratch = Scratch::new();
    let coordinator = Server::start(&scratch, "coordinator --store store");
    let models = scratch.path("store/models");
    let spoil = || fs::write(&models, "").unwrap();
    a_result_waits(&scratch, &coordinator, "storage failed at store/models", spoil, || {
        fs::remove_file(&models).unwrap()
    });
}

struct SmallDisk(PathBuf);

impl SmallDisk {
    fn mount(path: PathBuf) -> Self {
        fs::create_dir(&path).unwrap();
        assert!(
            Command::new("mount")
                .args(["-t", "tmpfs", "-o", "size=2m", "tmpfs"])
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        Self(path)
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        Command::new("umount").arg(&self.0).status().ok();
    }
}

#[test]
#[ignore = "mounts a small disk, as root"]
fn a_full_disk_is_a_clear_error_and_the_server_lives() {
    let scratch = Scratch::new();
    let _disk = SmallDisk::mount(scratch.path("disk"));
    scratch.write("large.csv", tables::dependent(1, 40, 300_000));
    for spool in ["", "--spool spool"] {
        let server = Server::start(&scratch, &format!("serve --store disk/store {spool}"));
        scratch.fails(&format!("datasets add large.csv {}", server.flag()), 1, &["the disk is full"]);
        wait_for("only the lock to be left", || (scratch.files_under("disk").len() == 1).then_some(()));
        assert!(server.list(&scratch, "datasets").is_empty());
    }
    let coordinator = Server::start(&scratch, "coordinator --store disk/store");
    scratch.run(&format!("learn deliveries.csv {DAG} -o model.json"));
    let fill = || {
        fs::write(scratch.path("disk/filler"), vec![0; 4 << 20]).unwrap_err();
        scratch.fails(&format!("models promote model.json live {}", coordinator.flag()), 1, &["the disk is full"]);
    };
    a_result_waits(&scratch, &coordinator, "the disk is full", fill, || {
        fs::remove_file(scratch.path("disk/filler")).unwrap()
    });
    scratch.run(&format!("models promote model.json live {}", coordinator.flag()));
}
