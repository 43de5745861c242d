//! `query`, `predict`, `impute` and `sample`.

use serde_json::{Value, json};

use crate::public_data::{python, with_data};
use crate::support::server::Server;
use crate::support::{Scratch, tables};

/// The lawn is wet exactly when it rains or the sprinkler runs.
pub const LAWN: &str = r#"network lawn {}
variable rain { type discrete [2] { no, yes }; }
variable sprinkler { type discrete [2] { off, on }; }
variable wet { type discrete [2] { no, yes }; }
variable level { type discrete [3] { 10, 20, 30 }; }
probability (rain) { table 0.75, 0.25; }
probability (sprinkler | rain) { (no) 0.5, 0.5; (yes) 0.75, 0.25; }
probability (wet | rain, sprinkler) { (no, off) 1, 0; (no, on) 0, 1; (yes, off) 0, 1; (yes, on) 0, 1; }
probability (level) { table 0.25, 0.5, 0.25; }
"#;

pub fn with_lawn() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("lawn.bif", LAWN);
    scratch
}

/// The cells of a table that has no quotes, header first.
fn cells(table: &str) -> Vec<Vec<&str>> {
    table.lines().map(|line| line.split(',').collect()).collect()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
}

fn first_posterior(report: &Value, state: &str) -> f64 {
    report["posteriors"][0]["probabilities"][state].as_f64().unwrap()
}

#[test]
fn query_takes_each_kind_of_evidence() {
    let scratch = with_lawn();
    let seen = scratch.json("query lawn.bif --given wet=YES --most-probable");
    assert_eq!((seen["posteriors"].as_array().unwrap().len(), &seen["exact"]), (3, &json!(true)));
    assert_near(first_posterior(&seen, "yes"), 0.4);
    assert_near(seen["log_evidence"].as_f64().unwrap(), 0.625f64.ln());
    assert_eq!(seen["most_probable"], json!({"rain": "no", "sprinkler": "on", "level": "20"}));

    let done = scratch.json("query lawn.bif --target rain --do sprinkler=on");
    assert_near(first_posterior(&done, "yes"), 0.25);
    assert!(done["ambiguous_arcs"].as_array().unwrap().contains(&json!({"parent": "rain", "child": "sprinkler"})));
    assert_near(first_posterior(&scratch.json("query lawn.bif --likelihood rain=yes:0.9,no:0.1"), "yes"), 0.75);

    let sampled = scratch.json("query lawn.bif --given wet=yes --memory-budget 0");
    let error = sampled["standard_error"].as_f64().unwrap();
    assert!(sampled["exact"] == false && (first_posterior(&sampled, "yes") - 0.4).abs() < 4.0 * error && error < 0.01);
    assert!(scratch.run("query lawn.bif --target rain --given wet=yes").contains("yes  0.4000"));
}

#[test]
fn bad_questions_are_refused_with_their_cause() {
    let scratch = with_lawn();
    scratch.write("rows.csv", "id,rain,note\n1,no,\n2,hail,\n");
    for (line, words) in [
        ("query lawn.bif --given level=1", &["\"1\"", "\"10\", \"20\", \"30\""][..]),
        ("query lawn.bif --given rain=yes --given wet=no", &["impossible"]),
        ("query lawn.bif --given rain=yes --given rain=no", &["rain", "twice"]),
        ("query lawn.bif --given rain=yes --do rain=yes", &["rain", "more than once"]),
        ("query lawn.bif --likelihood rain=yes:0.5", &["no weight for \"no\""]),
        ("query lawn.bif --target Rain", &["did you mean \"rain\""]),
        ("sample lawn.bif --rows 5 --given rain=yes --given wet=no -o -", &["impossible"]),
        ("sample lawn.bif --rows 5 -o out.txt", &[".csv or .parquet"]),
        ("predict lawn.bif rows.csv --target wet --on-unknown error -o out.csv", &["row 2", "hail"]),
        ("predict lawn.bif rows.csv --target wet --keep nothing -o out.csv", &["--keep", "nothing"]),
        ("predict lawn.bif rows.csv --target wet --keep note -o out.csv", &["two columns", "note"]),
        ("predict lawn.bif deliveries.csv --target wet -o out.csv", &["none of the model's variables"]),
        ("impute lawn.bif rows.csv -o rows.csv", &["would replace"]),
        ("predictor", &["--coordinator or --model"]),
    ] {
        scratch.fails(line, 2, words);
    }
    scratch.write("ragged.csv", format!("rain,wet\n{}no\n", "no,no\n".repeat(200_000)));
    scratch.fails("impute lawn.bif ragged.csv -o out.csv", 2, &["line 200002"]);
}

