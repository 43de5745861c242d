//! What columns become: `inspect`, schemas, cuts, notations and weights, here and through a server alike.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::server::Server;

/// The columns `name`, `age`, `day`, `size` and `lived`. Children and later days live more often.
pub fn people(seed: u64, rows: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let row = |row| {
        let (age, month, day) = (f64::from(rng.u32(1..160)) / 2.0, rng.u32(1..13), rng.u32(1..29));
        let chance = if age <= 6.0 { 0.95 } else { 0.1 + 0.4 * f64::from(u8::from(month > 9)) };
        let (size, lived) = (["S", "M", "größer"][rng.usize(..3)], ["no", "yes"][usize::from(rng.f64() < chance)]);
        format!("p{row},{age},2024-{month:02}-{day:02},{size},{lived}\n")
    };
    "name,age,day,size,lived\n".to_owned() + &(0..rows).map(row).collect::<String>()
}

/// The table as a German spreadsheet saves it.
fn german(table: &str) -> String {
    let cell = |cell: &str| match cell.split('-').collect::<Vec<_>>()[..] {
        [year, month, day] => format!("{day}.{month}.{year}"),
        _ => cell.replace('.', ","),
    };
    table.lines().map(|line| line.split(',').map(cell).collect::<Vec<_>>().join(";") + "\r\n").collect()
}

fn states<'a>(report: &'a Value, name: &str) -> &'a Value {
    &report["variables"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["states"]
}

fn treatments(report: &Value) -> Vec<&str> {
    report["columns"].as_array().unwrap().iter().map(|it| it["treatment"].as_str().unwrap()).collect()
}

#[test]
fn inspect_says_what_learn_does_and_its_schema_gives_the_same_model() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    scratch.write("people.csv", people(1, 2000));
    let learned = scratch.learn("people.csv --target lived");
    assert_eq!(treatments(&learned.report), ["id", "target_cuts", "target_cuts", "states", "states"]);
    assert_eq!(states(&learned.report, "age"), &json!(["<=6", ">6"]));
    assert!(learned.report["markov_blanket"].as_array().unwrap().contains(&json!("age")));
    assert!(scratch.run("learn people.csv").contains("left out as an id"));
    for place in [String::new(), format!("{} --shards 3", server.flag())] {
        let inspected = scratch.json(&format!("inspect people.csv --target lived -o schema.json {place}"));
        assert_eq!(inspected["columns"], learned.report["columns"]);
        scratch.learn(&format!("people.csv --target lived {place}")).assert_equals(&learned);
        scratch.learn(&format!("people.csv --schema schema.json {place}")).assert_equals(&learned);
    }
    scratch.write("model.json", &learned.model);
    scratch.run("convert model.json model.bif");
    let stored = scratch.json(&format!("learn people.csv --target lived {}", server.flag()));
    for schema in ["model.json", "model.bif", &format!("model:{}", stored["model_id"].as_str().unwrap())] {
        scratch.learn(&format!("people.csv --schema {schema} {}", server.flag())).assert_equals(&learned);
    }
}

