//! Seeded property tests, with bash itself as the judge of what a line runs.

use std::process::Command;

use gremio_catalog::Places;
use gremio_catalog::permission::Subject;

use super::analyse;

const SHAPES: &[&str] = &[
    "true && X",
    "false || X",
    "X; true",
    "true\nX",
    "X | cat",
    "( X )",
    "{ X; }",
    "echo $( X )",
    "echo \"$( X )\"",
    "echo `X`",
    "v=$( X )",
    "cat <( X )",
    "if X; then :; fi",
    "for i in 1; do X; done",
    "f() { X; }; f",
    "case a in a) X;; esac",
    "echo ${v:-$( X )}",
    "echo ${v:-`X`}",
    "[[ $( X ) ]]",
    "echo $(( $( X ) 1 ))",
    "cat <<E\n$( X )\nE",
    "cat <<-E\n\t$( X )\nE",
    "cat <<< $( X )",
    "! X",
    "time X",
    "sh -c 'X'",
    "eval \"X\"",
    "echo 'X'",
    "true # X",
    "X >/dev/null",
    ">/dev/null X",
    "A=1 X",
    "nice -n 1 X",
];

#[test]
fn whatever_bash_runs_is_judged_or_called_unknown() {
    let folder = tempfile::tempdir().unwrap();
    let places = Places::new(Default::default(), folder.path(), folder.path());
    let mut random = fastrand::Rng::with_seed(1);
    let marker = folder.path().join("marker");
    let mut ran = 0;
    for _ in 0..600 {
        let core = random.choice(["touch marker", "to\\uch marker", "touch \"mar\"ker"]).unwrap();
        let line = (0..random.usize(1..4))
            .fold(core.to_string(), |inner, _| random.choice(SHAPES).unwrap().replace('X', &inner));
        Command::new("bash")
            .args(["-c", &line])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .current_dir(folder.path())
            .output()
            .unwrap();
        if std::fs::remove_file(&marker).is_ok() {
            ran += 1;
            let analysis = analyse(&line, &places);
            let seen = analysis.actions.iter().any(|action| match &action.subject {
                Subject::Command { line, spellings } => spellings
                    .iter()
                    .chain([line])
                    .any(|spelling| spelling.starts_with("touch marker")),
                subject => matches!(subject, Subject::Unknown(_)),
            });
            assert!(seen && analysis.may_write, "{line:?}: {analysis:?}");
        }
    }
    assert!(ran > 300);
}

#[test]
fn any_text_is_analysed_without_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    let places = Places::new(Default::default(), folder.path(), folder.path());
    let pieces = [
        "rm ",
        "sh -c ",
        "timeout ",
        "find -exec ",
        "git -C ",
        "$(",
        ")",
        "`",
        "'",
        "\"",
        "\\",
        ">",
        "<<",
        "&",
        "|",
        "\n",
        "ñ",
        "~",
        "$HOME",
        "*",
        "{",
        "=",
        " ",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let line: String =
            (0..random.usize(..12)).map(|_| *random.choice(&pieces).unwrap()).collect();
        assert!(analyse(&format!("rm x\n{line}"), &places).may_write, "{line:?}");
    }
    assert!(analyse(&format!("{}rm x{}", "$( ".repeat(5000), ")".repeat(5000)), &places).may_write);
}

#[test]
fn nothing_hides_the_command_after_it() {
    let folder = tempfile::tempdir().unwrap();
    let places = Places::new(Default::default(), folder.path(), folder.path());
    let subjects =
        |line: &str| analyse(line, &places).actions.into_iter().map(|action| action.subject);
    let is_unknown = |subject: &Subject| matches!(subject, Subject::Unknown(_));
    let is_touch =
        |subject: &Subject| matches!(subject, Subject::Command { line, .. } if line == "touch x");
    for line in [
        "true # a \\\ntouch x",
        "echo \\\\\ntouch x",
        "a=$ \n\ntouch x",
        "a=$ touch x",
        "ls a | cat b | head c\ntouch x 2>/dev/null",
        "cat < \n\ntouch x",
        "sh -c 'true # a \\\ntouch x'",
        "cat <<'E'\na\\\nE\ntouch x\nE",
    ] {
        assert!(
            subjects(line).any(|subject| is_unknown(&subject) || is_touch(&subject)),
            "{line:?}"
        );
    }
    for line in [
        "touch \\\nx # a",
        "a= b=(1\n2) c=\"$a $b\n$c\"; cat \"5$\" a$b'c' <<< $a\ntouch x",
        "if true\nthen touch x\nfi >y\nexport a=1\necho [a] {} a\\ b\nls",
        "# a\ntouch \\\nx",
        "cat <<'E' >y\nRUN a \\\n  b\nE\ntouch x",
        "cat \\\n<<-E | cat\n\ta \\\nb\n\tE\ntouch x",
        "touch x; cat <<E\nE",
        "touch x; git commit -m \"$(cat <<'EOF'\nñ # a\n\nb\nEOF\n)\"",
    ] {
        assert!(subjects(line).any(|subject| is_touch(&subject)), "{line:?}");
        assert!(!subjects(line).any(|subject| is_unknown(&subject)), "{line:?}");
    }
}
