//! Settles which model a turn runs on, and learns what its server makes of it.

use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Agent, Catalog, Origin, Skill};
use gremio_llm::{Preparation, Service, Sink};
use tokio_util::sync::CancellationToken;

use crate::thread::Shared;
use crate::{Host, Model, ThreadId, Update};

const UNREACHABLE: &str = "is unknown or has no key; map the name under [models] in gremio.toml";

/// What has a say in a turn's model, when the person has not chosen one.
pub struct ModelRequest<'a> {
    pub agent: &'a Agent,
    /// The skill that is being run. Its model outranks the agent's.
    pub skill: Option<&'a Skill>,
    /// The name in a `task` call, which outranks both.
    pub asked: Option<&'a str>,
}

/// A model's name, and the file that holds it.
struct Named<'a> {
    name: &'a str,
    origin: Option<&'a Origin>,
}

impl ModelRequest<'_> {
    /// The first model that can be reached; failing that the caller's. It also returns what a person
    /// should know. An agent that is pinned to a local model runs on no hosted one: it fails instead.
    pub fn choose(
        &self,
        host: &dyn Host,
        catalog: &Catalog,
        caller: &Model,
    ) -> Result<(Model, Option<String>), String> {
        let agent = &self.agent.name;
        let reach = |name: &str| {
            host.model(name, caller).map_err(|why| {
                format!(
                    "`{agent}` is set to run on `{name}`, but {why}. No other model is used in its \
                     place; map the name in gremio.toml, with \"{name}\" = \"PROVIDER/MODEL\" under [models]"
                )
            })
        };
        let own = self.agent.models.first().map(|name| reach(name)).transpose()?;
        let stays_local = own.flatten().is_some_and(|model| model.is_local());
        let mut warning = None;
        for named in self.names() {
            let why = match reach(named.name)? {
                None => UNREACHABLE,
                Some(model) if stays_local && !model.is_local() => {
                    "is hosted, and the agent's file keeps it on a local model"
                }
                Some(model) if model.leaves(caller) && named.waits_for_trust(catalog) => {
                    "would send the thread to another provider, which waits for `gremio trust`"
                }
                Some(model) => {
                    // A list of models is there so that some may be missing.
                    let warning = warning.filter(|(_, why)| *why != UNREACHABLE);
                    return Ok(self.settled(model, warning));
                }
            };
            warning.get_or_insert((named.name, why));
        }
        Ok(self.settled(caller.clone(), warning))
    }

    fn names(&self) -> impl Iterator<Item = Named<'_>> {
        let asked = self.asked.map(|name| Named { name, origin: None });
        let of_skill = self.skill.and_then(|skill| {
            Some(Named { name: skill.model.as_ref()?, origin: Some(&skill.origin) })
        });
        let origin = self.agent.models_origin.as_ref();
        let of_agent = self.agent.models.iter().map(move |name| Named { name, origin });
        asked.into_iter().chain(of_skill).chain(of_agent).filter(|named| named.name != "inherit")
    }

    fn settled(&self, model: Model, passed_over: Option<(&str, &str)>) -> (Model, Option<String>) {
        let warning = passed_over.map(|(name, why)| {
            format!("the model `{name}` for `{}` {why}. It runs on {}", self.agent.name, model.id)
        });
        (model, warning)
    }
}

impl Named<'_> {
    /// A name that the user has mapped is the user's choice.
    fn waits_for_trust(&self, catalog: &Catalog) -> bool {
        let power = self
            .origin
            .and_then(|origin| TrustItem::to_use_model(origin, self.name, &catalog.places));
        !catalog.settings.models.contains_key(&self.name.to_lowercase())
            && power.is_some_and(|power| !catalog.trust.covers(&power))
    }
}

impl Model {
    fn provider_id(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    /// Whether it runs in this process, or on a server of the user's.
    pub fn is_local(&self) -> bool {
        let service = Service::find(self.provider_id());
        self.is_embedded() || service.is_some_and(|service| service.runs_itself(&self.id))
    }

    /// Whether it is a hosted model that `other`'s requests do not already go to.
    fn leaves(&self, other: &Self) -> bool {
        !self.is_local() && (other.is_local() || self.provider_id() != other.provider_id())
    }

    /// Takes the window and the size that its server gives. Returns what a person should know.
    pub async fn prepare(&mut self, preparation: Preparation, sink: Sink<'_>) -> Option<String> {
        let served = self.provider.prepare(preparation, sink).await;
        self.window = served.window.unwrap_or(self.window);
        self.parameters = served.parameters.or(self.parameters);
        served.notice
    }
}

impl Shared {
    /// Prepares the model of a turn in `thread`. An interruption leaves the model as it was.
    pub(crate) async fn prepare(
        &self,
        model: &mut Model,
        thread: &ThreadId,
        cancel: &CancellationToken,
    ) -> Option<String> {
        let preparation = if self.is_dry_run { Preparation::Look } else { Preparation::Load };
        let sink = |delta| self.publish(Update::Delta { thread: thread.clone(), delta });
        cancel.run_until_cancelled(model.prepare(preparation, &sink)).await?
    }
}
