//! BIF's dialects, its faults, and the names that we give.

use arcwright_model::{Format, Network, read_network, write_network};
use arcwright_schema::{Variable, VariableId};

use crate::samples::{assert_refused, census, network, written};

const RAIN: &str = "network rain {
}
variable cloud { type discrete [ 2 ] { yes, no }; }
variable rain { type discrete [ 2 ] { wet, dry }; }
probability ( cloud ) { table 0.5, 0.5; }
probability ( rain | cloud ) {
  (yes) 0.8, 0.2;
  (no) 0.1, 0.9;
}
";

const CENSUS_BIF: &str = r#"network model {
}
variable age {
  type discrete [ 3 ] { le_28, gt_28, missing };
  property arcwright_state_le_28 = "<=28";
  property arcwright_state_gt_28 = ">28";
  property arcwright_missing_state = "missing";
  property arcwright_cuts = "28.0";
  property arcwright_means = "23.5 44.0";
}
variable income_band {
  type discrete [ 2 ] { le_50K, gt_50K };
  property arcwright_name = "income-band";
  property arcwright_state_le_50K = "<=50K";
  property arcwright_state_gt_50K = ">50K";
}
variable country {
  type discrete [ 2 ] { US, unused };
  property arcwright_padding_state = "unused";
}
probability ( age ) {
  table 0.25, 0.7, 0.05;
}
probability ( income_band | age ) {
  (le_28) 0.9, 0.1;
  (gt_28) 0.6, 0.4;
  (missing) 1.0, 1e-20;
}
probability ( country ) {
  table 1.0, 0.0;
}
"#;

