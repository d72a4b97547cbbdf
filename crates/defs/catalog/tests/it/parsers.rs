//! Frontmatter, bodies and answers made of random pieces.

use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use gremio_catalog::contract::{Contract, Correction, check_verdict};
use gremio_catalog::expand::{Piece, Syntax, expand, guidance};
use gremio_catalog::fields::Fields;
use gremio_catalog::trust::Trust;
use gremio_catalog::{Dialect, Kind, find, frontmatter, markdown};

use crate::{load, pick, soup};

const YAML: &[&str] = &[
    "\n",
    "\n",
    "  ",
    "\t",
    ": ",
    "- ",
    "#",
    " #",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "'",
    "*",
    "&",
    "@",
    "|",
    ">",
    "---",
    "é",
    "name",
    "description",
    "tools",
    "permission",
    "a b",
];
const BODY: &[&str] = &[
    "$",
    "$1",
    "$0",
    "$ARGUMENTS",
    "[1]",
    "${",
    "}",
    "{{args}}",
    "\\",
    "!",
    "`",
    "```",
    "!{",
    "@",
    "@{",
    "\n",
    " ",
    "awk ",
    "'",
    "ñ",
    "input:",
    "x",
    ".5",
    "## Salida\n",
    "## Inputs\n",
    "- ",
    "|",
    "PASS",
];

#[test]
fn any_file_loads_or_has_a_stated_reason() {
    let mut random = Rng::with_seed(1);
    let file = |index: u32| {
        let path = if index.is_multiple_of(2) {
            format!("skills/{index}/SKILL.md")
        } else {
            format!("agents/{index}.md")
        };
        let text =
            format!("---\n{}\n---\n{}", soup(&mut random, YAML, 20), soup(&mut random, BODY, 20));
        (format!("project/.agents/{path}"), text + &index.to_string())
    };
    let files: Vec<_> = (0..2000).map(file).collect();
    let (_folder, catalog) = load(&files, Trust::default);
    let loaded = catalog
        .skills
        .iter()
        .map(|skill| &skill.origin.path)
        .chain(catalog.agents.iter().map(|agent| &agent.origin.path));
    let known: std::collections::HashSet<_> =
        loaded.chain(catalog.problems.iter().map(|problem| &problem.path)).collect();
    for (path, text) in &files {
        assert!(known.contains(&catalog.places.root.with_file_name(path)), "{text}");
    }
}

#[test]
fn no_description_can_swallow_the_switch_beside_it() {
    let mut random = Rng::with_seed(2);
    let on_one_line: Vec<&str> = YAML.iter().copied().filter(|piece| *piece != "\n").collect();
    let file = |index| {
        let mut lines = [
            format!("description: {}", soup(&mut random, &on_one_line, 6)),
            "disable-model-invocation: true".into(),
            format!("x: {}", soup(&mut random, &on_one_line, 3)),
        ];
        random.shuffle(&mut lines);
        (
            format!("project/.agents/skills/{index}/SKILL.md"),
            format!("---\n{}\n---\nText.", lines.join("\n")),
        )
    };
    let files: Vec<_> = (0..3000).map(file).collect();
    let (_folder, catalog) = load(&files, Trust::default);
    assert!(catalog.skills.len() > 2900);
    for skill in catalog.skills {
        assert!(!skill.model_invocable, "{}", std::fs::read_to_string(skill.origin.path).unwrap());
    }
}

