use gremio_catalog::fields::{self, Fields};
use gremio_catalog::permission::{Action, Policy, RuleSet, Verdict, wildcard};
use gremio_catalog::{Dialect, Origin, Scope};
use serde_json::{Value, json};

use crate::{CATALOG, head};

fn origin() -> Origin {
    let path = "/dev/null/rules.json".into();
    Origin { path, scope: Scope::Project, dialect: Dialect::Standard, layer: 0 }
}

fn opencode(settings: &Value) -> RuleSet {
    RuleSet::from_map(&origin(), &Fields::of(settings), &CATALOG.places, &mut Vec::new())
}

pub fn claude(lists: &Value) -> RuleSet {
    RuleSet::from_lists(&origin(), &Fields::of(lists), &CATALOG.places.root, &CATALOG.places)
}

pub fn policy(rules: Vec<RuleSet>) -> Policy {
    let mut agent = CATALOG.agent("notes").expect("it is in fuzz/project").clone();
    agent.rules = rules;
    Policy::new(&CATALOG, &agent)
}

pub fn read(name: &str) -> Action {
    Action::path("read", &CATALOG.places.root.join(name.trim_start_matches('/')))
}

/// The first line is a subject, the second a pattern or a rule, and the rest a verdict or settings.
pub fn check(input: &str) {
    let (subject, rest) = head(input);
    let (rule, rest) = head(rest);
    let mut actions = vec![read(subject), Action::whole("network")];
    actions.extend(["bash", "webfetch", "task"].map(|key| Action::text(key, subject)));
    let verdicts = |rules: Vec<RuleSet>| {
        let policy = policy(rules);
        actions.iter().map(|action| policy.judge(action).verdict).collect::<Vec<_>>()
    };
    let defaults = verdicts(Vec::new());
    let is_no_wider = |verdicts: Vec<Verdict>| verdicts.iter().zip(&defaults).all(|(a, b)| a >= b);

    assert_eq!(wildcard(rule, subject, true), by_table(rule, subject));

    // OpenCode's grammar.
    let word = rest.trim().to_lowercase();
    if word != "allow" && fields::flag(&word.into()) != Some(true) {
        let rules = opencode(&json!({"permission": {"*": {rule: rest}}}));
        assert!(is_no_wider(verdicts(vec![rules])), "the verdict {rest:?} allows");
    }
    if !rule.contains(['*', '?']) && !subject.contains(rule.trim()) | rule.trim().is_empty() {
        let entry = json!({"action": "webfetch", "resource": rule, "effect": "allow"});
        let settings = json!({"permission": {"webfetch": {rule: "allow"}}, "permissions": [entry]});
        let ruling = policy(vec![opencode(&settings)]).judge(&Action::text("webfetch", subject));
        let is_named = subject.trim().is_empty() || subject.starts_with("/dev/null");
        assert!(is_named || ruling.verdict != Verdict::Allow, "{rule:?} allows another URL");
    }

    // Claude Code's.
    let allow = claude(&json!({"allow": [rule]}));
    let deny = claude(&json!({"deny": [rule]}));
    let both = verdicts(vec![claude(&json!({"allow": [rule], "deny": [rule]}))]);
    for (action, verdict) in actions.iter().zip(both) {
        if allow.is_about_any(std::slice::from_ref(action), &CATALOG.places.root) {
            assert_eq!(verdict, Verdict::Deny, "{rule:?} is denied less than it is allowed");
        }
    }
    assert!(is_no_wider(verdicts(vec![deny])));
    if rule.contains('(') && !rule.trim_end().ends_with(')') {
        assert!(is_no_wider(verdicts(vec![allow])), "{rule:?} is not closed, and allows");
    }
    a_name_that_is_no_glob_is_still_denied(rule);

    // Whole files of either.
    let Ok(settings) = serde_json::from_str::<Value>(rest) else { return };
    for mut rules in [opencode(&settings), claude(&settings["permissions"])] {
        let allows = rules.clauses().iter().any(|clause| clause.verdict == Verdict::Allow);
        assert!(is_no_wider(verdicts(vec![rules.clone()])) || allows);
        rules.trusted = false;
        assert!(is_no_wider(verdicts(vec![rules])), "rules that wait for trust allow");
    }
}

fn a_name_that_is_no_glob_is_still_denied(name: &str) {
    let is_file = name == name.trim() && !name.contains('/') && !name.starts_with(['.', '~']);
    let is_glob = globset::Glob::new(name).is_ok_and(|it| globset::GlobSet::new([it]).is_ok());
    if is_file && !name.is_empty() && !(is_glob && name.contains(['*', '?', '[', '{', '\\'])) {
        let policy = policy(vec![claude(&json!({"deny": [format!("Read({name})")]}))]);
        assert_eq!(policy.judge(&read(name)).verdict, Verdict::Deny, "{name:?}");
    }
}

/// Another way to match wildcards: which starts of the text each start of the pattern matches.
fn by_table(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    let mut row: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    for wanted in pattern.chars() {
        let mut next = vec![wanted == '*' && row[0]];
        for (at, got) in text.iter().enumerate() {
            next.push(match wanted {
                '*' => next[at] || row[at + 1],
                _ => row[at] && (wanted == '?' || wanted == *got),
            });
        }
        row = next;
    }
    row[text.len()]
}