fn read(text: &str) -> Network {
    read_network(text.as_bytes(), Format::Bif).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[test]
fn dialects_give_the_same_network() {
    let rows = "(yes) 0.8, 0.2;\n  (no) 0.1, 0.9;";
    assert_eq!(read(RAIN).table(VariableId(1)), [0.8, 0.2, 0.1, 0.9]);
    for text in [
        RAIN.replace(rows, "(no) 0.1, 0.9; (yes) 0.8, 0.2;"),
        RAIN.replace(rows, "table .8 1e-1 +0.2 0.9 ;"),
        RAIN.replace(rows, "(no)0.1,0.9;default 0.8 0.2;// wet\nproperty \"a; b\" 5\" ;"),
        RAIN.replace("rain | cloud", "\"rain\" /* | */ \"cloud\"").replace("wet, dry", "\"wet\" \"dry\""),
        RAIN.replace("rain {\n}", "\"a b\" { property software x;") + "}",
        RAIN.replace("network rain {\n}", "\u{feff}").replace('\n', "\r\n"),
    ] {
        assert_eq!(read(&text), read(RAIN), "{text}");
    }
}

#[test]
fn unquoted_labels_may_be_awkward() {
    for label in ["very low", "<=50K", "Asy/Patch", "größer", "12+", "(1_5]", "[1_5)", "US(Guam)", "table", "a|b"] {
        assert_eq!(read(&RAIN.replace("yes", label)).schema()[VariableId(0)].states, [label, "no"]);
    }
}

#[test]
fn rounded_rows_are_renormalised() {
    for (states, printed) in [(7, "0.142857 "), (3, "0.33 ")] {
        let labels: Vec<String> = (0..states).map(|state| state.to_string()).collect();
        let declaration = format!("variable a {{ type discrete [{states}] {{ {} }}; }}", labels.join(","));
        let network = read(&format!("{declaration} probability (a) {{ table {}; }}", printed.repeat(states)));
        assert!(network.table(VariableId(0)).iter().all(|value| (value * states as f64 - 1.0).abs() < 1e-15));
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    for (old, new, expected) in [
        ("0.1, 0.9", "0.5, 0.3", "line 8: in the table of \"rain\", the row (\"no\") sums to 0.8, not 1"),
        ("0.1, 0.9", "1.1, -0.1", "line 8: in the table of \"rain\", the row (\"no\") holds -0.1"),
        ("0.1, 0.9", "NaN, NaN", "line 8: in the table of \"rain\", the row (\"no\") holds NaN"),
        ("0.1, 0.9", "1", "line 8: in the table of \"rain\", expected 2 probabilities, but found 1"),
        ("0.1, 0.9", "0.1, x", "line 8: expected a probability or `;`, but found \"x;\""),
        ("(no) 0.1, 0.9;", "", "line 6: in the table of \"rain\", the row (\"no\") is missing; 1 of 2 rows"),
        ("(no)", "(yes)", "line 8: in the table of \"rain\", the row (\"yes\") is given twice"),
        ("(no)", "(1)", "line 8: in the table of \"rain\", \"cloud\" has no state \"1\"; the choices are"),
        ("(no)", "(no, no)", "line 8: in the table of \"rain\", expected a state for each parent"),
        ("(no)", "table 0 0", "line 8: in the table of \"rain\", `table` gives every row"),
        ("| cloud", "| Cloud", "line 6: there is no variable \"Cloud\"; did you mean"),
        ("| cloud", "| cloud, cloud", "line 6: in the table of \"rain\", \"cloud\" is a parent twice"),
        ("( cloud )", "( cloud | rain )", "line 5: the arcs form a cycle: cloud -> rain -> cloud"),
        ("( cloud )", "( rain )", "line 6: \"rain\" has a second table"),
        ("probability ( cloud )", "//", "line 3: \"cloud\" has no table"),
        ("wet, dry", "wet", "line 4: \"rain\" declares 2 states, but lists 1"),
        ("wet, dry", "wet, wet", "line 4: the variable \"rain\" has the state \"wet\" twice"),
        ("variable rain", "variable cloud", "line 4: the variable \"cloud\" is declared twice"),
        ("variable rain", "varaible rain", "line 4: expected `variable` or `probability`, but found \"varaible\""),
        ("discrete", "continuous", "line 3: expected `discrete`"),
        ("[ 2 ]", "[ 99999999999999999999 ]", "line 3: expected the number of states"),
        ("(yes)", "/* (yes)", "line 7: expected a comment that ends in `*/`"),
        ("0.9;\n}", "0.9;", "line 8: expected `table`, `default`, a row's `(` or `}`, but the file ends"),
    ] {
        assert_refused(&RAIN.replace(old, new), Format::Bif, expected);
    }
    assert_refused("network empty {}", Format::Bif, "at least one variable");
}

#[test]
fn huge_tables_are_refused_before_they_are_allocated() {
    let file = |parents: usize, entry: &str| {
        let names: Vec<String> = (0..parents).map(|index| format!("p{index}")).collect();
        let declare = |name: &str| format!("variable {name} {{ type discrete [2] {{ a, b }}; }}");
        let roots: String =
            names.iter().map(|name| format!("{} probability ({name}) {{ table 1 0; }}", declare(name))).collect();
        format!("{roots}{}\nprobability (child | {}) {{ {entry} }}", declare("child"), names.join(","))
    };
    assert_refused(&file(70, "default 1 0;"), Format::Bif, "line 2: in the table of \"child\", its 70 parents need");
    assert_refused(&file(40, "default 1 0;"), Format::Bif, "`default` stands for 2199023255552 probabilities");
    assert_refused(&file(40, "table 1 0;"), Format::Bif, "expected 2199023255552 probabilities, but found 2");
    assert_refused(&file(40, ""), Format::Bif, "0 of 1099511627776 rows are given");
}

#[test]
fn writing_renames_and_says_so_once() {
    let (text, notices) = written(&census(), Format::Bif);
    assert_eq!(text, CENSUS_BIF);
    let notice = "so that other programs can read the BIF file, renamed 1 variable (\"income-band\" to income_band), \
        renamed 4 states (\"<=28\" to le_28, ...), added a state of probability 0 to 1 constant (\"country\"); \
        Arcwright restores the originals when it reads the file";
    assert_eq!(notices, [notice]);
    assert_eq!(written(&read(RAIN), Format::Bif).1, [""; 0]);
}

#[test]
fn new_labels_are_readable_and_leave_portable_ones_alone() {
    let (originals, expected): (Vec<_>, Vec<_>) = [
        ("<=50K", "le_50K_2"),
        ("le_50K", "le_50K"),
        ("(28,37]", "28_to_37"),
        ("(-1.5,-0.5]", "minus_1.5_to_minus_0.5"),
        ("Outlying-US(Guam-USVI-etc)", "Outlying-US_Guam-USVI-etc"),
        ("Trinadad&Tobago", "Trinadad_and_Tobago"),
        ("very low", "very_low"),
        ("größer", "grosser"),
        ("table", "table_"),
        ("1.5", "_1.5"),
        ("-1", "-1"),
        ("10th", "10th"),
        ("Self-emp-inc", "Self-emp-inc"),
    ]
    .into_iter()
    .unzip();
    let table = vec![1.0 / originals.len() as f64; originals.len()];
    let (text, _) = written(&network(vec![(Variable::labelled("x", originals), &[], &table)]), Format::Bif);
    assert!(text.contains(&expected.join(", ")), "{text}");
}

#[test]
fn properties_that_no_longer_fit_their_variable_are_refused() {
    for (old, new, expected) in [
        ("state_le_50K", "state_low", "line 14: arcwright_state_low of \"income_band\" names \"low\""),
        ("\"28.0\"", "\"x\"", "line 8: arcwright_cuts of \"age\" holds \"x\""),
        ("\"28.0\"", "28", "line 8: expected `=` and a quoted string"),
        ("23.5 44.0", "23.5", "line 3: the bins of \"age\" are wrong"),
        ("US, unused", "unused, US", "line 19: arcwright_padding_state of \"country\" must be the second"),
        ("1.0, 0.0", "0.5, 0.5", "line 29: in the table of \"country\", the padding state \"unused\" must have"),
    ] {
        assert_refused(&CENSUS_BIF.replace(old, new), Format::Bif, expected);
    }
}

#[test]
fn padding_cannot_make_a_table_huge() {
    let parents: Vec<usize> = (0..70).collect();
    let node = |index: usize| (Variable::labelled(format!("c{index}"), ["x"]), &parents[..index / 70 * 70], &[1.0][..]);
    let error = write_network(&network((0..=70).map(node).collect()), Format::Bif, &mut Vec::new()).unwrap_err();
    assert!(error.to_string().starts_with("\"c70\" has too many parents of one state"));
}
