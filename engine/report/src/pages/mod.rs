//! HTML pages that need no other file and no network. `maud` escapes every text that goes into them.

mod chart;
mod comparison;
mod model;
mod study;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub(crate) use comparison::comparison_page;
pub(crate) use model::model_page;
pub use study::study_page;

use crate::drawing::LaidOut;

fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string() + "\n"
}

/// A graph with zoom and search beside a panel, which shows the overview or the chosen node's details.
fn graph_page(title: &str, laid_out: &LaidOut, overview: Markup, details: &[Markup]) -> String {
    let (graph, key) = laid_out.svg_parts();
    let body = html! {
        div.viewer {
            main {
                (graph)
                nav {
                    input #search type="search" placeholder="Find a variable" aria-label="Find a variable";
                    button #zoom-in aria-label="Zoom in" { "+" }
                    button #zoom-out aria-label="Zoom out" { "−" }
                    button #fit { "Fit" }
                    output #found {}
                }
                (key)
            }
            aside { div #overview { h1 { (title) } (notices(&laid_out.notice)) (overview) } div #details {} }
        }
        @for detail in details { template { (detail) } }
        script { (PreEscaped(include_str!("viewer.js"))) }
    };
    page(title, body)
}

fn notices<'a>(notices: impl IntoIterator<Item = &'a String>) -> Markup {
    html! { @for notice in notices { p.notice { (notice) } } }
}

/// A bar that fills this share of its cell.
fn bar(share: f64) -> Markup {
    html! { td.bar { div style=(format!("width:{:.1}%", 100.0 * share)) {} } }
}

/// Three decimals, without rounding a rare state to impossible.
fn probability(value: f64) -> String {
    if value == 0.0 || value >= 0.0005 { format!("{value:.3}") } else { format!("{value:.0e}") }
}
