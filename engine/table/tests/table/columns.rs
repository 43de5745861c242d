use std::sync::Arc;

use arcwright_schema::{Bins, Scale, Schema, Variable};
use arcwright_table::*;

use crate::support::*;

/// A table of the column `x` beside a constant.
fn column<T: std::fmt::Display>(cells: impl IntoIterator<Item = T>) -> Table {
    read(cells.into_iter().fold("x,k\n".to_owned(), |text, cell| text + &format!("\"{cell}\",k0\n")))
}

fn outcome(table: &Table, options: &SchemaOptions) -> (Vec<String>, Vec<Option<u16>>, String) {
    let inferred = table.infer(options).unwrap();
    let (variable, codes) = table.encode(&inferred, "x");
    (variable.states, codes, inferred.notices.join("\n"))
}

fn by_default(cells: &[&str]) -> (Vec<String>, Vec<Option<u16>>, String) {
    outcome(&column(cells), &SchemaOptions::default())
}

#[test]
fn numbers_compare_by_value_and_codes_are_text() {
    let (states, codes, notices) = by_default(&["10", "2", "10.0", "2.0", "NA", "?", "-0", "1e300", "inf"]);
    assert_eq!(states, ["0", "2", "10", "1e300", "inf"]);
    assert_eq!(codes, [Some(2), Some(1), Some(2), Some(1), None, None, Some(0), Some(3), Some(4)]);
    assert_eq!(notices, "");
    assert_eq!(by_default(&["1", "01"]), (strings(&["01", "1"]), vec![Some(1), Some(0)], String::new()));
}

