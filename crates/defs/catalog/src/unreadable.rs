//! Stands in for a file of restrictions that does not parse, so that they are not lost.

use crate::app_rules::AppTest;
use crate::loader::Loader;
use crate::permission::{Limit, Pattern, Verdict, permission_key};
use crate::tools::{self, Activity};
use crate::{Origin, Problem, Scope};

const WRITTEN: &str = "rules that cannot be read until the file is fixed";

/// The words of each harness's restrictions, in lower case and with no `_`.
const DENIALS: &str = "deny denyread denywrite deniedurls denieddomains forbidden exclude \
    excludetools core coretools pretooluse allowunsandboxedcommands ignorepatterns";
/// The words of rules that ask first.
const QUESTIONS: &str = "ask askuser confirmationrequired sandboxmode";
/// The keys that restrict apps.
const APP_RESTRICTIONS: &str = "allowedmcpservers deniedmcpservers disabledmcpservers \
    disabledmcpjsonservers excludemcpservers allowmcpservers";

/// The keys of the tools that read, write, run or fetch.
fn guarded_keys() -> Vec<&'static str> {
    let guarded = [Activity::Read, Activity::Edit, Activity::Execute, Activity::Fetch];
    let tools = tools::with_own_key().filter(|tool| guarded.contains(&tool.activity));
    tools.map(|tool| tool.name).collect()
}

/// The words of a file that does not parse, which are all that is known of it.
struct Words(Vec<String>);

impl Words {
    fn of(text: &str) -> Self {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        Self(words.map(|word| word.replace('_', "").to_lowercase()).collect())
    }

    /// Whether the text has any of `wanted`, which are separated by spaces.
    fn has(&self, wanted: &str) -> bool {
        wanted.split(' ').any(|wanted| self.0.iter().any(|word| word == wanted))
    }

    fn verdict(&self) -> Verdict {
        if self.has(DENIALS) || (self.has("tools") && self.has("false")) {
            Verdict::Deny
        } else if self.has(QUESTIONS) {
            Verdict::Ask
        } else {
            Verdict::Allow
        }
    }

    /// The tools that it names, or all of them if it names none.
    fn tools(&self) -> Vec<&'static str> {
        let names = |tool: &&str| self.0.iter().any(|word| permission_key(word) == *tool);
        let mut tools: Vec<&str> = guarded_keys().into_iter().filter(names).collect();
        if tools.is_empty() || self.has("denyread denywrite core coretools ignorepatterns") {
            return guarded_keys();
        }
        // No one knows which paths to hide from commands, or to keep them from writing.
        if tools.contains(&"read") {
            tools.push("bash");
        }
        tools
    }

    fn restricts_apps(&self) -> bool {
        self.has(APP_RESTRICTIONS) || (self.has("mcp") && self.has("excluded allowed deny"))
    }
}

impl Loader<'_> {
    /// Reports `problem` and refuses what the file may restrict, going by the words of its `text`.
    /// With no text, or in a file of the org's, that is everything.
    pub fn fail_closed(&mut self, origin: &Origin, text: Option<&str>, problem: Problem) {
        let Some(text) = text.filter(|_| origin.scope != Scope::Org) else {
            self.add_app_rule(origin, WRITTEN, AppTest::DeniesAll);
            self.restrict_until_fixed(origin, &["*"], Verdict::Deny, problem);
            return;
        };
        let words = Words::of(text);
        let verdict = words.verdict();
        let names_apps =
            verdict == Verdict::Deny && (text.contains("mcp_") || words.has("mcpname"));
        let restricts_apps = words.restricts_apps() || names_apps;
        if restricts_apps {
            self.add_app_rule(origin, WRITTEN, AppTest::DeniesAll);
        }
        if verdict == Verdict::Allow && !restricts_apps {
            self.problems.push(problem);
            return;
        }
        let tools = if text.contains("\"*\"") { guarded_keys() } else { words.tools() };
        self.restrict_until_fixed(origin, &tools, verdict, problem);
    }

    /// Reports `problem`, and gives all of each of `keys` this verdict.
    pub fn restrict_until_fixed(
        &mut self,
        origin: &Origin,
        keys: &[&str],
        verdict: Verdict,
        mut problem: Problem,
    ) {
        let mut limit = Limit::new(origin);
        for key in keys {
            limit.add(key, Pattern::Any, verdict, WRITTEN);
        }
        self.add_limit(limit);
        problem.message += "; until then, what it may restrict is refused";
        self.problems.push(problem.of_restriction());
    }
}
