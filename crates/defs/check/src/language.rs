//! Whether a text is in one of the two languages that the rules about prose can judge.

use std::collections::HashMap;
use std::sync::LazyLock;

/// What a common word says of the language of its text.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// The word is English or Spanish.
    Known,
    /// Spanish shares the word with its neighbours, so it proves nothing.
    Shared,
    Other,
}

const ENGLISH: &str = "the and of for with to that this when from your you about on or by it is \
    are then after before stuff things helper helps tools rules using files code into any all";
const SPANISH: &str = "el los las y con cuando cosas usar usalo usala despues luego una reglas hay \
    hasta sus ayuda archivo archivos pruebas clase codigo cualquier tambien herramientas varias";
const SHARED: &str = "de la en para que un se del al por es";
/// Words of Portuguese, French, Italian, Catalan, German, Dutch, Turkish, Polish, Indonesian and
/// the Scandinavian languages.
const OTHER: &str = "quando uma nao ao dos das em voce coisas depois pelo pela seu sua arquivos \
    les des pour une du dans lors avec et est quand choses puis aux sur utiliser \
    il di della che gli cose usare degli delle dopo nel amb els quan coses \
    und der für fur mit wenn von zu ein eine bei oder verwenden het een voor wanneer van \
    icin ile bir veya kullanin dla jest oraz och att og til untuk dan yang dengan";

static SIGNS: LazyLock<HashMap<&str, Sign>> = LazyLock::new(|| {
    let lists = [
        (ENGLISH, Sign::Known),
        (SPANISH, Sign::Known),
        (SHARED, Sign::Shared),
        (OTHER, Sign::Other),
    ];
    lists
        .iter()
        .flat_map(|(list, sign)| list.split_whitespace().map(|word| (word, *sign)))
        .collect()
});

/// `text` in lower case and without accents.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if line.is_ascii() {
            folded.push_str(&line.to_ascii_lowercase())
        } else {
            folded.push_str(&gremio_catalog::search::fold(line))
        }
    }
    folded
}

/// Whether `text` is Spanish or English, or `None` if nothing tells, as with bare keywords.
fn guess(text: &str) -> Option<bool> {
    let text = &text[..text.floor_char_boundary(1500)];
    let mut known = 0;
    let mut other = 0;
    for word in text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        let foreign = |c: &char| !c.is_ascii() && !"áéíóúüñÁÉÍÓÚÜÑ".contains(*c);
        // Scripts without spaces make one word of a whole phrase, so three letters count as one.
        let foreign_words = word.chars().filter(foreign).count().div_ceil(3);
        if foreign_words > 0 {
            other += foreign_words;
            continue;
        }
        match SIGNS.get(&*fold(word)) {
            Some(Sign::Known) => known += 1,
            Some(Sign::Other) => other += 1,
            _ => known += usize::from(word.contains('ñ') || word.ends_with("ión")),
        }
    }
    (known + other > 0).then_some(known > 2 * other)
}

/// Whether `text` is Spanish or English. When it gives no sign, its `context` decides.
pub(crate) fn is_known(text: &str, context: &str) -> bool {
    guess(text).or_else(|| guess(context)).unwrap_or(false)
}
