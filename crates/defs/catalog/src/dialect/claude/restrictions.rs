//! What Claude Code's settings restrict, besides their permission rules.

use serde_json::Value;

use super::{SettingsFile, base_of, network};
use crate::app_rules::{AppPattern, AppTest};
use crate::fields::{self, Fields, same_key};
use crate::loader::Loader;
use crate::permission::{Limit, Pattern, RuleSet, UNSANDBOXED, Verdict};
use crate::restrictions::{HookSources, is_set};
use crate::source::Holds;
use crate::trust::TrustItem;
use crate::{Origin, Problem, Scope, config};

/// The keys that restrict something which gremio cannot hold to.
const UNENFORCED: [&str; 8] = [
    "availableModels",
    "blockedMarketplaces",
    "strictKnownMarketplaces",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "forceLoginGatewayUrl",
    "policyHelper",
    "processWrapper",
];

/// The keys under `permissions` that are read, or that are about a mode which gremio lacks.
const PERMISSION_KEYS: &str = "allow ask deny additionalDirectories defaultMode disableAutoMode \
    disableBypassPermissionsMode";
/// The keys starting with `allowManaged` that are read.
const MANAGED_KEYS: &str =
    "allowManagedHooksOnly allowManagedPermissionRulesOnly allowManagedMcpServersOnly";

/// Applies what the settings files restrict. The widest scope comes first.
pub(super) fn read(loader: &mut Loader, files: &[SettingsFile]) {
    for file @ SettingsFile { origin, settings } in files {
        network::read(loader, file, files);
        let mut limit = Limit::new(origin);
        limit_files(loader, &mut limit, origin, settings, files);
        limit_sandbox(&mut limit, settings);
        limit_by_stray_lists(loader, &mut limit, origin, settings);
        loader.add_limit(limit);
        read_switches(loader, origin, settings);
        if origin.scope == Scope::Org {
            read_managed(loader, origin, settings);
        }
        loader.deny_apps_at(origin, settings, "deniedMcpServers");
        loader.deny_apps_at(origin, settings, "disabledMcpjsonServers");
        report_unenforced(loader, origin, settings);
    }
    read_allowed_apps(loader, files);
}

/// Whether the org's settings switch on a key. A value that is no flag counts as `true`.
pub(super) fn org_sets(files: &[SettingsFile], key: &str) -> bool {
    files.iter().any(|file| file.origin.scope == Scope::Org && is_on(&file.settings, key))
}

pub(super) fn is_on(settings: &Fields, key: &str) -> bool {
    settings.at(key).is_some_and(|value| fields::flag(value) != Some(false))
}

/// Applies the sandbox's lists of paths, which in gremio bind the file tools too.
fn limit_files(
    loader: &mut Loader,
    limit: &mut Limit,
    origin: &Origin,
    settings: &Fields,
    files: &[SettingsFile],
) {
    let places = loader.places;
    let base = base_of(origin, places);
    for path in settings.texts("sandbox.filesystem.denyWrite") {
        let pattern = Pattern::place(&path, &base, places);
        limit.add("edit", pattern, Verdict::Deny, &format!("denyWrite {path}"));
    }
    for pattern in settings.texts("ignorePatterns") {
        let written = format!("ignorePatterns {pattern}");
        limit.add_final("read", Pattern::files(&pattern, places), &written);
    }
    let credentials = settings.at("sandbox.credentials.files").and_then(Value::as_array);
    for path in credentials.into_iter().flatten().filter_map(|file| file["path"].as_str()) {
        let written = format!("credentials.files {path}");
        limit.add_final("read", Pattern::place(path, &base, places), &written);
    }
    let denied = settings.texts("sandbox.filesystem.denyRead");
    if denied.is_empty() {
        return;
    }
    for path in denied {
        let pattern = Pattern::place(&path, &base, places);
        limit.add_by_depth("read", pattern, Verdict::Deny, &format!("denyRead {path}"));
    }
    // Each file's `allowRead` reopens what any file denies.
    let only_the_orgs = org_sets(files, "sandbox.filesystem.allowManagedReadPathsOnly");
    for SettingsFile { origin: opener, settings: opening } in files {
        let paths = opening.texts("sandbox.filesystem.allowRead");
        if paths.is_empty() || (only_the_orgs && opener.scope != Scope::Org) {
            continue;
        }
        let needed = TrustItem::to_set(opener, format!("allowRead = {paths:?}"), places);
        if opener != origin && needed.is_some_and(|item| !loader.gate.allows(item)) {
            continue;
        }
        for path in paths {
            let pattern = Pattern::place(&path, &base_of(opener, places), places);
            limit.add_by_depth("read", pattern, Verdict::Allow, &format!("allowRead {path}"));
        }
    }
}

fn limit_sandbox(limit: &mut Limit, settings: &Fields) {
    if settings.table("sandbox").closes("allowUnsandboxedCommands", false) {
        limit.deny_all(UNSANDBOXED, "allowUnsandboxedCommands: false");
    }
    if is_on(settings, "sandbox.failIfUnavailable") {
        limit.deny_all(UNSANDBOXED, "failIfUnavailable: true");
    }
    let variables = settings.at("sandbox.credentials.envVars").and_then(Value::as_array);
    for name in variables.into_iter().flatten().filter_map(|variable| variable["name"].as_str()) {
        limit.withhold_variable(name, "credentials.envVars");
    }
}

