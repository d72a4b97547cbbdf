//! Combines every rule that binds one agent.
//!
//! [`Policy::judge`] rules on an action in stages. The first gives a verdict, and the next two can
//! only make it stricter:
//!
//! 1. `precedence`: the rules of the settings, the agent, its parents and its skills, or else the
//!    key's default.
//! 2. The limits, which are other harnesses' restrictions.
//! 3. `paths`: for a file, whether it is sealed, secret, guarded or outside the project.
//! 4. The [`HardLimits`](crate::HardLimits) of an eval or a room, where no one is there to ask,
//!    answer some questions themselves.

mod defaults;
mod ignore_files;
mod paths;
mod precedence;
mod protection;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore_files::IgnoreFiles;
use protection::Protection;

use super::pattern::Pattern;
use super::rule::{Order, Rule, RuleSet};
use super::{Action, CREDENTIAL, NETWORK, OUTSIDE, Subject, UNSANDBOXED, Verdict};
use crate::tools::{self, Activity};
use crate::{Agent, Catalog, Mode, Places, Scope, resolve};

/// The reason that is given when the hard limits decide.
const HARD_LIMITS: &str = "the limits of this workspace";

/// Every rule that binds one agent.
#[derive(Clone, Debug)]
pub struct Policy {
    places: Arc<Places>,
    /// The rules of the settings files, from the widest scope to the most specific.
    settings: Arc<[RuleSet]>,
    /// The rules of the agent's own definition.
    own: Vec<RuleSet>,
    /// What the agent's list of tools leaves out. See [`Agent::profile`].
    profile: Option<RuleSet>,
    /// The rules of each agent above this one, and of each settings file that has changed since
    /// the start. Their denials hold here too.
    inherited: Vec<Vec<RuleSet>>,
    /// What is guarded besides the harnesses' files, such as git's hooks.
    also_guarded: Vec<PathBuf>,
    /// The `allowed-tools` and `disallowed-tools` of the skills in use.
    grants: Vec<RuleSet>,
    /// The setting under which only the org's `allow` rules count.
    only_org_allows: Option<String>,
    is_subagent: bool,
    /// In a subagent's worktree, the root that the rules were written for.
    original_root: Option<PathBuf>,
    /// The folders outside the project that may be read.
    readable: Vec<PathBuf>,
    /// The folders outside the project that may be read and written.
    writable: Vec<PathBuf>,
    /// The paths that no rule and no answer opens.
    sealed: Vec<PathBuf>,
    protection: Arc<Protection>,
    ignore_files: Arc<IgnoreFiles>,
}

/// A verdict on one action, with its reason.
#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    pub verdict: Verdict,
    /// The rule that decided and its file, or the default that applied.
    pub reason: String,
    /// Sentences that tell a person why it asks. They are left out where the question says it all.
    pub explanation: String,
    /// Whether a trusted rule allows this very subject, and not just its whole kind.
    pub by_name: bool,
}

impl Ruling {
    /// A ruling that no rule made.
    fn without_rule(verdict: Verdict, reason: &str) -> Self {
        Self { verdict, reason: reason.into(), explanation: String::new(), by_name: false }
    }

    fn explained(self, explanation: &str) -> Self {
        Self { explanation: explanation.into(), ..self }
    }

    /// Takes the other ruling if it is stricter. On a tie, this one stands.
    fn tighten(&mut self, other: Self) {
        if other.verdict > self.verdict {
            *self = other;
        }
    }
}

/// A rule, together with the set that it belongs to.
#[derive(Clone, Copy)]
struct Match<'a> {
    set: &'a RuleSet,
    rule: &'a Rule,
}

impl Match<'_> {
    fn verdict(self) -> Verdict {
        self.rule.verdict
    }

    fn scope(self) -> Scope {
        self.set.origin.scope
    }
}

