//! Reads what a request in English or Spanish asks to have done.
//!
//! It knows plain orders only, such as "add X to Y". Anything else is left to the model, so a
//! request that is not understood here is still answered.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Purpose {
    Question,
    /// The verb is like "write" or "make", which may ask for a file or just for an answer.
    Compose,
    /// The request is for something new, in a file of its own or in one that exists.
    Add,
    /// The request is for a change inside a file that exists.
    Change,
    /// The change may remove or move much, which a copy of one file cannot express.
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
const COURTESIES: &str = "please now then also and can could would you i want need to let lets s \
    us por favor ahora luego tambien y puedes podrias me quiero necesito vamos a hay que";

/// These may come before the word that starts a question.
const BEFORE_QUESTIONS: &str = "please por para en de";

const QUESTIONS: &str = "what why how where when which who is are does should explain describe \
    que como donde cuando cual cuales quien cuanto cuantos explica explicame describe";

/// These lead to the place of a change. The Spanish `a` does too, and the English one does not.
const PLACES: &str = "to in into inside en al dentro";

/// These lead to what the new thing is for.
const OWNERS: &str = "for of called named de del para llamado llamada";

/// What follows these describes the change, and no longer names it.
const DETAILS: &str = "that which who so with without when where like using because if as and \
    que con sin cuando donde como usando porque si y";

/// These name something that is a file in itself.
const FILES: &str = "file script module program archivo fichero modulo programa";

/// Past this many words, a request is mostly material.
pub(super) const MOST_WORDS: usize = 200;

/// These may start another order.
const JOINERS: &str = "and then also afterwards y e luego despues tambien ademas";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Intent<'a> {
    pub purpose: Purpose,
    pub is_spanish: bool,
    /// The verb's object: `route` in "add a route for orders to api.js".
    pub thing: Vec<&'a str>,
    /// What the thing is for: `orders` in that request.
    pub owner: Vec<&'a str>,
    /// Where the thing goes: `api.js` in that request, and in "In api.js, add a route".
    pub place: Vec<&'a str>,
    /// Whether another order may come with this one, as in "add a route and run the tests".
    pub may_ask_for_more: bool,
    /// How many of the request's words are verbs that ask for a change.
    pub orders: usize,
}

impl<'a> Intent<'a> {
    pub fn of(request: &'a str) -> Self {
        let mut intent = Self { orders: count_orders(request), ..Self::default() };
        // Later paragraphs tend to be material, such as a log or a piece of code.
        let opening = request.trim().split("\n\n").next().unwrap_or_default();
        let words: Vec<&str> = opening.split_whitespace().take(MOST_WORDS).collect();
        let mut earlier_clause: &[&str] = &[];
        for clause in words.split_inclusive(|word| ends_clause(word)) {
            let start = clause.iter().take_while(|word| is_among(word, COURTESIES)).count();
            if let Some(verb) = clause.get(start).and_then(|word| verb(word)) {
                intent.purpose = verb.purpose;
                intent.is_spanish = verb.is_spanish;
                intent.may_ask_for_more = intent.orders > 1 || has_several_parts(request);
                intent.read_object(&clause[start + 1..]);
                if intent.place.is_empty()
                    && let [preposition, place @ ..] = earlier_clause
                    && is_among(preposition, PLACES)
                {
                    intent.place = place.iter().map(|word| bare(word)).collect();
                }
                break;
            }
            if is_question(clause) {
                if earlier_clause.is_empty() && intent.orders == 0 {
                    intent.purpose = Purpose::Question;
                }
                break;
            }
            earlier_clause = clause;
        }
        intent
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

fn is_question(clause: &[&str]) -> bool {
    let first = clause.iter().find(|word| !is_among(word, BEFORE_QUESTIONS));
    first.is_some_and(|word| is_among(word, QUESTIONS))
}

/// Whether the request has several lines, sentences or joined clauses.
fn has_several_parts(request: &str) -> bool {
    let words: Vec<&str> = request.split_whitespace().take(MOST_WORDS).collect();
    let starts_a_part = |pair: &[&str]| {
        let joins_files = bare(pair[1]).contains('.');
        pair[0].ends_with(['.', ';', '?', '!']) || (is_among(pair[0], JOINERS) && !joins_files)
    };
    request.trim().contains('\n') || words.windows(2).any(starts_a_part)
}

fn count_orders(request: &str) -> usize {
    request.split_whitespace().take(MOST_WORDS).filter(|word| verb(word).is_some()).count()
}

/// A word that asks for a change.
struct Verb {
    purpose: Purpose,
    is_spanish: bool,
}

fn verb(word: &str) -> Option<Verb> {
    for (purpose, english, spanish) in VERBS {
        let is_spanish = is_among(word, spanish);
        if is_spanish || is_among(word, english) {
            return Some(Verb { purpose, is_spanish });
        }
    }
    None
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
