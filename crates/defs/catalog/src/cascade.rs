//! Settles name clashes, and finds a definition by any of its names.

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::Origin;
use crate::text_file;
use gremio_sys::text;

pub trait Named {
    fn name(&self) -> &str;
    fn origin(&self) -> &Origin;

    fn aliases(&self) -> &[String] {
        &[]
    }

    /// Takes the place of an identical copy.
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
pub(crate) fn settle<T: Named>(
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

/// `None` for an identical copy, which counts once and silently.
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

/// By name, then by alias, then by either without regard to letter case, accents or separators.
pub fn find<'a, T: Named>(all: &'a [T], name: &str) -> Option<&'a T> {
    // Settled lists are sorted, and may hold thousands.
    if let Ok(at) = all.binary_search_by(|item| item.name().cmp(name)) {
        return all.get(at);
    }
    let best = |test: &dyn Fn(&T) -> bool| {
        all.iter().filter(|item| test(item)).min_by_key(|item| item.origin().layer)
    };
    let wanted = || crate::search::fold(name).replace(['_', ' '], "-");
    let is_like = |text: &str, wanted: &str| {
        if text.is_ascii() {
            let loose =
                |byte: u8| if b"_ ".contains(&byte) { b'-' } else { byte.to_ascii_lowercase() };
            text.len() == wanted.len() && text.bytes().map(loose).eq(wanted.bytes())
        } else {
            crate::search::fold(text).replace(['_', ' '], "-") == wanted
        }
    };
    best(&|item| item.name() == name)
        .or_else(|| best(&|item| item.aliases().iter().any(|alias| alias == name)))
        .or_else(|| {
            let wanted = wanted();
            best(&|item| {
                is_like(item.name(), &wanted)
                    || item.aliases().iter().any(|alias| is_like(alias, &wanted))
            })
        })
}

/// Up to three of `names` that `typed` may be a slip for, the likeliest first.
pub fn near_misses<'a>(names: impl IntoIterator<Item = &'a str>, typed: &str) -> Vec<&'a str> {
    let typed = text::one_line(typed, 128).to_lowercase();
    let scored =
        names.into_iter().map(|name| (strsim::jaro_winkler(&name.to_lowercase(), &typed), name));
    let mut near: Vec<_> = scored.filter(|(score, _)| *score > 0.8).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().take(3).map(|(_, name)| name).collect()
}
