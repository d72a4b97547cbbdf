//! What Gemini CLI's settings restrict.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::policies::{command_prefix, keys_of};
use crate::Dialect::Gemini;
use crate::app_rules::{AppPattern, AppTest};
use crate::dialect::ignore_files;
use crate::fields::Fields;
use crate::loader::Loader;
use crate::permission::{Limit, Pattern, Rule, Verdict, split_entry};
use crate::source::Layer;
use crate::{Origin, Scope, tools};

/// The keys that restrict something which gremio cannot hold to.
const UNENFORCED: [&str; 5] = [
    "security.auth.enforcedType",
    "security.allowedExtensions",
    "security.blockGitExtensions",
    "security.disableAlwaysAllow",
    "security.enableConseca",
];

/// Applies what the settings restrict, and returns the policy files and folders that they name.
pub(super) fn read(
    loader: &mut Loader,
    layer: &Layer,
    origin: &Origin,
    settings: &Fields,
) -> Vec<PathBuf> {
    limit_tools(loader, origin, settings);
    // The second of each pair is the key's older name.
    for key in ["mcp.excluded", "excludeMCPServers"] {
        loader.deny_apps_at(origin, settings, key);
    }
    for key in ["mcp.allowed", "allowMCPServers"] {
        loader.allow_only_apps_at(origin, settings, key);
    }
    if settings.flag_at("admin.mcp.enabled") == Some(false) {
        loader.add_app_rule(origin, "admin.mcp.enabled", AppTest::DeniesAll);
    }
    let approved = settings.table("admin").table("mcp").table("config").0;
    if !approved.is_empty() {
        let patterns = approved.iter().map(|(name, server)| AppPattern {
            url: server["url"].as_str().map(String::from),
            ..AppPattern::named(name)
        });
        loader.add_app_rule(origin, "admin.mcp.config", AppTest::AllowsOnly(patterns.collect()));
    }
    for key in ["security.disableYoloMode", "admin.secureModeEnabled"] {
        if settings.flag_at(key) == Some(true) {
            loader.restrictions.no_blanket_approval = Some(loader.cite(origin, key));
        }
    }
    loader.report_foreign_guards(origin, &settings.table("hooks"));
    loader.report_unenforced_keys(origin, settings, UNENFORCED);

    let places = loader.places;
    let base = if layer.scope == Scope::Project { &layer.folder } else { &places.root };
    let paths = |key| -> Vec<PathBuf> {
        settings.texts(key).iter().map(|path| places.absolute(path, base)).collect()
    };
    for path in paths("context.fileFiltering.customIgnoreFilePaths") {
        ignore_files::add(loader, layer, &path);
    }
    [paths("policyPaths"), paths("adminPolicyPaths")].concat()
}

/// Applies the lists of tools in settings, or in an extension's manifest.
pub(super) fn limit_tools(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    let mut limit = Limit::new(origin);
    let lists = [
        ("tools.exclude", Verdict::Deny),
        ("excludeTools", Verdict::Deny),
        ("tools.confirmationRequired", Verdict::Ask),
    ];
    for (key, verdict) in lists {
        for entry in settings.texts(key) {
            for rule in rules_of(&entry, verdict, &format!("{key} {entry}")) {
                limit.add_ranked(0, rule);
            }
        }
    }
    for key in
        ["security.environmentVariableRedaction.blocked", "security.blockedEnvironmentVariables"]
    {
        for name in settings.texts(key) {
            limit.withhold_variable(&name, key);
        }
    }
    if settings.flag_at("admin.skills.enabled") == Some(false) {
        limit.deny_all("skill", "admin.skills.enabled: false");
    }
    loader.add_limit(limit);

    for key in ["tools.core", "coreTools"].into_iter().filter(|key| settings.at(key).is_some()) {
        let mut limit = Limit::new(origin);
        for tool in tools::with_own_key().filter(|tool| tool.uses_the_machine()) {
            limit.deny_all(tool.name, key);
        }
        for entry in settings.texts(key) {
            for rule in rules_of(&entry, Verdict::Allow, key) {
                limit.add_ranked(1, rule);
            }
        }
        loader.add_limit(limit);
    }
}

/// An entry is a tool's name, and for the shell it may go on with a command's prefix in brackets.
fn rules_of(entry: &str, verdict: Verdict, written: &str) -> Vec<Rule> {
    let (name, prefix) = split_entry(entry);
    let rule = |key: &String| {
        let is_narrowed = key == "bash" && prefix != "*";
        let pattern = if is_narrowed { command_prefix(prefix) } else { Pattern::Any };
        Rule::new(key, pattern, verdict, written)
    };
    keys_of(name).iter().map(rule).collect()
}

/// Denies the servers that `gemini mcp disable` has switched off.
pub(super) fn read_disabled_apps(loader: &mut Loader, layer: &Layer, folder: &Path) {
    let path = folder.join("mcp-server-enablement.json");
    let Some((origin, text)) = loader.guarded_text(layer, Gemini, &path) else { return };
    let test = match crate::config::parse(&path, &text) {
        Ok(servers) => {
            let is_off =
                |(_, state): &(&String, &Value)| Fields::of(state).closes("enabled", false);
            let names = servers.0.iter().filter(is_off).filter_map(|(id, _)| id.rsplit(':').next());
            AppTest::Denies(names.map(AppPattern::named).collect())
        }
        Err(mut problem) => {
            problem.message += "; until then, apps are switched off";
            loader.problems.push(problem.of_restriction());
            AppTest::DeniesAll
        }
    };
    loader.add_app_rule(&origin, "enabled: false", test);
}
