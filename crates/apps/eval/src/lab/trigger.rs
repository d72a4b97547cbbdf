//! A trigger's trial: does the query lead to the skill?

use std::sync::Arc;

use gremio_agent::Effort;
use gremio_catalog::{Catalog, Findable, Mode, Scope};
use gremio_host::Finder;
use gremio_search::Strength;
use gremio_sys::lock;

use super::attempt::{Attempt, Step};
use crate::experiment::MATCHER;
use crate::suite::{Case, Goal, Suite};
use crate::trial::{Graded, Status, Trial};

const MATCHES_LOOKED_AT: usize = 50;

fn graded(suite: &Suite, should: bool, taken: &[String], remark: &str) -> Graded {
    let name = suite.name();
    let not = if should { "" } else { "not " };
    let evidence = if taken.is_empty() {
        "nothing was taken".into()
    } else {
        format!("{} was taken", taken.join(" and "))
    };
    Graded::exact(
        &format!("`{name}` should {not}be taken"),
        (taken.iter().any(|it| it == name) == should, evidence + remark),
    )
}

impl Attempt<'_> {
    pub(super) async fn trigger(&mut self, should: bool) -> Step {
        self.converse(String::new()).await?;
        if let Some(choice) =
            self.scene.tap.choice.as_ref().filter(|_| self.arm.variant.harness.is_none())
        {
            let made = std::mem::take(&mut *lock(&choice.made));
            // With no request and no skill, the turn failed before any choice.
            if let (Some(cause), None, true) =
                (&self.work.failure, &made.reply, made.taken.is_empty())
            {
                return Err(cause.clone());
            }
            made.reply.inspect(|reply| self.scene.see_reply(reply, &mut self.work));
            made.taken.into_iter().for_each(|name| self.work.take(Some(name)));
        }
        self.trial.taken = self.work.taken.clone();
        self.trial.checks.push(graded(self.suite, should, &self.trial.taken, ""));
        Ok(())
    }
}

/// Scores by words and scores by meaning are not each other's baseline, so they have two names.
pub(super) fn matcher_name(finder: &Finder, suite: &Suite) -> String {
    let found = finder.search(&suite.catalog, suite.name(), Effort::Thorough, 1, &|_, _| {});
    format!("{MATCHER}{}", if found.model.is_some() { " with meaning" } else { "" })
}

/// The matcher takes its best match, if that is strong enough to be pointed out to a model.
pub(super) fn offline(
    finder: &Finder,
    catalog: &Arc<Catalog>,
    suite: &Suite,
    case: &Case,
) -> Trial {
    let should = matches!(case.goal, Goal::Trigger { should: true });
    let found = finder.search(
        catalog,
        &case.messages.join("\n"),
        Effort::Thorough,
        MATCHES_LOOKED_AT,
        &|_, _| {},
    );
    let is_offered = |entry: &Findable| match entry {
        Findable::Skill(skill) => skill.model_invocable,
        Findable::Agent(it) => {
            it.name == suite.name()
                || (it.model_invocable
                    && it.mode != Mode::Primary
                    && it.origin.scope != Scope::Builtin)
        }
    };
    let entries = found.matches.iter().filter_map(|found| {
        Some((catalog.entry(found.item).filter(is_offered)?.name(), found.strength))
    });
    let ranked: Vec<(&str, Strength)> = entries.collect();
    let taken = Vec::from_iter(
        ranked.first().filter(|it| it.1 > Strength::Weak).map(|it| it.0.to_string()),
    );
    let by = found.model.as_deref().unwrap_or("words");
    let remark = match ranked.iter().position(|it| it.0 == suite.name()) {
        Some(0) if taken.is_empty() => {
            format!("; by {by}, `{}` ranks first but is a weak match", suite.name())
        }
        Some(0) => format!(", by {by}"),
        Some(rank) => format!("; by {by}, `{}` ranks {}", suite.name(), rank + 1),
        None => format!("; by {by}, `{}` is no match", suite.name()),
    };
    let check = graded(suite, should, &taken, &remark);
    Trial {
        status: if check.passed { Status::Passed } else { Status::Failed },
        checks: vec![check],
        taken,
        ..Trial::default()
    }
}