#[test]
fn predict_writes_a_row_for_each_row_with_its_note() {
    let scratch = with_lawn();
    scratch.write("rows.csv", "id,rain,wet,level\n=1+1,no,yes,10\nb,,no,\nc,no,damp,20\nd,yes,no,30\n");
    let table = scratch.run("predict lawn.bif rows.csv --target sprinkler --keep id -o -");
    let expected = "id,sprinkler_predicted,sprinkler_confidence,sprinkler=off,sprinkler=on,note
'=1+1,on,1.0,0.0,1.0,
b,off,1.0,1.0,0.0,
c,off,0.5,0.5,0.5,unknown state 'damp' of wet taken as missing
d,,,,,impossible evidence
";
    assert_eq!(table, expected);

    let own_column_ignored = scratch.run("predict lawn.bif rows.csv --target level --target rain -o -");
    let rows = cells(&own_column_ignored);
    assert_eq!(rows[0][..4], ["level_predicted", "level_confidence", "rain_predicted", "rain_confidence"]);
    assert_eq!(rows[4][..4], ["20", "0.5", "no", "1.0"]);
    let all = scratch.run("predict lawn.bif rows.csv --all-targets --probabilities -o -");
    assert_eq!((cells(&all)[0].len(), cells(&all)[1][12]), (18, "10"));

    scratch.write("empty.csv", "rain,wet\n");
    assert_eq!(scratch.run("impute lawn.bif empty.csv -o -"), "rain,wet\n");
}

#[test]
fn impute_fills_only_missing_cells_and_never_with_missing() {
    let scratch = Scratch::new();
    let row = |row: usize| match row % 4 {
        0 => format!("{},young,a\n", 10 + row % 28),
        1 => format!("{},old,\n", 60 + row % 28),
        _ => format!("{},old,\n", 70.5 + (row % 28) as f64),
    };
    scratch.write("train.csv", format!("age,group,tag\n{}", (0..2800).map(row).collect::<String>()));
    scratch.run("learn train.csv --bins 4 --missing state -o model.json");
    scratch.write("rows.csv", "age,other,group,tag\n?,\"x,y\",young,a\n071,,YOUNG,\n15.50,z,,a\n80,,unheard,\n");
    let table = scratch.run("impute model.json rows.csv --mark -o -").replace("\"x,y\"", "xy");
    let rows = cells(&table);
    assert_eq!(rows[0][4..], ["age_imputed", "group_imputed", "tag_imputed", "imputation_note"]);
    assert!((rows[1][0].parse::<f64>().unwrap() - 22.0).abs() < 0.5, "{table}");
    assert_eq!(rows[1][1..], ["xy", "young", "a", "true", "false", "false", ""]);
    assert_eq!(rows[2][..7], ["071", "", "YOUNG", "a", "false", "false", "true"]);
    assert_eq!(rows[3], ["15.50", "z", "young", "a", "false", "true", "false", ""]);
    assert_eq!(
        rows[4][2..],
        ["unheard", "a", "false", "false", "true", "unknown state 'unheard' of group taken as missing"]
    );

    scratch.write("blank.csv", "age,tag\n?,?\n");
    let confidence = |flag: &str| {
        let table = scratch.run(&format!("predict model.json blank.csv --target group {flag} -o -"));
        cells(&table)[1][1].parse::<f64>().unwrap()
    };
    assert!((confidence("") - 0.75).abs() < 0.01 && confidence("--missing state") > 0.99);
}

