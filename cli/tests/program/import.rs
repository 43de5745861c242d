//! Imports that the cluster reads for itself.

use std::os::unix::fs::symlink;

use crate::support::server::Server;
use crate::support::{DELIVERIES, Scratch};

/// The example as Spark would write it, partitioned by its first column, and as one file with that column last.
fn write_partitioned(scratch: &Scratch) {
    let (header, rows) = DELIVERIES.strip_prefix("depot,").unwrap().split_once('\n').unwrap();
    let mut whole = format!("{header},depot\n");
    for depot in ["city", "coast", "hills"] {
        let rows: Vec<&str> = rows.lines().filter_map(|row| row.strip_prefix(depot)?.strip_prefix(',')).collect();
        whole.extend(rows.iter().map(|row| format!("{row},{depot}\n")));
        for (part, rows) in rows.chunks(500).enumerate() {
            scratch.write(
                &format!("root/parts/depot={depot}/part-{part}.csv"),
                format!("{header}\n{}\n", rows.join("\n")),
            );
        }
    }
    scratch.write("root/parts/_SUCCESS", "");
    scratch.write("root/parts/depot=city/.part-0.csv.crc", [0, 159, 146, 150]);
    scratch.write("whole.csv", whole);
}

#[test]
fn workers_share_the_reading_of_a_partitioned_folder() {
    let scratch = Scratch::new();
    write_partitioned(&scratch);
    let expected = scratch.learn("whole.csv");
    let coordinator = Server::start(&scratch, "coordinator --data-root root");
    let _workers = [(); 2].map(|()| coordinator.worker(&scratch, ""));
    let url = format!("file://{}", scratch.path("root/parts").display());
    for _ in 0..2 {
        scratch
            .learn(&format!("{url} --min-workers 2 --shards 2 --request-id once {}", coordinator.flag()))
            .assert_equals(&expected);
    }
    let jobs = coordinator.list(&scratch, "jobs");
    let import = jobs.iter().find(|job| job["kind"] == "import").unwrap();
    assert_eq!((jobs.len(), import["progress"]["retried_requests"].as_u64()), (2, Some(0)));
    assert!(import["progress"]["bytes_received"].as_u64() > Some(4000), "the workers read nothing");

    scratch.learn("root/parts").assert_equals(&expected);
    scratch.learn(&format!("root/parts {}", coordinator.flag())).assert_equals(&expected);
    scratch
        .write("root/parts/depot=hills/part-9.csv", scratch.read("root/parts/depot=hills/part-0.csv") + "too,short\n");
    scratch.fails(&format!("learn {url} {}", coordinator.flag()), 2, &["part-9.csv", "line 502"]);
}

#[test]
fn an_import_reads_only_under_a_data_root() {
    let scratch = Scratch::new();
    for name in ["root/inside.csv", "root/mixed/part.csv", "root-sibling/table.csv", "private/table.csv"] {
        scratch.write(name, DELIVERIES);
    }
    for (link, target) in [
        ("root/file-link.csv", "private/table.csv"),
        ("root/folder-link", "private"),
        ("root/mixed/link.csv", "private/table.csv"),
        ("root/dangling.csv", "private/absent.csv"),
        ("root/friendly.csv", "root/inside.csv"),
    ] {
        symlink(scratch.path(target), scratch.path(link)).unwrap();
    }
    let server = Server::start(&scratch, "serve --data-root root");
    let learn =
        |server: &Server, path: &str| format!("learn file://{} {}", scratch.path(path).display(), server.flag());
    for path in [
        "private/table.csv",
        "private/absent.csv",
        "root-sibling/table.csv",
        "root/../private/table.csv",
        "root/%2e%2e/private/table.csv",
        "root/..%2fprivate/table.csv",
        "root/file-link.csv",
        "root/folder-link/table.csv",
        "root/folder-link/absent.csv",
        "root/mixed",
        "root/dangling.csv",
    ] {
        scratch.fails(&learn(&server, path), 2, &["not under a --data-root"]);
    }
    scratch.fails(&format!("learn {}/table.csv {}", server.url(), server.flag()), 2, &["cannot read"]);
    scratch.fails(&learn(&server, "root/absent.csv"), 2, &["No such file"]);
    scratch.run(&learn(&server, "root/friendly.csv"));
    let rootless = Server::start(&scratch, "serve");
    scratch.fails(&learn(&rootless, "root/inside.csv"), 2, &["started with none"]);
}
