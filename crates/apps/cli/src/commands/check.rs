//! `gremio check`

use std::collections::BTreeSet;
use std::path::PathBuf;

use gremio_catalog::{Dialect, Places, Severity, near_misses};
use gremio_check::{Code, Finding, Options, Report};
use serde_json::json;

use crate::annotations::{self, Annotation};
use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// Projects, folders of skills or agents, or files [default: this project's definitions]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check your own definitions too, and your organisation's
    #[arg(long)]
    user: bool,
    /// Reject every skill that the agentskills.io reference validator rejects
    #[arg(long)]
    strict: bool,
    /// Also report what breaks in this harness; may be repeated
    #[arg(long = "for", value_name = "HARNESS", value_delimiter = ',')]
    harnesses: Vec<Dialect>,
    /// Make the safe repairs, and report what is left
    #[arg(long)]
    fix: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    fail_on_warnings: bool,
    /// How to print the problems
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print one JSON object
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print the page of a code, or with no code list them all
    #[arg(long, value_name = "CODE", num_args = 0..=1, default_missing_value = "")]
    explain: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// One line for each problem
    Short,
    /// The same as --json
    Json,
    Sarif,
    /// GitHub Actions annotations
    Github,
}

pub fn run(arguments: &Arguments) -> Result {
    let format = if arguments.json { Format::Json } else { arguments.format };
    if let Some(code) = &arguments.explain {
        return explain(code, format);
    }
    let places = setup::places()?;
    let Arguments { user, strict, fix, .. } = arguments;
    let harnesses = arguments.harnesses.clone();
    let options = Options { user: *user, strict: *strict, fix: *fix, harnesses };
    let report =
        gremio_check::check(&places, &arguments.paths, &options).map_err(Failure::usage)?;
    print(&report, format, &places);
    if let Some(error) = report.settings_error {
        return Err(Failure::usage(error));
    }
    let fails =
        |finding: &Finding| finding.severity == Severity::Error || arguments.fail_on_warnings;
    Ok(if report.problems.iter().any(fails) { Exit::Fail } else { Exit::Done })
}

fn print(report: &Report, format: Format, places: &Places) {
    let annotated = || report.problems.iter().map(|problem| annotation(problem, places));
    match format {
        Format::Json => return screen::json(report),
        Format::Text => screen::print(&report.drawn(places)),
        Format::Short => screen::print(
            &report.problems.iter().map(|problem| problem.brief(places)).collect::<String>(),
        ),
        Format::Github => screen::print(
            &annotated().map(|annotation| annotation.for_github() + "\n").collect::<String>(),
        ),
        Format::Sarif => {
            let codes: BTreeSet<&str> =
                report.problems.iter().map(|problem| problem.code).collect();
            let rule = |code: &Code| {
                let help = json!({"text": code.details, "markdown": code.page()});
                json!({"id": code.name, "shortDescription": {"text": code.summary}, "help": help})
            };
            let rules = codes.into_iter().filter_map(Code::named).map(rule).collect();
            screen::json(&annotations::sarif(&annotated().collect::<Vec<_>>(), rules, true));
        }
    }
    screen::note(&summary(report));
}

fn annotation<'a>(finding: &'a Finding, places: &Places) -> Annotation<'a> {
    Annotation {
        file: finding
            .path
            .strip_prefix(&places.root)
            .unwrap_or(&finding.path)
            .display()
            .to_string(),
        lines: (finding.line, finding.end.line),
        columns: Some((finding.column, finding.end.column)),
        severity: finding.severity,
        rule: finding.code,
        message: &finding.message,
    }
}

fn summary(report: &Report) -> String {
    let errors =
        report.problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    let warnings = report.problems.len() - errors;
    let files = screen::count(report.checked, "file");
    let mut text = if report.problems.is_empty() {
        format!("No problems in {files}.")
    } else {
        let errors = screen::count(errors, "error");
        let warnings = screen::count(warnings, "warning");
        format!("{errors} and {warnings} in {files}. `gremio check --explain CODE` says more.")
    };
    if !report.fixed.is_empty() {
        text += &format!(" Repaired {}.", screen::count(report.fixed.len(), "file"));
    }
    match report.problems.iter().filter(|problem| problem.fixable).count() {
        0 => text,
        fixable => format!("{text} `--fix` repairs {fixable}."),
    }
}

fn explain(name: &str, format: Format) -> Result {
    let unknown = || {
        let near = near_misses(Code::all().iter().map(|code| code.name), name);
        let fix = near.first().map(|near| format!("did you mean `{near}`?"));
        let fix = fix.unwrap_or("`gremio check --explain` lists them".into());
        Failure::usage(format!("`{name}` is not a code; {fix}"))
    };
    let codes = match name {
        "" => Code::all(),
        _ => std::slice::from_ref(Code::named(name).ok_or_else(unknown)?),
    };
    let row = |code: &Code| [code.name, code.level, code.summary].map(String::from).into();
    match (format, codes) {
        (Format::Json, _) => screen::json(&json!({"codes": codes})),
        (_, [code]) => screen::print(&code.page()),
        _ => screen::table(&["CODE", "DEFAULT", "FINDS"], codes.iter().map(row).collect()),
    }
    Ok(Exit::Done)
}
