//! Tables with missing cells, and with weights.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::Value;

use crate::support::{Scratch, arcs, tables};

fn marginal(scratch: &Scratch, model: &str, variable: &str, state: &str) -> f64 {
    scratch.json(&format!("query {model} --target {variable}"))["posteriors"][0]["probabilities"][state]
        .as_f64()
        .unwrap()
}

fn table(header: &str, rows: usize, mut row: impl FnMut(&mut Rng) -> String) -> String {
    let mut rng = Rng::with_seed(1);
    format!("{header}\n") + &(0..rows).map(|_| row(&mut rng) + "\n").collect::<String>()
}

fn yes_or_no(is_yes: bool) -> &'static str {
    if is_yes { "yes" } else { "no" }
}

#[test]
fn blanks_that_depend_on_another_column_leave_the_marginals_right() {
    let scratch = Scratch::new();
    let row = |rng: &mut Rng| {
        let is_old = rng.bool();
        let is_ill = rng.f64() < if is_old { 0.7 } else { 0.1 };
        format!("{},{}", yes_or_no(is_old), if is_old && rng.f64() < 0.7 { "" } else { yes_or_no(is_ill) })
    };
    scratch.write("table.csv", table("old,ill", 20_000, row));
    let report = scratch.json("learn table.csv -o em.json");
    assert!(report["rows"] == 20_000 && !report["variables"].to_string().contains("missing"));
    scratch.run("learn table.csv --missing drop-rows -o dropped.json");
    scratch.run("fit dropped.json table.csv -o fitted.json");
    for (model, expected) in [("em.json", 0.4), ("fitted.json", 0.4), ("dropped.json", 0.155 / 0.65)] {
        let found = marginal(&scratch, model, "ill", "yes");
        assert!((found - expected).abs() < 0.015, "{model}: {found}");
    }
    assert!(scratch.json("score em.json table.csv")["notices"].to_string().contains("drawn by EM"));
    assert!(scratch.json("evaluate em.json table.csv")["notices"].to_string().contains("summed out"));
}

#[test]
fn noise_that_is_mostly_blank_gets_no_arc() {
    let scratch = Scratch::new();
    for (seed, rows) in [(1, 500), (2, 2000), (3, 5000), (4, 30_000)] {
        let mut rng = Rng::with_seed(seed);
        let mut noise = |line: &str| match line.starts_with('c') {
            true => "noise".to_owned(),
            false if rng.f64() < 0.8 => String::new(),
            false => format!("n{}", rng.usize(..3)),
        };
        let lines: Vec<_> =
            tables::dependent(seed, 12, rows).lines().map(|line| format!("{line},{}", noise(line))).collect();
        scratch.write("table.csv", lines.join("\n"));
        let found = arcs(&scratch.json("learn table.csv"));
        assert!(found.len() > 3 && !found.iter().any(|arc| arc.contains("noise")), "{rows} rows: {found:?}");
    }
}

#[test]
fn a_table_with_a_blank_in_every_row_learns() {
    let scratch = Scratch::new();
    let row = |rng: &mut Rng| {
        let a = rng.bool();
        let b = a ^ (rng.f64() < 0.1);
        let mut cells = [a, b, b ^ (rng.f64() < 0.1), rng.bool()].map(yes_or_no);
        cells[rng.usize(..4)] = "";
        cells.join(",")
    };
    scratch.write("table.csv", table("a,b,c,d", 3000, row));
    scratch.write("truth.csv", "parent,child\na,b\nb,c\n,d\n");
    scratch.run("learn table.csv -o model.json");
    assert_eq!(scratch.json("compare model.json truth.csv")["shd"], 0);
    scratch.fails("learn table.csv --missing drop-rows", 2, &["no rows"]);
}

#[test]
fn distinct_rows_with_their_counts_give_the_expanded_table() {
    let scratch = Scratch::new();
    let expanded = tables::dependent(2, 6, 30_000);
    let (header, rows) = expanded.split_once('\n').unwrap();
    let mut counts = BTreeMap::<&str, f64>::new();
    rows.lines().for_each(|row| *counts.entry(row).or_default() += 1.0);
    let weighted = |shares: &[f64]| {
        let lines =
            counts.iter().flat_map(|(row, count)| shares.iter().map(move |share| format!("{row},{}\n", count * share)));
        format!("{header},n\n") + &lines.collect::<String>()
    };
    scratch.write("expanded.csv", &expanded);
    scratch.write("counted.csv", weighted(&[1.0]));
    scratch.write("quarters.csv", weighted(&[0.25, 0.0, 0.75]));
    scratch.write("tenths.csv", weighted(&[0.3, 0.7]));
    scratch.run("learn expanded.csv --algorithm k2 --score aic -o source.json");
    for search in
        ["", "--algorithm k2 --score bdeu", "--algorithm tabu", "--algorithm tan --target c3", "--transfer source.json"]
    {
        let expected = scratch.learn(&format!("expanded.csv {search}"));
        let counted = scratch.learn(&format!("counted.csv --weight n {search}"));
        assert!(counted.model == expected.model && counted.report["score"] == expected.report["score"], "{search}");
        for table in ["quarters.csv", "tenths.csv"] {
            let split = scratch.learn(&format!("{table} --weight n --shards 2 {search}"));
            let score = |report: &Value| report["score"].as_f64().unwrap();
            assert!((score(&split.report) / score(&expected.report) - 1.0).abs() < 1e-6, "{table} {search}");
            assert_eq!(arcs(&split.report).len(), arcs(&expected.report).len(), "{table} {search}");
        }
    }
    for command in ["evaluate source.json TABLE --target c3", "score source.json TABLE --score k2"] {
        let [mut expected, mut found] =
            ["expanded.csv", "quarters.csv --weight n"].map(|it| scratch.json(&command.replace("TABLE", it)));
        [&mut expected, &mut found]
            .into_iter()
            .for_each(|report| ["rows", "notices"].into_iter().for_each(|key| drop(report[key].take())));
        assert_eq!(found, expected);
    }
}

#[test]
fn a_bad_weight_names_its_row() {
    let scratch = Scratch::new();
    for (weight, cause) in [("-1", "-1"), ("", "missing"), ("heavy", "heavy"), ("inf", "inf")] {
        scratch.write("table.csv", format!("a,b,w\nx,y,1\nx,z,2.5\ny,z,{weight}\nx,z,1\n"));
        scratch.fails("learn table.csv --weight w -o model.json", 2, &["--weight", "row 3", cause]);
    }
    scratch.fails("learn table.csv --weight W", 2, &["--weight", "did you mean \"w\""]);
}