impl Policy {
    /// The policy of an agent that no other agent started.
    pub fn new(catalog: &Catalog, agent: &Agent) -> Self {
        let only_org_allows = catalog.restrictions.only_org_allows.clone();
        let copy = |set: &RuleSet| distrust_unless_orgs(set.clone(), only_org_allows.is_some());
        let hard_limits = catalog.places.hard_limits.as_ref();
        Self {
            places: Arc::new(catalog.places.clone()),
            settings: catalog.rules.iter().map(copy).collect(),
            own: agent.rules.iter().map(copy).collect(),
            only_org_allows,
            profile: agent.profile.clone(),
            inherited: catalog.changed_rules.iter().map(|set| vec![set.clone()]).collect(),
            also_guarded: Vec::new(),
            grants: Vec::new(),
            is_subagent: agent.mode == Mode::Subagent,
            original_root: None,
            readable: hard_limits.map(|limits| limits.shown.clone()).unwrap_or_default(),
            writable: Vec::new(),
            sealed: Vec::new(),
            protection: Arc::new(Protection::new(catalog)),
            ignore_files: Arc::default(),
        }
    }

    /// The policy of `agent` when this agent starts it, in the folder that `catalog` describes.
    pub fn for_subagent(&self, catalog: &Catalog, agent: &Agent) -> Self {
        let mut inherited = self.inherited.clone();
        if !self.exempts(agent) {
            inherited.push(self.own.clone());
        }
        inherited.extend(self.grants.iter().map(|grant| vec![grant.clone()]));
        let mut original_root = self.original_root.clone();
        if original_root.is_none() && catalog.places.root != self.places.root {
            original_root = Some(self.places.root.clone());
        }
        Self {
            original_root,
            inherited,
            is_subagent: true,
            readable: self.readable.clone(),
            writable: self.writable.clone(),
            sealed: self.sealed.clone(),
            ..Self::new(catalog, agent)
        }
    }

    /// Whether this agent's denials stop at a subagent, because it allows that one by name.
    fn exempts(&self, subagent: &Agent) -> bool {
        // Plan mode binds even the subagents that are named.
        if self.own.iter().any(|set| set.origin.scope == Scope::Builtin) {
            return false;
        }
        let subject = Subject::Text(subagent.name.clone());
        let found = self.last_trusted_match(&self.own, "task", &subject);
        found.is_some_and(|found| found.verdict() == Verdict::Allow && found.rule.is_specific())
    }

    /// Adds the rules of a skill that has come into use.
    pub fn add_grants(&mut self, rules: RuleSet) {
        if !rules.is_empty() {
            self.grants.push(distrust_unless_orgs(rules, self.only_org_allows.is_some()));
        }
    }

    /// Treats a folder outside the project as part of it, for reading.
    pub fn add_readable(&mut self, folder: &Path) {
        if !self.readable.iter().any(|known| folder.starts_with(known)) {
            self.readable.push(folder.into());
        }
    }

    /// Treats a folder outside the project as part of it, for reading and writing.
    pub fn add_writable(&mut self, folder: &Path) {
        self.writable.push(folder.into());
    }

    /// Has a change to these files and folders ask.
    pub fn guard(&mut self, paths: Vec<PathBuf>) {
        self.also_guarded = paths;
    }

    /// The folder of the project that the rules are applied in.
    pub fn root(&self) -> &Path {
        &self.places.root
    }

    /// Takes on the restrictions that the settings have gained since this was made.
    pub fn follow(&mut self, catalog: &Catalog) {
        for changed in &catalog.changed_rules {
            if !self.inherited.iter().flatten().any(|known| known.reads_like(changed)) {
                self.inherited.push(vec![changed.clone()]);
            }
        }
    }

    /// Denies a path and all below it, whatever any rule or person says.
    pub fn seal(&mut self, path: &Path) {
        self.sealed.push(resolve(path));
    }

    /// Rules on one thing that a call would do.
    pub fn judge(&self, action: &Action) -> Ruling {
        let key = action.key.as_str();
        let subject = &action.subject;
        match subject {
            Subject::Path(path) => self.judge_path(key, path),
            Subject::Command { spellings, .. } => {
                let mut ruling = self.judge_subject(key, subject);
                for line in spellings {
                    self.tighten_by_spelling(&mut ruling, key, &Subject::Text(line.clone()));
                }
                ruling
            }
            Subject::Unknown(_) => self.judge_unknown(key, subject),
            Subject::Input(_) => self.judge_input(key, subject),
            Subject::Whole | Subject::Tool | Subject::Text(_) => self.judge_subject(key, subject),
        }
    }

