//! Message-passing models, from `learn` through every command, here and on servers.

use serde_json::{Value, json};

use crate::public_data::with_data;
use crate::support::server::Server;
use crate::support::{Scratch, tables};

const LEARN: &str = "--algorithm message-passing";

/// With the article's table, as `sum.json` and `product.json`.
fn credit() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("credit.csv", include_str!("../../../examples/credit.csv"));
    scratch.run(&format!("learn credit.csv {LEARN} --combine sum -o sum.json"));
    scratch.run(&format!("learn credit.csv {LEARN} --dilation 0.5 -o product.json"));
    scratch
}

fn posterior(scratch: &Scratch, arguments: &str) -> Value {
    scratch.json(&format!("query {arguments}"))["posteriors"][0].take()
}

#[test]
fn the_articles_example_gives_80_and_20_percent() {
    let scratch = credit();
    let low = "sum.json --target Approval --given Income=Low";
    let answer = json!({"variable": "Approval", "probabilities": {"No": 0.8, "Yes": 0.2}});
    assert_eq!(scratch.json(&format!("query {low}")), json!({"posteriors": [answer], "exact": true, "notices": []}));

    let both = posterior(&scratch, &format!("{low} --given Education=Graduate --explain"));
    assert_eq!(both["probabilities"], json!({"No": 1.0 / 1.875, "Yes": 0.875 / 1.875}));
    let part = |variable, state, hop, amounts| json!({"variable": variable, "state": state, "first_hop": hop, "last_hop": hop, "amounts": amounts});
    let expected = [
        part("Income", "Low", 1, json!({"No": 1.0})),
        part("Income", "Low", 3, json!({"Yes": 0.25})),
        part("Education", "Graduate", 1, json!({"Yes": 0.5})),
        part("Education", "Graduate", 3, json!({"Yes": 0.125})),
    ];
    assert_eq!(both["explanation"]["contributions"], json!(expected));
    assert!(scratch.run(&format!("query {low} --explain")).ends_with("total            1.0000  0.2500\n"));
}

#[test]
fn the_product_names_the_rows_that_weighed_most() {
    let scratch = credit();
    let query = "product.json --target Approval --given Income=Low --given Education=College";
    let answer = posterior(&scratch, &format!("{query} --explain"));
    assert_eq!(answer["probabilities"], json!({"No": 2.0 / 3.0, "Yes": 1.0 / 3.0}));
    let cells = json!({"Income": "Medium", "Education": "College", "Approval": "Yes"});
    let second = json!({"cells": cells, "weight": 1.0, "differences": ["Income"], "share": 0.5 / 3.0});
    assert_eq!(
        (&answer["explanation"]["rows"][0]["weight"], &answer["explanation"]["rows"][1]),
        (&json!(2.0), &second)
    );
    assert!(scratch.run(&format!("query {query} --explain")).contains("Income=High, Education=School"));
    assert_eq!(posterior(&scratch, query).get("explanation"), None);
}

#[test]
fn no_evidence_gives_the_frequencies_and_unreached_targets_are_named() {
    let scratch = credit();
    for model in ["sum.json", "product.json"] {
        assert_eq!(
            posterior(&scratch, &format!("{model} --target Approval"))["probabilities"],
            json!({"No": 0.4, "Yes": 0.6})
        );
    }
    scratch.write("islands.csv", "a,b,t\nx,p,yes\nx,q,no\nlone,r,\n");
    scratch.run(&format!("learn islands.csv {LEARN} --combine sum -o islands.json"));
    scratch.fails("query islands.json --target t --given a=lone", 2, &["reaches no value of \"t\""]);
    let others = scratch.json("query islands.json --given a=lone");
    assert_eq!(others["posteriors"], json!([{"variable": "b", "probabilities": {"p": 0.0, "q": 0.0, "r": 1.0}}]));
    assert_eq!(others["notices"], json!(["the evidence reaches no value of \"t\""]));

    scratch.write("cases.csv", "a,b,t\nlone,,\n,q,\n");
    let predicted = scratch.run("predict islands.json cases.csv --target t -o -");
    assert_eq!(predicted.lines().nth(1), Some(",,,,the evidence reaches no value of the target"));
    assert!(predicted.lines().nth(2).unwrap().starts_with("no,0.8,"), "{predicted}");
    assert_eq!(scratch.run("impute islands.json cases.csv -o -"), "a,b,t\nlone,r,\nx,q,no\n");
}

