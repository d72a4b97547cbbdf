//! An agent's access as OpenCode's `permission` table, in which the last match decides.

use serde_json::{Value, json};

use crate::permission::{Clause, Reach, Verdict, wildcard};
use crate::writing::markup::Keys;
use crate::writing::{Access, COMMON_TOOLS, Context, Item, SANDBOX_KEYS, portable_name};

/// OpenCode's schema refuses patterns for these keys.
const WITHOUT_PATTERNS: &[&str] = &["webfetch", "websearch", "todowrite", "question", "doom_loop"];
/// These keys are no tools, but they have a `_`, so denying the tools of all apps would deny them.
const ASKED_BY_DEFAULT: &[&str] = &["external_directory", "doom_loop"];

pub(super) fn build(context: &Context, access: &Access, item: &mut Item) -> Keys {
    let mut table = Table { context, access, keys: Keys::new() };
    if access.has_list() {
        table.deny_unlisted_custom_tools();
        item.note("it keeps any custom tool of your own that has no `_` in its name");
    }
    let mut list_keys: Vec<String> = table.keys.keys().cloned().collect();
    list_keys.extend(access.profile.iter().map(|clause| clause.key.clone()));
    list_keys.retain(|key| !ASKED_BY_DEFAULT.contains(&key.as_str()));
    for clause in access.profile.iter().chain(&access.own) {
        let lifts_list = clause.verdict < Verdict::Deny
            && list_keys.iter().any(|key| wildcard(&clause.key, key, true));
        if lifts_list && !access.profile.contains(clause) {
            item.widen(format!("`{}` would lift its list of tools", clause.written));
        }
        table.add_clause(clause, item);
    }
    table.deny_unlisted_common_tools(item);
    table.keep_manual_skills();
    table.keys
}

struct Table<'a> {
    context: &'a Context<'a>,
    access: &'a Access<'a>,
    keys: Keys,
}

impl Table<'_> {
    /// A list is kept by denying the rest. To deny all and allow some would lift the user's own
    /// rules.
    fn deny_unlisted_custom_tools(&mut self) {
        let tools = self.context.catalog.tools.iter();
        let names = tools.filter_map(|tool| tool.origin.path.file_stem()?.to_str());
        for key in names.chain(["*_*"]) {
            self.set(key, "*", Verdict::Deny);
        }
        for key in ASKED_BY_DEFAULT {
            self.set(key, "*", Verdict::Ask);
        }
        for tool in self.access.other_tools() {
            self.set(&self.key_for(tool), "*", Verdict::Allow);
        }
    }

    fn deny_unlisted_common_tools(&mut self, item: &mut Item) {
        let access = self.access;
        for tool in COMMON_TOOLS.iter().copied().filter(|tool| !access.lists(tool)) {
            if matches!(tool, "edit" | "write") && (access.lists("edit") || access.lists("write")) {
                item.lose("one permission covers `edit` and `write`, so it has both");
            } else {
                self.set(&self.key_for(tool), "*", Verdict::Deny);
            }
        }
    }

    /// OpenCode's key for one of gremio's.
    fn key_for(&self, ours: &str) -> String {
        if let Some((app, tool)) = self.context.split_app_tool(ours) {
            return format!("{app}_{tool}");
        }
        match ours {
            "todo" => "todowrite".into(),
            "write" => "edit".into(),
            _ => ours.into(),
        }
    }

    fn add_clause(&mut self, clause: &Clause, item: &mut Item) {
        let Clause { verdict, written, .. } = clause;
        let key = self.key_for(&clause.key);
        let restricts = *verdict > Verdict::Allow;
        if SANDBOX_KEYS.contains(&key.as_str()) {
            if restricts && !self.access.is_closed("bash") {
                item.widen(format!("`{written}` cannot be kept, as OpenCode has no sandbox"));
            }
            return;
        }
        if clause.key == "write" {
            if *verdict != Verdict::Deny {
                return;
            }
            if !self.access.is_closed("edit") {
                item.lose("one permission covers `edit` and `write`, so it has neither");
            }
        }
        if key.contains('*') && clause.reach != Reach::Any {
            item.widen(format!("`{written}` may fall in another order among its rules"));
        }
        if let Some(patterns) = self.patterns(&key, &clause.reach, restricts) {
            for pattern in patterns {
                self.set(&key, &pattern, *verdict);
            }
        } else if restricts && self.keys.get(&key).is_none_or(|earlier| earlier != "deny") {
            item.lose(format!("`{written}` covers all of `{key}` there"));
            self.set(&key, "*", *verdict);
        } else {
            item.lose(format!("`{written}` has no counterpart"));
        }
    }

    /// OpenCode's patterns for what a clause reaches, or `None` if it has none for that.
    fn patterns(&self, key: &str, reach: &Reach, restricts: bool) -> Option<Vec<String>> {
        let catalog = self.context.catalog;
        match reach {
            Reach::Any => Some(vec!["*".into()]),
            _ if WITHOUT_PATTERNS.contains(&key) => None,
            Reach::Wildcard(name) if key == "task" && catalog.agent(name).is_some() => {
                Some(vec![portable_name(name)])
            }
            Reach::Wildcard(text) => {
                Some(vec![text.replace(&catalog.places.home.display().to_string(), "~")])
            }
            Reach::Paths(glob) => path_patterns(glob, restricts),
            Reach::Domain(_) | Reach::Other => None,
        }
    }

    /// Adds a rule that overrides all before it.
    fn set(&mut self, key: &str, pattern: &str, verdict: Verdict) {
        let earlier = self.keys.shift_remove(key);
        if pattern == "*" {
            self.keys.retain(|known, _| !wildcard(key, known, true));
            self.keys.insert(key.into(), json!(verdict));
            return;
        }
        let mut patterns = match earlier {
            Some(Value::Object(patterns)) => patterns,
            Some(for_all) => Keys::from_iter([("*".into(), for_all)]),
            None => Keys::new(),
        };
        patterns.shift_remove(pattern);
        patterns.insert(pattern.into(), json!(verdict));
        self.keys.insert(key.into(), patterns.into());
    }

    /// An agent's rules come after those of the settings, and could bring a manual skill back.
    fn keep_manual_skills(&mut self) {
        let last = self.keys.iter().rfind(|(key, _)| wildcard(key, "skill", true));
        if last.is_none_or(|(_, verdict)| verdict == "deny") {
            return;
        }
        for skill in self.context.catalog.skills.iter().filter(|skill| !skill.model_invocable) {
            self.set("skill", &skill.name, Verdict::Deny);
            self.set("skill", &portable_name(&skill.name), Verdict::Deny);
        }
    }
}

/// OpenCode's `*` crosses folders. A restriction may come to cover more than before, but a grant
/// must not.
fn path_patterns(glob: &str, restricts: bool) -> Option<Vec<String>> {
    let path = match glob.strip_prefix("//") {
        Some(absolute) => format!("/{absolute}"),
        None => glob.trim_start_matches("./").trim_start_matches('/').to_string(),
    };
    let path = path.trim_end_matches("/**").trim_end_matches('/');
    if path.contains(['{', '[']) || (!restricts && path.contains('*')) {
        return None;
    }
    let path = path.replace("**/", "*").replace("**", "*");
    let mut patterns = vec![format!("{path}/*"), path.clone()];
    // OpenCode may test the absolute path.
    if restricts && !path.starts_with(['/', '~', '*']) {
        patterns.extend([format!("*/{path}/*"), format!("*/{path}")]);
    }
    Some(patterns)
}
