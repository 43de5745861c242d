//! Faults that users of other tools meet, followed from a table to what is written; and the public tables.

use serde_json::json;

use crate::public_data::with_data;
use crate::support::{Scratch, arcs};

#[test]
fn a_variable_with_no_arcs_stays_in_every_export_and_in_samples() {
    let scratch = Scratch::new();
    scratch.write("table.csv", format!("a,b,constant\n{}", "x,x,k\ny,y,k\n".repeat(20)));
    let files = ["m.json", "m.bif", "m.xml", "m.net", "m.xdsl", "m.csv", "m.dot", "m.svg", "m.html"];
    assert_eq!(arcs(&scratch.json(&format!("learn table.csv -o {}", files.join(" -o ")))).len(), 1);
    for picture in &files[5..] {
        assert!(scratch.read(picture).contains("constant"), "{picture}");
    }
    for model in &files[..5] {
        let sample = scratch.run(&format!("sample {model} --rows 1 -o -"));
        assert!(sample.starts_with("a,b,constant\n") && sample.ends_with(",k\n"), "{model}: {sample}");
    }
}

#[test]
fn a_source_is_aligned_by_name_whatever_its_order_of_parents_and_states() {
    let scratch = Scratch::new();
    let roots = "network n {}
        variable a { type discrete [2] { x, y }; } probability (a) { table 0.5, 0.5; }
        variable b { type discrete [2] { p, q }; } probability (b) { table 0.5, 0.5; }";
    let plain = "variable c { type discrete [2] { no, yes }; }
        probability (c | a, b) { (x, p) 0.9, 0.1; (x, q) 0.7, 0.3; (y, p) 0.4, 0.6; (y, q) 0.05, 0.95; }";
    let turned = "variable c { type discrete [2] { yes, no }; }
        probability (c | b, a) { (p, x) 0.1, 0.9; (q, x) 0.3, 0.7; (p, y) 0.6, 0.4; (q, y) 0.95, 0.05; }";
    scratch.write("plain.bif", format!("{roots}\n{plain}"));
    scratch.write("turned.bif", format!("{roots}\n{turned}"));
    scratch.run("sample plain.bif --rows 300 -o table.csv");
    let [plain, turned] = ["plain", "turned"].map(|source| {
        scratch.run(&format!("learn table.csv --transfer {source}.bif -o model.json"));
        let answer = scratch.json("query model.json --target c --given a=y --given b=p");
        answer["posteriors"][0]["probabilities"]["yes"].as_f64().unwrap()
    });
    assert!((plain - turned).abs() < 1e-12 && (plain - 0.6).abs() < 0.05, "{plain} {turned}");
}

#[test]
fn a_label_that_a_spreadsheet_would_run_is_guarded_in_tables_and_read_back() {
    let scratch = Scratch::new();
    scratch.write("table.csv", "label,k\n=SUM(A1),k\n-,k\n+ve,k\n-1.5,k\n");
    let learned = scratch.json("learn table.csv -o model.json");
    scratch.run("sample model.json --rows 200 -o sample.csv");
    let sample = scratch.read("sample.csv");
    let lines: std::collections::BTreeSet<&str> = sample.lines().skip(1).collect();
    assert_eq!(Vec::from_iter(lines), ["'=SUM(A1),k", "+ve,k", "-,k", "-1.5,k"]);
    assert_eq!(scratch.json("learn sample.csv")["variables"], learned["variables"]);
}

#[test]
#[ignore = "reads the shared data"]
fn every_public_table_learns_and_none_is_given_a_header_that_it_lacks() {
    let scratch = with_data();
    for path in scratch.files_under("data/tables").into_iter().chain([scratch.path("data/adult/adult.data")]) {
        let (table, has_header) = (path.display(), path.extension().unwrap() != "data");
        if !has_header {
            scratch.fails(&format!("learn {table}"), 2, &["--no-header"]);
        }
        let report = scratch.json(&format!("learn {table} {}", if has_header { "" } else { "--no-header" }));
        let lines = std::fs::read_to_string(&path).unwrap().lines().filter(|line| !line.is_empty()).count();
        assert_eq!(report["rows"], lines - usize::from(has_header), "{table}");
        assert!(!arcs(&report).is_empty(), "{table}");
    }
}

#[test]
#[ignore = "reads the shared data"]
fn on_the_titanic_age_bears_on_survival() {
    let report = with_data().json("learn data/tables/titanic.csv --target survived");
    let ids = report["columns"].as_array().unwrap().iter().filter(|column| column["treatment"] == "id");
    assert_eq!(json!(Vec::from_iter(ids.map(|column| &column["name"]))), json!(["name", "ticket", "cabin"]));
    assert!(arcs(&report).contains("age->survived"), "{report}");
}
