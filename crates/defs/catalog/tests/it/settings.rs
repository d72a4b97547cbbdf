//! How `gremio.toml` and the `GREMIO_*` variables are read.

use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places};

const ORG: &str = "org/gremio.toml";
const USER: &str = "home/.config/gremio/gremio.toml";
const PROJECT: &str = "project/gremio.toml";

fn load(files: &[(&str, &str)], trust: fn() -> Trust) -> (tempfile::TempDir, Catalog) {
    let owned = |(path, text): &(&str, &str)| (path.to_string(), text.to_string());
    crate::load(&files.iter().map(owned).collect::<Vec<_>>(), trust)
}

fn with_variable(catalog: &Catalog, name: &str, value: &str) -> Catalog {
    let mut places: Places = catalog.places.clone();
    places.variables.insert(name.into(), value.into());
    Catalog::load(places, Trust::default())
}

/// Each problem's line and message.
fn problems(catalog: &Catalog) -> Vec<(usize, &str)> {
    catalog.problems.iter().map(|problem| (problem.line, problem.message.as_str())).collect()
}

#[test]
fn keys_and_values_may_be_spelt_as_people_spell_them() {
    let text = "Max-Steps = '1_000'\nautoCompact = 'no'\nSANDBOX = 'Landlock'\n\
        catalog_percent = '2,5 %'\nvoice-language = 'Español'\ndocs = 'a, b'";
    let (_folder, catalog) = load(&[(USER, text)], Trust::default);
    let settings = &catalog.settings;
    assert_eq!(problems(&catalog), []);
    assert_eq!(settings.limits.max_steps, 1000);
    assert!(!settings.auto_compact);
    assert_eq!(settings.sandbox.as_deref(), Some("landlock"));
    assert_eq!(settings.catalog_percent, Some(2.5));
    assert_eq!(settings.voice.language.as_deref(), Some("es"));
    assert_eq!(settings.docs, Some(vec!["a".into(), "b".into()]));
}

#[test]
fn a_narrower_scope_replaces_values_and_adds_to_tables() {
    let org = "theme = 'dark'\nundo = false\nsandbox_writable = ['/a']\nmodels.Fast = 'x/one'";
    let user = "theme = 'auto'\nmax_steps = 7\nsandbox_writable = '/b'\nmodels.slow = 'x/two'";
    let (_folder, catalog) = load(&[(ORG, org), (USER, user)], Trust::default);
    let settings = with_variable(&catalog, "GREMIO_MAX_STEPS", "9").settings;
    assert_eq!(settings.theme, None);
    assert!(!settings.undo);
    assert_eq!(settings.limits.max_steps, 9);
    assert_eq!(settings.sandbox_writable, ["/a", "/b"].map(std::path::PathBuf::from));
    assert_eq!(settings.models.keys().collect::<Vec<_>>(), ["fast", "slow"]);
}

#[test]
fn a_wrong_key_is_named_with_its_line_and_spoils_no_other() {
    let text = "hints = false\nmax_steps = 0\nmodle = 'x/y'\ntool_timeout = 5";
    let (_folder, catalog) = load(&[(USER, text)], Trust::default);
    let wrong_value = "`max_steps` is 0; set it to a whole number, 1 or more";
    let wrong_key = "`modle` is not a setting; did you mean `model`?";
    assert_eq!(problems(&catalog), [(2, wrong_value), (3, wrong_key)]);
    assert!(!catalog.settings.hints);
    assert_eq!(catalog.settings.limits.max_steps, 200);
    assert_eq!(catalog.settings.limits.tool_timeout, 5);
    let error = catalog.settings_error.unwrap().to_string();
    assert_eq!(error, format!("~/.config/gremio/gremio.toml:2: {wrong_value}"));
}

#[test]
fn a_restriction_outside_its_table_gets_one_warning() {
    let misspelt = "`edits` is misplaced and misspelt; gremio enforces it as `edit`, but write \
        `edit` under `permission`";
    let misplaced = "`edit: deny` is misplaced, so other harnesses ignore it; gremio enforces it, \
        but move `edit` under `permission`";
    let unknown = "`files` is no tool or permission here, so `files: deny` restricts nothing; name \
        a custom tool or one of read, edit, bash, grep, glob, webfetch, task, skill, \
        external_directory, network, credential, unsandboxed, device_write";
    for (key, warning, verdict) in [
        ("edits", misspelt, Verdict::Deny),
        ("edit", misplaced, Verdict::Deny),
        ("files", unknown, Verdict::Allow),
    ] {
        let text = format!("hints = true\n{key} = 'deny'");
        let (_folder, catalog) = load(&[(PROJECT, &text)], Trust::default);
        assert_eq!(problems(&catalog), [(2, warning)]);
        let policy = Policy::new(&catalog, catalog.agent("build").unwrap());
        let edit = Action::path("edit", &catalog.places.root.join("a"));
        assert_eq!(policy.judge(&edit).verdict, verdict, "{key}");
    }
}

#[test]
fn a_wrong_variable_is_named() {
    let (_folder, catalog) = load(&[], Trust::default);
    let error = with_variable(&catalog, "GREMIO_UNDO", "maybe").settings_error.unwrap();
    assert_eq!(error.to_string(), "GREMIO_UNDO is `maybe`; set it to true or false");
}

#[test]
fn only_a_projects_harmless_settings_hold_before_it_is_trusted() {
    let text = "hints = false\nmax_steps = 5\ntool_timeout = 600\nsandbox = 'none'";
    let (_folder, untrusted) = load(&[(PROJECT, text)], Trust::default);
    assert!(!untrusted.settings.hints);
    assert_eq!(untrusted.settings.limits.max_steps, 5);
    assert_eq!(untrusted.settings.limits.tool_timeout, 60);
    assert_eq!(untrusted.settings.sandbox, None);

    Trust::grant(&untrusted.places, &untrusted.trust_items()).unwrap();
    let trusted = Catalog::load(untrusted.places.clone(), Trust::stored(&untrusted.places));
    assert_eq!(trusted.settings.limits.tool_timeout, 600);
    assert_eq!(trusted.settings.sandbox.as_deref(), Some("none"));
}