    /// Whether every use of a tool would be denied, so that it need not be offered.
    pub fn hides(&self, key: &str) -> bool {
        let is_denied_by_a_limit = self
            .matches(self.limits(), key, &Subject::Whole)
            .any(|found| found.verdict() == Verdict::Deny && !found.set.has_exceptions(key));
        if is_denied_by_a_limit {
            return true;
        }
        let mut ordinary = self.sets().filter(|set| set.order != Order::Limit);
        self.judge_by_rules(key, &Subject::Whole).verdict == Verdict::Deny
            && !ordinary.any(|set| set.has_exceptions(key))
    }

    /// Whether some rule could make an exception to a denial of `key`.
    pub fn excepts_some(&self, key: &str) -> bool {
        self.sets().any(|set| set.has_exceptions(key))
    }

    /// The rule that takes away one tool of the several that share a key, as a bare `Write` does.
    pub fn removes(&self, tool: &str) -> Option<String> {
        let mut rules = self.rules_about(tool);
        let found =
            rules.find(|found| found.rule.key == tool && found.verdict() == Verdict::Deny)?;
        Some(self.describe(found))
    }

    /// Whether some rule asks about `key` or denies it, for any subject.
    pub fn restricts(&self, key: &str) -> bool {
        self.rules_about(key).any(|found| found.rule.restricts())
    }

    /// Whether some rule denies `key` for certain subjects only.
    pub fn denies_some(&self, key: &str) -> bool {
        self.denials_of(key).any(|rule| rule.is_specific() && !rule.is_about_a_parameter())
    }

    /// The places, given from the filesystem's root or the home, that some rule denies `key` in.
    pub fn denied_anchors(&self, key: &str) -> Vec<PathBuf> {
        let denials = self.denials_of(key).chain(self.denials_of(OUTSIDE));
        denials.filter_map(Rule::anchor).map(resolve).collect()
    }

    /// Whether some rule asks about certain hosts or denies them, which takes a proxy to enforce.
    pub fn singles_out_hosts(&self) -> bool {
        self.rules_about(NETWORK).any(|found| found.rule.restricts() && found.rule.is_specific())
    }

    /// An action that a rule about certain hosts denies, if there is such a rule.
    pub fn denied_host(&self) -> Option<Action> {
        let action = |rule: &Rule| match &rule.pattern {
            Pattern::Wildcard { text, .. } => Some(Action::text(NETWORK, text)),
            _ => None,
        };
        let mut actions = self.denials_of(NETWORK).filter_map(action);
        actions.find(|action| self.judge(action).verdict == Verdict::Deny)
    }

    /// The sockets, or folders of them, that rules about the network allow by their paths.
    pub fn allowed_sockets(&self) -> Vec<PathBuf> {
        let allowed = |found: Match| match &found.rule.pattern {
            Pattern::Wildcard { text, .. } if text.starts_with('/') => {
                let ruling = self.judge(&Action::text(NETWORK, text));
                (ruling.verdict == Verdict::Allow).then(|| text.trim_end_matches('*').into())
            }
            _ => None,
        };
        self.rules_about(NETWORK).filter_map(allowed).collect()
    }

    /// Judges another spelling of a subject too, but only if a rule singles that spelling out.
    fn tighten_by_spelling(&self, ruling: &mut Ruling, key: &str, spelling: &Subject) {
        let mut matches = self.matches(self.sets(), key, spelling);
        if matches.any(|found| found.rule.is_specific() && found.rule.restricts()) {
            ruling.tighten(self.judge_subject(key, spelling));
        }
    }

    /// A command that is known only when it runs is asked about, if any rule restricts commands.
    fn judge_unknown(&self, key: &str, subject: &Subject) -> Ruling {
        let mut ruling = self.judge_subject(key, subject);
        let restriction = self
            .rules_about(key)
            .find(|found| found.rule.restricts() && !found.rule.is_about_a_parameter());
        if let Some(restriction) = restriction {
            let rule = self.describe(restriction);
            let reason = format!("{rule}, since what it runs cannot be told beforehand");
            let explanation = format!("It asks because of {reason}.");
            ruling.tighten(Ruling::without_rule(Verdict::Ask, &reason).explained(&explanation));
        }
        ruling
    }

    /// Rules about arguments can only restrict a call. Its other actions decide the rest.
    fn judge_input(&self, key: &str, input: &Subject) -> Ruling {
        let mut ruling = Ruling::without_rule(Verdict::Allow, "the default");
        for found in self.matches(self.sets(), key, input) {
            if matches!(found.rule.pattern, Pattern::Parameter { .. } | Pattern::Arguments(_)) {
                ruling.tighten(self.ruling(found));
            }
        }
        ruling
    }

