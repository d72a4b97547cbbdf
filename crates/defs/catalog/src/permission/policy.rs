//! Combines every rule that binds one agent.

mod protection;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use protection::Protection;

use super::rule::{Order, Pattern, Rule, RuleSet};
use super::{APP_SEARCH, Action, NETWORK, OUTSIDE, Subject, UNSANDBOXED, Verdict};
use crate::tools::{self, Activity, ByDefault};
use crate::{Agent, Catalog, Mode, Places, Scope, is_env_file, resolve};

const FENCE: &str = "the limits of this workspace";

#[derive(Clone, Debug)]
pub struct Policy {
    places: Arc<Places>,
    settings: Arc<[RuleSet]>,
    own: Vec<RuleSet>,
    profile: Option<RuleSet>,
    /// The rules of each agent above this one, whose denials hold here too.
    inherited: Vec<Vec<RuleSet>>,
    /// `allowed-tools` and `disallowed-tools` of the skills in use.
    grants: Vec<RuleSet>,
    /// The setting under which only the org's `allow` rules count.
    only_org_allows: Option<String>,
    is_subagent: bool,
    /// In a subagent's worktree, the root that the rules were written for.
    original_root: Option<PathBuf>,
    /// Folders outside the project that may be read, and those that may be written too.
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    /// Paths that no rule and no answer opens.
    sealed: Vec<PathBuf>,
    protection: Arc<Protection>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    pub verdict: Verdict,
    /// Names the rule and its file, or the default that applied.
    pub reason: String,
    /// Whether a trusted rule allows this very subject, and not just its whole kind.
    pub by_name: bool,
}

type Match<'a> = (&'a RuleSet, &'a Rule);

impl Ruling {
    fn by_default(verdict: Verdict, reason: &str) -> Self {
        Self { verdict, reason: reason.into(), by_name: false }
    }

    /// On a tie, `self` stands.
    fn or_stricter(self, other: Self) -> Self {
        if other.verdict > self.verdict { other } else { self }
    }
}

impl Policy {
    pub fn new(catalog: &Catalog, agent: &Agent) -> Self {
        let only_org_allows = catalog.restrictions.only_org_allows.clone();
        let vetted = |rules: &RuleSet| vetted(rules.clone(), only_org_allows.is_some());
        Self {
            places: Arc::new(catalog.places.clone()),
            settings: catalog.rules.iter().map(vetted).collect(),
            own: agent.rules.iter().map(vetted).collect(),
            only_org_allows,
            profile: agent.profile.clone(),
            inherited: Vec::new(),
            grants: Vec::new(),
            is_subagent: agent.mode == Mode::Subagent,
            original_root: None,
            readable: catalog.places.hard_limits.iter().flat_map(|it| it.shown.clone()).collect(),
            writable: Vec::new(),
            sealed: Vec::new(),
            protection: Arc::new(Protection::new(catalog)),
        }
    }

    /// The policy of `agent` when this agent starts it, in the folder that `catalog` describes.
    pub fn for_subagent(&self, catalog: &Catalog, agent: &Agent) -> Self {
        let subject = Subject::Text(agent.name.clone());
        let named = self.last_match(&self.own, "task", &subject, true);
        let exempt =
            named.is_some_and(|(_, rule)| rule.verdict == Verdict::Allow && rule.is_specific());
        let mut passed = self.own.clone();
        // Plan mode binds even the subagents that are named.
        if exempt && !passed.iter().any(|rules| rules.origin.scope == Scope::Builtin) {
            passed.clear();
        }
        let mut inherited = self.inherited.clone();
        inherited.push(passed);
        inherited.extend(self.grants.iter().map(|rules| vec![rules.clone()]));
        let readable = self.readable.clone();
        let writable = self.writable.clone();
        let sealed = self.sealed.clone();
        let moved = (catalog.places.root != self.places.root).then(|| self.places.root.clone());
        Self {
            original_root: self.original_root.clone().or(moved),
            inherited,
            is_subagent: true,
            readable,
            writable,
            sealed,
            ..Self::new(catalog, agent)
        }
    }

    pub fn add_grants(&mut self, rules: RuleSet) {
        let rules = vetted(rules, self.only_org_allows.is_some());
        self.grants.extend((!rules.is_empty()).then_some(rules));
    }

