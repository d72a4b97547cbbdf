//! Where Gemini CLI keeps its definitions, settings and extensions.

use std::path::{Path, PathBuf};

use super::{HARNESS, INSTRUCTIONS, policies, restrictions};
use crate::Dialect::Gemini;
use crate::Scope;
use crate::dialect::plugin::{self, Plugin};
use crate::fields::Fields;
use crate::harness::finder::{Finder, instructions_in, org_folders};
use crate::loader::{Loader, Switch};
use crate::permission::wildcard;
use crate::source::{Holds, Layer};

const FOLDERS: &[(&str, Holds)] =
    &[("skills", Holds::Skills), ("agents", Holds::Agents), ("commands", Holds::Commands)];

#[derive(Default)]
pub(super) struct GeminiFinder {
    /// The further names that the settings so far give to instruction files.
    instruction_names: Vec<String>,
    /// The names of the extensions that the settings so far switch off. They may hold `*`.
    disabled_extensions: Vec<String>,
}

impl Finder for GeminiFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        let folder = match layer.scope {
            Scope::Builtin | Scope::Org => return self.find_for_org(loader, layer),
            Scope::User => loader.places.folder("GEMINI_CLI_HOME", "").join(HARNESS.folder),
            Scope::Project => layer.folder.join(HARNESS.folder),
        };
        loader.add_all(layer, Gemini, &folder, FOLDERS);
        if folder.exists() {
            let mut policy_paths = self.add_settings(loader, layer, &folder.join("settings.json"));
            policy_paths.push(folder.join("policies"));
            policies::read(loader, layer, &policy_paths);
            restrictions::read_disabled_apps(loader, layer, &folder);
        }
        let holder = if layer.scope == Scope::User { &folder } else { &layer.folder };
        let names =
            [INSTRUCTIONS].into_iter().chain(self.instruction_names.iter().map(String::as_str));
        for path in names.filter_map(|name| instructions_in(holder, name)) {
            loader.add(layer, Gemini, Holds::Instructions, path);
        }
        self.add_extensions(loader, layer, &folder.join("extensions"));
    }
}

impl GeminiFinder {
    fn find_for_org(&mut self, loader: &mut Loader, layer: &Layer) {
        let places = loader.places;
        let mut files = Vec::new();
        let mut policy_paths = Vec::new();
        for folder in org_folders(places, "gemini-cli", "GeminiCli") {
            files.extend(["system-defaults.json", "settings.json"].map(|name| folder.join(name)));
            policy_paths.push(folder.join("policies"));
        }
        for variable in ["GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"] {
            files.extend(places.variable(variable).map(|path| places.cwd.join(path)));
        }
        for file in files {
            policy_paths.extend(self.add_settings(loader, layer, &file));
        }
        policies::read(loader, layer, &policy_paths);
    }

    /// Applies a settings file, and returns the policy files and folders that it names.
    fn add_settings(&mut self, loader: &mut Loader, layer: &Layer, path: &Path) -> Vec<PathBuf> {
        let Some((origin, settings)) = loader.guarded_config(layer, Gemini, path) else {
            return Vec::new();
        };
        self.instruction_names.extend(settings.table("context").list("fileName"));
        self.instruction_names.extend(settings.list("contextFileName"));
        if settings.flag_at("admin.extensions.enabled") == Some(false) {
            self.disabled_extensions.push("*".into());
        }
        self.disabled_extensions.extend(settings.texts("extensions.disabled"));
        loader.add_apps(&origin, &settings.table("mcpServers"));
        for name in settings.table("skills").list("disabled") {
            loader.switches.push((name, Switch::Off, origin.path.clone()));
        }
        restrictions::read(loader, layer, &origin, &settings)
    }

    fn add_extensions(&self, loader: &mut Loader, layer: &Layer, folder: &Path) {
        let enablement = loader.config(layer, Gemini, &folder.join("extension-enablement.json"));
        let enablement = enablement.map(|(_, fields)| fields).unwrap_or_default();
        for (folder_name, root) in plugin::folders(folder) {
            let path = root.join("gemini-extension.json");
            let Some((origin, manifest)) = loader.guarded_config(layer, Gemini, &path) else {
                continue;
            };
            let name = manifest.text("name").unwrap_or(folder_name);
            if self.is_disabled(&name, &enablement, &loader.places.cwd) {
                tracing::debug!(extension = name, "skipped an extension that is switched off");
                continue;
            }
            restrictions::limit_tools(loader, &origin, &manifest);
            policies::read(loader, layer, &[root.join("policies")]);
            Plugin::new(Gemini, &name, &root).add(loader, layer);
            let apps = loader.read_apps(&origin, &manifest.table("mcpServers"), Some(&root));
            loader.apps.extend(apps);
            let mut instruction_names = manifest.list("contextFileName");
            if instruction_names.is_empty() {
                instruction_names.push(INSTRUCTIONS.into());
            }
            for file in instruction_names {
                loader.add(layer, Gemini, Holds::Instructions, root.join(file));
            }
        }
    }

    /// Whether an extension is off in `cwd`. In `enablement` each has a list of folders, where `!`
    /// switches it off and the last that matches decides.
    fn is_disabled(&self, name: &str, enablement: &Fields, cwd: &Path) -> bool {
        let cwd = format!("{}/", cwd.display());
        let overrides = enablement.table(name).texts("overrides");
        let last =
            overrides.iter().rfind(|rule| wildcard(rule.trim_start_matches('!'), &cwd, false));
        last.is_some_and(|rule| rule.starts_with('!'))
            || self.disabled_extensions.iter().any(|disabled| wildcard(disabled, name, false))
    }
}
