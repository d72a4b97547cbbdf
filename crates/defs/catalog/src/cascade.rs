//! Settles name clashes, and finds a definition by any of its names.

use gremio_sys::text;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::{Origin, search, text_file};

/// How alike two names must be, from 0 to 1, for one to be offered in place of the other.
const NEAR: f64 = 0.8;

/// A definition that is found by its name.
pub trait Named {
    fn name(&self) -> &str;
    fn origin(&self) -> &Origin;

    fn aliases(&self) -> &[String] {
        &[]
    }

    /// Takes over what must be kept of an identical copy that is dropped.
    fn absorb(&mut self, _copy: &Self) {}
}

/// A definition that lost a name clash.
#[derive(Clone, Debug, Serialize)]
pub struct Shadowed {
    pub name: String,
    pub kind: &'static str,
    #[serde(flatten)]
    pub origin: Origin,
    pub by: Origin,
}

/// Keeps the most specific of each name, and sorts them by it.
pub(crate) fn keep_most_specific<T: Named>(
    mut all: Vec<T>,
    kind: &'static str,
    shadowed: &mut Vec<Shadowed>,
) -> Vec<T> {
    // Sorting takes a copy of half of them, and they mostly come in order.
    let order = |a: &T, b: &T| (a.name(), a.origin().layer).cmp(&(b.name(), b.origin().layer));
    if !all.is_sorted_by(|a, b| order(a, b).is_le()) {
        all.sort_by(order);
    }
    all.dedup_by(|loser, winner| {
        let clash = loser.name() == winner.name();
        if clash {
            match shadow(kind, loser.name(), loser.origin(), winner.origin()) {
                Some(lost) => shadowed.push(lost),
                None => winner.absorb(loser),
            }
        }
        clash
    });
    all
}

/// Records a lost name clash. An identical copy is none: it counts once and silently.
pub(crate) fn shadow(
    kind: &'static str,
    name: &str,
    loser: &Origin,
    by: &Origin,
) -> Option<Shadowed> {
    let identical =
        text_file::read(&loser.path).is_ok_and(|text| text_file::read(&by.path) == Ok(text));
    (!identical).then(|| Shadowed {
        name: name.into(),
        kind,
        origin: loser.clone(),
        by: by.clone(),
    })
}

/// A name that can follow `@` or `/` and stand in a prompt's markup.
pub(crate) fn tidy_name(name: &str) -> String {
    let unfit = |c: char| c.is_control() || "<>\"".contains(c);
    text::one_line(&name.nfc().filter(|c| c.is_whitespace() || !unfit(*c)).collect::<String>(), 128)
}

/// Finds a definition by its name, then by an alias, then by either without regard to letter case,
/// accents or separators. Of several that fit, it takes the most specific.
pub fn find<'a, T: Named>(all: &'a [T], name: &str) -> Option<&'a T> {
    // The catalog's lists are sorted, and may hold thousands.
    if let Ok(index) = all.binary_search_by(|item| item.name().cmp(name)) {
        return all.get(index);
    }
    let most_specific = |fits: &dyn Fn(&T) -> bool| {
        all.iter().filter(|item| fits(item)).min_by_key(|item| item.origin().layer)
    };
    let exact = most_specific(&|item| item.name() == name)
        .or_else(|| most_specific(&|item| item.aliases().iter().any(|alias| alias == name)));
    if exact.is_some() {
        return exact;
    }
    let wanted = loose_form(name);
    most_specific(&|item| {
        has_loose_form(item.name(), &wanted)
            || item.aliases().iter().any(|alias| has_loose_form(alias, &wanted))
    })
}

/// A name in lower case, without accents, and with hyphens between its words.
fn loose_form(name: &str) -> String {
    search::fold(name).replace(['_', ' '], "-")
}

/// Compares an ASCII name without allocating, since this runs for every definition.
fn has_loose_form(name: &str, wanted: &str) -> bool {
    if !name.is_ascii() {
        return loose_form(name) == wanted;
    }
    let loose = |byte: u8| if b"_ ".contains(&byte) { b'-' } else { byte.to_ascii_lowercase() };
    name.len() == wanted.len() && name.bytes().map(loose).eq(wanted.bytes())
}

/// What to tell someone who wrote a key that is none of the `known` ones.
pub(crate) fn advice_on_unknown_key<'a>(
    known: impl IntoIterator<Item = &'a str>,
    written: &str,
) -> String {
    match near_misses(known, written).first() {
        Some(near) => format!("did you mean `{near}`?"),
        None => "remove it".into(),
    }
}

/// Up to three of `names` that `typed` may be a slip for, the likeliest first.
pub fn near_misses<'a>(names: impl IntoIterator<Item = &'a str>, typed: &str) -> Vec<&'a str> {
    let typed = text::one_line(typed, 128).to_lowercase();
    let scored =
        names.into_iter().map(|name| (strsim::jaro_winkler(&name.to_lowercase(), &typed), name));
    let mut near: Vec<_> = scored.filter(|(score, _)| *score > NEAR).collect();
    near.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    near.into_iter().take(3).map(|(_, name)| name).collect()
}