#[test]
fn draws_follow_the_posterior_on_any_number_of_threads() {
    let scratch = credit();
    scratch.write("cases.csv", format!("Income,Approval\n{}", "Low,\n".repeat(10_000)));
    let draw = |flags: &str| scratch.run(&format!("impute sum.json cases.csv -o - {flags}"));
    assert_eq!(draw("").matches("Low,No").count(), 10_000);
    assert!((1850..2150).contains(&draw("--draw").matches("Low,Yes").count()));
    assert!(draw("--draw --threads 1") == draw("--draw --threads 3") && draw("--draw") != draw("--draw --seed 1"));
}

#[test]
fn meaningless_flags_and_questions_for_a_network_are_refused() {
    let scratch = credit();
    scratch.run("learn credit.csv -o network.json");
    for dilation in ["-0.1", "0", "1", "1.5", "NaN"] {
        scratch.fails(
            &format!("learn credit.csv {LEARN} --dilation {dilation}"),
            2,
            &["--dilation", "above 0 and below 1"],
        );
    }
    for flags in ["--dilation 0.5", "--combine sum --algorithm dag"] {
        scratch.fails(&format!("learn credit.csv {flags}"), 2, &[&flags[..9], "means nothing"]);
    }
    let for_networks = "--score=aic --penalty=2 --ess=2 --max-parents=1 --max-table-cells=9 --smoothing=1 --order=Income \
        --transfer=network.json --restarts=1 --require=Income:Approval --forbid=Income:Approval --allow=Income:Approval \
        --tiers=Income --bootstrap=2 --time-limit=1 --missing=em";
    for flag in for_networks.split_whitespace() {
        scratch.fails(
            &format!("learn credit.csv {LEARN} {flag}"),
            2,
            &[flag.split_once('=').unwrap().0, "means nothing"],
        );
    }
    for line in [
        "query sum.json --do Income=Low",
        "query product.json --most-probable",
        "query product.json --likelihood Approval=No:1,Yes:2",
        "sample sum.json --rows 1 -o rows.csv",
        "convert sum.json sum.bif",
        "convert sum.json sum.svg",
        "learn credit.csv --algorithm message-passing -o sum.html",
        "learn credit.csv --transfer sum.json",
        "compare sum.json network.json",
        "score sum.json credit.csv",
        "fit sum.json credit.csv -o fitted.json",
    ] {
        scratch.fails(line, 2, &["message-passing model"]);
    }
    scratch.fails("query network.json --explain", 2, &["--explain needs a message-passing model"]);
}

#[test]
fn the_model_is_the_rows_that_are_selected_by_their_weight() {
    let scratch = Scratch::new();
    let learn = |table: &str, flags: &str| {
        scratch.write("table.csv", table);
        scratch.learn(&format!("table.csv {LEARN} {flags}"))
    };
    let expected = learn("a,b\nx,p\ny,\nx,p\ny,q\nx,p\n", "");
    assert_eq!(["rows", "distinct_rows"].map(|key| expected.number(key)), [5, 3]);
    assert!(expected.report["notices"].to_string().contains("holds the training rows"));
    assert_eq!(learn("a,b,w\ny,q,1\nx,p,3\ny,p,0\ny,,1\n", "--weight w").model, expected.model);
    assert_eq!(
        learn("a,b,c\ny,q,in\nx,p,in\ny,p,out\nx,p,in\nx,p,in\ny,,in\n", "--where c=in --ignore c").model,
        expected.model
    );
    assert_eq!(learn("a,b\nx,p\ny,\ny,q\n", "--missing drop-rows").model, learn("a,b\nx,p\ny,q\n", "").model);

    // No gets 0.5 · k at hop 1, and yes gets 0.5 · 2 · k³ at hop 3.
    scratch.write("m.json", learn("a,b,t,w\nx,p,no,0.5\ny,p,yes,2\n", "--weight w --combine sum").model);
    assert_eq!(
        posterior(&scratch, "m.json --target t --given a=x")["probabilities"],
        json!({"no": 2.0 / 3.0, "yes": 1.0 / 3.0})
    );
    scratch.write("m.json", learn("a,b\nx,p\ny,\ny,q\n", "--missing state --combine sum").model);
    assert_eq!(
        posterior(&scratch, "m.json --target a --given b=missing")["probabilities"],
        json!({"x": 0.0, "y": 1.0})
    );
}

