//! Programs whose job is to run another.

use super::parse::Word;

pub(super) enum Wrapped<'a> {
    Nothing,
    /// The wrapper adds no power, so a rule about the inner command is about the whole.
    Transparent(&'a [Word]),
    /// Both the wrapper and these must be allowed.
    Commands(Vec<&'a [Word]>),
    Line(String),
    /// It runs something that cannot be seen from here.
    Unknown,
}

/// Each wrapper, its options that take a value, its operands before the command, and whether it is
/// transparent.
const WRAPPERS: &[(&str, &str, usize, bool)] = &[
    ("timeout", "-s -k --signal --kill-after", 1, true),
    ("!", "", 0, true),
    ("time", "-f -o", 0, true),
    ("nice", "-n --adjustment", 0, true),
    ("nohup", "", 0, true),
    ("stdbuf", "-i -o -e", 0, true),
    ("command", "", 0, true),
    ("builtin", "", 0, true),
    ("noglob", "", 0, true),
    ("exec", "-a", 0, true),
    ("xargs", "-I -n -P -d -L -s -a -E", 0, false),
    ("env", "-u -C --unset --chdir", 0, false),
    ("sudo", "-u -g -h -p -C -D -R -T", 0, false),
    ("doas", "-u -C", 0, false),
    ("setsid", "", 0, false),
    ("coproc", "", 0, false),
    ("ionice", "-c -n", 0, false),
    ("flock", "-w -E", 1, false),
    ("busybox", "", 0, false),
    ("watch", "-n --interval", 0, false),
];

pub(super) fn unwrap<'a>(program: &str, arguments: &'a [Word]) -> Wrapped<'a> {
    let has = |option: &str| arguments.first().is_some_and(|word| word.text == option);
    match program {
        "sh" | "bash" | "zsh" | "dash" | "ksh" => return shell(arguments),
        "eval" => return line(arguments),
        "trap" => return line(arguments.get(..1).unwrap_or_default()),
        "alias" if !arguments.is_empty() => return Wrapped::Unknown,
        "command" if has("-v") || has("-V") => return Wrapped::Nothing,
        "env" if arguments.iter().any(|word| word.text.starts_with("-S")) => {
            return Wrapped::Unknown;
        }
        "find" => {
            let starts =
                |word: &Word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.text.as_str());
            let ends = |word: &Word| [";", "+"].contains(&word.text.as_str());
            let commands: Vec<_> = arguments
                .split(starts)
                .skip(1)
                .filter_map(|rest| rest.split(ends).next())
                .collect();
            return if commands.is_empty() {
                Wrapped::Nothing
            } else {
                Wrapped::Commands(commands)
            };
        }
        _ => {}
    }
    let Some((_, valued, operands, transparent)) =
        WRAPPERS.iter().find(|(name, ..)| *name == program)
    else {
        return Wrapped::Nothing;
    };
    let mut start = 0;
    while let Some(word) = arguments
        .get(start)
        .filter(|word| word.text.starts_with('-') || (!transparent && word.text.contains('=')))
    {
        start += 1 + usize::from(valued.split(' ').any(|option| option == word.text));
    }
    match arguments.get(start + operands..).unwrap_or_default() {
        [] => Wrapped::Nothing,
        [option, rest @ ..] if program == "flock" && option.text == "-c" => line(rest),
        inner if program == "watch" => line(inner),
        inner if *transparent || (program == "xargs" && start == 0) => Wrapped::Transparent(inner),
        inner => Wrapped::Commands(vec![inner]),
    }
}

fn shell(arguments: &[Word]) -> Wrapped<'_> {
    let is_option = |word: &&Word| word.text.starts_with(['-', '+']) || word.text == "pipefail";
    let takes_line = arguments.iter().take_while(is_option).any(|argument| {
        argument.text.starts_with('-')
            && !argument.text.starts_with("--")
            && argument.text.contains('c')
    });
    match arguments.iter().position(|word| !is_option(&word)) {
        Some(at) if takes_line => line(&arguments[at..=at]),
        Some(_) => Wrapped::Nothing,
        None if arguments.iter().any(|word| word.text == "--version") => Wrapped::Nothing,
        // It runs whatever is piped in.
        None => Wrapped::Unknown,
    }
}

fn line(words: &[Word]) -> Wrapped<'_> {
    if words.iter().all(|word| word.is_literal) {
        Wrapped::Line(super::joined(words))
    } else {
        Wrapped::Unknown
    }
}
