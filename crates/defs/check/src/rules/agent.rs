//! What an agent needs in order to be called, and what a reviewer needs in order to be believed.

use gremio_catalog::contract::{Contract, Output};
use gremio_catalog::fields::{self, Fields, same_key};
use gremio_catalog::portability::Sort;
use gremio_catalog::{Dialect, builtin_tools};
use serde_json::Value;

use super::kind;
use super::sections::{self, Sections};
use crate::definition::Definition;
use crate::finding::Flag;
use crate::language::fold;
use crate::pattern::{lists, pattern};

pattern!(
    REVIEWER_NAME = r"(?:^|[^a-z])(?:review|reviewer|auditor|checker|critic|verifier)(?:.agent)?$"
    r"|^(?:review|reviewer|revisora?|auditora?|verificadora?)(?:$|[^a-z])"
);

pattern!(
    /// The start of a reviewer's description.
    REVIEWS = r"^(?:reviews?|audits|revisa|audita)\b"
);

pattern!(
    /// A verb in a description which says that changing files is part of the job.
    CHANGES_FILES = r"\b(?:fix|fixes|fixing|implement\w*|refactor\w*|rewrit\w+|edits?|updates?"
    r"|writes?|creates?|generates?|appl(?:y|ies)|remediat\w+"
    r"|corrige|arregla|implementa|refactoriza|reescribe|escribe|crea|genera|aplica)\b"
);

pattern!(
    /// An order in a body to save a report, or to apply fixes.
    SAVES = r"\b(?:write|save|create|append|guarda|escribe)\b[^\n]{0,80}"
    r"(?:\.(?:md|json|html)\b|\b(?:to (?:a |the )?(?:\w+ )?file|report|informe)\b)"
    r"|\b(?:apply|implement|make|aplica) (?:the |los |las )?(?:\w+ )?"
    r"(?:fix|fixes|correcciones|arreglos)\b|\bfix (?:it|them|issues)\b"
);

pattern!(
    /// A sign that an answer has a form: a verdict, a scale or a layout.
    FORM = r"```|(?m:^\s*\|)|\b(?:pass|fail|json|ya?ml|verdict|score|severity|approved?|critical"
    r"|blocker|ranked|veredicto|puntuacion|severidad|gravedad|aprobado|apto|rechazado"
    r"|una linea por|one line (?:per|for)|template|schema)\b"
    r"|(?m:^\s*(?:[-*]|\d+\.|#+) [^\n]*\n+\s*(?:[-*]|\d+\.|#+) )"
);

pub(super) fn check(file: &Definition, flags: &mut Vec<Flag>) {
    check_mode(file, flags);
    let contract = check_contract(file, flags);
    if !file.is_in_known_language() {
        return;
    }
    let description = fold(&file.description);
    let is_reviewer = contract.output == Output::PassFail
        || REVIEWER_NAME.is_match(&fold(&file.name))
        || REVIEWS.is_match(&description);
    if is_reviewer {
        check_reviewer_access(file, &description, flags);
    }
    if !file.is_delegate() {
        return;
    }
    let should_be_skill = kind::check_agent(file, flags);
    if should_be_skill || file.fields.flag("contract") == Some(false) {
        return;
    }
    let sections = Sections::of(file.prompt());
    sections::check(file, &contract, &sections, flags);
    if let Some(section) = &sections.output
        && is_reviewer
        && contract.output == Output::Text
        && file.fields.get("output").is_none()
        && !FORM.is_match(&fold(&file.prompt()[section.title.end..section.end]))
    {
        let message = "this reviewer answers in free text, which a caller cannot compare or act \
                       on; ask for PASS or FAIL on the first line, then \
                       `file:start-end:description` lines";
        flags.push(Flag::new("uncomparable-output", file.in_body(section.title.clone()), message));
    }
}

