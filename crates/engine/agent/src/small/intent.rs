//! Reads what a request in English or Spanish asks to have done.
//!
//! It knows plain orders only, such as "add X to Y". Anything else is left to the model, so a
//! request that is not understood here is still answered.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Purpose {
    Question,
    /// "Write" and "make", which may ask for a file or just for an answer.
    Compose,
    /// Something new, in a file of its own or in one that exists.
    Add,
    /// A change inside a file that exists.
    Change,
    /// A change that may remove or move much, which a copy of one file cannot express.
    Restructure,
    #[default]
    Unknown,
}

/// Each purpose with its English verbs and its Spanish ones, which have no accents here.
const VERBS: [(Purpose, &str, &str); 4] = [
    (
        Purpose::Compose,
        "write make generate",
        "escribe escribir escribeme haz hazme hacer genera generar",
    ),
    (
        Purpose::Add,
        "create add implement",
        "crea crear creame anade anadir anadele agrega agregar implementa implementar",
    ),
    (
        Purpose::Change,
        "fix change update modify edit correct",
        "arregla arreglar corrige corregir cambia cambiar modifica modificar actualiza actualizar \
         edita editar",
    ),
    (
        Purpose::Restructure,
        "rename move remove delete replace refactor rewrite",
        "renombra renombrar mueve mover quita quitar elimina eliminar borra borrar sustituye \
         sustituir reemplaza reemplazar refactoriza refactorizar reescribe reescribir",
    ),
];

/// These may come before the verb of an order.
const COURTESIES: &str = "please now then also and can could would you i want need to let lets s us \
    por favor ahora luego tambien y puedes podrias me quiero necesito vamos a hay que";

const QUESTIONS: &str = "what why how where when which who is are does should explain describe \
    que como donde cuando cual cuales quien cuanto cuantos explica explicame describe";

/// These lead to the place of a change. The Spanish `a` does too, and the English one does not.
const PLACES: &str = "to in into inside en al dentro";

/// These lead to what the new thing is for.
const OWNERS: &str = "for of called named de del para llamado llamada";

/// What follows these describes the change, and no longer names it.
const DETAILS: &str = "that which who so with without when where like using because if as and \
    que con sin cuando donde como usando porque si y";

const FILES: &str = "file script module program archivo fichero modulo programa";

/// Past this many words, a request is mostly material.
pub(super) const MOST_WORDS: usize = 200;

const JOINERS: &str = "and then also afterwards y e luego despues tambien ademas";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Intent<'a> {
    pub purpose: Purpose,
    pub is_spanish: bool,
    /// The verb's object: `route` in "add a route for orders to api.js".
    pub thing: Vec<&'a str>,
    /// `orders` there.
    pub owner: Vec<&'a str>,
    /// `api.js` there, and in "In api.js, add a route".
    pub place: Vec<&'a str>,
    /// Whether another order may come with this one, as in "add a route and run the tests".
    pub may_ask_for_more: bool,
}

impl<'a> Intent<'a> {
    pub fn of(request: &'a str) -> Self {
        // Later paragraphs tend to be material, such as a log or a piece of code.
        let opening = request.trim().split("\n\n").next().unwrap_or_default();
        let words: Vec<&str> = opening.split_whitespace().take(MOST_WORDS).collect();
        let mut earlier: &[&str] = &[];
        for clause in words.split_inclusive(|word| ends_clause(word)) {
            let is_courtesy = |word: &&&str| is_among(word, COURTESIES);
            let start = clause.iter().take_while(is_courtesy).count();
            let is_question = {
                let mut words =
                    clause.iter().skip_while(|word| is_among(word, "please por para en de"));
                words.next().is_some_and(|word| is_among(word, QUESTIONS))
            };
            match clause.get(start).and_then(|word| verb(word)) {
                Some((purpose, is_spanish)) => {
                    let mut intent = Self { purpose, is_spanish, ..Self::default() };
                    intent.read_object(&clause[start + 1..]);
                    intent.may_ask_for_more = has_several_parts(request);
                    if intent.place.is_empty()
                        && earlier.first().is_some_and(|word| is_among(word, PLACES))
                    {
                        intent.place = earlier[1..].iter().map(|word| bare(word)).collect();
                    }
                    return intent;
                }
                None if is_question && earlier.is_empty() && orders(request) == 0 => {
                    return Self { purpose: Purpose::Question, ..Self::default() };
                }
                None if is_question => return Self::default(),
                None => earlier = clause,
            }
        }
        Self::default()
    }

