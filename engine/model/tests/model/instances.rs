//! Instance graphs: merging their rows, their limits and their file.

use std::collections::BTreeMap;
use std::sync::Arc;

use arcwright_model::{Combine, Format, InstanceGraph, Model, WeightedRows, read_model, read_network, write_model};
use arcwright_schema::{Schema, StateCode, Variable};
use fastrand::Rng;

/// Rows of few patterns, over variables whose cells take one, two and three digits.
fn random_rows(rng: &mut Rng) -> (Schema, WeightedRows) {
    let counts: Vec<u16> = (0..rng.usize(1..14)).map(|_| [1, 2, 62, 63, 3844, 3845][rng.usize(..6)]).collect();
    let variable =
        |(index, &count)| Variable::labelled(format!("v{index}"), (0..count).map(|it: u16| format!("\"{it}")));
    let schema = Schema::new(counts.iter().enumerate().map(variable).collect()).unwrap();
    let rows = rng.usize(1..3000);
    let mut cell = |count: u16| if rng.u8(..8) > 0 { count - 1 } else { [0, StateCode::MISSING.0][rng.usize(..2)] };
    let columns = counts.iter().map(|&count| (0..rows).map(|_| cell(count)).collect()).collect();
    (schema, WeightedRows { columns, weights: (0..rows).map(|_| rng.u64(1..1 << 28)).collect() })
}

fn tally(rows: &WeightedRows) -> BTreeMap<Vec<u16>, u64> {
    let mut tally = BTreeMap::new();
    for (row, weight) in rows.weights.iter().enumerate() {
        *tally.entry(rows.columns.iter().map(|column| column[row]).collect()).or_default() += weight;
    }
    tally
}

fn file_of(model: &Model) -> String {
    let mut file = Vec::new();
    write_model(model, Format::Json, &mut file).unwrap();
    String::from_utf8(file).unwrap()
}

#[test]
fn merged_rows_are_distinct_and_in_one_order() {
    for seed in 0..30 {
        let (schema, rows) = random_rows(&mut Rng::with_seed(seed));
        let merged = rows.clone().merged(&schema);
        assert_eq!((tally(&merged), merged.len()), (tally(&rows), tally(&rows).len()));

        let backwards = Schema::new(schema.variables().iter().rev().cloned().collect()).unwrap();
        let columns = rows.columns.iter().rev().map(|column| column.iter().rev().copied().collect()).collect();
        let mut turned = WeightedRows { columns, weights: rows.weights.into_iter().rev().collect() }.merged(&backwards);
        turned.columns.reverse();
        assert_eq!(turned, merged);
    }
}

#[test]
fn the_file_loses_nothing() {
    for seed in 0..10 {
        let rng = &mut Rng::with_seed(seed);
        let ((schema, rows), combine) = (random_rows(rng), [Combine::Sum, Combine::Product][rng.usize(..2)]);
        let graph = InstanceGraph::new(Arc::new(schema.with_missing_markers(vec!["-".into()])), rows, 0.125, combine);
        let model =
            Model::Instances(Arc::new(graph.unwrap().with_dilations(std::iter::repeat_with(|| rng.f64())).unwrap()));
        assert!(read_model(file_of(&model).as_bytes(), Format::Json).unwrap() == model);
    }
}

#[test]
fn a_wrong_file_is_refused_with_its_cause() {
    let schema = Arc::new(Schema::new(vec![Variable::labelled("a", ["x", "y"])]).unwrap());
    let rows = WeightedRows { columns: vec![vec![0, StateCode::MISSING.0, 1]], weights: vec![4, 5, 6] };
    let model = Model::Instances(Arc::new(InstanceGraph::new(schema, rows, 1.0, Combine::Sum).unwrap()));
    let file = file_of(&model);
    for (right, wrong, cause) in [
        ("0?1", "0?2", "cell 3 of \"a\" is no state"),
        ("0?1", "0é1", "cell 2 of \"a\" is no state"),
        ("0?1", "01", "2 cells for 3 weights"),
        ("4, 5", "0, 5", "above 0"),
        ("4, 5", "18446744073709551615, 5", "less than 2^64"),
        ("0.5", "1.5", "the dilation is 1.5"),
        ("1.0", "-1.0", "unit of weight"),
        ("\"sum\"", "\"mean\"", "unknown variant `mean`"),
    ] {
        let error = read_model(file.replace(right, wrong).as_bytes(), Format::Json).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(read_network(file.as_bytes(), Format::Json).unwrap_err().to_string().contains("needs a network"));
    assert!(write_model(&model, Format::Bif, &mut Vec::new()).unwrap_err().to_string().contains("only as .json"));
}

#[test]
fn the_limits_are_ten_million_rows_and_half_a_billion_cells() {
    for (rows, variables) in [(10_000_000, 1), (10_000_000, 50), (500_000, 1000)] {
        assert!(InstanceGraph::check_size(rows, variables).is_ok());
        let error = InstanceGraph::check_size(rows + 1, variables).unwrap_err().to_string();
        assert!(error.contains(&format!("limit of {rows} rows")), "{error}");
    }
}
