//! What an agent needs in order to be called, and what a reviewer needs in order to be believed.

use gremio_catalog::contract::{Contract, Output};
use gremio_catalog::fields::{self, same_key};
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
pattern!(REVIEWS = r"^(?:reviews?|audits|revisa|audita)\b");
pattern!(
    /// That changing files is part of the job.
    MENDS = r"\b(?:fix|fixes|fixing|implement\w*|refactor\w*|rewrit\w+|edits?|updates?|writes?|creates?|generates?|appl(?:y|ies)|remediat\w+"
    r"|corrige|arregla|implementa|refactoriza|reescribe|escribe|crea|genera|aplica)\b");
pattern!(SAVES = r"\b(?:write|save|create|append|guarda|escribe)\b[^\n]{0,80}(?:\.(?:md|json|html)\b|\b(?:to (?:a |the )?(?:\w+ )?file|report|informe)\b)"
    r"|\b(?:apply|implement|make|aplica) (?:the |los |las )?(?:\w+ )?(?:fix|fixes|correcciones|arreglos)\b|\bfix (?:it|them|issues)\b");
pattern!(
    /// A verdict, a scale or a layout.
    FORM = r"```|(?m:^\s*\|)|\b(?:pass|fail|json|ya?ml|verdict|score|severity|approved?|critical|blocker|ranked|veredicto|puntuacion|severidad|gravedad|aprobado|apto|rechazado|una linea por|one line (?:per|for)|template|schema)\b"
    r"|(?m:^\s*(?:[-*]|\d+\.|#+) [^\n]*\n+\s*(?:[-*]|\d+\.|#+) )");

pub(super) fn check(file: &Definition, flags: &mut Vec<Flag>) {
    mode(file, flags);
    let mut problems = Vec::new();
    let contract = Contract::read(&file.target.path, file.fields, file.prompt(), &mut problems);
    // One about a schema's file has its line there.
    let own = problems.into_iter().map(|problem| {
        if problem.path == file.target.path {
            Flag::of(problem, file.text)
        } else {
            Flag {
                severity: problem.severity,
                ..Flag::new(
                    problem.code,
                    file.value_of("output"),
                    format!("its schema {}", problem.message),
                )
            }
        }
    });
    flags.extend(own);
    let description = fold(&file.description);
    let is_reviewer = contract.output == Output::PassFail
        || REVIEWER_NAME.is_match(&fold(&file.name))
        || REVIEWS.is_match(&description);
    if !file.is_body_judged() {
        return;
    }
    let first_sentence = description.split(". ").next().unwrap_or_default();
    if is_reviewer
        && may_edit(file)
        && !MENDS.is_match(first_sentence)
        && !SAVES.is_match(file.prose())
    {
        let fix = match file.target.dialect {
            Dialect::OpenCode | Dialect::Standard
                if file.fields.get("tools").is_none_or(Value::is_object) =>
            {
                "add `edit: deny` under `permission`"
            }
            Dialect::Codex => "set `sandbox_mode = \"read-only\"`",
            Dialect::Cursor => "add `readonly: true`",
            _ => "list its `tools` without those that edit",
        };
        let span =
            if file.fields.get("tools").is_some() { file.line_of("tools") } else { file.head() };
        let message =
            format!("this reviewer may edit, so it can change what it was asked to judge; {fix}");
        flags.push(Flag::new("reviewer-may-edit", span, message));
    }
    let has_contract = file.fields.flag("contract") != Some(false);
    if !file.is_delegate() || kind::check_agent(file, flags) || !has_contract {
        return;
    }
    let sections = Sections::of(file.prompt());
    sections::check(file, &contract, &sections, flags);
    if let Some((title, section)) = sections.output()
        && is_reviewer
        && contract.output == Output::Text
        && file.fields.get("output").is_none()
        && !FORM.is_match(&fold(&file.prompt()[title.end..section.end]))
    {
        let message = "this reviewer answers in free text, which a caller cannot compare or act on; \
                       ask for PASS or FAIL on the first line, then `file:start-end:description` lines";
        flags.push(Flag::new("uncomparable-output", file.in_body(title.clone()), message));
    }
}

fn mode(file: &Definition, flags: &mut Vec<Flag>) {
    let target = file.target;
    // The other harnesses have no such key.
    let is_read = target.dialect == Dialect::OpenCode
        || target.dialect == Dialect::Standard && target.base.is_some();
    let is_implied = !file.is_delegate()
        || file.fields.any(&["mainAgent", "subagent", "user-invocable"]).is_some();
    match file.fields.text("mode").map(|mode| mode.to_lowercase()) {
        None if is_read && !is_implied => {
            let message = "has no `mode`, so it is offered both as a primary and as a subagent; add \
                           `mode: subagent`, `primary` or `all`";
            flags.push(Flag::new("missing-mode", file.head(), message));
        }
        Some(mode)
            if !lists("primary subagent all", &mode) && target.dialect != Dialect::Copilot =>
        {
            let message = format!("`mode: {mode}` is ignored; use primary, subagent or all");
            flags.push(Flag::new("invalid-value", file.value_of("mode"), message));
        }
        _ => {}
    }
}

/// By its own file. A rule that limits edits at all, or asks first, shows that its author has chosen.
fn may_edit(file: &Definition) -> bool {
    let fields = file.fields;
    let edits = |name: &str| {
        builtin_tools(name.split('(').next().unwrap_or_default())
            .iter()
            .any(|it| lists("edit write", it))
    };
    let is = |key, value: &str| fields.text(key).is_some_and(|it| it.eq_ignore_ascii_case(value));
    let limits = |rules: &Value| {
        let text = fields::text(rules).to_lowercase();
        ["deny", "ask", "false"].iter().any(|it| text.contains(it))
    };
    let is_limited = ["tools", "permission", "permissions"]
        .iter()
        .filter_map(|key| fields.get(key))
        .any(|rules| match rules {
            Value::Object(map) => map
                .iter()
                .any(|(key, it)| (key == "*" || edits(key)) && limits(it) || same_key(key, "deny")),
            Value::Array(list) => list.iter().any(|it| it.is_object() && limits(it)),
            text => is("permission", &fields::text(text)) && limits(text),
        });
    // Outside the folders that gremio reads, the file may be Kiro's, whose list has this key.
    let is_kiros = file.target.base.is_none() && fields.get("allowedTools").is_some();
    let key = if is_kiros { "allowedTools" } else { "tools" };
    let listed = fields.get(key).filter(|it| !it.is_object()).map(|_| fields.words(key));
    listed.is_none_or(|names| names.iter().any(|name| name == "*" || edits(name)))
        && !is_limited
        && !fields.words("disallowedTools").iter().any(|name| edits(name))
        && !fields.closes("readonly", true)
        && !is("permissionMode", "plan")
        && !is("sandbox_mode", "read-only")
}