#[test]
fn na_among_text_is_a_state_until_it_is_made_a_marker() {
    let table = column(["None", "NA", "full", ""]);
    let (states, codes, notices) = outcome(&table, &SchemaOptions::default());
    assert_eq!((states, codes), (strings(&["NA", "None", "full"]), vec![Some(1), Some(0), Some(2), None]));
    assert!(notices.contains(r#""x" ("NA")"#) && notices.contains("--missing-marker"), "{notices}");
    let options = SchemaOptions { missing_markers: strings(&["NA"]), missing_state: true, ..SchemaOptions::default() };
    let expected = (strings(&["None", "full", "missing"]), vec![Some(0), None, Some(1), None], String::new());
    assert_eq!(outcome(&table, &options), expected);
}

#[test]
fn a_numeric_marker_matches_by_value() {
    let options = SchemaOptions { missing_markers: strings(&["-999"]), ..SchemaOptions::default() };
    assert_eq!(outcome(&column(["-999", "-999.0", "1"]), &options).1, [None, None, Some(0)]);
}

#[test]
fn case_variants_stay_apart_with_a_notice() {
    let (states, _, notices) = by_default(&["aa", "AA", "Aa"]);
    assert_eq!(states, ["AA", "Aa", "aa"]);
    assert_eq!(
        notices,
        r#"states that differ only in case are kept apart: "x" ("AA" and "Aa"); --merge-case merges them"#
    );
}

#[test]
fn merged_case_variants_take_the_commonest_spelling() {
    let options = SchemaOptions { merge_case: strings(&["x"]), ..SchemaOptions::default() };
    let expected = (strings(&["NO", "yes"]), [1, 1, 1, 0, 0].map(Some).to_vec(), String::new());
    assert_eq!(outcome(&column(["Yes", "yes", "yes", "no", "NO"]), &options), expected);
}

#[test]
fn an_accent_is_the_same_however_it_is_stored() {
    let expected = (strings(&["Köln", "köln"]), vec![Some(0), Some(0), Some(1)]);
    let (states, codes, _) = by_default(&["Ko\u{308}ln", "Köln", "ko\u{308}ln"]);
    assert_eq!((states, codes), expected);
}

#[test]
fn given_cuts_keep_their_empty_bins() {
    let options = SchemaOptions { cuts: vec![("x".to_owned(), strings(&["2", "10", "20"]))], ..Default::default() };
    let table = column(["1", "2", "30", "NA"]);
    let (variable, codes) = table.encode(&table.infer(&options).unwrap(), "x");
    assert_eq!(variable.states, ["<=2", "(2,10]", "(10,20]", ">20"]);
    assert_eq!(
        (variable.bins.unwrap().means, codes),
        (vec![1.5, 6.0, 15.0, 30.0], vec![Some(0), Some(0), Some(3), None])
    );
    assert!(refusal(column(["1", "many"]).infer(&options)).contains("but --cuts bins it as numbers"));
}

#[test]
fn counts_as_weights_give_the_schema_of_the_expanded_table() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let (mut counted, mut expanded) = ("x,few,label,y,n\n".to_owned(), "x,few,label,y\n".to_owned());
    for row in 0..6000 {
        let (x, count) = (rng.f64() * 1e3, rng.usize(..4));
        let count = if x < 200.0 { 3 * count } else { count };
        let few = if count == 0 { "unseen".to_owned() } else { (row % 30).to_string() };
        let line = format!("{x},{few},r{row},{}", rng.f64() < if x < 90.0 { 0.8 } else { 0.3 });
        counted += &format!("{line},{count}\n");
        expanded += &format!("{line}\n").repeat(count);
    }
    let counted = read_with(counted, &ReadOptions::default(), 40_000).unwrap();
    for target in [None, Some("y".to_owned())] {
        let options = SchemaOptions { target, ..SchemaOptions::default() };
        let expected = read(&expanded).infer(&options).unwrap();
        let weighted = counted.infer(&SchemaOptions { weight: Some("n".to_owned()), ..options }).unwrap();
        assert!(expected.schema.id("label").is_some() && expected.schema.variables()[1].bins.is_some());
        assert_eq!((weighted.schema, weighted.notices), (expected.schema, expected.notices));
    }
}

#[test]
fn ids_and_empty_columns_are_left_out_unless_asked_for() {
    let rows = (0..6000).map(|row| format!("c,,r{row},{row},{row}\n"));
    let table = read(format!("constant,empty,key,user_id,price\n{}", rows.collect::<String>()));
    let names = |options: SchemaOptions| {
        let Inferred { schema, notices, .. } = table.infer(&options).unwrap();
        (schema.variables().iter().map(|variable| variable.name.clone()).collect::<Vec<_>>(), notices)
    };
    let (kept, notices) = names(SchemaOptions::default());
    assert_eq!(kept, ["constant", "price"]);
    assert!(notices[0].ends_with(r#"empty: "empty""#) && notices[1].contains(r#""key", "user_id""#), "{notices:?}");
    let both = strings(&["key", "empty"]);
    assert_eq!(
        names(SchemaOptions { required: both.clone(), ..Default::default() }).0,
        ["constant", "empty", "key", "price"]
    );
    assert_eq!(names(SchemaOptions { columns: both, ..Default::default() }).0, ["empty", "key"]);
    let nothing = table.infer(&SchemaOptions { ignore: strings(&["constant", "price"]), ..Default::default() });
    assert!(refusal(nothing).starts_with("no column is left: left out as empty"));
}

#[test]
fn binning_starts_above_twenty_values() {
    assert_eq!(outcome(&column(1..=20), &SchemaOptions::default()).0.len(), 20);
    let table = column(1..=21);
    assert_eq!(outcome(&table, &SchemaOptions::default()).0, ["<=5", "(5,9]", "(9,13]", "(13,17]", ">17"]);
    assert_eq!(outcome(&table, &SchemaOptions { bins: Some(2), ..Default::default() }).0, ["<=11", ">11"]);
    assert_eq!(outcome(&table, &SchemaOptions { categorical: strings(&["x"]), ..Default::default() }).0.len(), 21);
    assert_eq!(outcome(&table, &SchemaOptions { all_categorical: true, ..Default::default() }).0.len(), 21);
}

#[test]
fn doubtful_columns_get_a_notice() {
    let notices = |table: Table| table.infer(&SchemaOptions::default()).unwrap().notices.join("\n");
    let spoiled = notices(column((0..99).map(|row| if row == 7 { "n/a".to_owned() } else { row.to_string() })));
    assert!(spoiled.contains(r#""x" ("n/a")"#) && spoiled.contains("--missing-marker"), "{spoiled}");
    assert!(notices(column(["1,5", "2.5", "3,5"])).starts_with(r#"read as text: "x" ("1,5")"#));
    assert!(notices(column((10..40).map(|mass| format!("{mass} kg")))).contains("no unit"));
    assert!(notices(read("y,b\nn,2\ny,3\n")).contains("--no-header"));
    for pair in [["van", "ｖａｎ"], ["<=50K", "<=50K."]] {
        assert!(notices(column(pair)).contains("kept apart"), "{pair:?}");
    }
    assert!(notices(column(["a", "b", "Total"])).contains("totals"));
    assert!(notices(read("a b\nx y\n")).contains("--delimiter"));
}

#[test]
fn bad_options_name_their_flag() {
    let table = column(["a"]);
    let unknown = strings(&["X"]);
    for (options, start) in [
        (
            SchemaOptions { columns: unknown.clone(), ..Default::default() },
            "--columns: the table has no column \"X\"; did",
        ),
        (SchemaOptions { ignore: unknown.clone(), ..Default::default() }, "--ignore: the table has no column"),
        (SchemaOptions { categorical: unknown, ..Default::default() }, "--categorical: the table has no column"),
        (SchemaOptions { bins: Some(1), ..Default::default() }, "--bins: "),
    ] {
        assert!(refusal(table.infer(&options)).starts_with(start), "{start}");
    }
}

#[test]
fn the_limit_on_states_is_exact() {
    let twice = |states: usize| column((0..2 * states).map(|row| format!("s{}", row / 2)));
    assert_eq!(outcome(&twice(65_535), &SchemaOptions::default()).1.iter().max(), Some(&Some(65_534)));
    assert!(refusal(twice(65_536).infer(&SchemaOptions::default())).contains("\"x\" has more than 65535 distinct"));
}

#[test]
fn a_source_lends_its_states_cuts_and_markers() {
    let from = |variable| {
        let source = Schema::new(vec![variable]).unwrap().with_missing_markers(strings(&["-"]));
        SchemaOptions { source: Some(Arc::new(source)), ..SchemaOptions::default() }
    };
    let (states, codes, notices) =
        outcome(&column(["low", "top", "-", "High"]), &from(Variable::labelled("x", ["low", "high"])));
    assert_eq!((states, codes), (strings(&["low", "high", "top"]), vec![Some(0), Some(2), None, Some(1)]));
    assert!(notices.ends_with(r#"added as states: "x" ("top")"#), "{notices}");

    let numbered = from(Variable::labelled("x", ["2", "1"]));
    assert_eq!(outcome(&column(["1.0", "3.0", "3", "NA"]), &numbered).1, [Some(1), Some(2), Some(2), None]);
    assert_eq!(outcome(&column(["1", "many", "NA"]), &numbered).0, ["2", "1", "many", "NA"]);

    let binned = from(Variable::binned("x", Bins { cuts: vec![5.0], means: vec![1.0, 9.0], scale: Scale::Numbers }));
    assert_eq!(outcome(&column(["5", "6", "NA"]), &binned).1, [Some(0), Some(1), None]);
    assert!(refusal(column(["5", "many"]).infer(&binned)).contains(r#""x" holds the text "many""#));
}

#[test]
fn weights_too_far_apart_to_be_held_are_reported() {
    let notices = |text: &str| {
        read(text).infer(&SchemaOptions { weight: Some("n".to_owned()), ..SchemaOptions::default() }).unwrap().notices
    };
    assert_eq!(notices("a,n\nx,1\ny,200000000\n"), [""; 0]);
    assert_eq!(
        notices("a,n\nx,4096\nz,6000\ny,1e12\n"),
        [r#"the weights in "n" run from 4096 to 1000000000000, and are rounded to multiples of 4096"#]
    );
}
