//! The model hears when it breaks a file: from parsers, language servers and formatters.

mod formatters;
mod servers;

use crate::world::*;

const SETTINGS: &str = "~/.config/gremio/gremio.toml";

/// A world in which the checks are on, with the real programs of `tests/checks` on PATH.
fn checking(files: &[(&str, &str)]) -> World {
    let mut world = World::with(files);
    world.variables.retain(|(name, _)| name != "GREMIO_EDIT_CHECKS");
    let programs = node_script("checks", "node_modules/.bin");
    world.set("PATH", &format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    // On a busy machine, the usual wait would make some errors late.
    world.set("GREMIO_LSP_WAIT", "120");
    world
}

#[test]
fn a_new_syntax_error_in_a_data_file_is_reported_with_its_place() {
    let world = checking(&[("old.json", "{\n\"a\" 1,\n\"b\": 2\n}\n")]);
    world.write("bom.toml", "\u{feff}a = 1\r\nb = 2\r\n");
    let results = world.results(
        &[],
        [
            write("a.json", "{\n\"a\": 1,\n\"b\" 2\n}\n"),
            edit("a.json", "\"b\" 2", "\"b\": 2"),
            edit("old.json", "2", "3"),
            edit("bom.toml", "b = 2", "b = two"),
            write("a.yaml", "a: !Ref b\n---\nc: d: e\n"),
            write("tsconfig.json", "{\n// Why.\n\"a\": 1,\n}\n"),
            write("chart/templates/a.yaml", "{{- if .Values.a }}\nb: c\n{{- end }}\n"),
        ],
    );
    assert_eq!(
        results[..3],
        [
            "Created a.json (4 lines).\na.json is not valid JSON: line 3, column 5: expected `:`",
            "Edited a.json at line 3.",
            "Edited old.json at line 3.",
        ]
    );
    has(&results[3], &["bom.toml is not valid TOML: line 2, column 5"]);
    has(&results[4], &["a.yaml is not valid YAML: line 3, column 5"]);
    lacks(&results[5..].concat(), &["valid"]);
}

#[test]
fn one_setting_turns_it_all_off_and_a_project_may_use_it_at_once() {
    let world = checking(&[("gremio.toml", "edit_checks = false\n"), (".prettierrc", "{}")]);
    let calls = [write("a.json", "{"), write("a.py", "nothing()\n"), write("a.ts", "let  a\n")];
    let created = ["a.json", "a.py", "a.ts"].map(|name| format!("Created {name} (1 line)."));
    assert_eq!(world.results(&[], calls), created);

    world.write(SETTINGS, "edit_checks = false\n");
    world.write("gremio.toml", "edit_checks = true\n");
    lacks(&world.result(&[], write("b.json", "{")), &["valid"]);
}
