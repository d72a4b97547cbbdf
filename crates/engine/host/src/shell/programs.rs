//! What is known of common programs: which only read, which write their operands, and which need
//! the network.

use std::ops::Range;
use std::path::Path;

use super::parse::Word;

const READERS: &str = "ls cat head tail wc grep egrep fgrep echo printf pwd cd which whoami id \
    uname stat du df file diff cmp \
    basename dirname realpath readlink cut tr nl tac seq sleep true false test [ jq sha256sum \
    sha1sum md5sum printenv";
const GIT_READERS: &str = "status diff log show blame ls-files ls-tree rev-parse rev-list \
    merge-base describe shortlog cat-file grep";
const HARMLESS_VARIABLES: &str = "CI LANG LC_ALL TZ TERM NO_COLOR FORCE_COLOR NODE_ENV RUST_LOG \
    RUST_BACKTRACE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE";

/// Programs, and the subcommands of each that go online; none listed means all.
const ONLINE: &[(&str, &str)] = &[
    ("curl wget ssh scp sftp gh glab ping dig nslookup uvx", ""),
    ("aws gcloud gsutil az kubectl twine", ""),
    ("git", "clone fetch pull push ls-remote"),
    ("npm pnpm yarn bun", "install i ci add update upgrade view info publish audit outdated"),
    ("pip pip3 pipx", "install download"),
    ("uv poetry", "add sync lock install pip publish"),
    ("cargo", "add fetch update install search info publish"),
    ("go", "get install"),
    ("gem bundle composer", "install update require push"),
];

pub(super) fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// A wrong yes would let a change escape undo, so this errs towards no.
pub(super) fn only_reads(program: &str, arguments: &[&str]) -> bool {
    let has = |starts: &[&str]| {
        arguments.iter().any(|argument| starts.iter().any(|start| argument.starts_with(start)))
    };
    match program {
        "git" => {
            arguments.first().is_some_and(|argument| among(GIT_READERS, argument))
                && !has(&["--output", "-O", "--open", "--ext-diff"])
        }
        "find" => !has(&["-delete", "-exec", "-ok", "-fprint", "-fls"]),
        "rg" => !has(&["--pre", "--hostname-bin"]),
        "file" => !has(&["-C", "--compile"]),
        _ => among(READERS, program),
    }
}

pub(super) fn sweeps(program: &str, arguments: &[&str]) -> bool {
    let recurses = |argument: &&str| {
        *argument == "--recursive"
            || (argument.starts_with('-')
                && !argument.starts_with("--")
                && argument.contains(['r', 'R']))
    };
    program == "rg" || (among("grep egrep fgrep diff", program) && arguments.iter().any(recurses))
}

pub(super) fn prints_no_file(program: &str) -> bool {
    among("echo printf export test [", program)
}

pub(super) fn lists_variables(program: &str, arguments: &[&str]) -> bool {
    let has_only_options = arguments.iter().all(|argument| argument.starts_with('-'));
    match program {
        "printenv" => true,
        "env" | "export" | "declare" => has_only_options,
        "set" => arguments.is_empty(),
        _ => false,
    }
}

pub(super) fn is_harmless_assignment(assignment: &str) -> bool {
    among(HARMLESS_VARIABLES, assignment.split('=').next().unwrap_or_default())
}

pub(super) fn needs_network(program: &str, arguments: &[&str]) -> bool {
    let local =
        arguments.iter().any(|argument| ["--version", "--help", "--offline"].contains(argument));
    let subcommand = arguments.iter().find(|argument| !argument.starts_with('-')).unwrap_or(&"");
    let names_remote = program != "git"
        || *subcommand != "clone"
        || arguments.iter().any(|argument| argument.contains(':'));
    let online = |(programs, subcommands): &(&str, &str)| {
        among(programs, program) && (subcommands.is_empty() || among(subcommands, subcommand))
    };
    !local && names_remote && ONLINE.iter().any(online)
}

/// What a program does to the operands that it changes.
pub(super) enum Effect {
    Writes,
    Replaces,
    MakesFolder,
}

pub(super) fn effect(program: &str, arguments: &[&str]) -> Effect {
    match program {
        "rm" | "rmdir" | "mv" | "unlink" | "sed" | "ln" | "install" => Effect::Replaces,
        "git" if arguments.contains(&"remove") => Effect::Replaces,
        "git" => Effect::MakesFolder,
        "mkdir" if arguments.contains(&"-p") => Effect::MakesFolder,
        _ => Effect::Writes,
    }
}

/// The folder that a git command makes or removes, if it is written as one that may lie outside
/// the project.
pub(super) fn checkout_named<'a>(program: &str, arguments: &'a [Word]) -> Option<&'a Word> {
    let is_far = |word: &&Word| word.text.starts_with('/') || word.text.starts_with("../");
    let mut operands = arguments.iter().filter(|word| !word.text.starts_with('-'));
    match (program, operands.next()?.text.as_str(), operands.next()?.text.as_str()) {
        ("git", "worktree", "add" | "remove") => operands.find(is_far),
        ("git", "clone", _) => operands
            .next_back()
            .filter(is_far)
            .filter(|word| !Path::new(&word.text).join(".git").exists()),
        _ => None,
    }
}

/// `git -C app push` is a `git push`.
pub(super) fn without_leading_options<'a>(program: &str, mut arguments: &'a [Word]) -> &'a [Word] {
    while let ("git", [option, rest @ ..]) = (program, arguments)
        && option.text.starts_with('-')
    {
        let valued = ["-C", "-c", "--git-dir", "--work-tree"].contains(&option.text.as_str());
        arguments = rest.get(usize::from(valued)..).unwrap_or_default();
    }
    arguments
}

/// Which of a program's `count` operands it may read, and which it changes.
pub(super) fn file_operands(
    program: &str,
    arguments: &[&str],
    count: usize,
) -> (Range<usize>, Range<usize>) {
    let all = 0..count;
    let none = 0..0;
    let after_first = count.min(1)..count;
    let in_place = arguments
        .iter()
        .any(|argument| argument.starts_with("-i") || argument.starts_with("--in-place"));
    match program {
        _ if prints_no_file(program) => (none.clone(), none),
        "rm" | "rmdir" | "mv" | "touch" | "mkdir" | "tee" | "unlink" | "shred" => (none, all),
        "chmod" | "chown" | "chgrp" => (none, after_first),
        "cp" | "ln" | "install" => (0..count.saturating_sub(1), count.saturating_sub(1)..count),
        "sed" if in_place => (none, after_first),
        // The first operand is a pattern or a program, as in `grep .env notes`, unless an option
        // gave it.
        "grep" | "egrep" | "rg" | "sed" | "awk"
            if !arguments
                .iter()
                .any(|argument| argument.starts_with("-e") || argument.starts_with("-f")) =>
        {
            (after_first, none)
        }
        _ => (all, none),
    }
}
