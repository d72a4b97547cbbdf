//! Projects of other shapes than one repository with its skills at the top.

use std::fs;

use super::*;

const HELPS: [(&str, u64, u64); 2] = [("with_skill", 1, 0), ("without_skill", 0, 1)];

/// Gives `folder` the skill and its suite, with another greeting in the skill.
fn copy_skill(world: &World, folder: &str, word: &str) {
    for file in ["SKILL.md", "evals/evals.json"] {
        let text =
            world.read(&format!("{SKILL}/{file}")).replace(RULE, &RULE.replace("BUENAS", word));
        world.write(&format!("{folder}/{file}"), text);
    }
}

#[test]
fn two_folders_with_a_skill_of_one_name_are_run_and_kept_apart() {
    for is_repository in [false, true] {
        let world = greetings(1);
        let server = model(greet);
        copy_skill(&world, &format!("api/{SKILL}"), "BUENAS");
        copy_skill(&world, &format!("web/{SKILL}"), "HEY");
        fs::remove_dir_all(world.path(".agents")).unwrap();
        if is_repository {
            world.git(&["init", "-q", "api"]);
        }
        let flags = ["--json", "--threshold", "0", "--save-baseline", "../all.json"];
        let report = world.eval(&server, &flags).succeeded().json();
        assert_eq!(counts(&report["suites"][0]), HELPS);
        assert_eq!(counts(&report["suites"][1])[0], ("with_skill", 0, 1));

        let flags = ["--threshold", "0", "--baseline", "../all.json"];
        let worse = world.eval(&model(|_| say("No.")), &flags).exited(1);
        has(&worse.out, &["1 of 2 suites passed", "\napi/.agents", "\nweb/.agents"]);
        let alone = world.eval(&server, &["api", "--json"]).succeeded().json();
        assert_eq!(counts(&alone["suites"][0]), HELPS);
        assert_eq!(alone["suites"][0]["path"].as_str().unwrap().starts_with(SKILL), is_repository);
    }
}

#[test]
fn a_project_needs_no_git_repository() {
    let world = greetings(1);
    let server = model(greet);
    fs::remove_dir_all(world.path(".git")).unwrap();
    assert_eq!(counts(&world.eval(&server, &["--json"]).succeeded().json()["suites"][0]), HELPS);
    has(&world.eval(&server, &["--against", "HEAD"]).exited(2).err, &["no revision `HEAD`"]);
    assert!(!world.has(".git") && !world.has("out.txt"));
}

#[test]
fn a_repository_that_is_one_skill_is_tried_without_its_secrets_or_results() {
    let world = greetings(1);
    copy_skill(&world, ".", "BUENAS");
    fs::remove_dir_all(world.path(".agents")).unwrap();
    world.write("SKILL.md", world.read("SKILL.md").replacen('\n', "\nname: greeting\n", 1));
    world.write(".gitignore", ".env\n");
    world.write(".env", "KEY=secret\n");
    world.commit();
    let server = model(|seen| match seen.results.len() {
        1 if seen.has(RULE) => bash("find . -type f -not -path './.git/*'"),
        _ => greet(seen),
    });
    for folder in ["first", "second"] {
        let run = world.eval(&server, &["--json", "--out", folder]).succeeded();
        assert_eq!(counts(&run.json()["suites"][0]), HELPS);
    }
    let seen = world.read("second/greeting/eval-1/with_skill/trial.json");
    has(&seen, &[".agents/skills/greeting/README.md"]);
    lacks(&seen, &[".env", "evals.json", "grading.json"]);
}

#[test]
fn another_programs_evals_and_gradings_stay_in_the_project() {
    let kept = ["ml/evals/reviews.json", "ml/evals/run.py", "iteration-2/grading.json"];
    let hidden = ["greeting-workspace/iteration-1/eval-a/with_skill/grading.json"];
    let exists = |path: &&str| json!({"file": path, "exists": kept.contains(path)});
    let checks: Vec<Value> = kept.iter().chain(&hidden).map(exists).collect();
    let world = world("evals.json", json!([{"prompt": "go", "checks": checks}]));
    for path in kept.iter().chain(&hidden) {
        world.write(path, r#"[{"stars": 5}]"#);
    }
    let server = model(|_| say("Done."));
    has(&world.eval(&server, &[]).succeeded().err, &["ml/evals/reviews.json does not look like"]);
    has(&world.eval(&server, &[kept[0]]).exited(2).err, &["entry 1"]);
    world.write(kept[0], r#"[{"stars": "#);
    has(&world.eval(&server, &[]).exited(2).err, &["not valid JSON"]);
}