    pub fn add_readable(&mut self, folder: &Path) {
        if !self.readable.iter().any(|known| folder.starts_with(known)) {
            self.readable.push(folder.into());
        }
    }

    pub fn add_writable(&mut self, folder: &Path) {
        self.writable.push(folder.into());
    }

    pub fn seal(&mut self, path: &Path) {
        self.sealed.push(resolve(path));
    }

    pub fn judge(&self, action: &Action) -> Ruling {
        let key = action.key.as_str();
        match &action.subject {
            // A link must be allowed both as it is named and where it leads.
            Subject::Path(path) => {
                let real = resolve(path);
                let mut ruling = self.judge_real_path(key, &real);
                // No tool changes a file that a limit hides. Programs still write to ignored folders.
                if key == "edit"
                    && let Some(hidden) = self.limited("read", &Subject::Path(real.clone()))
                    && hidden.verdict == Verdict::Deny
                    && real.is_file()
                {
                    ruling = ruling.or_stricter(hidden);
                }
                if real == *path {
                    ruling
                } else {
                    self.with_spellings(ruling, key, [action.subject.clone()])
                }
            }
            Subject::Command { spellings, .. } => {
                let spellings = spellings.iter().map(|line| Subject::Text(line.clone()));
                self.with_spellings(self.judge_subject(key, &action.subject), key, spellings)
            }
            Subject::Unknown(_) => {
                let mut restrictions = self.rules_about(key).filter(|(_, rule)| {
                    rule.verdict > Verdict::Allow && !rule.is_about_a_parameter()
                });
                let unsure = restrictions.next().map(|found| {
                    let reason = format!(
                        "{}, since what it runs cannot be told beforehand",
                        self.name(found)
                    );
                    Ruling::by_default(Verdict::Ask, &reason)
                });
                unsure
                    .into_iter()
                    .fold(self.judge_subject(key, &action.subject), Ruling::or_stricter)
            }
            Subject::Input(_) => self.judge_input(key, &action.subject),
            subject => self.judge_subject(key, subject),
        }
    }

    /// Whether every use of a tool would be denied, so that it need not be offered.
    pub fn hides(&self, key: &str) -> bool {
        let root = &self.places.root;
        let closes = |limit: &RuleSet| {
            let whole = limit.decide(key, &Subject::Whole, root);
            whole.is_some_and(|rule| rule.verdict == Verdict::Deny) && !limit.has_exceptions(key)
        };
        let mut ordinary = self.sets().filter(|rules| rules.order != Order::Limit);
        self.limits().any(closes)
            || (self.judge_by_rules(key, &Subject::Whole).verdict == Verdict::Deny
                && !ordinary.any(|rules| rules.has_exceptions(key)))
    }

    /// Whether some rule could make an exception to a denial of `key`.
    pub fn excepts_some(&self, key: &str) -> bool {
        self.sets().any(|rules| rules.has_exceptions(key))
    }

    /// The rule that takes away one tool of the several that share a key, as a bare `Write` does.
    pub fn removes(&self, tool: &str) -> Option<String> {
        let removes = |(_, rule): &Match| rule.key == tool && rule.verdict == Verdict::Deny;
        self.rules_about(tool).find(removes).map(|found| self.name(found))
    }

    pub fn restricts(&self, key: &str) -> bool {
        self.rules_about(key).any(|(_, rule)| rule.verdict > Verdict::Allow)
    }

    /// Whether some rule denies `key` for certain subjects only.
    pub fn denies_some(&self, key: &str) -> bool {
        self.rules_about(key).any(|(_, rule)| {
            rule.is_specific() && rule.verdict == Verdict::Deny && !rule.is_about_a_parameter()
        })
    }

    /// The places, given from the filesystem's root or the home, that some rule denies `key` in.
    pub fn denied_anchors(&self, key: &str) -> Vec<PathBuf> {
        let rules = self.rules_about(key).chain(self.rules_about(OUTSIDE));
        let denials = rules.filter(|(_, rule)| rule.verdict == Verdict::Deny);
        denials.filter_map(|(_, rule)| rule.anchor().map(resolve)).collect()
    }