fn check_mode(file: &Definition, flags: &mut Vec<Flag>) {
    let target = file.target;
    if let Some(mode) = file.fields.text("mode") {
        let mode = mode.to_lowercase();
        let means_other_thing = target.dialect.harness().conventions.mode_names_agent;
        if !lists("primary subagent all", &mode) && !means_other_thing {
            let message = format!("`mode: {mode}` is ignored; use primary, subagent or all");
            flags.push(Flag::new("invalid-value", file.value_of("mode"), message));
        }
        return;
    }
    let is_key_read = target.dialect.format(Sort::Agent).is_some_and(|format| format.knows("mode"))
        || (target.dialect == Dialect::Standard && target.base.is_some());
    let is_implied = !file.is_delegate()
        || file.fields.any(&["mainAgent", "subagent", "user-invocable"]).is_some();
    if is_key_read && !is_implied {
        let message = "has no `mode`, so it is offered both as a primary and as a subagent; add \
                       `mode: subagent`, `primary` or `all`";
        flags.push(Flag::new("missing-mode", file.head(), message));
    }
}

/// Reads the agent's contract, and flags what is wrong with it.
fn check_contract(file: &Definition, flags: &mut Vec<Flag>) -> Contract {
    let mut problems = Vec::new();
    let contract = Contract::read(&file.target.path, file.fields, file.prompt(), &mut problems);
    for problem in problems {
        if problem.path == file.target.path {
            flags.push(Flag::of(problem, file.text));
        } else {
            // The problem's line is in the schema's file, so the flag points at the key instead.
            let message = format!("its schema {}", problem.message);
            let flag = Flag::new(problem.code, file.value_of("output"), message);
            flags.push(Flag { severity: problem.severity, ..flag });
        }
    }
    contract
}

/// Flags a reviewer that may edit, unless that is a part of its job. `description` is folded.
fn check_reviewer_access(file: &Definition, description: &str, flags: &mut Vec<Flag>) {
    let first_sentence = description.split(". ").next().unwrap_or_default();
    if !may_edit(file) || CHANGES_FILES.is_match(first_sentence) || SAVES.is_match(file.prose()) {
        return;
    }
    let advice = (file.target.dialect.harness().read_only_advice)(file.fields);
    let span = if file.fields.get("tools").is_some() { file.line_of("tools") } else { file.head() };
    let message =
        format!("this reviewer may edit, so it can change what it was asked to judge; {advice}");
    flags.push(Flag::new("reviewer-may-edit", span, message));
}

/// Whether the agent's own file lets it edit. A rule that limits edits at all, or asks first, shows
/// that its author has chosen, and counts as a no.
fn may_edit(file: &Definition) -> bool {
    let fields = file.fields;
    // Outside the folders that gremio reads, the file may be Kiro's, whose list has this key.
    let is_kiros = file.target.base.is_none() && fields.get("allowedTools").is_some();
    let list_key = if is_kiros { "allowedTools" } else { "tools" };
    let has_list = fields.get(list_key).is_some_and(|tools| !tools.is_object());
    if has_list && !fields.words(list_key).iter().any(|name| name == "*" || is_edit_tool(name)) {
        return false;
    }
    let mut rules = ["tools", "permission", "permissions"].iter().filter_map(|key| fields.get(key));
    !rules.any(|rules| limits_edits(rules, fields))
        && !fields.words("disallowedTools").iter().any(|name| is_edit_tool(name))
        && !fields.closes("readonly", true)
        && !fields.says("permissionMode", "plan")
        && !fields.says("sandbox_mode", "read-only")
}

/// Whether a table or a list of rules, or one verdict for everything, limits edits.
fn limits_edits(rules: &Value, fields: &Fields) -> bool {
    match rules {
        Value::Object(table) => table.iter().any(|(key, value)| {
            let covers_edits = key == "*" || is_edit_tool(key);
            (covers_edits && restricts(value)) || same_key(key, "deny")
        }),
        Value::Array(list) => list.iter().any(|rule| rule.is_object() && restricts(rule)),
        verdict => fields.says("permission", &fields::text(verdict)) && restricts(verdict),
    }
}

fn restricts(rules: &Value) -> bool {
    let text = fields::text(rules).to_lowercase();
    ["deny", "ask", "false"].iter().any(|word| text.contains(word))
}

/// Whether an entry such as `Edit` or `Write(src/**)` names a tool that changes files.
fn is_edit_tool(entry: &str) -> bool {
    let name = entry.split('(').next().unwrap_or_default();
    builtin_tools(name).iter().any(|tool| lists("edit write", tool))
}
