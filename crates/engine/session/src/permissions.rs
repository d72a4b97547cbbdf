//! `/permissions`: lists what a person has allowed for good, and takes it back.

use gremio_agent::{Command, Grant};

use crate::{Choice, Error, Result, Session, VerbResult};

const NOTHING: &str = "You have allowed nothing for this thread or this project. The rules in your \
    settings are not listed here.";

impl Session {
    /// Offers each grant, with the message that takes it back.
    pub(crate) fn permission_choices(&self) -> VerbResult {
        let choices = self.grants().into_iter().map(|(grant, extent)| {
            Choice::new(&grant.what, extent, "permissions", &format!("revoke {}", grant.what))
        });
        VerbResult::choose(
            "Allowed without asking; choose one to take it back",
            choices.collect(),
            NOTHING,
        )
    }

    /// Takes back the grants that say `what`, or with `all` every one.
    pub(crate) fn revoke(&self, what: &str) -> Result<VerbResult> {
        let mut grants: Vec<Grant> = self.grants().into_iter().map(|(grant, _)| grant).collect();
        grants.retain(|grant| what == "all" || grant.what == what);
        if grants.is_empty() {
            return Ok(VerbResult::Said(
                "That is not among the things that `/permissions` lists.".into(),
            ));
        }
        self.machine.revoke_in_project(&grants).map_err(|error| Error::Grants(error.into()))?;
        let mut names: Vec<String> = grants.iter().map(|grant| grant.what.clone()).collect();
        names.dedup();
        for grant in grants {
            self.command(Command::Revoke(grant));
        }
        Ok(VerbResult::Said(format!("Gremio will ask again for: {}.", names.join("; "))))
    }

    fn grants(&self) -> Vec<(Grant, &'static str)> {
        let in_thread = self.thread_grants().into_iter().map(|grant| (grant, "in this thread"));
        let in_project = gremio_agent::Host::project_grants(&*self.machine).into_iter();
        in_thread.chain(in_project.map(|grant| (grant, "in this project"))).collect()
    }
}
