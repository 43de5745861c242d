//! What the pictures' text holds.

use arcwright_model::{ArcList, Structure};
use arcwright_report::{Picture, compare, draw_comparison, draw_structure};

use crate::networks::{SCRIPT, awkward};

#[test]
fn names_stay_text_and_the_same_model_gives_the_same_bytes() {
    let comparison = compare(&awkward(), &awkward()).unwrap();
    for picture in [Picture::Svg, Picture::Html] {
        let (text, notices) = draw_structure(&awkward(), picture).unwrap();
        assert!(notices.is_empty() && text == draw_structure(&awkward(), picture).unwrap().0);
        for text in [text, draw_comparison(&comparison, [SCRIPT; 2], picture).unwrap().0] {
            assert!(text.contains("&lt;script&gt;") && !text.contains("<img") && !text.contains("<script>document"));
            assert_eq!([text.matches("class=\"node\"").count(), text.matches("class=\"arc\"").count()], [4, 2]);
        }
    }
    let (dot, _) = draw_structure(&awkward(), Picture::Dot).unwrap();
    let arc = r##"  "\"];" -> "rain" [color="#66707c", penwidth=4.0, style=dashed];"##;
    assert!(dot.lines().any(|line| line == arc) && dot.contains(r#"  "&#37;<b>&amp;lt;\\␀";"#), "{dot}");
}

#[test]
fn a_graph_with_too_many_arcs_is_thinned_with_a_notice() {
    let pairs = (0..1600).map(|pair| (format!("a{pair}"), format!("b{pair}")));
    let graph = Structure::Arcs(ArcList::new(pairs.collect()).unwrap());
    let (svg, notices) = draw_structure(&graph, Picture::Svg).unwrap();
    assert_eq!([svg.matches("class=\"node\"").count(), svg.matches("class=\"arc\"").count()], [3200, 1500]);
    assert!(notices[0].contains("1500 widest of 1600 arcs"));
    assert_eq!(draw_structure(&graph, Picture::Dot).unwrap().0.matches("->").count(), 1600);
}