#[test]
fn any_placement_gives_the_local_model_and_answers() {
    let scratch = Scratch::new();
    scratch.write("table.csv", tables::blanked_and_weighted(&tables::dependent(3, 6, 5000), 12));
    let (server, mut workers) = (Server::start(&scratch, "serve"), Vec::new());
    workers.push(server.worker(&scratch, ""));
    for flags in ["--weight w --where c3!=s0", "--ignore w --combine sum --missing state"] {
        let (learn, at) = (format!("table.csv {LEARN} {flags}"), server.flag());
        let expected = scratch.learn(&learn);
        scratch.write("model.json", &expected.model);
        let evaluations =
            [format!("evaluate {learn} --folds 3 --target c2"), "evaluate model.json table.csv".to_owned()];
        for placement in ["--min-workers 2", "--min-workers 2 --shards 3"] {
            scratch.learn(&format!("{learn} {at} {placement}")).assert_equals(&expected);
            for line in &evaluations {
                assert_eq!(scratch.json(&format!("{line} {at} {placement}")), scratch.json(line), "{line}");
            }
        }
        let report = scratch.json(&format!("learn {learn} {at}"));
        assert_eq!(report["variables"], expected.report["variables"]);
        let stored = format!("model:{}", report["model_id"].as_str().unwrap());
        for line in [
            "show MODEL",
            "query MODEL --given c1=s0 --given c4=s1 --explain --json",
            "predict MODEL table.csv --target c0 --target c2 --probabilities -o -",
            "impute MODEL table.csv --draw -o -",
        ] {
            let local = scratch.run(&line.replace("MODEL", "model.json"));
            assert!(scratch.run(&format!("{} {at}", line.replace("MODEL", &stored))) == local, "{line}");
        }
        scratch.fails(&format!("score {stored} table.csv {at}"), 2, &["needs a network"]);
    }
}

#[test]
fn evaluation_judges_unseen_rows_and_gives_no_likelihood() {
    let scratch = Scratch::new();
    scratch.write("table.csv", tables::dependent(4, 8, 3000));
    scratch.run(&format!("learn table.csv {LEARN} -o model.json"));
    let mean = |report: &Value| report["mean_accuracy"].as_f64().unwrap();
    let (seen, folded) =
        (scratch.json("evaluate model.json table.csv"), scratch.json(&format!("evaluate table.csv {LEARN} --folds 4")));
    let baseline: f64 =
        folded["baseline"].as_object().unwrap().values().map(|share| share.as_f64().unwrap() / 8.0).sum();
    assert!(baseline + 0.1 < mean(&folded) && mean(&folded) + 0.05 < mean(&seen), "{baseline} {folded} {seen}");
    assert!((mean(&scratch.json("evaluate model.json table.csv --folds 4")) - mean(&folded)).abs() < 0.01);
    assert_eq!([&seen["log_likelihood"], &folded["log_likelihood"]], [&Value::Null; 2]);
}

#[test]
fn ten_million_rows_are_held_and_one_more_is_refused() {
    let scratch = Scratch::new();
    scratch.write("long.csv", format!("a,b\n{}z,p\n", "x,p\ny,q\n".repeat(5_000_000)));
    let server = Server::start(&scratch, "serve");
    for place in [String::new(), server.flag()] {
        scratch.fails(&format!("learn long.csv {LEARN} {place}"), 2, &["limit of 10000000 rows"]);
    }
    scratch.fails(&format!("learn long.csv {LEARN} --missing drop-rows"), 2, &["limit of 10000000 rows"]);
    let learned = scratch.learn(&format!("long.csv {LEARN} --where a!=z"));
    assert_eq!(["rows", "distinct_rows"].map(|key| learned.number(key)), [10_000_000, 2]);
}

#[test]
#[ignore = "reads the shared data"]
fn the_default_predicts_adult() {
    let scratch = with_data();
    scratch.run(&format!("learn data/adult/adult-binned.csv {LEARN} -o adult.json"));
    let accuracy = scratch.json("evaluate adult.json data/adult/adult-binned-test.csv")["accuracy"].take();
    assert!(
        accuracy["income"].as_f64() >= Some(0.835) && accuracy["relationship"].as_f64() >= Some(0.72),
        "{accuracy}"
    );
}
