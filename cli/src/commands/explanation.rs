//! How `query --explain` prints why message passing gave a posterior.

use arcwright_proto::v1::explanation::{Contribution, Row};
use arcwright_proto::v1::{Explanation, Posterior};
use serde_json::{Value, json};

use super::query::shown;
use crate::output;

pub fn as_json(explanation: &Explanation) -> Value {
    let row = |Row { cells, weight, differences, share }: &Row| json!({"cells": cells, "weight": weight, "differences": differences, "share": share});
    let contribution = |Contribution { variable, state, first_hop, last_hop, amounts }: &Contribution| json!({"variable": variable, "state": state, "first_hop": first_hop, "last_hop": last_hop, "amounts": amounts});
    if explanation.rows.is_empty() {
        let contributions: Value = explanation.contributions.iter().map(contribution).collect();
        json!({"contributions": contributions, "amounts_are_shares": explanation.amounts_are_shares})
    } else {
        json!({"rows": Value::from_iter(explanation.rows.iter().map(row))})
    }
}

pub fn as_text(posterior: &Posterior) -> Option<String> {
    let (explanation, target) = (posterior.explanation.as_ref()?, output::printable(&posterior.variable));
    Some(if !explanation.rows.is_empty() {
        format!("The rows that weighed most for {target}:\n{}", row_table(&posterior.variable, &explanation.rows))
    } else if explanation.contributions.is_empty() {
        format!("With no evidence, these are the frequencies of {target}.")
    } else {
        let unit = if explanation.amounts_are_shares { ", as shares of the total" } else { "" };
        let table = contribution_table(&posterior.states, &explanation.contributions);
        format!("What the values of {target} received{unit}:\n{table}")
    })
}

fn row_table(target: &str, rows: &[Row]) -> String {
    let line = |row: &Row| {
        let cell = |variable: &str| row.cells.get(variable).map_or("?", String::as_str);
        let differences: Vec<_> = row.differences.iter().map(|name| format!("{name}={}", cell(name))).collect();
        let differences = if differences.is_empty() { "nothing".to_owned() } else { differences.join(", ") };
        vec![shown(row.share), ((row.weight * 1e4).round() / 1e4).to_string(), cell(target).to_owned(), differences]
    };
    let heading = ["SHARE", "ROWS", target, "DIFFERS FROM THE EVIDENCE IN"].map(String::from).to_vec();
    output::aligned(&[heading].into_iter().chain(rows.iter().map(line)).collect::<Vec<_>>())
}

fn contribution_table(states: &[String], contributions: &[Contribution]) -> String {
    let is_reached = |state: &&String| contributions.iter().any(|it| it.amounts.contains_key(*state));
    let states: Vec<&String> = states.iter().filter(is_reached).collect();
    let line = |evidence: String, hops: String, parts: &[Contribution]| {
        let amount =
            |&state: &&String| match parts.iter().filter_map(|it| it.amounts.get(state)).fold(0.0, |a, b| a + b) {
                large @ 1e9.. => format!("{large:.4e}"),
                amount => shown(amount),
            };
        [evidence, hops].into_iter().chain(states.iter().map(amount)).collect()
    };
    let mut lines =
        vec![["EVIDENCE", "HOP"].into_iter().chain(states.iter().map(|it| it.as_str())).map(String::from).collect()];
    for it in contributions {
        let later = if it.last_hop > it.first_hop { format!(" to {}", it.last_hop) } else { String::new() };
        lines.push(line(
            format!("{}={}", it.variable, it.state),
            format!("{}{later}", it.first_hop),
            std::slice::from_ref(it),
        ));
    }
    lines.push(line("total".to_owned(), String::new(), contributions));
    output::aligned(&lines)
}
