//! From the bytes between two separators to a cell's text.

use arcwright_schema::unguard_formula;

use super::{Fault, is_padding};

/// Unquotes and trims a token of the file's `field`. `scratch` is working space.
#[inline]
pub fn clean<'a>(token: &'a [u8], field: usize, scratch: &'a mut String) -> Result<&'a str, Fault> {
    let padding = token.iter().take_while(|&&byte| is_padding(byte)).count();
    let text = str::from_utf8(&token[padding..]).map_err(|_| Fault::NotUtf8 { field })?;
    let Some(mut rest) = text.strip_prefix('"') else {
        return Ok(unguard_formula(text.trim()));
    };
    scratch.clear();
    while let Some((inside, after)) = rest.split_once('"') {
        scratch.push_str(inside);
        rest = after;
        let Some(after_escape) = after.strip_prefix('"') else { break };
        scratch.push('"');
        rest = after_escape;
    }
    if !rest.trim().is_empty() && scratch.contains(['\n', '\r']) {
        return Err(Fault::StrayQuote { field });
    }
    scratch.push_str(rest);
    Ok(unguard_formula(scratch.trim()))
}
