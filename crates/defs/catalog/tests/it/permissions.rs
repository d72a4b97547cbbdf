//! Random rules, judged by the engine and by a plain model of each grammar.

use fastrand::Rng;
use gremio_catalog::Catalog;
use gremio_catalog::permission::{Action, Policy, Verdict, wildcard};
use gremio_catalog::trust::Trust;
use serde_json::{Value, json};

use crate::{load, pick, soup};

const PATTERNS: &[&str] = &["*", "a*", "*b", "ab", "a", "*a*", "b*"];
const COMMANDS: [&str; 6] = ["a", "b", "ab", "ba", "bab", "c"];
const ROUNDS: u64 = 300;

/// Each rule's pattern and effect.
type Rules = Vec<(&'static str, &'static str)>;

fn rules(random: &mut Rng) -> Rules {
    (0..random.usize(..5))
        .map(|_| (pick(random, PATTERNS), pick(random, &["allow", "ask", "deny"])))
        .collect()
}

fn opencode(path: &str, rules: &Rules) -> (String, String) {
    let list: Vec<Value> = rules
        .iter()
        .map(|(pattern, effect)| json!({"action": "shell", "resource": pattern, "effect": effect}))
        .collect();
    let settings = json!({"permissions": list}).to_string();
    let text =
        if path.ends_with(".md") { format!("---\n{settings}\n---\nText.") } else { settings };
    (path.into(), text)
}

fn claude(path: &str, rules: &Rules) -> (String, String) {
    let list = |wanted| -> Vec<String> {
        let with_effect = rules.iter().filter(|(_, effect)| *effect == wanted);
        with_effect.map(|(pattern, _)| format!("Bash({pattern})")).collect()
    };
    let lists = json!({"allow": list("allow"), "ask": list("ask"), "deny": list("deny")});
    (path.into(), json!({"permissions": lists}).to_string())
}

/// The verdicts of the rules that match a command, in order.
fn matching(rules: &Rules, command: &'static str) -> impl DoubleEndedIterator<Item = Verdict> {
    let verdict = |effect| match effect {
        "ask" => Verdict::Ask,
        "deny" => Verdict::Deny,
        _ => Verdict::Allow,
    };
    rules
        .iter()
        .filter(move |(pattern, _)| slow_match(pattern.as_bytes(), command.as_bytes()))
        .map(move |(_, effect)| verdict(*effect))
}

fn slow_match(pattern: &[u8], text: &[u8]) -> bool {
    match pattern {
        [] => text.is_empty(),
        [b'*', rest @ ..] => (0..=text.len()).any(|skip| slow_match(rest, &text[skip..])),
        [first, rest @ ..] => {
            text.first().is_some_and(|byte| byte == first || *first == b'?')
                && slow_match(rest, &text[1..])
        }
    }
}

fn policy(catalog: &Catalog, agent: &str) -> Policy {
    Policy::new(catalog, catalog.agent(agent).unwrap())
}

fn verdict(policy: &Policy, command: &str) -> Verdict {
    policy.judge(&Action::text("bash", command)).verdict
}

#[test]
fn wildcards_agree_with_a_plain_recursive_matcher() {
    let mut random = Rng::with_seed(1);
    for _ in 0..50_000 {
        let pattern = soup(&mut random, &["a", "b", "*", "?"], 6);
        let text = soup(&mut random, &["a", "b", "*"], 7);
        assert_eq!(
            wildcard(&pattern, &text, true),
            slow_match(pattern.as_bytes(), text.as_bytes()),
            "{pattern} {text}"
        );
    }
}

#[test]
fn each_grammar_keeps_its_own_meaning_across_files() {
    for mut random in (0..ROUNDS).map(Rng::with_seed) {
        let user = rules(&mut random);
        let project = rules(&mut random);
        let (_last_folder, last) = load(
            &[
                opencode("home/.config/opencode/opencode.json", &user),
                opencode("project/opencode.json", &project),
            ],
            Trust::everything,
        );
        let (_strictest_folder, strictest) = load(
            &[
                claude("home/.claude/settings.json", &user),
                claude("project/.claude/settings.json", &project),
            ],
            Trust::everything,
        );
        let all = [user, project].concat();
        for command in COMMANDS {
            assert_eq!(
                verdict(&policy(&last, "build"), command),
                matching(&all, command).next_back().unwrap_or(Verdict::Allow),
                "{all:?}"
            );
            assert_eq!(
                verdict(&policy(&strictest, "build"), command),
                matching(&all, command).max().unwrap_or(Verdict::Allow),
                "{all:?}"
            );
        }
    }
}

