//! A description must say what a thing does and when to use it, and leave the how to the body.

use crate::definition::Definition;
use crate::finding::Flag;
use crate::language::{self, fold};
use crate::pattern::{lists, pattern};

pattern!(
    /// Words that name an occasion.
    WHEN = r"\b(?:when(?:ever)?|if|after|before|during|while|once|any ?time|every time|each time"
    r"|proactively|trigger(?:s|ed)?|activates?|invoked?|in case|upon|prior to"
    r"|(?:used?|useful|apply|applies|call|load|runs?)(?: (?:it|this|me)(?: \w+)?)?(?: (?:only"
    r"|also|first))? (?:for|to|on|in|as|at|whe\w+)"
    r"|use (?:this|it|only|cases?)|(?:ideal|best|perfect|suitable|good|great|designed|intended"
    r"|required|mandatory) for"
    r"|for (?:\w+ing|any|all|every|requests?|questions?|tasks?|users?)|(?:^|\. )for"
    r"|(?:user|someone) (?:asks|wants|says|needs)"
    r"|(?:called|spawned|dispatched|launched) (?:by|from)"
    r"|cuando|siempre que|cada vez|si|antes de|despues de|tras|durante|mientras|en caso"
    r"|proactivamente|al \w+[aei]r(?:se|l[oa]s?)?"
    r"|(?:usa|usar|use|utiliza|utilizar|utilice|aplica|aplicar|invoca|invocar|carga|cargar"
    r"|activa|activar)(?:l[oa]|se)?(?: est[ae] \w+)?(?: solo)? (?:para|en|ante|con)"
    r"|(?:ideal|util) para|para (?:\w+[aei]r|cualquier|tod[oa]s?))\b"
);

pattern!(
    /// A quoted request or an aside, which tells no procedure.
    ASIDE = r#"(?s)<example>.*|"[^"]*"|“[^”]*”|«[^»]*»|`[^`]*`|\([^)]*\)"#
);

pattern!(
    /// Words that lead from one step to the next.
    STEP = r"(?:[,;.—]|\band) then\b|\b(?:after that|afterwards)\b|[,;.] (?:and )?finally\b"
    r"|\bfirst\b[^.]*\bthen\b"
    r"|(?:[,;.]|\by) (?:luego|despues|a continuacion|por ultimo|finalmente)\b(?: de\b)?"
    r"|\b(?:step|paso) 1\b.*\b(?:step|paso) 2\b|(?:^|\s)1[.)] .*\s2[.)] "
);

pattern!(
    /// A "when" or an "if" that belongs to the subject, and names no occasion.
    TOPIC = r"\b(?:what (?:happens|occurs|goes wrong|breaks|changes)"
    r"|que (?:pasa|ocurre|sucede|falla|cambia))"
    r" (?:when|if|after|before|during|cuando|si|tras)\b"
    r"|(?:^|\. )(?:explains|describes|explica|checks|determines|comprueba|determina) (?:when|if"
    r"|cuando|si)\b"
);

pattern!(CLAUSE_END = r",(?: and| y)? | and | y ");

/// The verbs that a list of steps starts with, and a list of abilities does not.
const OPENERS: &str =
    "open read run fetch load clone download grep abre lee ejecuta descarga carga clona";
/// The other verbs that a step may start with.
const ACTIONS: &str = "count write find search list extract filter sort compare check add fix \
    edit update save send print report summarize summarise commit push copy delete remove build \
    compile parse cuenta escribe busca lista extrae filtra ordena compara comprueba anade corrige \
    edita actualiza guarda envia imprime informa resume sube copia borra compila";

pattern!(
    /// A verb that opens a sentence about a result.
    GOAL = r"^(?:build|create|generate|crea|genera|construye)s?\b"
);

const DETERMINERS: &str = "the a an each every all el la los las un una cada todos todas";

/// Words that name no subject.
const FILLER: &str = "use used it this that when whenever needed necessary required appropriate \
    relevant useful you need the a an is skill agent for to as if helps help helper with stuff \
    things various tasks todo tbd description here usar usa usalo usala cuando haga falta sea \
    necesario se necesite lo la el esta este un una agente para ayuda con cosas varias tareas de \
    descripcion aqui si";

/// Returns whether the description says anything, in a language that can be judged.
pub(super) fn check(file: &Definition, flags: &mut Vec<Flag>) -> bool {
    if file.description.is_empty() || !language::is_known(&file.description, file.prompt()) {
        return false;
    }
    let text = fold(&file.description.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut flag =
        |code, message| flags.push(Flag::new(code, file.value_of("description"), message));
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    if words.all(|word| lists(FILLER, word)) {
        flag(
            "vague-description",
            "the description names no subject; say what this does, and when to use it",
        );
        return false;
    }
    if tells_procedure(&text) {
        let message = "the description tells the steps, which a model may follow without reading \
                       the body; say only what it does and when to use it";
        flag("description-procedure", message);
    }
    // These keys say when by other means.
    let has_key = file.fields.any(&["when_to_use", "paths", "globs"]).is_some();
    if !has_key && !WHEN.is_match(&TOPIC.replace_all(&text, "")) {
        let message = "the description does not say when to use this, and a model sees nothing \
                       else before it chooses; add \"Use when…\" or \"Usar cuando…\"";
        flag("description-no-when", message);
    }
    true
}

fn tells_procedure(text: &str) -> bool {
    let text = ASIDE.replace_all(text, "");
    // "Después de" names an occasion, and not a step.
    let steps: Vec<_> =
        STEP.find_iter(&text).filter(|step| !step.as_str().ends_with(" de")).collect();
    text.split(". ").any(is_chain_of_orders)
        || steps.iter().any(|step| {
            // "When the user writes a test and then…" is an occasion.
            let sentence = text[..step.start()].rsplit(". ").next().unwrap_or_default();
            let is_occasion =
                sentence.split(' ').any(|word| lists("when whenever if cuando si", word));
            // "Build a profile, then reuse it" names two results.
            let is_goal = steps.len() == 1 && GOAL.is_match(sentence) && !sentence.contains(" by ");
            !is_occasion && !is_goal
        })
}

/// "Open the log, count the errors and write a summary" needs no "then". Each order has its own
/// object, which "Read, edit and write files" has not.
fn is_chain_of_orders(sentence: &str) -> bool {
    let is_order = |clause: &&str| {
        let (word, has_object) =
            clause.split_once(' ').map_or((*clause, false), |(word, _)| (word, true));
        // Spanish joins a pronoun to its verb.
        let joined =
            ["los", "las", "lo", "la"].iter().filter_map(|pronoun| word.strip_suffix(pronoun));
        let mut verbs = joined.chain(has_object.then_some(word));
        verbs.any(|verb| lists(OPENERS, verb) || lists(ACTIONS, verb))
    };
    let mut words = sentence.split(' ');
    words.next().is_some_and(|verb| lists(OPENERS, verb))
        && words.next().is_some_and(|word| lists(DETERMINERS, word))
        && CLAUSE_END.split(sentence).filter(is_order).count() >= 3
}
