//! The flags of `gremio eval`, and what they come to.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use gremio_catalog::Places;
use gremio_eval::report::PassCriteria;
use gremio_eval::suite::Kind;
use gremio_eval::{Design, Harness, Limits, Settings, SubjectForm};

use crate::failure::Result;

#[derive(clap::Args)]
pub struct Comparing {
    /// Score triggers by the matcher alone, with no model, and leave out the rest
    #[arg(long, conflicts_with_all = ["harness", "model", "compare"])]
    offline: bool,
    /// Run only these kinds of suite
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KIND")]
    only: Vec<Only>,
    /// Run only the cases with these ids
    #[arg(long, value_delimiter = ',', value_name = "ID")]
    case: Vec<String>,
    /// The times that each case runs [default: 3 for triggers, 1 for the rest]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=10_000))]
    runs: Option<u16>,
    /// Also run tasks and reviews with the same text in these forms [default: without]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "FORM")]
    compare: Vec<Form>,
    /// Also run the skill or agent as git has it at this revision
    #[arg(long, value_name = "REVISION")]
    against: Option<String>,
    /// Run on an agent that speaks ACP, such as `opencode`. Repeat it to compare; `gremio` is
    /// gremio
    #[arg(long, value_name = "COMMAND")]
    harness: Vec<String>,
    /// The model that judges assertions in prose [default: the first model]
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub judge_model: Option<String>,
    /// A PASS/FAIL agent that judges them
    #[arg(long, value_name = "NAME")]
    judge_agent: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    Triggers,
    Tasks,
    Reviews,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    Without,
    Skill,
    Subagent,
    Reference,
    AgentsMd,
    Doc,
    All,
    None,
}

impl Comparing {
    pub fn design(&self, running: &Running, places: &Places) -> Result<Design> {
        let forms = [
            (Form::Without, SubjectForm::Without),
            (Form::Skill, SubjectForm::Skill),
            (Form::Subagent, SubjectForm::Subagent),
            (Form::Reference, SubjectForm::Reference),
            (Form::AgentsMd, SubjectForm::AgentsMd),
            (Form::Doc, SubjectForm::Doc),
        ];
        let chosen = forms
            .into_iter()
            .filter(|(form, _)| self.compare.contains(form) || self.compare.contains(&Form::All))
            .map(|(_, subject_form)| subject_form);
        let harnesses = self.harness.iter().map(|line| Harness::parse(line, places));
        let kind = |only: &Only| match only {
            Only::Triggers => Kind::Triggers,
            Only::Tasks => Kind::Tasks,
            Only::Reviews => Kind::Reviews,
        };
        Ok(Design {
            forms: (!self.compare.is_empty()).then(|| chosen.collect()),
            revision: self.against.clone(),
            models: running.model.clone(),
            harnesses: harnesses.collect::<gremio_eval::Result<_>>()?,
            runs: self.runs.map(usize::from),
            offline: self.offline,
            kinds: self.only.iter().map(kind).collect(),
            cases: self.case.clone(),
            judge_agent: self.judge_agent.clone(),
        })
    }
}

#[derive(clap::Args)]
pub struct Running {
    /// See `gremio models`. Repeat it to compare models
    #[arg(long, short, value_name = "PROVIDER/MODEL")]
    model: Vec<String>,
    /// Trials at once [default: 4, or 1 for the embedded model]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=64))]
    jobs: Option<u16>,
    /// Send no more requests once the run has cost this many US dollars
    #[arg(long, value_name = "USD", value_parser = amount)]
    max_cost: Option<f64>,
    /// Send no more requests once the run has used this many tokens
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// The most requests a minute, over all trials
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    rate: Option<u64>,
    /// The longest that one trial may take
    #[arg(long, value_name = "SECONDS", default_value = "1800")]
    #[arg(value_parser = value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// Let the agent's commands and fetches use the network
    #[arg(long)]
    network: bool,
    /// Trust the project, for this once
    #[arg(long)]
    pub trust: bool,
}

impl Running {
    pub fn settings(&self, models_are_own: bool) -> Settings {
        Settings {
            model: self.model.first().filter(|_| models_are_own).cloned(),
            judge_model: None,
            jobs: self.jobs.map(usize::from),
            timeout: Duration::from_secs(self.timeout),
            limits: Limits {
                max_cost: self.max_cost,
                max_tokens: self.max_tokens,
                requests_per_minute: self.rate,
            },
            network: self.network,
            trusts_all: self.trust,
        }
    }
}

#[derive(clap::Args)]
pub struct Reporting {
    /// The folder for results and reports [default: in gremio's data folder]
    #[arg(long, value_name = "FOLDER")]
    pub out: Option<PathBuf>,
    /// The lowest rate that passes, as 0.9 or 90% [default: the suite's, or 80%]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    threshold: Option<f64>,
    /// Fail on a regression against this file [default: the baseline.json beside each suite]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How far a pass rate may fall below its baseline [default: 5%, and 0 offline]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    tolerance: Option<f64>,
    /// Keep these scores as the baseline [default: beside each suite]
    #[arg(long, value_name = "FILE", num_args = 0..=1, value_parser = file)]
    pub save_baseline: Option<Option<PathBuf>>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Also write the JUnit XML here
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write the page here
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Show no progress
    #[arg(long, short)]
    pub quiet: bool,
}

impl Reporting {
    pub fn criteria(&self) -> PassCriteria {
        let threshold = self.threshold;
        let tolerance = self.tolerance;
        let baseline = self.baseline.clone();
        PassCriteria {
            threshold,
            tolerance,
            baseline,
            ignores_baseline: self.save_baseline.is_some(),
        }
    }
}

/// Accepts only what looks like a file, so that the PATH which follows the flag is not taken for
/// its value.
fn file(written: &str) -> std::result::Result<PathBuf, &'static str> {
    let path =
        Some(PathBuf::from(written)).filter(|path| path.extension().is_some() && !path.is_dir());
    path.ok_or("name a file such as baseline.json, or put the skill or folder before this flag")
}

fn amount(written: &str) -> std::result::Result<f64, &'static str> {
    let number = written.trim().trim_start_matches('$').replace(',', ".").parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("write a number that is 0 or more")
}

fn rate(written: &str) -> std::result::Result<f64, &'static str> {
    let share = written
        .trim()
        .strip_suffix('%')
        .map_or(amount(written), |percent| Ok(amount(percent)? / 100.0));
    share
        .ok()
        .filter(|share| *share <= 1.0)
        .ok_or("write a share from 0 to 1, or a percentage such as 90%")
}
