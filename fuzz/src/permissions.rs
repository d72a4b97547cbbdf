//! Permission rules, in both grammars.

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
    assert_eq!(wildcard(rule, subject, true), by_table(rule, subject));
    let probe = Probe::new(subject);
    check_opencode_rule(&probe, rule, rest);
    a_plain_pattern_allows_no_other_url(rule, subject);
    check_claude_rule(&probe, rule);
    a_name_that_is_no_glob_is_still_denied(rule);
    if let Ok(settings) = serde_json::from_str(rest) {
        check_whole_file(&probe, &settings);
    }
}

/// Actions of several kinds on one subject, which show what a set of rules changes.
struct Probe {
    actions: Vec<Action>,
    /// The verdict on each action when there is no rule.
    defaults: Vec<Verdict>,
}

impl Probe {
    fn new(subject: &str) -> Self {
        let mut actions = vec![read(subject), Action::whole("network")];
        actions.extend(["bash", "webfetch", "task"].map(|key| Action::text(key, subject)));
        let defaults = verdicts(&actions, Vec::new());
        Self { actions, defaults }
    }

    /// Whether the rules are more lenient than the defaults on any action.
    fn is_widened_by(&self, rules: &RuleSet) -> bool {
        let verdicts = verdicts(&self.actions, vec![rules.clone()]);
        verdicts.iter().zip(&self.defaults).any(|(verdict, default)| verdict < default)
    }
}

fn verdicts(actions: &[Action], rules: Vec<RuleSet>) -> Vec<Verdict> {
    let policy = policy(rules);
    actions.iter().map(|action| policy.judge(action).verdict).collect()
}

fn check_opencode_rule(probe: &Probe, pattern: &str, verdict: &str) {
    let word = verdict.trim().to_lowercase();
    if word != "allow" && fields::flag(&word.into()) != Some(true) {
        let rules = opencode(&json!({"permission": {"*": {pattern: verdict}}}));
        assert!(!probe.is_widened_by(&rules), "the verdict {verdict:?} allows");
    }
}

fn a_plain_pattern_allows_no_other_url(pattern: &str, url: &str) {
    let may_name_url = !pattern.trim().is_empty() && url.contains(pattern.trim());
    if pattern.contains(['*', '?']) || may_name_url {
        return;
    }
    let entry = json!({"action": "webfetch", "resource": pattern, "effect": "allow"});
    let settings = json!({"permission": {"webfetch": {pattern: "allow"}}, "permissions": [entry]});
    let ruling = policy(vec![opencode(&settings)]).judge(&Action::text("webfetch", url));
    // A `~/` in the pattern stands for the home folder, which is below `/dev/null` here.
    let is_named = url.trim().is_empty() || url.starts_with("/dev/null");
    assert!(is_named || ruling.verdict != Verdict::Allow, "{pattern:?} allows another URL");
}

fn check_claude_rule(probe: &Probe, rule: &str) {
    let allow = claude(&json!({"allow": [rule]}));
    let both = claude(&json!({"allow": [rule], "deny": [rule]}));
    for (action, verdict) in probe.actions.iter().zip(verdicts(&probe.actions, vec![both])) {
        if allow.is_about_any(std::slice::from_ref(action), &CATALOG.places.root) {
            assert_eq!(verdict, Verdict::Deny, "{rule:?} is denied less than it is allowed");
        }
    }
    assert!(!probe.is_widened_by(&claude(&json!({"deny": [rule]}))));
    if rule.contains('(') && !rule.trim_end().ends_with(')') {
        assert!(!probe.is_widened_by(&allow), "{rule:?} is not closed, and allows");
    }
}

fn check_whole_file(probe: &Probe, settings: &Value) {
    for mut rules in [opencode(settings), claude(&settings["permissions"])] {
        let allows = rules.clauses().iter().any(|clause| clause.verdict == Verdict::Allow);
        assert!(allows || !probe.is_widened_by(&rules));
        rules.trusted = false;
        assert!(!probe.is_widened_by(&rules), "rules that wait for trust allow");
    }
}

fn a_name_that_is_no_glob_is_still_denied(name: &str) {
    let is_file = name == name.trim() && !name.contains('/') && !name.starts_with(['.', '~']);
    let is_glob = name.contains(['*', '?', '[', '{', '\\'])
        && globset::Glob::new(name).is_ok_and(|glob| globset::GlobSet::new([glob]).is_ok());
    if is_file && !name.is_empty() && !is_glob {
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