#[test]
fn an_edited_schema_holds_while_the_table_drifts() {
    let scratch = Scratch::new();
    scratch.write("tonight.csv", people(2, 300).replace(",S,", ",XL,").replacen(",M,", ",-,", 1));
    let variables = json!([
        {"name": "age", "cuts": [12, 65], "states": ["child", "adult", "senior"]},
        {"name": "size", "states": ["S", "M", "größer"]},
        {"name": "lived"},
        {"name": "gone", "states": [1, 2]},
    ]);
    scratch.write("schema.json", json!({"missing_markers": ["-"], "variables": variables}).to_string());
    let report = scratch.json("learn tonight.csv --schema schema.json -o model.json");
    assert_eq!(treatments(&report), ["not_in_schema", "pinned", "not_in_schema", "pinned", "states"]);
    assert_eq!(states(&report, "size"), &json!(["S", "M", "größer"]));
    let notices = report["notices"].to_string();
    assert!(["XL", "gone", "day"].iter().all(|word| notices.contains(word)), "{notices}");
    assert_eq!(scratch.json("query model.json --given age=70"), scratch.json("query model.json --given age=senior"));
    let adapted = scratch.json("learn tonight.csv --schema schema.json --transfer model.json");
    assert_eq!(adapted["variables"], report["variables"]);

    let cut = scratch.json("inspect tonight.csv --schema schema.json --cuts age=40 --cuts day=2024-06-30");
    assert_eq!(
        [states(&cut, "age"), states(&cut, "day")],
        [&json!(["<=40", ">40"]), &json!(["<=2024-06-30", ">2024-06-30"])]
    );
    for (text, words) in [
        (r#"{"variables": [{"name": "age", "cut": [1]}]}"#, ["cut", "line 1"]),
        (r#"{"variables": [{"name": "age", "cuts": [2, 1]}]}"#, ["age", "do not increase"]),
        (r#"{"variables": [{"name": "age", "cuts": [1], "states": ["a"]}]}"#, ["age", "one state"]),
        (r#"{"variables": [{"name": "size", "states": ["S", "S"]}]}"#, ["size", "twice"]),
        (r#"{"variables": [{"name": "other"}]}"#, ["--schema", "no column"]),
    ] {
        scratch.write("bad.json", text);
        scratch.fails("inspect tonight.csv --schema bad.json -o out.json", 2, &words);
    }
    scratch.fails("learn tonight.csv --cuts age=young", 2, &["--cuts", "young"]);
    scratch.fails("learn tonight.csv --cuts age=40 --transfer model.json", 2, &["--cuts", "differently"]);
}

#[test]
fn a_wide_table_is_inspected_in_pages() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    let line =
        |start: &str| (0..20_000).map(|column| format!("{start}{column:040}")).collect::<Vec<_>>().join(",") + "\n";
    scratch.write("wide.csv", ["c", "a", "b"].map(line).concat());
    let report = scratch.json(&format!("inspect wide.csv {} --request-id wide", server.flag()));
    let variables = report["variables"].as_array().unwrap();
    assert_eq!((variables.len(), &variables[19_999]["name"]), (20_000, &json!(format!("c{:040}", 19_999))));
}

#[test]
fn decimal_commas_and_dates_give_the_clean_files_results() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    let table = people(3, 1500);
    scratch.write("clean.csv", &table);
    scratch.write("german.csv", german(&table));
    let clean = scratch.learn("clean.csv --target lived");
    scratch.write("model.json", &clean.model);
    for place in [String::new(), server.flag()] {
        scratch.learn(&format!("german.csv --target lived {place}")).assert_equals(&clean);
        let predicted = |table| scratch.run(&format!("predict model.json {table} --target lived -o - {place}"));
        assert_eq!(predicted("german.csv"), predicted("clean.csv"));
        let judged = |table| scratch.json(&format!("evaluate model.json {table} {place}"))["log_likelihood"].clone();
        assert_eq!(judged("german.csv"), judged("clean.csv"));
    }
    let query = |given: &str| scratch.json(&format!("query model.json --target lived {given}"));
    assert_eq!(query("--given age=5,5 --given day=31.12.2024"), query("--given age=5.5 --given day=2024-12-31"));
    scratch.fails("query model.json --given day=01/12/2024", 2, &["2024-12-01 or as 2024-01-12"]);

    scratch.write("one.csv", "Age,Day\n30,01/12/2024\n");
    scratch.fails("predict model.json one.csv --target lived -o out.csv", 2, &["Day", "--dates day-first"]);
    let predicted = |flags: &str| scratch.run(&format!("predict model.json {flags} --target lived -o -"));
    scratch.write("december.csv", "age,day\n30,2024-12-01\n");
    assert_eq!(predicted("one.csv --dates day-first"), predicted("december.csv"));
    assert_ne!(predicted("one.csv --dates month-first"), predicted("december.csv"));

    // Only the last row, many pieces later, shows which comes first.
    let late = |day: &str, last: &str| format!("age,day\n{}30,{last}\n", format!("30,{day}\n").repeat(60_000));
    scratch.write("late.csv", late("01/12/2024", "13/12/2024"));
    scratch.write("late-clean.csv", late("2024-12-01", "2024-12-13"));
    assert!(predicted("late.csv") == predicted("late-clean.csv"));

    scratch.write("blanks.csv", "age;day;lived\n5,5;;no\n;31.12.2024;no\n");
    let filled = scratch.run("impute model.json blanks.csv -o -");
    let rows: Vec<&str> = filled.lines().collect();
    assert!(rows[1].starts_with("\"5,5\",2024-0") && rows[1].len() == 19, "{filled}");
    assert!(
        rows[2].starts_with("\"4") && rows[2].ends_with("\",31.12.2024,no") && rows[2].as_bytes()[3] == b',',
        "{filled}"
    );
}

#[test]
fn counts_as_weights_give_the_model_of_the_expanded_table() {
    let (scratch, table, mut rng) = (Scratch::new(), people(4, 600), Rng::with_seed(4));
    let (header, rows) = table.split_once('\n').unwrap();
    let (mut counted, mut expanded) = (format!("{header},n\n"), format!("{header}\n"));
    for row in rows.lines() {
        let count = rng.usize(..if row.ends_with("yes") { 9 } else { 4 });
        counted += &format!("{row},{count}\n");
        expanded += &format!("{row}\n").repeat(count);
    }
    scratch.write("counted.csv", counted);
    scratch.write("expanded.csv", expanded);
    for flags in ["", "--target lived"] {
        let expanded = scratch.learn(&format!("expanded.csv {flags}"));
        let counted = scratch.learn(&format!("counted.csv --weight n --shards 2 {flags}"));
        let variables = |model: &str| serde_json::from_str::<Value>(model).unwrap()["variables"].take();
        assert_eq!(treatments(&expanded.report)[0], "states");
        assert_eq!(counted.report["score"], expanded.report["score"]);
        assert!(variables(&counted.model) == variables(&expanded.model), "{flags}");
    }
}

#[test]
fn evaluate_takes_text_in_a_binned_column_as_an_unknown_state() {
    let (scratch, table) = (Scratch::new(), people(5, 400));
    scratch.write("people.csv", &table);
    scratch.run("learn people.csv --target lived -o model.json");
    let with_age = |age: &str| format!("{table}p,{age},2024-01-01,S,yes\n");
    scratch.write("text.csv", with_age("infant"));
    scratch.write("blank.csv", with_age(""));
    let [text, blank] = ["text", "blank"].map(|name| scratch.json(&format!("evaluate model.json {name}.csv")));
    assert_eq!((&text["log_likelihood"], &text["accuracy"]), (&blank["log_likelihood"], &blank["accuracy"]));
    assert!(text["notices"].to_string().contains("age=infant"), "{text}");
    scratch.fails("evaluate model.json text.csv --on-unknown error", 2, &["\"age\" has no state \"infant\""]);
}
