//! `gremio publish`

use gremio_catalog::Scope;
use gremio_market::{Bump, Kind, Market, Release, Source};

use super::options::Consent;
use super::{consent, preview};
use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

const NO_REPOSITORY: &str = "`--to` is neither a git repository nor a marketplace's name; \
    `git init --bare PATH` makes an empty one";

#[derive(clap::Args)]
pub struct Arguments {
    /// A skill or an agent, by its name or its folder
    #[arg(required_unless_present_any = ["skill", "agent"])]
    #[arg(conflicts_with_all = ["skill", "agent"])]
    name: Option<String>,
    /// The skill of this name, if an agent has it too
    #[arg(long, value_name = "NAME", conflicts_with = "agent")]
    skill: Option<String>,
    /// The agent of this name
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// A git repository, which may be empty, or a marketplace's name [default: your only
    /// marketplace]
    #[arg(long, value_name = "URL")]
    to: Option<String>,
    /// A version, or `patch`, `minor` or `major` [default: the next]
    #[arg(long)]
    version: Option<Bump>,
    /// Leave the change on a branch, for review [default: publish/NAME-VERSION]
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    branch: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = setup::catalog(setup::places()?, false);
    let consent = &arguments.consent;
    let market = Market::new(&catalog)?;
    let places = &catalog.places;
    // A cloned project's settings must not choose where the user's files go.
    let own: Vec<_> = market
        .settings
        .marketplaces
        .iter()
        .filter(|marketplace| marketplace.scope != Scope::Project)
        .collect();
    let to = match (&arguments.to, &own[..]) {
        (Some(to), _) if market.settings.marketplace(to).is_none() => {
            Source::parse(to, &places.cwd, places).map_err(|_| Failure::usage(NO_REPOSITORY))?
        }
        (Some(name), _) => market.source(name)?,
        (None, [only]) => market.source(&only.name)?,
        (None, _) => {
            return Err(Failure::usage(
                "say where, with `--to URL`: a git repository, which may be empty",
            ));
        }
    };
    let named = [
        (None, &arguments.name),
        (Some(Kind::Skill), &arguments.skill),
        (Some(Kind::Agent), &arguments.agent),
    ];
    let (kind, name) = named
        .into_iter()
        .find_map(|(kind, name)| Some((kind, name.as_deref()?)))
        .unwrap_or_default();
    let bump = arguments.version.clone().unwrap_or_default();
    let mut release = market.plan_publish(kind, name, &to, bump, arguments.branch.as_deref())?;
    for artifact in release.artifacts.iter().filter(|artifact| artifact.is_new && !consent.json) {
        let follows = artifact
            .follows
            .iter()
            .map(|(version, by)| format!(", after {version} by {}", preview::flat(by)));
        screen::line(&format!(
            "{} {} {}{}\n{}",
            artifact.kind,
            artifact.name,
            artifact.version,
            follows.collect::<String>(),
            preview::of_review(&artifact.review, Vec::new())
        ));
    }
    release.warnings.iter().for_each(|warning| screen::note(&format!("warning: {warning}")));
    if release.has_news() && !consent.dry_run {
        if !consent.yes && consent::can_ask(consent) {
            consent::confirm(&format!("Publish to {}?", release.marketplace))?;
        }
        release.send()?;
    }
    if consent.json {
        screen::json(&release)
    } else {
        summarise(&release)
    }
    Ok(Exit::Done)
}

fn summarise(release: &Release) {
    for artifact in &release.artifacts {
        let what = format!("the {} `{}` {}", artifact.kind, artifact.name, artifact.version);
        screen::line(&match (artifact.is_new, &release.commit, &release.branch) {
            (false, ..) => format!("The marketplace already has {what}."),
            (true, None, _) => format!("Would publish {what}."),
            (true, _, Some(branch)) => format!("Left {what} for review, on the branch {branch}."),
            (true, _, None) => format!("Published {what}."),
        });
    }
    if let Some(last) = release.artifacts.last().filter(|_| release.commit.is_some()) {
        let when = if release.branch.is_some() { "Once that is merged, others" } else { "Others" };
        screen::line(&format!(
            "{when} get it with: gremio add {} --{} {}",
            release.marketplace, last.kind, last.name
        ));
    }
}
