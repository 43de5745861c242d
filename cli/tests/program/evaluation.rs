//! `evaluate` and `study`, and what `learn` says about its result.

use serde_json::{Value, json};

use crate::public_data::with_data;
use crate::support::{Scratch, arcs, tables};

fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn an_evaluation_has_the_figures_that_one_gets_by_hand() {
    let scratch = Scratch::new();
    scratch.write("train.csv", "a,b\n".to_owned() + &"x,p\n".repeat(6) + &"x,q\n".repeat(2) + "y,q\ny,q\ny,q\ny,p\n");
    scratch.write("arcs.csv", "parent,child\na,b\n");
    scratch.run("fit arcs.csv train.csv --smoothing 0 -o model.json");
    scratch.write("test.csv", "b,extra,a\np,1,x\np,2,x\nq,3,x\nq,4,y\n,5,y\nq,6,z\n");
    let report = scratch.json("evaluate model.json test.csv --target b");
    let rows = [6.0, 6.0, 2.0, 3.0, 4.0, 5.0].map(|count: f64| (count / 12.0).ln());
    assert_near(&report["log_likelihood"], rows.iter().sum::<f64>() / 6.0);
    assert_eq!(
        (&report["accuracy"], &report["baseline"]),
        (&json!({"a": 0.6, "b": 0.6}), &json!({"a": 0.6, "b": 0.6}))
    );
    assert_eq!(report["target"]["confusion"], json!({"p": {"p": 2.0}, "q": {"p": 2.0, "q": 1.0}}));
    assert_near(
        &report["target"]["log_loss"],
        -[0.75f64, 0.75, 0.25, 0.75, 5.0 / 12.0].map(f64::ln).iter().sum::<f64>() / 5.0,
    );
    assert_near(&report["target"]["auc"], 5.0 / 6.0);
    assert!(report["notices"].to_string().contains("a=z"));
    scratch.fails("evaluate model.json test.csv --on-unknown error", 2, &["\"a\"", "\"z\""]);
    scratch.fails("evaluate model.json test.csv --max-parents 1", 2, &["--folds"]);
    scratch.fails("evaluate model.json deliveries.csv", 2, &["no column \"a\""]);
}

#[test]
fn cross_validation_exposes_a_learner_that_overfits() {
    let scratch = Scratch::new();
    scratch.write("table.csv", tables::dependent(3, 8, 600));
    scratch.run("learn table.csv --algorithm dag --score loglik -o overfitted.json");
    let likelihood = |line: &str| scratch.json(&format!("evaluate {line}"))["log_likelihood"].as_f64().unwrap();
    let sound = likelihood("table.csv --folds 5");
    assert!(likelihood("overfitted.json table.csv") > sound + 1.0);
    assert!(likelihood("overfitted.json table.csv --folds 5") < sound - 0.5);
    assert!(likelihood("table.csv --folds 5 --algorithm dag --score loglik") < sound - 0.5);
    let confusion = scratch.json("evaluate table.csv --folds 7 --target c2")["target"]["confusion"].clone();
    let cells = confusion.as_object().unwrap().values().flat_map(|row| row.as_object().unwrap().values());
    assert_eq!(cells.map(|rows| rows.as_f64().unwrap()).sum::<f64>(), 600.0);
}

#[test]
fn a_study_skips_small_subdomains_and_finds_that_adapt_pays() {
    let scratch = Scratch::new();
    let report = scratch.json("study deliveries.csv --split-by depot --sizes 20,1000,5000 --repeats 2");
    let summary = report["summary"].as_array().unwrap();
    let figure = |algorithm: &str, rows: u64, key: &str| {
        summary.iter().find(|it| it["algorithm"] == algorithm && it["rows"] == rows).unwrap()[key].as_f64()
    };
    assert_eq!(summary.len(), 12);
    assert!(figure("adapt", 20, "log_likelihood") > figure("dag", 20, "log_likelihood").map(|it| it + 0.3));
    assert_eq!((figure("source", 20, "source_overlap"), figure("dag", 1000, "subdomain_overlap")), (Some(1.0), None));
    let skipped: Vec<_> = report["subdomains"].as_array().unwrap().iter().map(|it| &it["skipped_sizes"]).collect();
    assert_eq!(skipped, [&json!([5000]), &json!([1000, 5000]), &json!([1000, 5000])]);
    scratch.fails("study deliveries.csv --split-by Depot", 2, &["--split-by", "\"depot\""]);
    scratch.fails("study deliveries.csv --split-by distance_km", 2, &["2 to 100"]);
    scratch.fails("study deliveries.csv --split-by depot --sizes 9000", 2, &["9000 rows"]);
}

