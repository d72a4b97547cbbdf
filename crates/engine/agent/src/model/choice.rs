//! Settles which model a turn runs on.

use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Agent, Catalog, Origin, Skill};

use crate::{Host, HostError, Model};

/// What has a say in a turn's model, when the person has not chosen one.
pub struct ModelRequest<'a> {
    pub agent: &'a Agent,
    /// The skill that is being run. Its model outranks the agent's.
    pub skill: Option<&'a Skill>,
    /// The name in a `task` call, which outranks both.
    pub asked: Option<&'a str>,
}

/// An agent names a model that cannot be reached, and that no other may stand in for.
#[derive(Debug, thiserror::Error)]
#[error(
    "`{agent}` is set to run on `{model}`, but {source}. No other model is used in its place; map \
     the name in gremio.toml, with \"{model}\" = \"PROVIDER/MODEL\" under [models]"
)]
pub struct UnreachableModel {
    pub agent: String,
    pub model: String,
    pub source: HostError,
}

/// A model's name, and the file that holds it.
struct Candidate<'a> {
    name: &'a str,
    origin: Option<&'a Origin>,
}

/// Why a candidate is not used.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    Unknown,
    Hosted,
    Untrusted,
}

impl ModelRequest<'_> {
    /// Picks the first model that can be reached, or else the caller's, and returns it with what a
    /// person should know. An agent that is pinned to a local model runs on no hosted one: this
    /// fails instead.
    pub fn choose(
        &self,
        host: &dyn Host,
        catalog: &Catalog,
        caller: &Model,
    ) -> Result<(Model, Option<String>), UnreachableModel> {
        let reach = |name: &str| {
            host.model(name, caller).map_err(|source| UnreachableModel {
                agent: self.agent.name.clone(),
                model: name.into(),
                source,
            })
        };
        let stays_local = match self.agent.models.first() {
            Some(name) => reach(name)?.is_some_and(|model| model.is_local()),
            None => false,
        };
        let mut first_passed_over = None;
        for candidate in self.candidates() {
            let obstacle = match reach(candidate.name)? {
                None => Obstacle::Unknown,
                Some(model) if stays_local && !model.is_local() => Obstacle::Hosted,
                Some(model)
                    if model.is_hosted_apart_from(caller) && candidate.waits_for_trust(catalog) =>
                {
                    Obstacle::Untrusted
                }
                Some(model) => {
                    // A list of models is there so that some may be missing.
                    first_passed_over.take_if(|(_, obstacle)| *obstacle == Obstacle::Unknown);
                    return Ok(self.with_warning(model, first_passed_over));
                }
            };
            first_passed_over.get_or_insert((candidate.name, obstacle));
        }
        Ok(self.with_warning(caller.clone(), first_passed_over))
    }

    /// The names to try, in order.
    fn candidates(&self) -> Vec<Candidate<'_>> {
        let mut candidates = Vec::new();
        if let Some(name) = self.asked {
            candidates.push(Candidate { name, origin: None });
        }
        if let Some(skill) = self.skill
            && let Some(name) = &skill.model
        {
            candidates.push(Candidate { name, origin: Some(&skill.origin) });
        }
        for name in &self.agent.models {
            candidates.push(Candidate { name, origin: self.agent.models_origin.as_ref() });
        }
        candidates.retain(|candidate| candidate.name != "inherit");
        candidates
    }

    fn with_warning(
        &self,
        model: Model,
        passed_over: Option<(&str, Obstacle)>,
    ) -> (Model, Option<String>) {
        let warning = passed_over.map(|(name, obstacle)| {
            let agent = &self.agent.name;
            format!("the model `{name}` for `{agent}` {}. It runs on {}", obstacle.text(), model.id)
        });
        (model, warning)
    }
}

impl Candidate<'_> {
    /// A name that the user has mapped is the user's choice, and needs no trust.
    fn waits_for_trust(&self, catalog: &Catalog) -> bool {
        let Some(origin) = self.origin else { return false };
        if catalog.settings.models.contains_key(&self.name.to_lowercase()) {
            return false;
        }
        TrustItem::to_use_model(origin, self.name, &catalog.places)
            .is_some_and(|item| !catalog.trust.covers(&item))
    }
}

impl Obstacle {
    fn text(self) -> &'static str {
        match self {
            Self::Unknown => "is unknown or has no key; map the name under [models] in gremio.toml",
            Self::Hosted => "is hosted, and the agent's file keeps it on a local model",
            Self::Untrusted => {
                "would send the thread to another provider, which waits for `gremio trust`"
            }
        }
    }
}
