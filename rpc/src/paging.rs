//! Pages of a list. The token is the last id sent, so deletions between pages skip nothing.

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: usize = 1000;

/// The items after `token`, by id, and the next token.
pub fn page<T>(
    items: impl IntoIterator<Item = T>,
    id: impl Fn(&T) -> &str,
    size: u32,
    token: &str,
) -> (Vec<T>, String) {
    let size = if size == 0 { DEFAULT_PAGE_SIZE } else { MAX_PAGE_SIZE.min(size as usize) };
    let mut items: Vec<T> = items.into_iter().filter(|item| id(item) > token).collect();
    items.sort_unstable_by(|a, b| id(a).cmp(id(b)));
    let next = if items.len() > size { id(&items[size - 1]).to_owned() } else { String::new() };
    items.truncate(size);
    (items, next)
}

/// The first items that make about one part of a stream, and at least one.
pub fn one_part<T>(items: impl IntoIterator<Item = T>, bytes: impl Fn(&T) -> usize) -> impl Iterator<Item = T> {
    let mut taken = 0;
    items.into_iter().take_while(move |item| {
        let has_room = taken < crate::PART_BYTES;
        taken += bytes(item);
        has_room
    })
}
