//! A trigger's trial: does the query lead to the skill?

use std::sync::Arc;

use gremio_agent::Effort;
use gremio_catalog::{Catalog, Findable, Mode, Scope};
use gremio_host::Finder;
use gremio_search::Strength;

use super::attempt::Attempt;
use crate::error::TrialError;
use crate::experiment::MATCHER;
use crate::suite::{Case, Suite};
use crate::trial::{CheckOutcome, GradedCheck, Status, Trial};

const MATCHES_LOOKED_AT: usize = 50;

/// The one check of a trigger. `remark` is added to its evidence.
fn grade(suite: &Suite, should_trigger: bool, taken: &[String], remark: &str) -> GradedCheck {
    let name = suite.name();
    let not = if should_trigger { "" } else { "not " };
    let evidence = if taken.is_empty() {
        "nothing was taken".into()
    } else {
        format!("{} was taken", taken.join(" and "))
    };
    let did_trigger = taken.iter().any(|taken| taken == name);
    let outcome = CheckOutcome::new(did_trigger == should_trigger, evidence + remark);
    GradedCheck::exact(&format!("`{name}` should {not}be taken"), outcome)
}

impl Attempt<'_> {
    pub(super) async fn run_trigger(&mut self, should_trigger: bool) -> Result<(), TrialError> {
        self.converse(String::new()).await?;
        // In gremio's own thread, the watch held back the reply that made the choice.
        if self.variant.harness.is_none()
            && let Some(watch) = &self.context.meter.trigger_watch
        {
            let choice = watch.take_choice();
            if let Some(reply) = &choice.reply {
                self.context.record_reply(reply, &mut self.work);
            } else if choice.taken.is_empty()
                && let Some(failure) = &self.work.failure
            {
                return Err(TrialError::NoChoice { failure: failure.clone() });
            }
            for name in &choice.taken {
                self.work.record_taken(name);
            }
        }
        self.trial.taken = self.work.taken.clone();
        self.trial.checks.push(grade(self.suite, should_trigger, &self.trial.taken, ""));
        Ok(())
    }
}
/// Scores by words and scores by meaning are not each other's baseline, so they have two names.
pub(super) fn matcher_name(finder: &Finder, suite: &Suite) -> String {
    let found = finder.search(&suite.catalog, suite.name(), Effort::Thorough, 1, &|_, _| {});
    format!("{MATCHER}{}", if found.model.is_some() { " with meaning" } else { "" })
}

/// The matcher takes its best match, if that is strong enough to be pointed out to a model.
pub(super) fn offline_trial(
    finder: &Finder,
    catalog: &Arc<Catalog>,
    suite: &Suite,
    case: &Case,
) -> Trial {
    let name = suite.name();
    let query = case.messages.join("\n");
    let found = finder.search(catalog, &query, Effort::Thorough, MATCHES_LOOKED_AT, &|_, _| {});
    let mut ranked: Vec<(&str, Strength)> = Vec::new();
    for candidate in &found.matches {
        if let Some(findable) = catalog.entry(candidate.item)
            && is_offered(&findable, name)
        {
            ranked.push((findable.name(), candidate.strength));
        }
    }
    let taken = match ranked.first() {
        Some((best, strength)) if *strength > Strength::Weak => vec![best.to_string()],
        _ => Vec::new(),
    };
    let method = found.model.as_deref().unwrap_or("words");
    let remark = match ranked.iter().position(|(ranked_name, _)| *ranked_name == name) {
        Some(0) if taken.is_empty() => {
            format!("; by {method}, `{name}` ranks first but is a weak match")
        }
        Some(0) => format!(", by {method}"),
        Some(position) => format!("; by {method}, `{name}` ranks {}", position + 1),
        None => format!("; by {method}, `{name}` is no match"),
    };
    let check = grade(suite, case.should_trigger() == Some(true), &taken, &remark);
    Trial {
        status: if check.passed { Status::Passed } else { Status::Failed },
        checks: vec![check],
        taken,
        ..Trial::default()
    }
}

/// Whether a model could choose this skill or agent. An agent under test always counts.
fn is_offered(findable: &Findable, subject_name: &str) -> bool {
    match findable {
        Findable::Skill(skill) => skill.model_invocable,
        Findable::Agent(agent) if agent.name == subject_name => true,
        Findable::Agent(agent) => {
            agent.model_invocable
                && agent.mode != Mode::Primary
                && agent.origin.scope != Scope::Builtin
        }
    }
}