    /// The verdict of the rules, the limits and the hard limits on a subject, taken as it is.
    fn judge_subject(&self, key: &str, subject: &Subject) -> Ruling {
        let mut ruling = self.judge_by_rules(key, subject);
        if let Some(limited) = self.judge_by_limits(key, subject) {
            ruling.tighten(limited);
        }
        let Some(hard_limits) = &self.places.hard_limits else { return ruling };
        let would_ask = ruling.verdict == Verdict::Ask;
        if key == UNSANDBOXED || (key == CREDENTIAL && would_ask) {
            Ruling::without_rule(Verdict::Deny, HARD_LIMITS)
        } else if would_ask && hard_limits.network && uses_network(key) {
            Ruling::without_rule(Verdict::Allow, HARD_LIMITS)
        } else {
            ruling
        }
    }

    /// The strictest ruling of the limits, if any of them restricts the subject.
    fn judge_by_limits(&self, key: &str, subject: &Subject) -> Option<Ruling> {
        let matches = self.matches(self.limits(), key, subject);
        let restrictions = matches.filter(|found| found.rule.restricts());
        match restrictions.max_by_key(|found| found.verdict()) {
            Some(found) if found.verdict() == Verdict::Deny => Some(self.ruling(found)),
            milder => {
                let ignored = self.judge_by_ignore_files(key, subject);
                ignored.or_else(|| milder.map(|found| self.ruling(found)))
            }
        }
    }

    /// Every set that binds this agent.
    fn sets(&self) -> impl Iterator<Item = &RuleSet> {
        let own = self.own.iter().chain(&self.profile).chain(&self.grants);
        self.settings.iter().chain(own).chain(self.inherited.iter().flatten())
    }

    /// The sets that only restrict. See [`super::Limit`].
    fn limits(&self) -> impl Iterator<Item = &RuleSet> {
        let sets = self.settings.iter().chain(self.inherited.iter().flatten());
        sets.filter(|set| set.order == Order::Limit)
    }

    /// The rule that decides in each of `sets`, for those that have a rule about the subject.
    fn matches<'a>(
        &self,
        sets: impl IntoIterator<Item = &'a RuleSet>,
        key: &str,
        subject: &Subject,
    ) -> impl Iterator<Item = Match<'a>> {
        sets.into_iter().filter_map(move |set| {
            let rule = set.decide(key, subject, &self.places.root)?;
            Some(Match { set, rule })
        })
    }

    /// Every rule about `key`, whatever its subject.
    fn rules_about<'a>(&'a self, key: &'a str) -> impl Iterator<Item = Match<'a>> {
        self.sets().flat_map(move |set| set.about(key).map(move |rule| Match { set, rule }))
    }

    fn denials_of<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Rule> {
        let rules = self.rules_about(key).map(|found| found.rule);
        rules.filter(|rule| rule.verdict == Verdict::Deny)
    }

    fn ruling(&self, found: Match) -> Ruling {
        let Match { set, rule } = found;
        let by_name = set.trusted && rule.verdict == Verdict::Allow && rule.is_specific();
        let reason = self.describe(found);
        let explanation = format!("It asks because of {reason}.");
        Ruling { verdict: rule.verdict, reason, explanation, by_name }
    }

    /// Names a rule and where it is written.
    fn describe(&self, found: Match) -> String {
        let written = &found.rule.written;
        let path = &found.set.origin.path;
        match path.to_str().and_then(|path| path.strip_prefix("builtin:")) {
            Some(agent) => format!("the rule `{written}` of the built-in agent `{agent}`"),
            None if written.is_empty() => self.places.show(path),
            None => format!("the rule `{written}` in {}", self.places.show(path)),
        }
    }
}

/// Where only the org's `allow` rules count, anyone else's set is treated like one that waits for
/// trust: it can still restrict.
fn distrust_unless_orgs(mut set: RuleSet, only_org_allows: bool) -> RuleSet {
    if only_org_allows && set.origin.scope > Scope::Org && !set.lifted().is_empty() {
        set.trusted = false;
    }
    set
}

fn uses_network(key: &str) -> bool {
    key == NETWORK || tools::of_key(key).is_some_and(|tool| tool.activity == Activity::Fetch)
}
