//! The commands on one machine.

use std::fs::File;
use std::process::Stdio;

use serde_json::json;

use crate::support::{DELIVERIES, Scratch, arcs, succeeded, tables};

#[test]
fn the_example_shows_its_dependencies() {
    let scratch = Scratch::new();
    let report = scratch.json("learn deliveries.csv");
    for arc in ["late->complaint", "damaged->complaint", "rush_hour->traffic", "traffic->late"] {
        assert!(arcs(&report).contains(arc), "{arc} is not in {:?}", arcs(&report));
    }
    assert_eq!((&report["rows"], &report["stop_reason"]), (&json!(4000), &json!("converged")));
    assert_eq!(report["variables"][3]["states"].as_array().unwrap().len(), 5);
    assert!(
        ["read_seconds", "search_seconds", "fit_seconds"].iter().all(|key| report["timing"][key].as_f64() > Some(0.0))
    );
    assert!(scratch.run("learn deliveries.csv").lines().any(|line| line.split_whitespace().take(3).eq([
        "late",
        "->",
        "complaint"
    ])));
}

#[test]
fn no_order_of_rows_or_columns_no_thread_count_and_no_cache_size_changes_an_arc() {
    let scratch = Scratch::new();
    for table in [DELIVERIES, &tables::dependent(1, 20, 70_000)] {
        scratch.write("a.csv", table);
        scratch.write("b.csv", tables::shuffled(2, table));
        scratch.run("learn a.csv --algorithm k2 --score aic -o source.csv");
        let order = format!("--order {}", table.lines().next().unwrap());
        for algorithm in [
            format!("k2 {order}"),
            "dag --score bdeu".to_owned(),
            format!("k2-transfer --transfer source.csv {order}"),
            "dag-transfer --transfer source.csv".to_owned(),
        ] {
            let expected = scratch.learn(&format!("a.csv --algorithm {algorithm}"));
            let shuffled = scratch.json(&format!("learn b.csv --algorithm {algorithm}"));
            assert_eq!((arcs(&shuffled), &shuffled["score"]), (arcs(&expected.report), &expected.report["score"]));
            for flags in ["--threads 1", "--threads 5", "--shards 3"] {
                scratch.learn(&format!("a.csv --algorithm {algorithm} {flags}")).assert_equals(&expected);
            }
            let cramped = scratch.learn(&format!("a.csv --algorithm {algorithm} --cache-size 2KiB"));
            cramped.assert_equals(&expected);
            assert!(cramped.number("rows_scanned") > expected.number("rows_scanned"));
        }
    }
}

#[test]
fn fit_score_show_and_convert_agree_with_learn() {
    let scratch = Scratch::new();
    let learned = scratch.json("learn deliveries.csv -o m.json -o m.bif -o m.csv -o m.dot");
    for structure in ["m.json", "m.bif", "m.csv"] {
        assert_eq!(scratch.json(&format!("score {structure} deliveries.csv"))["score"], learned["score"]);
        assert_eq!(arcs(&scratch.json(&format!("show {structure}"))), arcs(&learned));
        scratch.run(&format!("fit {structure} deliveries.csv -o refitted.json"));
        assert_eq!(scratch.read("refitted.json"), scratch.read("m.json"));
    }
    scratch.run("convert m.json again.dot");
    assert_eq!(scratch.read("again.dot"), scratch.read("m.dot"));
    assert_eq!(scratch.json("show m.bif")["variables"], learned["variables"]);
}

#[test]
fn a_transfer_keeps_the_cut_points_and_names_what_only_one_side_has() {
    let scratch = Scratch::new();
    let source = scratch.json("learn deliveries.csv --ignore fragile -o source.json");
    scratch.write("few.csv", DELIVERIES.lines().take(300).collect::<Vec<_>>().join("\n"));
    let report = scratch.json("learn few.csv --ignore complaint --transfer source.json");
    assert_eq!(report["variables"][3], source["variables"][3]);
    assert_ne!(scratch.json("learn few.csv")["variables"][3], source["variables"][3]);
    assert_eq!(report["notices"], json!(["only the source has \"complaint\"", "only the table has \"fragile\""]));
}

#[test]
fn filters_and_missing_cells_select_rows() {
    let scratch = Scratch::new();
    let table = tables::dependent(3, 8, 3000);
    let blanked: Vec<String> = (0..)
        .zip(table.lines())
        .map(|(row, line)| if row % 7 == 3 { line.replacen(",s1", ",", 1) } else { line.to_owned() })
        .collect();
    let kept = |keep: &dyn Fn(&str) -> bool| {
        blanked.iter().filter(|line| line.starts_with('c') || keep(line)).cloned().collect::<Vec<_>>().join("\n")
    };
    scratch.write("all.csv", blanked.join("\n"));
    scratch.write("complete.csv", kept(&|line| !line.contains(",,") && !line.ends_with(',')));
    scratch.write("others.csv", kept(&|line| !line.starts_with("s5,")));
    scratch.learn("all.csv --missing drop-rows").assert_equals(&scratch.learn("complete.csv"));
    scratch
        .learn("all.csv --where c0!=s5 --ignore c0 --missing state")
        .assert_equals(&scratch.learn("others.csv --ignore c0 --missing state"));
    let report = scratch.json("learn all.csv --missing state");
    assert_eq!(
        (&report["rows"], report["variables"][1]["states"].as_array().unwrap().last()),
        (&json!(3000), Some(&json!("missing")))
    );
}

#[test]
fn a_limit_that_held_the_search_back_is_reported() {
    let scratch = Scratch::new();
    assert!(!scratch.json("learn deliveries.csv")["notices"].to_string().contains("--max-table-cells"));
    assert!(
        scratch.json("learn deliveries.csv --max-table-cells 6")["notices"].to_string().contains("--max-table-cells")
    );
}

#[test]
fn pipes_work_at_both_ends() {
    let scratch = Scratch::new();
    let piped = scratch.command("learn -").stdin(File::open(scratch.path("deliveries.csv")).unwrap()).output().unwrap();
    assert_eq!(succeeded("learn -", piped), scratch.run("learn deliveries.csv"));
    let mut unread = scratch
        .command("learn deliveries.csv --ignore distance_km")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(unread.stdout.take());
    let output = unread.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