#[test]
fn the_output_is_the_same_for_any_threads_server_and_format() {
    let scratch = Scratch::new();
    let (mut rng, table) = (fastrand::Rng::with_seed(1), tables::dependent(2, 12, 30_000));
    scratch.write("whole.csv", &table);
    scratch.run("learn whole.csv -o model.json");
    let mut rows = cells(&table);
    rows[1..].iter_mut().flat_map(|row| &mut row[1..]).filter(|_| rng.f64() < 0.2).for_each(|cell| *cell = "");
    scratch.write("gaps.csv", rows.iter().map(|row| row.join(",") + "\n").collect::<String>());

    let server = Server::start(&scratch, "serve");
    for command in [
        "predict model.json gaps.csv --target c5 --probabilities --keep c0",
        "predict model.json gaps.csv --all-targets",
        "impute model.json gaps.csv --mark",
        "impute model.json gaps.csv --draw --seed 3",
        "sample model.json --rows 30000 --given c7=s1 --seed 3",
    ] {
        let expected = scratch.run(&format!("{command} -o - --threads 1"));
        assert_eq!(expected.lines().count(), 30_001);
        for flags in ["--threads 5", &server.flag()] {
            assert!(scratch.run(&format!("{command} -o - {flags}")) == expected, "{command} {flags}");
        }
        if command.contains("seed") {
            assert!(scratch.run(&format!("{command}1 -o -")) != expected);
        }
    }
    let query = "query model.json --given c3=s0 --most-probable";
    assert_eq!(scratch.json(&format!("{query} {}", server.flag())), scratch.json(query));

    scratch.run("impute model.json gaps.csv -o filled.parquet");
    assert!(scratch.run("impute model.json filled.parquet -o -") == scratch.run("impute model.json gaps.csv -o -"));
}

#[test]
#[ignore = "reads the shared data"]
fn posteriors_are_pyagrums() {
    let scratch = with_data();
    let files = std::fs::read_dir(scratch.path("data/networks")).unwrap();
    let networks: Vec<String> = files.map(|file| file.unwrap().path().display().to_string()).collect();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/same_posteriors.py");
    let arguments = [script, env!("CARGO_BIN_EXE_arcwright")].into_iter().chain(networks.iter().map(String::as_str));
    let report = python(&scratch, &arguments.collect::<Vec<_>>());
    assert!(report.matches("e-").count() + 1 >= networks.len(), "{report}");
}

#[test]
#[ignore = "reads the shared data"]
fn adults_income_is_predicted_well() {
    let scratch = with_data();
    scratch.run("learn data/adult/adult.csv -o adult.json");
    let table = scratch.run("predict adult.json data/adult/adult-test.csv --target income --keep income -o -");
    let rows = &cells(&table)[1..];
    let accuracy = rows.iter().filter(|row| row[0] == row[1]).count() as f64 / rows.len() as f64;
    assert!(rows.len() == 16_281 && accuracy >= 0.84, "{accuracy}");
}

#[test]
#[ignore = "reads the shared data"]
fn pyarrow_reads_back_the_types_that_it_wrote() {
    let scratch = with_lawn();
    let columns =
        "{'id': [2**60 + 1, 2], 'size': [0.1, None], 'flag': [True, None], 'level': [None, 30], 'rain': [None, 'yes']}";
    python(
        &scratch,
        &["-c", &format!("import pyarrow as a, pyarrow.parquet as p; p.write_table(a.table({columns}), 'in.parquet')")],
    );
    scratch.run("impute lawn.bif in.parquet -o out.parquet");
    let read = "import pyarrow.parquet as p; print(p.read_table('out.parquet').to_pydict())";
    let expected = "{'id': [1152921504606846977, 2], 'size': [0.1, None], 'flag': [True, None], 'level': [20, 30], 'rain': ['no', 'yes']}";
    assert_eq!(python(&scratch, &["-c", read]).trim(), expected);
}
