//! Small trees that reproduce faults reported in other harnesses.

use std::fs;

use crate::world::*;

#[test]
fn every_case_lists_what_it_expects() {
    let cases: Vec<_> = fs::read_dir(fixture("cases")).unwrap().flatten().collect();
    assert!(cases.len() >= 26);
    for file in cases {
        let case: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
        let entries = |key: &str| case[key].as_object().cloned().unwrap_or_default();
        let mut world = World::new();
        for (path, text) in entries("files") {
            world.write(&format!("../{path}"), text.as_str().unwrap());
        }
        for (path, target) in entries("symlinks") {
            world.link(&format!("../{path}"), target.as_str().unwrap());
        }
        world.cwd = world.top.join(case["cwd"].as_str().unwrap());
        let list = world.list();
        for (kind, expected) in entries("expect") {
            for absent in expected.as_array().into_iter().flatten() {
                let all = ["skills", "agents", "commands"].map(|kind| names(&list, kind)).concat();
                assert!(all.iter().all(|name| name != absent), "{:?}: {absent}", file.file_name());
            }
            for (name, fields) in expected.as_object().into_iter().flatten() {
                for (field, value) in fields.as_object().unwrap() {
                    assert_eq!(named(&list, &kind, name)[field], *value, "{:?}", file.file_name());
                }
            }
        }
    }
}

#[test]
fn every_expansion_case_holds_whoever_invokes_it() {
    let cases: Vec<Value> =
        serde_json::from_slice(&fs::read(fixture("expansion-cases.json")).unwrap()).unwrap();
    for (case, folder) in cases
        .iter()
        .flat_map(|case| [".agents", ".claude", ".opencode"].map(|folder| (case, folder)))
    {
        let [template, arguments] =
            ["template", "arguments"].map(|key| case[key].as_str().unwrap());
        let world = World::with(&[(
            &format!("{folder}/skills/s/SKILL.md"),
            &format!("---\ndescription: d\n---\n{template}"),
        )]);
        let by_person = world.run(&["--trust", &format!("/s {arguments}")], []).succeeded().last();
        let by_model =
            world.result(&["--trust"], call("skill", json!({"name": "s", "arguments": arguments})));
        assert!(by_person.ends_with(&by_model), "{by_person}\n{by_model}");
        for part in case["expect_contains"].as_array().unwrap() {
            has(&by_model, &[part.as_str().unwrap()]);
        }
        let trust_items = world.gremio(&["trust", "--show", "--json"]).json()["powers"].clone();
        let commands = case["expect_shell_commands"].as_array().unwrap().iter();
        let expected: Vec<String> =
            commands.map(|command| format!("runs `{}`", command.as_str().unwrap())).collect();
        assert_eq!(
            trust_items
                .as_array()
                .unwrap()
                .iter()
                .map(|item| item["what"].as_str().unwrap())
                .collect::<Vec<_>>(),
            expected
        );
    }
}
