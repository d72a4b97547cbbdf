//! Builds environments: with consent, in the sandbox, and one builder at a time.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use gremio_agent::ToolError;
use gremio_catalog::Places;
use gremio_catalog::permission::{Action, NETWORK, UNSANDBOXED};
use gremio_runtimes::{Decision, Environment, Recipe, Runtimes};
use gremio_sandbox::{Backend, Policy};

use crate::capture::Capture;
use crate::machine::sealed;
use crate::runner::{Runner, ending};
use crate::secrets::Withheld;
use gremio_sys::lock;

const BUILD_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const LOCK_POLL: Duration = Duration::from_millis(100);
const OUTPUT_BYTES: usize = 4000;

/// What building one environment takes; the arguments of `ToolContext::authorize`.
#[derive(Debug)]
pub struct Consent {
    /// Lists every package.
    pub summary: String,
    pub actions: Vec<Action>,
}

pub(crate) fn is_offline(places: &Places) -> bool {
    let value = places.variable("GREMIO_OFFLINE").map(str::to_lowercase);
    value.is_some_and(|value| !["0", "false", "no", "off"].contains(&value.as_str()))
}

impl Runner {
    /// Builds what `decision` still lacks. The installer cannot read `hidden`.
    pub(super) async fn provide<Answer: Future<Output = Result<(), ToolError>>>(
        &self,
        runtimes: &Runtimes<'_>,
        places: &Places,
        decision: &Decision,
        hidden: &[PathBuf],
        consent: &impl Fn(Consent) -> Answer,
    ) -> Result<(), ToolError> {
        for environment in &decision.environments {
            if environment.is_built() {
                continue;
            }
            let file = places.show(environment.declared_in());
            let packages = environment.packages().join(", ");
            let lacking = |cause: String| {
                ToolError::from(match packages.as_str() {
                    "" => format!("The environment of {file} is not built. {cause}"),
                    _ => {
                        format!(
                            "{file} declares packages that are not installed: {packages}. {cause}"
                        )
                    }
                })
            };
            let recipe =
                runtimes.recipe(environment).map_err(|error| lacking(error.to_string()))?;
            if !packages.is_empty() {
                if is_offline(places) {
                    return Err(lacking(
                        "GREMIO_OFFLINE forbids downloads; run it once without.".into(),
                    ));
                }
                let mut actions = vec![Action::text(NETWORK, &format!("install {packages}"))];
                if self.sandbox.backend() == Backend::None {
                    actions.push(Action::whole(UNSANDBOXED));
                }
                let summary =
                    format!("install {packages} for {file}, in an environment of its own");
                let advice =
                    "Do not install them another way; the user can approve this, or pass --yes.";
                let answer = consent(Consent { summary, actions }).await;
                answer.map_err(|refusal| lacking(format!("{refusal} {advice}")))?;
            }
            let built = tokio::time::timeout(
                BUILD_TIMEOUT,
                self.build(places, environment, recipe, hidden),
            )
            .await;
            let late = format!("The build took over {} minutes.", BUILD_TIMEOUT.as_secs() / 60);
            built.unwrap_or(Err(late.into())).map_err(|cause| lacking(cause.to_string()))?;
        }
        decision.write_shims().map_err(|error| unwritable(places, &error))
    }

    async fn build(
        &self,
        places: &Places,
        environment: &Environment,
        Recipe { line, variables }: Recipe,
        hidden: &[PathBuf],
    ) -> Result<(), ToolError> {
        let failed = |error| unwritable(places, &error);
        let build = loop {
            match environment.try_lock().map_err(failed)? {
                Some(build) => break build,
                None => tokio::time::sleep(LOCK_POLL).await,
            }
        };
        if environment.is_built() {
            return Ok(());
        }
        build.begin().map_err(failed)?;
        let policy = Policy {
            project: environment.folder.clone(),
            edits: true,
            network: !environment.packages().is_empty(),
            gatekeeper: self.gatekeeper(),
            // This closes the build caches that ordinary commands share.
            read_only: places
                .cache
                .parent()
                .into_iter()
                .chain([&*places.home])
                .map(PathBuf::from)
                .collect(),
            hidden: hidden
                .iter()
                .chain(places.hard_limits.iter().flat_map(|limits| &limits.hidden))
                .cloned()
                .chain(sealed(places))
                .collect(),
            ..Policy::default()
        };
        let policy = Some(&policy).filter(|_| self.sandbox.backend() != Backend::None);
        let inside = Places { cwd: environment.folder.clone(), ..places.clone() };
        let withheld = Withheld::for_installs(places, self.variables());
        let mut running = self.start(&line, &inside, variables, policy, &withheld)?;
        let capture = Mutex::new(Capture::new(self.scratch().join("installs"), OUTPUT_BYTES));
        let end = ending(&running.run(&capture).await);
        tracing::debug!(
            packages = environment.packages().len(),
            works = end.is_empty(),
            "built an environment"
        );
        if !end.is_empty() {
            return Err(
                format!("The build failed:\n{}\n{end}", lock(&capture).take().trim_end()).into()
            );
        }
        build.finish().map_err(failed)
    }
}

fn unwritable(places: &Places, error: &std::io::Error) -> ToolError {
    let store = Runtimes::store(places);
    format!("Cannot write {}: {error}; fix that, or set XDG_CACHE_HOME.", store.display()).into()
}