    /// Whether it asks for something that is a file in itself, as "create a script" does.
    pub fn asks_for_a_file(&self) -> bool {
        matches!(self.purpose, Purpose::Compose | Purpose::Add)
            && self.place.is_empty()
            && self.thing.iter().any(|word| is_among(word, FILES))
    }

    fn read_object(&mut self, words: &[&'a str]) {
        let mut phrase = &mut self.thing;
        let mut is_in_place = false;
        for (index, &word) in words.iter().enumerate() {
            if is_among(word, DETAILS) {
                // A list of files goes on past its "and".
                let goes_on = words.get(index + 1).is_some_and(|next| bare(next).contains('.'));
                if !(goes_on && is_among(word, "and y")) {
                    break;
                }
            } else if is_among(word, PLACES) || (self.is_spanish && word == "a") {
                if is_in_place {
                    break;
                }
                is_in_place = true;
                phrase = &mut self.place;
            } else if !is_in_place && is_among(word, OWNERS) {
                phrase = &mut self.owner;
            } else {
                phrase.push(bare(word));
            }
        }
    }
}

fn has_several_parts(request: &str) -> bool {
    let words: Vec<&str> = request.split_whitespace().take(MOST_WORDS).collect();
    let joins = |pair: &[&str]| {
        let joins_files = bare(pair[1]).contains('.');
        pair[0].ends_with(['.', ';', '?', '!']) || (is_among(pair[0], JOINERS) && !joins_files)
    };
    orders(request) > 1 || request.trim().contains('\n') || words.windows(2).any(joins)
}

/// How many of the request's words are verbs that ask for a change.
pub(super) fn orders(request: &str) -> usize {
    request.split_whitespace().take(MOST_WORDS).filter(|word| verb(word).is_some()).count()
}

fn verb(word: &str) -> Option<(Purpose, bool)> {
    VERBS.iter().find_map(|&(purpose, english, spanish)| {
        let is_spanish = is_among(word, spanish);
        (is_spanish || is_among(word, english)).then_some((purpose, is_spanish))
    })
}

/// A comma inside brackets, as in `f(a, b)`, ends nothing.
fn ends_clause(word: &str) -> bool {
    word.ends_with([',', '.', ':', ';', '?', '!']) && word.contains('(') == word.contains(')')
}

/// The word without the quotes and punctuation around it.
pub(super) fn bare(word: &str) -> &str {
    let start = word.trim_start_matches(['`', '"', '\'', '(', '¿', '¡', '«', '@']);
    start.trim_end_matches(|c: char| !c.is_alphanumeric())
}

fn is_among(word: &str, list: &str) -> bool {
    let plain = gremio_search::folded(bare(word)).replace('\'', "");
    list.split_whitespace().any(|listed| listed == plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(request: &str) -> (Purpose, String) {
        let intent = Intent::of(request);
        let phrases = [intent.thing, intent.owner, intent.place].map(|phrase| phrase.join(" "));
        (intent.purpose, phrases.join("|"))
    }

    #[test]
    fn an_order_has_a_thing_an_owner_and_a_place() {
        for (request, purpose, phrases) in [
            ("Please add a view for invoices that lists them", Purpose::Add, "a view|invoices|"),
            ("¿Puedes añadir un método a `Cesta.kt`?", Purpose::Add, "un método||Cesta.kt"),
            ("In cart.go, fix the total.", Purpose::Change, "the total||cart.go"),
            ("add f(a, b) to m.py to speed it up", Purpose::Add, "f(a b||m.py"),
            ("create a.c and b.c", Purpose::Add, "a.c b.c||"),
            ("Escribe un poema", Purpose::Compose, "un poema||"),
            ("delete old.py", Purpose::Restructure, "old.py||"),
        ] {
            assert_eq!(read(request), (purpose, phrases.into()), "{request}");
        }
    }

    #[test]
    fn nothing_else_is_an_order() {
        for (request, purpose) in [
            ("¿Qué hace cesta.py?", Purpose::Question),
            ("how do I add a route?", Purpose::Unknown),
            ("Explain cart.py, then fix it", Purpose::Unknown),
            ("Don't change cart.py", Purpose::Unknown),
            ("Here is a log\n\ncreate table x", Purpose::Unknown),
            ("", Purpose::Unknown),
        ] {
            assert_eq!(read(request).0, purpose, "{request}");
        }
    }
}
