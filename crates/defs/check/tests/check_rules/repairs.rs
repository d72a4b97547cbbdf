//! Seeded properties of `--fix`, and of any text at all.

use std::fs;

use gremio_check::Options;

use crate::{DESCRIPTION, Project, SKILL, skill};

fn fix() -> Options {
    Options { fix: true, ..Options::default() }
}

#[test]
fn a_repair_changes_only_its_own_bytes_and_only_once() {
    // Each pair is a line as it is written, and as it must end up.
    const DESCRIPTIONS: [(&str, &str); 5] = [
        ("description: Use when: año", "description: \"Use when: año\""),
        ("description:  Use when: \"it's\"  ", "description:  'Use when: \"it''s\"'  "),
        ("Description: Use when in #orders", "Description: \"Use when in #orders\""),
        ("description: Use when sorting # note", "description: Use when sorting # note"),
        ("description: 'Use when: sorting'", "description: 'Use when: sorting'"),
    ];
    const KEYS: [&str; 4] = ["# a comment", "license:   MIT  ", "", "disallowed-tools: Bash"];
    const LINES: [(&str, &str); 6] = [
        ("one\u{200b}two\u{ad} ñ\u{feff}", "onetwo ñ"),
        ("!\u{200b}`rm x`", "!\u{200b}`rm x`"),
        ("see @\u{200b}.env", "see @\u{200b}.env"),
        ("👩\u{200d}💻\t ", "👩\u{200d}💻\t "),
        ("a\u{202e}b", "a\u{202e}b"),
        ("---", "---"),
    ];
    let project = Project::with(&[]);
    let mut expected = Vec::new();
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let name = format!("name: s{seed}");
        let end = random.choice(["\n", "\r\n"]).unwrap();
        let start = random.choice(["---", "\u{feff}---"]).unwrap();
        let mut old = format!("{start}{end}");
        if random.bool() {
            old += &format!("{name}{end}");
        }
        let mut new = format!("{start}{end}{name}{end}");
        let key = random.choice(KEYS).unwrap();
        let mut lines = vec![
            random.choice(DESCRIPTIONS).unwrap(),
            (key, key),
            ("---", "---"),
            ("Body", "Body"),
        ];
        lines.extend((0..random.usize(..6)).map(|_| random.choice(LINES).unwrap()));
        for (written, repaired) in lines {
            let end = random.choice(["\n", "\r\n"]).unwrap();
            old.extend([written, end]);
            new.extend([repaired, end]);
        }
        let path = format!(".agents/skills/s{seed}/SKILL.md");
        project.write(&path, &old);
        expected.push((path, new));
    }
    assert!(project.check(&fix()).problems.iter().all(|problem| !problem.fixable));
    assert!(project.check(&fix()).fixed.is_empty());
    for (path, text) in expected {
        assert_eq!(fs::read_to_string(project.path(&path)).unwrap(), text, "{path}");
    }
}

#[test]
fn what_could_widen_access_is_left_alone() {
    for keys in [
        "description: Use when: x\nname: orders\nallowed-tools: Bash",
        "description: Use when sorting\ndisable-model-invocation: true",
        "description: Use when sorting\nname: orders\nallowed\u{200b}-tools: Bash",
        "description: Use when sorting\nname: other",
    ] {
        let text = format!("---\n{keys}\n---\nBody\n");
        let project = Project::with(&[(SKILL, &text)]);
        assert!(!project.check(&fix()).problems.is_empty(), "{keys}");
        assert_eq!(fs::read_to_string(project.path(SKILL)).unwrap(), text);
    }
}

#[test]
fn a_repair_keeps_the_mode_and_follows_no_link_out_of_the_project() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let text = skill(DESCRIPTION, "a\u{200b}b");
    let project = Project::with(&[(SKILL, &text), ("../outside/SKILL.md", &text)]);
    symlink(project.path("../outside"), project.path(".agents/skills/linked")).unwrap();
    fs::set_permissions(project.path(SKILL), PermissionsExt::from_mode(0o640)).unwrap();
    assert_eq!(project.check(&fix()).fixed.len(), 1);
    assert_eq!(fs::metadata(project.path(SKILL)).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_to_string(project.path("../outside/SKILL.md")).unwrap(), text);
}

#[test]
fn any_text_is_checked_and_its_repair_settles() {
    let pieces: Vec<&str> = "---\n|\n|\n|\r\n|\r|name: |description: |tools: |mode: |: | #|\
        \"|'|[|](a.md)|`|```\n|é|—|\u{200b}|\u{feff}|\u{e0041}|\u{1b}|\t| |$1|the |, then |\
        — then |## Output\n|## Inputs\n|scripts/a.py|token=|%e"
        .split('|')
        .collect();
    let project = Project::with(&[]);
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut some = || -> String {
            (0..random.usize(..14)).map(|_| *random.choice(&pieces).unwrap()).collect()
        };
        let text = format!("---\ndescription: the {}\n---\n{}{}", some(), some(), some());
        let path =
            [format!(".agents/skills/s{seed}/SKILL.md"), format!(".opencode/agents/a{seed}.md")];
        project.write(&path[seed as usize % 2], if seed % 10 == 0 { &text[4..] } else { &text });
    }
    let options =
        Options { strict: true, harnesses: gremio_catalog::Dialect::HARNESSES.into(), ..fix() };
    let report = project.check(&options);
    assert_eq!(
        report
            .problems
            .iter()
            .find(|problem| problem.code == "internal-error")
            .map(|problem| &problem.path),
        None
    );
    let places =
        gremio_catalog::Places::new(Default::default(), &project.path(""), &project.path(""));
    assert!(!report.drawn(&places).contains(['\u{1b}', '\r', '\u{200b}', '\u{e0041}']));
    assert!(project.check(&options).fixed.is_empty());
}

#[test]
fn no_repair_is_advised_that_would_fail() {
    let nameless = skill(DESCRIPTION, "Body").replace("name: orders\n", "");
    let project = Project::with(&[(".agents/skills/Orders/SKILL.md", &nameless)]);
    assert!(project.check(&fix()).problems[0].message.contains("rename its folder"));

    let project = Project::with(&[(SKILL, &nameless)]);
    fs::set_permissions(project.path(SKILL), std::os::unix::fs::PermissionsExt::from_mode(0o444))
        .unwrap();
    let problems = project.check(&fix()).problems;
    let found: Vec<_> = problems.iter().map(|problem| (problem.code, problem.fixable)).collect();
    assert_eq!(found, [("missing-name", false), ("unwritable", false)]);
}
