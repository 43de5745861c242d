//! Names and labels that bnlearn, pyAgrum and pgmpy all read.
//!
//! bnlearn takes only letters, digits and `_` in a variable's name. pyAgrum takes no quotes, no keywords, nothing
//! outside ASCII, and nothing that starts like a decimal number. pgmpy ignores the case of a variable's name, and
//! finds a row in one such as `table1` or `defaulted`. Neither bnlearn nor pyAgrum takes a variable of one state.

use arcwright_schema::Schema;
use foldhash::{HashMap, HashSet};

const KEYWORDS: [&str; 8] = ["network", "variable", "probability", "property", "type", "discrete", "table", "default"];

/// One variable as the file has it.
pub(super) struct Portable {
    pub name: String,
    /// The variable's states, and after a single one a padding state.
    pub states: Vec<String>,
}

pub(super) fn portable_variables(schema: &Schema) -> Vec<Portable> {
    let originals: Vec<&str> = schema.variables().iter().map(|variable| variable.name.as_str()).collect();
    let names = rename(&originals, portable_name, str::to_ascii_lowercase);
    let portable = names.into_iter().zip(schema.variables()).map(|(name, variable)| {
        let padding = (variable.state_count() == 1).then_some("unused");
        let originals: Vec<&str> = variable.states.iter().map(String::as_str).chain(padding).collect();
        Portable { name, states: rename(&originals, portable_label, str::to_owned) }
    });
    portable.collect()
}

/// Texts that are portable already keep their spelling. The others get a number where their keys would collide.
fn rename(originals: &[&str], portable: fn(&str) -> String, key: fn(&str) -> String) -> Vec<String> {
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

fn portable_name(name: &str) -> String {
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

fn portable_label(label: &str) -> String {
    let digits = label.strip_prefix('-').unwrap_or(label);
    let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_integer { label.to_owned() } else { identifier(label, "_-.") }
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