    /// Another spelling counts only where a rule singles it out.
    fn with_spellings(
        &self,
        ruling: Ruling,
        key: &str,
        spellings: impl IntoIterator<Item = Subject>,
    ) -> Ruling {
        let restricts = |subject: &Subject| {
            let mut matches =
                self.sets().filter_map(|rules| rules.decide(key, subject, &self.places.root));
            matches.any(|rule| rule.is_specific() && rule.verdict > Verdict::Allow)
        };
        let others = spellings
            .into_iter()
            .filter(restricts)
            .map(|spelling| self.judge_subject(key, &spelling));
        others.fold(ruling, Ruling::or_stricter)
    }

    /// `real` has no links.
    pub fn judge_real_path(&self, key: &str, real: &Path) -> Ruling {
        let inside = |folders: &[PathBuf]| folders.iter().any(|folder| real.starts_with(folder));
        if inside(&self.sealed) {
            return Ruling::by_default(
                Verdict::Deny,
                "the seal on gremio's own keys, trust and threads",
            );
        }
        if let Some(hard_limits) = &self.places.hard_limits {
            let is_frozen = key == "edit" && inside(&hard_limits.read_only);
            let is_own = real.starts_with(&self.places.root) || inside(&self.writable);
            let is_hidden = hard_limits.hides(real);
            if (is_hidden && (key == "edit" || !inside(&hard_limits.shown)))
                || (is_frozen && !is_own)
            {
                return Ruling::by_default(Verdict::Deny, FENCE);
            }
        }
        let subject = Subject::Path(real.into());
        let original = self.original_root.as_ref().zip(real.strip_prefix(&self.places.root).ok());
        let original = original.map(|(root, inside)| Subject::Path(root.join(inside)));
        let mut ruling = self.with_spellings(self.judge_subject(key, &subject), key, original);
        let allowing = self.ruled(key, &subject, true).or_else(|| self.granted(key, &subject));
        let allows = |test: &dyn Fn(&Rule) -> bool| allowing.is_some_and(|(_, rule)| test(rule));
        if is_env_file(real) && !allows(&|rule| rule.written.contains(".env")) {
            ruling = ruling
                .or_stricter(Ruling::by_default(Verdict::Ask, "the default for `.env` files"));
        }
        let anchor = allowing.and_then(|(_, rule)| rule.anchor());
        if let Some(protected) = self.judge_protected(key, real, anchor) {
            ruling = ruling.or_stricter(protected);
        }
        let is_closed = key == "edit" && self.places.is_in_closed_home(real);
        let open = (real.starts_with(&self.places.root) && !is_closed)
            || inside(&self.writable)
            || (key != "edit" && inside(&self.readable));
        if !open {
            let as_folder = Subject::Text(format!(
                "{}{}",
                real.display(),
                if real.is_dir() { "/" } else { "" }
            ));
            let outside = self.judge_subject(OUTSIDE, &as_folder);
            if outside.verdict == Verdict::Deny || !allows(&|rule| rule.anchor().is_some()) {
                ruling = ruling.or_stricter(outside);
            }
        }
        ruling
    }

    /// Rules about arguments can only restrict a call. Its other actions decide the rest.
    fn judge_input(&self, key: &str, input: &Subject) -> Ruling {
        let root = &self.places.root;
        let found = self.sets().filter_map(|rules| Some((rules, rules.decide(key, input, root)?)));
        let about_arguments = found.filter(|(_, rule)| {
            matches!(rule.pattern, Pattern::Parameter { .. } | Pattern::Arguments(_))
        });
        about_arguments
            .map(|found| self.ruling(found))
            .fold(Ruling::by_default(Verdict::Allow, "the default"), Ruling::or_stricter)
    }

    fn judge_subject(&self, key: &str, subject: &Subject) -> Ruling {
        let ruling = self.judge_by_rules(key, subject);
        let ruling = self.limited(key, subject).into_iter().fold(ruling, Ruling::or_stricter);
        match (&self.places.hard_limits, key, ruling.verdict) {
            (Some(_), UNSANDBOXED, _) | (Some(_), super::CREDENTIAL, Verdict::Ask) => {
                Ruling::by_default(Verdict::Deny, FENCE)
            }
            (Some(hard_limits), _, Verdict::Ask) if hard_limits.network && uses_network(key) => {
                Ruling::by_default(Verdict::Allow, FENCE)
            }
            _ => ruling,
        }
    }

