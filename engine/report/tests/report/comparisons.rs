//! Comparisons whose answers can be worked out by hand.

use arcwright_model::{ArcList, Structure};
use arcwright_report::{Comparison, Verdict, compare};
use arcwright_schema::{Bins, Scale, Variable};

use crate::networks::{binary, network};

const EVEN: &[f64] = &[0.5, 0.5];

fn arcs(arcs: &str) -> Structure {
    let pairs = arcs.split(' ').map(|arc| (arc[..1].to_owned(), arc[1..].to_owned()));
    Structure::Arcs(ArcList::new(pairs.collect()).unwrap())
}

fn real_differences(comparison: &Comparison) -> Vec<String> {
    comparison
        .marginals
        .iter()
        .chain(&comparison.tables)
        .filter(|it| it.beyond_sampling_error)
        .map(|it| it.event())
        .collect()
}

#[test]
fn graphs_are_matched_by_name() {
    let found = compare(&arcs("ab bc cd dx"), &arcs("yd ba bc ad")).unwrap();
    assert_eq!((found.only_in_first.concat(), found.only_in_second.concat()), ("x".into(), "y".into()));
    let changes =
        found.changes().map(|(_, arcs)| (format!("{}{}", arcs[0].arc.parent, arcs[0].arc.child), arcs[0].verdict));
    let expected = [("ad", Verdict::Unjudged), ("cd", Verdict::Unjudged), ("ba", Verdict::Undecidable)];
    assert_eq!(changes, expected.map(|(arc, verdict)| (arc.to_owned(), verdict)));
    assert_eq!((found.shared.len(), found.overlap, found.shd), (1, 0.5, 2));
    assert!(compare(&arcs("ab"), &arcs("cd")).unwrap_err().to_string().contains("no variable in common"));
}

#[test]
fn one_distribution_written_two_ways_does_not_differ() {
    let forward = network(None, vec![(binary("a"), &[], &[0.2, 0.8]), (binary("b"), &[0], &[0.9, 0.1, 0.4, 0.6])]);
    let turned = Variable::labelled("b", ["yes", "no"]);
    let backward = network(None, vec![(turned, &[], EVEN), (binary("a"), &[0], &[0.04, 0.96, 0.36, 0.64])]);
    let found = compare(&forward, &backward).unwrap();
    assert_eq!((found.shd, real_differences(&found), found.notices.len()), (0, vec![], 2));
    assert!(found.marginals.iter().all(|it| it.distance < 1e-12) && found.tables[0].distance < 0.01, "{found:?}");
}

#[test]
fn a_lost_arc_is_real_only_if_the_rows_could_have_shown_it() {
    let linked = network(Some(100_000), vec![(binary("a"), &[], EVEN), (binary("b"), &[0], &[0.65, 0.35, 0.35, 0.65])]);
    for (rows, verdict, tables) in [(60, Verdict::TooFewRows, 0), (5000, Verdict::Real, 1)] {
        let apart = network(Some(rows), vec![(binary("a"), &[], EVEN), (binary("b"), &[], EVEN)]);
        let (found, back) = (compare(&linked, &apart).unwrap(), compare(&apart, &linked).unwrap());
        assert_eq!((found.lost[0].verdict, real_differences(&found).len()), (verdict, tables));
        assert_eq!(found.lost, back.added);
        let information = 0.65 * 1.3f64.ln() + 0.35 * 0.7f64.ln();
        assert!((found.lost[0].information.unwrap() - information).abs() < 0.004);
    }
}

#[test]
fn an_arc_that_a_near_copy_stands_in_for_is_implied() {
    let with_parent = |parent| {
        let copy: &[f64] = &[0.999, 0.001, 0.001, 0.999];
        network(
            Some(1000),
            vec![(binary("a"), &[], EVEN), (binary("copy"), &[0], copy), (binary("b"), parent, &[0.9, 0.1, 0.1, 0.9])],
        )
    };
    let found = compare(&with_parent(&[0]), &with_parent(&[1])).unwrap();
    assert_eq!([found.added[0].verdict, found.lost[0].verdict], [Verdict::Implied; 2]);
}

#[test]
fn a_changed_row_is_found_once_there_are_rows_enough() {
    let model = |rows, table| network(Some(rows), vec![(binary("a"), &[], EVEN), (binary("b"), &[0], table)]);
    let before = model(10_000, &[0.9, 0.1, 0.4, 0.6]);
    assert_eq!(real_differences(&compare(&before, &model(40, &[0.9, 0.1, 0.6, 0.4])).unwrap()), [""; 0]);
    let found = compare(&before, &model(4000, &[0.9, 0.1, 0.6, 0.4])).unwrap();
    assert_eq!(real_differences(&found), ["b = yes", "b = yes | a = yes"]);
    let table = &found.tables[0];
    assert!((table.first, table.second) == (0.6, 0.4) && (table.distance - 0.1).abs() < 0.002, "{table:?}");
}

#[test]
fn a_new_state_differs_but_other_bins_do_not() {
    let model = |cut, last| {
        let age = Variable::binned("age", Bins { cuts: vec![cut], means: vec![1.0, 99.0], scale: Scale::Numbers });
        network(Some(1000), vec![(age, &[], EVEN), (Variable::labelled("car", ["van", last]), &[], EVEN)])
    };
    let found = compare(&model(30.0, "bus"), &model(31.0, "tram")).unwrap();
    assert_eq!((real_differences(&found), found.marginals[0].distance), (vec!["car = tram".to_owned()], 0.5));
    assert!(found.marginals.len() == 1 && found.notices[0].contains("cut \"age\" into different bins"));
}