/// Enforces and reports `deny` and `ask` lists at the top of the file, or under `permission`.
fn limit_by_stray_lists(
    loader: &mut Loader,
    limit: &mut Limit,
    origin: &Origin,
    settings: &Fields,
) {
    let base = base_of(origin, loader.places);
    for lists in [settings, &settings.table("permission")] {
        let Some(key) = ["deny", "ask"].into_iter().find(|key| lists.get(key).is_some_and(is_set))
        else {
            continue;
        };
        limit.add_restrictions(RuleSet::from_lists(origin, lists, &base, loader.places));
        let message = format!(
            "`{key}` is misplaced, so Claude Code ignores it; gremio enforces it, but move it \
             under `permissions`"
        );
        let problem = Problem::warning(&origin.path, "misplaced-permission", message);
        loader.problems.push(problem.at(config::line_of(&origin.path, key)).of_restriction());
    }
}

fn read_switches(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    if settings.flag("disableAllHooks") == Some(true) {
        match origin.scope {
            Scope::Builtin | Scope::Org => loader.restrictions.narrow_hooks(HookSources::None),
            Scope::User => loader.restrictions.narrow_hooks(HookSources::Org),
            // A project must not be able to switch off the user's guards.
            Scope::Project => {}
        }
    }
    if is_on(settings, "disableSkillShellExecution") {
        loader.restrictions.no_substitutions =
            Some(loader.cite(origin, "disableSkillShellExecution"));
    }
    if is_on(settings, "permissions.disableBypassPermissionsMode") {
        loader.restrictions.no_blanket_approval =
            Some(loader.cite(origin, "disableBypassPermissionsMode"));
    }
    match settings.at("permissions.defaultMode").and_then(Value::as_str) {
        Some("plan") => loader.default_agent = Some("plan".into()),
        Some("dontAsk") => {
            let message = "gremio has no `dontAsk` mode, so it asks where Claude Code would refuse";
            loader.report_unenforced(&origin.path, "defaultMode", message.into());
        }
        _ => {}
    }
}

/// Applies the keys that only the org's settings can set.
fn read_managed(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    if is_on(settings, "allowManagedHooksOnly") {
        loader.restrictions.narrow_hooks(HookSources::Org);
    }
    if is_on(settings, "allowManagedPermissionRulesOnly") {
        loader.restrictions.only_org_allows =
            Some(loader.cite(origin, "allowManagedPermissionRulesOnly"));
    }
    let key = "strictPluginOnlyCustomization";
    let locks = |kind: &str| {
        settings.flag(key) == Some(true) || settings.texts(key).iter().any(|locked| locked == kind)
    };
    if locks("hooks") {
        loader.restrictions.narrow_hooks(HookSources::OrgAndPlugins);
    }
    if locks("mcp") {
        loader.add_app_rule(origin, key, AppTest::OnlyOrgAndPlugins);
    }
    let setting = loader.cite(origin, key);
    let locked = loader.sources.extract_if(.., |source| {
        let is_skill = matches!(source.holds, Holds::Skills | Holds::FlatSkills | Holds::Commands);
        let is_locked =
            (is_skill && locks("skills")) || (source.holds.is_from_agent() && locks("agents"));
        is_locked && source.origin.scope != Scope::Org && source.plugin_root.is_none()
    });
    for source in locked {
        let message = format!("is not read, since {setting} allows only the org's and plugins'");
        loader.problems.push(Problem::warning(&source.origin.path, "forbidden-source", message));
    }
}

/// The lists of every file make one, unless only the org's count.
fn read_allowed_apps(loader: &mut Loader, files: &[SettingsFile]) {
    let key = "allowedMcpServers";
    let only_the_orgs = org_sets(files, "allowManagedMcpServersOnly");
    let mut widest = None;
    let mut patterns = Vec::new();
    for SettingsFile { origin, settings } in files {
        if let Some(entries) = settings.get(key)
            && (origin.scope == Scope::Org || !only_the_orgs)
        {
            widest = widest.or(Some(origin));
            patterns.extend(AppPattern::from_entries(entries));
        }
    }
    if let Some(origin) = widest {
        loader.add_app_rule(origin, key, AppTest::AllowsOnly(patterns));
    }
}

/// Reports what gremio cannot enforce, and any key that is newer than gremio and looks like a
/// restriction.
fn report_unenforced(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    let is_among = |known: &str, key: &str| known.split(' ').any(|known| same_key(known, key));
    let mut keys: Vec<String> = UNENFORCED.map(String::from).into();
    for key in settings.table("permissions").0.keys() {
        if !is_among(PERMISSION_KEYS, key) {
            keys.push(format!("permissions.{key}"));
        }
    }
    for key in settings.0.keys() {
        if key.starts_with("allowManaged") && !is_among(MANAGED_KEYS, key) {
            keys.push(key.clone());
        }
    }
    loader.report_unenforced_keys(origin, settings, keys.iter().map(String::as_str));
}
