//! Our JSON, DOT, lists of arcs, and what all formats share.

use std::path::Path;

use arcwright_model::{Format, Training, read_network, read_structure, write_network};
use arcwright_schema::Variable;

use crate::samples::{NETWORK_FORMATS, assert_refused, census, network, written};

const CENSUS_JSON: &str = r#"{
  "format": "arcwright-model",
  "version": 1,
  "kind": "network",
  "missing_markers": [],
  "variables": [
    {
      "name": "age",
      "states": ["<=28", ">28", "missing"],
      "bins": {"cuts": [28.0], "means": [23.5, 44.0]},
      "missing_state": "missing",
      "parents": [],
      "table": [
        [0.25, 0.7, 0.05]
      ]
    },
    {
      "name": "income-band",
      "states": ["<=50K", ">50K"],
      "parents": ["age"],
      "table": [
        [0.9, 0.1],
        [0.6, 0.4],
        [1.0, 1e-20]
      ]
    },
    {
      "name": "country",
      "states": ["US"],
      "parents": [],
      "table": [
        [1.0]
      ]
    }
  ]
}
"#;

#[test]
fn the_ending_picks_the_format() {
    let format = |path: &str| Format::from_path(Path::new(path));
    let formats =
        ["a.json", "b.c/a.BIF", "a.Xml", "a.bifxml", "a.net", "a.xdsl", "a.csv"].map(|path| format(path).unwrap());
    assert_eq!(
        formats,
        [Format::Json, Format::Bif, Format::XmlBif, Format::XmlBif, Format::Net, Format::Xdsl, Format::Arcs]
    );
    assert!(format("a.dot").unwrap_err().to_string().contains("cannot be read"));
    assert!(format("json").unwrap_err().to_string().contains(".json, .bif, .xml, .net, .xdsl or .csv"));
}

#[test]
fn files_without_a_model_are_refused() {
    for format in NETWORK_FORMATS.into_iter().chain([Format::Arcs]) {
        assert_refused("\u{feff} \n", format, "the file is empty");
        let error = read_structure(b"\n\ngr\xf6\xdfer", format).unwrap_err();
        assert!(error.to_string().starts_with("line 3: the text is not UTF-8"));
    }
    assert!(read_network(b"from,to\na,b", Format::Arcs).unwrap_err().to_string().contains("no probability tables"));
}

#[test]
fn a_full_disk_is_an_io_error() {
    for format in NETWORK_FORMATS.into_iter().chain([Format::Arcs]) {
        assert!(write_network(&census(), format, &mut [0; 10].as_mut_slice()).unwrap_err().is_io());
    }
}

#[test]
fn json_has_a_fixed_layout() {
    assert_eq!(written(&census(), Format::Json), (CENSUS_JSON.to_owned(), vec![]));
}

#[test]
fn json_keeps_what_a_network_was_fitted_to() {
    let lists = |value| vec![vec![], vec![value], vec![]];
    let training = Training { rows: 40, arc_strengths: lists(2.5), arc_confidences: lists(0.75) };
    for training in [Training { rows: 7, ..Training::default() }, training.clone()] {
        let fitted = census().with_training(training).unwrap();
        assert_eq!(read_network(written(&fitted, Format::Json).0.as_bytes(), Format::Json).unwrap(), fitted);
    }
    let text = written(&census().with_training(training).unwrap(), Format::Json).0;
    assert_refused(&text.replace("[2.5]", "[2.5, 1]"), Format::Json, "\"income-band\" needs one finite arc strength");
    assert_refused(&text.replace("\"rows\": 40,", ""), Format::Json, "needs \"rows\"");
}

#[test]
fn json_is_checked() {
    for other in ["[1, 2]", "{\"rows\": []}", "{\"format\": 3}", "a,b"] {
        assert_refused(other, Format::Json, "not an Arcwright model");
    }
    for (old, new, expected) in [
        ("\"version\": 1", "\"version\": 2, \"extra\": 1", "version 2, and this Arcwright reads version 1"),
        ("\"version\": 1,", "", "\"version\" is null"),
        ("\"network\"", "\"rows\"", "\"kind\" is \"rows\""),
        ("\"bins\"", "\"bin\"", "line 10: unknown field `bin`"),
        ("[0.6, 0.4],", "[0.6 0.4],", "line 23: expected `,`"),
        ("[0.6, 0.4],", "[0.6, 0.2, 0.2],", "row 2 has 3 probabilities, and needs 2"),
        ("[0.6, 0.4],", "[0.5, 0.25],", "\"income-band\" is wrong: the row (\">28\") sums to 0.75"),
        ("[0.6, 0.4],", "", "it has 4 probabilities, and needs 6"),
        ("[\"age\"]", "[\"Age\"]", "did you mean \"age\"?"),
        ("[\"age\"]", "[\"income-band\"]", "income-band -> income-band"),
        ("[28.0]", "[28.0, 1.0]", "the cuts do not increase"),
        ("\"missing_state\": \"missing\"", "\"missing_state\": \"gone\"", "\"age\" has no state \"gone\""),
        ("\"country\"", "\"age\"", "declared twice"),
    ] {
        assert_refused(&CENSUS_JSON.replace(old, new), Format::Json, expected);
    }
}

#[test]
fn names_stay_text_in_dot_and_csv() {
    let constant = |name| Variable::labelled(name, ["x"]);
    let network = network(vec![
        (constant("\"];"), &[], &[1.0]),
        (constant("=SUM(A1)"), &[0], &[1.0]),
        (constant("%<b>&lt;\\"), &[], &[1.0]),
    ]);
    let (csv, notices) = written(&network, Format::Arcs);
    assert_eq!(csv, "parent,child\n\"\"\"];\",'=SUM(A1)\n,%<b>&lt;\\\n");
    assert!(notices[0].contains("only the arcs"));
}

#[test]
fn arc_lists_are_read_as_people_and_programs_write_them() {
    for text in [
        "parent,child\na,b c\nb c,d",
        "\"\",\"from\",\"to\"\n\"1\",\"a\",\"b c\"\n\"2\",\"b c\",\"d\"\n",
        "\u{feff}\r\n From ; To \r\n a ; b c \r\n\r\n;\r\n  \r\nb c;d\r\n",
        "child\tparent\tstrength\nb c\ta\t0,9\nd\tb c\t1\nd\tb c\t1\n",
    ] {
        assert_eq!(read_structure(text.as_bytes(), Format::Arcs).unwrap().arcs(), [("a", "b c"), ("b c", "d")]);
    }
    assert!(read_structure(b"from,to\n", Format::Arcs).unwrap().names().is_empty());
}

#[test]
fn a_bad_arc_list_names_its_line() {
    assert_refused("\na,b\n", Format::Arcs, "line 2: a list of arcs must start with the header");
    assert_refused("from,to\r\n\r\na,b,c\r\n", Format::Arcs, "line 3: the header has 2 cells, but this row has 3");
    assert_refused("from,to\na,b\nc,\n", Format::Arcs, "line 3: the arc has no child");
    assert_refused("from,to\na,b\nb,a\n", Format::Arcs, "a -> b -> a");
}
