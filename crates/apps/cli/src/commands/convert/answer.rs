//! What a skill says that it answers, where it has no section for that.

use gremio_catalog::markdown;
use gremio_catalog::search::words;

const VERBS: &str =
    "return reply respond answer report output devuelve responde contesta informa entrega";
/// Words that may come before the verb of such a statement.
const LEADS: &str = "then finally and luego despues finalmente por ultimo al final y";
/// The stems of verbs that speak of changing files.
const CHANGES: &str = "writ creat generat fix edit updat add chang remov \
    delet renam refactor implement appl sav \
    format migrat repair escrib crea genera corrig \
    correg arregl actualiz anad cambi modific borr elimin renombr aplic guard migra";

/// Finds the last statement of what to answer. It is cut out of `body` if `body` ends with it, and
/// otherwise left in.
pub fn take(body: &mut String) -> Option<String> {
    let code = markdown::code(body);
    let lines = markdown::lines(body)
        .filter(|(at, _)| markdown::code_at(&code, *at).is_none_or(|span| span.language.is_none()));
    let lines: Vec<_> = lines.collect();
    let (index, start) = lines
        .iter()
        .enumerate()
        .rev()
        .find_map(|(index, (at, line))| Some((index, at + start_in(line)?)))?;
    let (at, line) = lines[index];
    let goes_on =
        lines[index + 1..].iter().any(|(_, later)| later.starts_with('#') || marker(later) > 0);
    let kept = body[..if start == at + marker(line) { at } else { start }].trim_end().len();
    if goes_on || body[..kept].lines().all(|line| line.starts_with('#') || line.is_empty()) {
        let end = if goes_on { at + line.len() } else { body.len() };
        return Some(body[start..end].trim().into());
    }
    let answer = body[start..].trim().into();
    body.truncate(kept);
    Some(answer)
}

/// The length of a step's `1. `, or 0.
fn marker(line: &str) -> usize {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let is_step =
        digits > 0 && [". ", ") "].iter().any(|ending| line[digits..].starts_with(ending));
    if is_step { digits + 2 } else { 0 }
}

/// Where in `line` a statement of what to answer starts. A bullet such as "Return Optional if it
/// may be missing" is a rule about code, so only steps and paragraphs count.
fn start_in(line: &str) -> Option<usize> {
    if marker(line) == 0 && !line.starts_with(char::is_alphabetic) {
        return None;
    }
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let mut starts =
        [marker(line)].into_iter().chain(line.match_indices(". ").map(|(at, _)| at + 2));
    starts.find(|at| {
        let words = words(&line[*at..]);
        words.iter().find(|word| !is_in(LEADS, word)).is_some_and(|verb| is_in(VERBS, verb))
    })
}

/// Whether the text asks for changes to files. In doubt, the answer is yes.
pub fn speaks_of_changes(text: &str) -> bool {
    words(text).iter().any(|word| CHANGES.split(' ').any(|stem| word.starts_with(stem)))
}