#[test]
fn an_untrusted_project_never_widens_anything() {
    for mut random in (0..ROUNDS).map(Rng::with_seed) {
        let mut files = vec![
            opencode("home/.config/opencode/opencode.json", &rules(&mut random)),
            claude("home/.claude/settings.json", &rules(&mut random)),
        ];
        let (_before, without) = load(&files, Trust::default);
        files.extend([
            opencode("project/opencode.json", &rules(&mut random)),
            claude("project/.claude/settings.json", &rules(&mut random)),
            opencode("project/.opencode/agents/build.md", &rules(&mut random)),
        ]);
        let (_after, with) = load(&files, Trust::default);
        for command in COMMANDS {
            assert!(
                verdict(&policy(&with, "build"), command)
                    >= verdict(&policy(&without, "build"), command),
                "{command}: {files:#?}"
            );
        }
    }
}

#[test]
fn the_orgs_and_a_parents_denials_bind_every_subagent() {
    for mut random in (0..ROUNDS).map(Rng::with_seed) {
        let org = rules(&mut random);
        let parent = rules(&mut random);
        let entries: Vec<String> = org
            .iter()
            .map(|(pattern, effect)| {
                format!("[[permission]]\nbash = {{ '{pattern}' = '{effect}' }}\n")
            })
            .collect();
        let files = [
            ("org/gremio.toml".into(), entries.concat()),
            opencode("project/opencode.json", &rules(&mut random)),
            opencode("project/.opencode/agents/parent.md", &parent),
            opencode("project/.opencode/agents/child.md", &rules(&mut random)),
        ];
        let (_folder, catalog) = load(&files, Trust::everything);
        let child = catalog.agent("child").unwrap();
        let grandchild =
            policy(&catalog, "parent").for_subagent(&catalog, child).for_subagent(&catalog, child);
        for command in COMMANDS.into_iter().filter(|command| {
            [&org, &parent]
                .iter()
                .any(|rules| matching(rules, command).next_back() == Some(Verdict::Deny))
        }) {
            assert_eq!(verdict(&grandchild, command), Verdict::Deny, "{command}: {files:#?}");
        }
    }
}

fn judged(path: &str, settings: Value, action: impl Fn(&Catalog) -> Action) -> Verdict {
    let (_folder, catalog) = load(&[(path.into(), settings.to_string())], Trust::everything);
    policy(&catalog, "build").judge(&action(&catalog)).verdict
}

#[test]
fn a_malformed_rule_allows_nothing_and_still_denies() {
    let fetch = |_: &Catalog| Action::text("webfetch", "https://example.com/");
    for (effect, expected) in [("allow", Verdict::Ask), ("deny", Verdict::Deny)] {
        let entry = json!({"action": "webfetch", "resource": "", "effect": effect});
        for (path, settings) in [
            ("project/opencode.json", json!({"permission": {"webfetch": {"": effect}}})),
            ("project/opencode.json", json!({"permissions": [entry]})),
            ("project/.claude/settings.json", json!({"permissions": {effect: ["WebFetch(*"]}})),
        ] {
            assert_eq!(judged(path, settings.clone(), fetch), expected, "{settings}");
        }
    }
}

#[test]
fn a_path_that_is_no_glob_is_denied_by_name() {
    for name in ["a\\".into(), "[a".into(), "{a,".repeat(150) + &"}".repeat(150)] {
        let settings = json!({"permissions": {"deny": [format!("Read({name})")]}});
        let read = |catalog: &Catalog| Action::path("read", &catalog.places.root.join(&name));
        assert_eq!(
            judged("project/.claude/settings.json", settings, read),
            Verdict::Deny,
            "{name}"
        );
    }
}
