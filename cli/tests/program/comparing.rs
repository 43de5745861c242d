//! `compare`, `study`, and models as other files and pictures.

use serde_json::{Value, json};

use crate::public_data::with_data;
use crate::support::server::Server;
use crate::support::{DELIVERIES, Scratch};

/// Everything that a comparison calls a real difference.
fn findings(report: &Value) -> Vec<String> {
    let list = |key: &str| report[key].as_array().unwrap().iter();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut found = Vec::new();
    for kind in ["marginals", "tables"] {
        let real = list(kind).filter(|it| it["beyond_sampling_error"] == true);
        found.extend(real.map(|it| format!("{kind} {}", text(&it["variable"]))));
    }
    for kind in ["added", "lost"] {
        let real = list(kind).filter(|it| it["verdict"] == "real");
        found.extend(real.map(|it| format!("{kind} {}->{}", text(&it["parent"]), text(&it["child"]))));
    }
    found
}

/// Learns `NAME.json` from rows that are drawn from a model.
fn relearn(scratch: &Scratch, model: &str, rows: usize, seed: usize, name: &str) {
    scratch.run(&format!("sample {model} --rows {rows} --seed {seed} -o {name}.csv"));
    scratch.run(&format!("learn {name}.csv --algorithm dag -o {name}.json"));
}

#[test]
fn a_small_sample_of_the_same_distribution_shows_no_difference() {
    let scratch = Scratch::new();
    scratch.run("learn deliveries.csv --ignore distance_km -o truth.json");
    relearn(&scratch, "truth.json", 20_000, 0, "large");
    let mut lost = 0;
    for seed in 1..6 {
        relearn(&scratch, "truth.json", 30 * seed, seed, "small");
        let report = scratch.json("compare large.json small.json");
        assert_eq!(findings(&report), [""; 0], "seed {seed}");
        lost += report["lost"].as_array().unwrap().len();
    }
    assert!(lost >= 10, "{lost}");
    assert!(scratch.run("compare large.json small.json").contains("too few rows to tell"));
}

#[test]
fn a_changed_domain_is_found_and_drawn_the_same_on_a_server() {
    let scratch = Scratch::new();
    // Every parcel is as fragile as the one before it was, so fragility no longer bears on damage.
    let mut rows: Vec<Vec<&str>> = DELIVERIES.lines().map(|line| line.split(',').collect()).collect();
    (2..rows.len()).rev().for_each(|row| rows[row][7] = rows[row - 1][7]);
    scratch.write("changed.csv", rows.iter().map(|row| row.join(",") + "\n").collect::<String>());
    scratch.run("learn deliveries.csv -o before.json");
    scratch.run("learn changed.csv -o after.json -o after.csv");
    let report = scratch.json("compare before.json after.json -o here.html");
    assert_eq!(findings(&report).len(), 2, "{report}");
    assert!(findings(&report)[1].starts_with("lost") && findings(&report)[1].contains("fragile"), "{report}");

    let server = Server::start(&scratch, "serve");
    assert_eq!(scratch.json(&format!("compare before.json after.json -o there.html {}", server.flag())), report);
    assert!(scratch.read("here.html") == scratch.read("there.html"));
    let graphs = scratch.json(&format!("compare before.json after.csv -o both.dot {}", server.flag()));
    assert_eq!((&graphs["shd"], &graphs["lost"][0]["verdict"]), (&report["shd"], &json!("unjudged")));
    assert!(scratch.read("both.dot").contains("#d55e00"));

    scratch.write("other.csv", "parent,child\nx,y\n");
    scratch.fails("compare before.json other.csv -o none.svg", 2, &["no variable in common"]);
    scratch.fails("compare before.json after.json -o none.png", 2, &[".svg, .html or .dot"]);
    scratch.fails("compare before.json here.html", 2, &["a picture cannot be read"]);
}

#[test]
fn a_comparison_larger_than_one_message_arrives_whole() {
    let scratch = Scratch::new();
    let chain = |step: usize| (step..10_000).map(move |index| format!("{:060},{index:060}\n", index - step));
    for step in [1, 2] {
        scratch.write(&format!("{step}.csv"), "parent,child\n".to_owned() + &chain(step).collect::<String>());
    }
    let server = Server::start(&scratch, "serve");
    let report = scratch.json(&format!("compare 1.csv 2.csv {}", server.flag()));
    assert!(report["shd"] == 19_997 && report == scratch.json("compare 1.csv 2.csv"));
}

#[test]
fn a_study_prints_its_figures_and_writes_its_report() {
    let scratch = Scratch::new();
    scratch.write("odd.csv", DELIVERIES.replace("coast", "<script>"));
    let command = "study odd.csv --split-by depot --sizes 40,300,1100 --repeats 2";
    let report = scratch.json(&format!("{command} -o report.html"));
    let summary = report["summary"].as_array().unwrap();
    let at_40: Vec<_> = summary.iter().filter(|it| it["rows"] == 40).collect();
    assert_eq!(at_40.len(), 6);
    for key in ["mean_accuracy", "general_accuracy", "log_likelihood", "source_overlap", "subdomain_overlap", "seconds"]
    {
        assert!(at_40.iter().all(|it| it[key].is_f64()), "{key}");
    }
    let page = scratch.read("report.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("NaN"));
    assert!(page.contains("skipped at 1100 rows") && page.matches("<figure>").count() == 6);
    assert_eq!(
        page.matches("holds<").count() + page.matches("not hold<").count(),
        report["verdicts"].as_array().unwrap().len()
    );
    assert!(scratch.run(command).contains("skipped at 1100 rows"));
    scratch.fails(&format!("{command} -o report.pdf"), 2, &["ends in .html"]);
    scratch.fails("study odd.csv --split-by Depot -o none.html", 2, &["did you mean"]);
}

#[test]
fn a_model_goes_through_every_format_and_into_pictures() {
    let scratch = Scratch::new();
    scratch.run("learn deliveries.csv -o m.bif -o m.xml -o m.net -o m.xdsl -o m.csv -o m.svg -o m.html");
    for file in ["m.xml", "m.net", "m.xdsl"] {
        scratch.run(&format!("convert {file} again.bif"));
        assert!(scratch.read("again.bif") == scratch.read("m.bif"), "{file}");
    }
    scratch.run("convert m.csv arcs.svg");
    for picture in ["m.svg", "m.html", "arcs.svg"] {
        assert_eq!(scratch.read(picture).matches("class=\"node\"").count(), 11, "{picture}");
    }
    scratch.fails("convert m.csv m.json", 2, &["no probability tables"]);
}

#[test]
#[ignore = "reads the shared data"]
fn samples_of_one_public_network_seldom_seem_to_differ() {
    let scratch = with_data();
    let (mut false_alarms, mut changes) = (Vec::new(), 0);
    for network in ["alarm", "insurance", "hepar2"].map(|name| format!("data/networks/{name}.bif")) {
        relearn(&scratch, &network, 20_000, 0, "large");
        for (seed, rows) in (1..).zip([50, 200, 2000, 20_000]) {
            relearn(&scratch, &network, rows, seed, "small");
            for first in ["large.json", &network] {
                let report = scratch.json(&format!("compare {first} small.json"));
                changes += ["added", "lost"].map(|kind| report[kind].as_array().unwrap().len()).iter().sum::<usize>();
                false_alarms.extend(findings(&report).iter().map(|it| format!("{first} at {rows} rows: {it}")));
            }
        }
    }
    println!("{changes} arcs added or lost; called real: {false_alarms:#?}");
    assert!(changes > 500 && false_alarms.len() * 100 <= changes);
}