#[test]
fn a_result_says_how_sure_each_arc_is() {
    let scratch = Scratch::new();
    let report = scratch.json("learn deliveries.csv --target damaged --bootstrap 20");
    let arc = |a: &str, b: &str| {
        let joins =
            |arc: &&Value| [[a, b], [b, a]].iter().any(|ends| arc["parent"] == ends[0] && arc["child"] == ends[1]);
        report["arcs"].as_array().unwrap().iter().find(joins).unwrap()
    };
    let (collider, chain) = (arc("damaged", "complaint"), arc("fragile", "damaged"));
    assert_eq!(
        [&collider["reversible"], &collider["confidence"], &collider["direction_confidence"]],
        [&json!(false), &json!(1.0), &json!(1.0)]
    );
    assert_eq!((&chain["reversible"], &chain["direction_confidence"]), (&json!(true), &json!(0.5)));
    assert!(chain["strength"].as_f64() > Some(100.0) && report["inference"]["clique_cells"].as_f64() > Some(10.0));
    assert_eq!(report["markov_blanket"], json!(["fragile", "late", "complaint"]));
}

#[test]
fn constraints_are_kept_and_contradictions_refused() {
    let scratch = Scratch::new();
    scratch.write("apart.csv", "from,to\nlate,complaint\ncomplaint,late\n");
    let found =
        arcs(&scratch.json("learn deliveries.csv --require season:fragile --forbid apart.csv --tiers damaged;fragile"));
    assert!(found.contains("season->fragile") && found.contains("damaged->fragile"), "{found:?}");
    assert!(!found.contains("late->complaint") && !found.contains("complaint->late"));
    assert_eq!(
        Vec::from_iter(arcs(&scratch.json("learn deliveries.csv --allow late:complaint,season:fragile"))),
        ["late->complaint"]
    );
    for (flags, words) in [
        ("--require apart.csv", &["cycle", "late -> complaint"][..]),
        ("--require late:season --forbid late:season", &["late -> season", "also forbidden"]),
        ("--require late:season --tiers season;late", &["late -> season", "earlier tier"]),
        ("--require late:season --allow season:late", &["late -> season", "allowed"]),
        ("--require late:season,depot:season --max-parents 1", &["--max-parents"]),
        ("--require late:season --algorithm k2 --order season,late", &["--order"]),
        ("--tiers late;season,late", &["--tiers", "twice"]),
        ("--forbid late:x", &["--forbid", "\"x\""]),
        ("--require late", &["--require", "A:B"]),
        ("--algorithm tan", &["--target"]),
        ("--algorithm tabu --restarts 3", &["--restarts", "tabu"]),
    ] {
        scratch.fails(&format!("learn deliveries.csv {flags} -o out.json"), 2, words);
    }
}

#[test]
fn a_time_limit_writes_the_best_graph_so_far_and_exits_with_three() {
    let scratch = Scratch::new();
    let output = scratch.output("learn deliveries.csv --restarts 1000000 --time-limit 1500ms --json -o model.json");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["stop_reason"]), (Some(3), &json!("time_limit")));
    assert_eq!(scratch.json("score model.json deliveries.csv")["score"], report["score"]);
    assert_eq!(scratch.json("learn deliveries.csv --time-limit 1h")["stop_reason"], "converged");
}

#[test]
#[ignore = "reads the shared data"]
fn the_default_model_predicts_adult_income() {
    let scratch = with_data();
    scratch.run("learn data/adult/adult.csv -o adult.json");
    let accuracy =
        scratch.json("evaluate adult.json data/adult/adult-test.csv")["accuracy"]["income"].as_f64().unwrap();
    assert!(accuracy >= 0.84, "{accuracy}");
}
