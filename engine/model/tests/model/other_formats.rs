//! The dialects and faults of XMLBIF, NET and XDSL.

use arcwright_model::{Format, Network, read_network};
use arcwright_schema::Variable;

use crate::samples::{assert_refused, census, network, written};

pub const XMLBIF: &str = r#"<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK>
<VARIABLE TYPE="nature"><NAME> cloud </NAME><OUTCOME>y&#101;s</OUTCOME><OUTCOME><![CDATA[no]]></OUTCOME></VARIABLE>
<variable><name>rain</name><outcome>wet</outcome><outcome>dry</outcome><property/></variable>
<DEFINITION><FOR>rain</FOR><GIVEN>cloud</GIVEN><TABLE>1 0 <!-- no --> 0 1</TABLE></DEFINITION>
<DEFINITION><FOR>cloud</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
</NETWORK></BIF>"#;

pub const NET: &str = r#"class weather { % a "comment"
  inputs = (); HR_Desc = "a \"quote\"; 50% }";
  discrete node cloud { states = ("yes" "no"); }
  node rain { states = (wet dry); position = (1 -2); }
  potential (rain | cloud) { data = ((1 0) % yes
    (0 7)); experience = (3 4); }
  potential (cloud |) { data = (10 30); }
}"#;

pub const XDSL: &str = r#"<smile version="1.0" id="weather"><nodes>
<cpt id="cloud"><state id="yes" /><state id="no" /><probabilities>0.25 0.75</probabilities></cpt>
<deterministic id="rain"><state id="wet" /><state id="dry" /><parents>cloud</parents>
<resultingstates>wet dry</resultingstates></deterministic>
</nodes></smile>"#;

fn weather(wet: &str) -> Network {
    network(vec![
        (Variable::labelled("cloud", ["yes", "no"]), &[], &[0.25, 0.75]),
        (Variable::labelled("rain", [wet, "dry"]), &[0], &[1.0, 0.0, 0.0, 1.0]),
    ])
}

#[test]
fn each_format_gives_the_same_network() {
    for (text, format) in [(XMLBIF, Format::XmlBif), (NET, Format::Net), (XDSL, Format::Xdsl)] {
        assert_eq!(read_network(text.as_bytes(), format).unwrap(), weather("wet"), "{format:?}");
    }
}

#[test]
fn xml_is_read_in_the_encoding_that_it_names() {
    let text = XMLBIF.replace("wet", "naß");
    let latin: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [latin, utf16, text.replace("ISO-8859-1", "utf-8").into_bytes()] {
        assert_eq!(read_network(&bytes, Format::XmlBif).unwrap(), weather("naß"));
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    let (xmlbif, net, xdsl) = ((XMLBIF, Format::XmlBif), (NET, Format::Net), (XDSL, Format::Xdsl));
    for ((text, format), old, new, expected) in [
        (xmlbif, "0.25 0.75", "0.5 0.3", "line 7: in the table of \"cloud\", the row sums to 0.8"),
        (xmlbif, "0.25 0.75", "0,25 0,75", "line 7: expected a probability, but found \"0,25\""),
        (xmlbif, "1 0 ", "", "line 6: in the table of \"rain\", expected 4 probabilities, but found 2"),
        (xmlbif, "<GIVEN>cloud", "<GIVEN>sun", "line 6: there is no variable \"sun\""),
        (xmlbif, "nature", "decision", "line 4: \"cloud\" is a decision node"),
        (xmlbif, "&#101;", "&laughs;", "line 4: &laughs; is not one of XML's own entities"),
        (xmlbif, "<FOR>rain</FOR>", "", "line 6: <DEFINITION> has no <FOR>"),
        (xmlbif, "</NETWORK></BIF>", "", "line 3: <NETWORK> is never closed"),
        (xmlbif, "<property/>", &"<a>".repeat(100_000), "line 5: elements are nested more than 100 deep"),
        (xmlbif, XMLBIF, XDSL, "line 1: expected <BIF>, but found <smile>"),
        (net, "(10 30)", "(0 0)", "line 7: in the table of \"cloud\", the row sums to 0.0"),
        (net, "(10 30)", "(1e308 1e308)", "line 7: in the table of \"cloud\", the row sums to inf"),
        (net, "(10 30)", "(3 -1)", "holds -1.0"),
        (net, "data = (10 30);", "model_data = (Poisson (2));", "line 7: \"cloud\" has no `data`"),
        (net, "discrete node", "continuous node", "line 3: \"cloud\" is declared as `continuous`"),
        (net, "node rain", "decision rain", "line 4: \"rain\" is declared as `decision`"),
        (net, "(1 -2);", "(1 -2)", "line 4: expected a value or `;`, but found \"}\""),
        (net, "(cloud |)", "(cloud | rain)", "the arcs form a cycle: cloud -> rain -> cloud"),
        (xdsl, "deterministic", "noisymax", "line 3: \"rain\" is a <noisymax> node"),
        (xdsl, "wet dry<", "wet damp<", "line 4: in the table of \"rain\", \"rain\" has no state \"damp\""),
        (xdsl, "wet dry<", "wet<", "expected 2 resulting states, but found 1"),
        (xdsl, "</nodes>", "</nodes><dynamic />", "line 5: the network is dynamic"),
        (xdsl, "state id=\"no\"", "state", "line 2: <state> has no id"),
    ] {
        assert_refused(&text.replace(old, new), format, expected);
    }
}

#[test]
fn only_what_a_format_cannot_hold_is_renamed() {
    for (format, spelled, said) in [
        (Format::XmlBif, "<OUTCOME>&lt;=50K</OUTCOME>", "XMLBIF file, added a state"),
        (Format::Net, "( \"le_50K\" \"gt_50K\" )", "NET file, renamed 1 variable"),
        (Format::Xdsl, "<state id=\"le_50K\" />", "XDSL file, renamed 1 variable"),
    ] {
        let (text, notices) = written(&census(), format);
        assert!(text.contains(spelled) && notices[0].contains(said), "{notices:?}\n{text}");
        assert_eq!(written(&weather("wet"), format).1, [""; 0]);
    }
}