#[test]
fn arguments_never_add_a_command_or_reach_a_shell_as_syntax() {
    let folders = [
        ".claude/commands/a.md",
        ".opencode/commands/b.md",
        ".gemini/commands/c.md",
        ".codex/prompts/d.md",
    ];
    let (_folder, catalog) =
        load(&folders.map(|path| (format!("project/{path}"), "Text.".into())), Trust::default);
    let mut random = Rng::with_seed(3);
    for _ in 0..20_000 {
        let syntax =
            &find(&catalog.commands, pick(&mut random, &["a", "b", "c", "d"])).unwrap().syntax;
        let body = soup(&mut random, BODY, 14);
        let typed = soup(&mut random, BODY, 6).replace(' ', "; ") + ";";
        let shells = |typed: &str| {
            let shell = |piece| if let Piece::Shell(shell) = piece { Some(shell) } else { None };
            expand(&body, syntax, typed, &[]).into_iter().filter_map(shell).collect::<Vec<_>>()
        };
        let bare = shells("");
        let filled = shells(&typed);
        assert!(
            bare.iter().map(|shell| &shell.written).eq(filled.iter().map(|shell| &shell.written)),
            "{body:?}"
        );
        assert!(filled.iter().all(|shell| !shell.command.contains(';')), "{body:?} with {typed:?}");
        if !body.contains(['\\', '!', '{']) {
            assert_eq!(guidance(&body, syntax, &[]), body);
        }
    }
}

#[test]
fn an_accepted_verdict_has_findings_that_exist() {
    let mut random = Rng::with_seed(4);
    let pieces = ["\n", "\na:", "a:", "b:", "1-2:", "2-9:", "0-1:", "3-1:", "x", "ñ", " "];
    let lines_of = |file: &str| if file == "a" { Ok(3) } else { Err(Correction(String::new())) };
    let mut accepted = 0;
    for _ in 0..20_000 {
        let answer = format!(
            "{}{}",
            pick(&mut random, &["PASS", "FAIL", "FAIL\na:"]),
            soup(&mut random, &pieces, 5)
        );
        let Ok(report) = check_verdict(&answer, &lines_of) else { continue };
        accepted += report.findings.len();
        assert_eq!(report.findings.is_empty(), answer.trim() == "PASS", "{answer:?}");
        assert!(
            report.findings.iter().all(|finding| finding.file == "a"
                && (finding.start, finding.end) == (1, 2)
                && !finding.description.is_empty()),
            "{answer:?}"
        );
    }
    assert!(accepted > 100);
}

#[test]
fn another_spelling_cannot_hide_a_switch() {
    let holds = |other: &str| {
        let text = format!("---\n{other}\ndisable-model-invocation: true\n---\n");
        let fields = frontmatter::parse(Path::new("SKILL.md"), &text).ok()?.fields.unwrap();
        Some(fields.closes("disable-model-invocation", true))
    };
    assert_eq!(holds("disable_model_invocation:"), Some(true));
    assert_eq!(holds("disableModelInvocation: true"), Some(true));
    assert_eq!(holds("disableModelInvocation: false"), None);
}

#[test]
fn a_quoted_mention_holds_no_other() {
    assert_eq!(markdown::mentions("@\"to @ana.md\" @b"), [(0, "to @ana.md"), (14, "b")]);
}

#[test]
fn repetition_takes_neither_quadratic_time_nor_the_stack() {
    let syntax = Syntax::new(Kind::Command, Dialect::Claude, &Fields::default());
    let path = Path::new("a.md");
    let fields = |text: &str| drop(frontmatter::parse(path, text));
    let mentions = |text: &str| drop(markdown::mentions(text));
    let body = |text: &str| drop(expand(text, &syntax, "a", &[]));
    let contract = |text: &str| drop(Contract::read(path, &Fields::default(), text, &mut vec![]));
    let quick = |parse: &dyn Fn(&str), start: &str, repeated: &str, count, end: &str| {
        let began = Instant::now();
        parse(&[start, &repeated.repeat(count), end].concat());
        assert!(began.elapsed() < Duration::from_secs(20), "{repeated:?}");
    };
    quick(&fields, "---\na: b: c\nd:", "\n", 60_000, "---\n");
    quick(&mentions, "", "(@aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", 15_000, "");
    quick(&body, "", "$ARGUMENTS[", 45_000, "");
    quick(&body, "", "awk '' $1\n", 50_000, "");
    quick(&contract, "# Inputs\n- ", "optional: ", 50_000, "`a`");
    quick(&contract, "# Output\nPASS FAIL\n", "```\na\n```\n", 50_000, "");
}
