//! Names and labels that a format's usual readers all take.
//!
//! In BIF, bnlearn takes only letters, digits and `_` in a variable's name. pyAgrum takes no quotes, no keywords,
//! nothing outside ASCII, and nothing that starts like a decimal number. pgmpy ignores the case of a variable's name,
//! and finds a row in one such as `table1` or `defaulted`. Neither bnlearn nor pyAgrum takes a variable of one state.

use arcwright_schema::Schema;
use foldhash::{HashMap, HashSet};

const KEYWORDS: [&str; 8] = ["network", "variable", "probability", "property", "type", "discrete", "table", "default"];

/// How a format may spell names and labels.
#[derive(Clone, Copy)]
pub enum Spelling {
    Bif,
    /// Any text that XML and its readers leave as it is.
    XmlBif,
    /// Names are C identifiers. So are the keys of properties, which hold labels.
    Net,
    /// Names and labels are identifiers that start with a letter.
    Xdsl,
}

/// One variable as the file has it.
pub struct Spelled {
    pub name: String,
    /// The variable's states, and after a single one a padding state.
    pub states: Vec<String>,
}

type Rule = fn(&str) -> String;

pub(super) fn spell(schema: &Schema, spelling: Spelling) -> Vec<Spelled> {
    let (name_rule, name_key, label_rule): (Rule, Rule, Rule) = match spelling {
        Spelling::Bif => (bif_name, str::to_ascii_lowercase, bif_label),
        Spelling::XmlBif => (xml_text, str::to_owned, xml_text),
        Spelling::Net => (|name| after_letter(net_word(name)), str::to_owned, net_word),
        Spelling::Xdsl => (xdsl_word, str::to_ascii_lowercase, xdsl_word),
    };
    let originals: Vec<&str> = schema.variables().iter().map(|variable| variable.name.as_str()).collect();
    let names = rename(&originals, name_rule, name_key);
    let spelled = names.into_iter().zip(schema.variables()).map(|(name, variable)| {
        let padding = (variable.state_count() == 1).then_some("unused");
        let originals: Vec<&str> = variable.states.iter().map(String::as_str).chain(padding).collect();
        Spelled { name, states: rename(&originals, label_rule, str::to_owned) }
    });
    spelled.collect()
}

/// Texts that are portable already keep their spelling. The others get a number where their keys would collide.
fn rename(originals: &[&str], portable: Rule, key: Rule) -> Vec<String> {
    let mut names: Vec<String> = originals.iter().map(|original| portable(original)).collect();
    let mut taken = HashSet::default();
    let is_kept = |index: usize| names[index] == originals[index] && taken.insert(key(&names[index]));
    let kept: Vec<bool> = (0..names.len()).map(is_kept).collect();
    let mut last_numbers: HashMap<String, usize> = HashMap::default();
    for (name, _) in names.iter_mut().zip(kept).filter(|(_, kept)| !kept) {
        let stem = name.clone();
        let number = last_numbers.entry(key(&stem)).or_insert(1);
        while !taken.insert(key(name)) {
            *number += 1;
            *name = format!("{stem}_{number}");
        }
    }
    names
}

fn bif_name(name: &str) -> String {
    let mut name = identifier(name, "_");
    for keyword in ["table", "default"] {
        let ends: Vec<usize> = name.rmatch_indices(keyword).map(|(start, _)| start + keyword.len()).collect();
        for end in ends {
            if matches!(name.as_bytes().get(end), Some(b'0'..=b'9' | b'e' | b'E')) {
                name.insert(end, '_');
            }
        }
    }
    name
}

fn bif_label(label: &str) -> String {
    let digits = label.strip_prefix('-').unwrap_or(label);
    let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_integer { label.to_owned() } else { identifier(label, "_-.") }
}

fn xml_text(text: &str) -> String {
    let is_kept = text.split(' ').all(|word| !word.is_empty()) && !text.contains(is_invisible);
    if is_kept { text.to_owned() } else { identifier(text, "_") }
}

/// pgmpy finds a declaration wherever `node` and a space stand.
fn net_word(text: &str) -> String {
    const NET_KEYWORDS: [&str; 4] = ["net", "potential", "states", "data"];
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.to_owned();
    }
    let word = identifier(text, "_");
    if word.ends_with("node") || NET_KEYWORDS.contains(&word.as_str()) { word + "_" } else { word }
}

fn xdsl_word(text: &str) -> String {
    after_letter(identifier(text, "_"))
}

fn after_letter(word: String) -> String {
    if word.starts_with(|letter: char| letter.is_ascii_alphabetic()) { word } else { format!("x{word}") }
}

/// Whether a reader may drop the character, change it or refuse it.
pub(super) fn is_invisible(letter: char) -> bool {
    letter.is_control() || (letter.is_whitespace() && letter != ' ') || matches!(letter, '\u{fffe}' | '\u{ffff}')
}

/// The text as one word of ASCII letters, digits and `punctuation`.
fn identifier(text: &str, punctuation: &str) -> String {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || punctuation.contains(letter);
    let mut word = if text.chars().all(is_allowed) && !text.starts_with('-') {
        text.to_owned()
    } else {
        let spelled = spell_symbols(text);
        let words: Vec<&str> = spelled.split(|letter| !is_allowed(letter)).filter(|word| !word.is_empty()).collect();
        words.join("_")
    };
    if word.is_empty() {
        word.push_str("symbol");
    }
    let after_digits = word.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let has_digits = after_digits.len() < word.len();
    if after_digits.is_empty()
        || after_digits.starts_with(['-', '.'])
        || (has_digits && after_digits.starts_with(['e', 'E']))
    {
        word.insert(0, '_');
    }
    if KEYWORDS.contains(&word.as_str()) {
        word.push('_');
    }
    word
}

/// ASCII with words, set off by spaces, for the symbols that carry meaning: `(-1,5]` is `( minus 1 to 5]`.
fn spell_symbols(text: &str) -> String {
    let text = deunicode::deunicode_with_tofu(text, " ").replace("<=", " le ").replace(">=", " ge ");
    let is_interval = text.starts_with(['(', '[']) && text.ends_with([')', ']']);
    let mut spelled = String::new();
    for letter in text.chars() {
        match letter {
            '<' => spelled.push_str(" lt "),
            '>' => spelled.push_str(" gt "),
            '=' => spelled.push_str(" eq "),
            '&' => spelled.push_str(" and "),
            '+' => spelled.push_str(" plus "),
            '%' => spelled.push_str(" pct "),
            ',' if is_interval => spelled.push_str(" to "),
            '-' if starts_a_term(&spelled) => spelled.push_str(" minus "),
            _ => spelled.push(letter),
        }
    }
    spelled
}

/// Whether a `-` after this text is a sign, not a hyphen or a dash.
fn starts_a_term(spelled: &str) -> bool {
    let signed_after = ["(", "[", " le ", " ge ", " lt ", " gt ", " eq ", " to ", " to  ", " minus "];
    spelled.is_empty() || signed_after.iter().any(|end| spelled.ends_with(end))
}