    fn limits(&self) -> impl Iterator<Item = &RuleSet> {
        self.settings.iter().filter(|rules| rules.order == Order::Limit)
    }

    /// The strictest word of the limits, if any of them restricts the subject.
    fn limited(&self, key: &str, subject: &Subject) -> Option<Ruling> {
        let root = &self.places.root;
        let found =
            self.limits().filter_map(|limit| Some((limit, limit.decide(key, subject, root)?)));
        let restrictions = found.filter(|(_, rule)| rule.verdict > Verdict::Allow);
        restrictions.max_by_key(|(_, rule)| rule.verdict).map(|found| self.ruling(found))
    }

    /// The verdict of everything but the limits and the fence.
    fn judge_by_rules(&self, key: &str, subject: &Subject) -> Ruling {
        let trusted = self.ruled(key, subject, true).or_else(|| self.granted(key, subject));
        let mut ruling =
            trusted.map_or_else(|| by_default(key, subject), |found| self.ruling(found));
        let all = self.ruled(key, subject, false);
        if let Some(waiting) = all.filter(|(_, rule)| rule.verdict < ruling.verdict) {
            let name = self.name(waiting);
            ruling.reason += &match &self.only_org_allows {
                Some(setting) => format!(" ({name} does not count under {setting})"),
                None => format!(" ({name} waits for `gremio trust`)"),
            };
        }
        let root = &self.places.root;
        let limits = self
            .profile
            .iter()
            .chain(&self.grants)
            .filter_map(|it| Some((it, it.decide(key, subject, root)?)));
        // A parent's rule that waits for trust cannot lift that parent's other denials.
        let passed = self
            .inherited
            .iter()
            .flat_map(|sets| [true, false].map(|it| self.last_match(sets, key, subject, it)));
        // A parent's `ask` holds too, unless the subagent's file has a word of its own on it.
        let least = if self.last_match(&self.own, key, subject, true).is_some() {
            Verdict::Deny
        } else {
            Verdict::Ask
        };
        let denials = limits.chain(passed.flatten()).filter(|(_, rule)| rule.verdict >= least);
        let stricter = all.into_iter().chain(denials).map(|found| self.ruling(found));
        stricter.fold(ruling, Ruling::or_stricter)
    }

    /// The rule that decides, among the settings and the agent's own.
    fn ruled(&self, key: &str, subject: &Subject, trusted_only: bool) -> Option<Match<'_>> {
        let ordinary = self.settings.iter().filter(|rules| rules.order != Order::Limit);
        let usable = ordinary.filter(|rules| rules.trusted || !trusted_only);
        let matches: Vec<Match> = usable
            .filter_map(|rules| Some((rules, rules.decide(key, subject, &self.places.root)?)))
            .collect();
        let set = settle(&matches, Scope::Project);
        let own = self.last_match(&self.own, key, subject, trusted_only);
        let (Some(set), Some(own)) = (set, own) else { return set.or(own) };
        // Nothing lifts the org's denial, and a denial in Claude Code's grammar has no exceptions.
        if is_absolute(&set) {
            return Some(set);
        }
        // A subagent's file cannot lift what the org or the user set, unless the project has.
        let binds = |(rules, rule): &Match| {
            self.is_subagent
                && (rule.verdict == Verdict::Deny || rules.origin.scope < own.0.origin.scope)
        };
        let ceiling = settle(&matches, Scope::User)
            .filter(binds)
            .map(|it| if it.1.verdict <= set.1.verdict { it } else { set });
        ceiling.filter(|(_, rule)| rule.verdict > own.1.verdict).or(Some(own))
    }

    fn last_match<'a>(
        &self,
        sets: &'a [RuleSet],
        key: &str,
        subject: &Subject,
        trusted_only: bool,
    ) -> Option<Match<'a>> {
        let mut usable = sets.iter().rev().filter(|rules| rules.trusted || !trusted_only);
        usable.find_map(|rules| Some((rules, rules.decide(key, subject, &self.places.root)?)))
    }

    /// A skill's grant answers what would be asked by default; it does not outrank a rule.
    fn granted(&self, key: &str, subject: &Subject) -> Option<Match<'_>> {
        self.last_match(&self.grants, key, subject, true)
    }

    fn sets(&self) -> impl Iterator<Item = &RuleSet> {
        let own = self.own.iter().chain(&self.profile).chain(&self.grants);
        self.settings.iter().chain(own).chain(self.inherited.iter().flatten())
    }

    fn rules_about<'a>(&'a self, key: &'a str) -> impl Iterator<Item = Match<'a>> {
        self.sets().flat_map(move |rules| rules.about(key).map(move |rule| (rules, rule)))
    }

    fn ruling(&self, found: Match) -> Ruling {
        let (rules, rule) = found;
        let by_name = rules.trusted && rule.verdict == Verdict::Allow && rule.is_specific();
        Ruling { verdict: rule.verdict, reason: self.name(found), by_name }
    }

    fn name(&self, (rules, rule): Match) -> String {
        match rules.origin.path.to_str().and_then(|path| path.strip_prefix("builtin:")) {
            Some(agent) => format!("the rule `{}` of the built-in agent `{agent}`", rule.written),
            None if rule.written.is_empty() => self.places.show(&rules.origin.path),
            None => {
                format!("the rule `{}` in {}", rule.written, self.places.show(&rules.origin.path))
            }
        }
    }
}

