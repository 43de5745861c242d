//! The pictures in a real browser.

use std::fs;
use std::process::Command;

use arcwright_report::{Picture, draw_structure};

use crate::networks::{SCRIPT, awkward};

/// The document after Chromium has loaded the file and run its scripts.
fn loaded(name: &str, text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--no-sandbox", "--disable-background-networking", "--window-size=1400,900"]);
    chromium
        .arg(format!("--user-data-dir={}", folder.path().display()))
        .arg("--dump-dom")
        .arg(folder.path().join(name));
    String::from_utf8(chromium.output().expect("chromium is installed").stdout).unwrap()
}

#[test]
#[ignore = "runs Chromium"]
fn the_page_searches_zooms_moves_and_shows_tables() {
    let (page, _) = draw_structure(&awkward(), Picture::Html).unwrap();
    let document = loaded("model.html", &format!("{page}<script>{}</script>", include_str!("use_page.js")));
    let seen = document.split_once("<pre id=\"seen\">").unwrap().1.split_once("</pre>").unwrap().0;
    let seen = seen.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let expected = [
        "Bayesian network; 0 images; labels fit their boxes: true",
        &format!("{SCRIPT}|Marginal|<img src=x>|0.250|&amp;|0.750"),
        "1 found; 2 near; rain|Marginal|no|0.600|yes|0.400|Table|\"];|no|yes|no|1.000|0.000|yes|0.000|1.000",
        "zoomed 1.50; wheel enlarges: true; dragged 80; still chosen: 1; fit restores: true; overview returns: true",
    ];
    assert_eq!(seen.lines().collect::<Vec<_>>(), expected);
}

#[test]
#[ignore = "runs Chromium"]
fn the_svg_is_well_formed() {
    let document = loaded("model.svg", &draw_structure(&awkward(), Picture::Svg).unwrap().0);
    assert!(document.contains(">rain</text>") && !document.contains("parsererror"), "{document}");
}