/// Where only the org's `allow` rules count, the rest can still restrict, like those that wait for trust.
fn vetted(mut rules: RuleSet, only_org_allows: bool) -> RuleSet {
    if only_org_allows && rules.origin.scope > Scope::Org && !rules.lifted().is_empty() {
        rules.trusted = false;
    }
    rules
}

fn is_absolute((rules, rule): &Match) -> bool {
    rule.verdict == Verdict::Deny
        && (rules.order == Order::Strictest || rules.origin.scope == Scope::Org)
}

/// What the settings files up to `scope` decide, given each one's own match.
fn settle<'a>(matches: &[Match<'a>], scope: Scope) -> Option<Match<'a>> {
    let of = |order, scope| {
        matches
            .iter()
            .copied()
            .filter(move |(rules, _)| rules.order == order && rules.origin.scope <= scope)
    };
    let last = of(Order::LastMatch, scope).next_back();
    let strictest = of(Order::Strictest, scope).max_by_key(|(_, rule)| rule.verdict);
    let absolute = [of(Order::LastMatch, Scope::Org).next_back(), strictest]
        .into_iter()
        .flatten()
        .find(is_absolute);
    absolute.or(match (last, strictest) {
        // Between the grammars the stricter stands, unless the other is from a narrower scope and
        // was written to lift it. Claude Code's `ask` never is.
        (Some(last), Some(other)) => {
            let lifts = |one: Match, another: Match| one.0.origin.scope > another.0.origin.scope;
            let other_stands = if other.1.verdict > last.1.verdict {
                !(lifts(last, other) && last.1.verdict == Verdict::Allow)
            } else {
                lifts(other, last) && other.1.verdict == Verdict::Allow
            };
            Some(if other_stands { other } else { last })
        }
        (last, other) => last.or(other),
    })
}

fn uses_network(key: &str) -> bool {
    key == NETWORK || tools::of_key(key).is_some_and(|tool| tool.activity == Activity::Fetch)
}

fn by_default(key: &str, subject: &Subject) -> Ruling {
    let default = match (key, tools::of_key(key)) {
        (_, Some(tool)) => tool.by_default,
        (OUTSIDE, _) => ByDefault::Ask("the default for places outside the project"),
        (NETWORK, _) => ByDefault::Ask("the default for the network"),
        (UNSANDBOXED, _) => ByDefault::Ask("the default for leaving the sandbox"),
        (super::CREDENTIAL, _) => ByDefault::Ask("the default for credentials"),
        _ if key == APP_SEARCH || *subject == Subject::Tool => ByDefault::Allow,
        _ => ByDefault::Ask("the default for a permission that gremio does not know"),
    };
    match default {
        ByDefault::Allow => Ruling::by_default(Verdict::Allow, "the default"),
        ByDefault::Ask(reason) => Ruling::by_default(Verdict::Ask, reason),
    }
}
