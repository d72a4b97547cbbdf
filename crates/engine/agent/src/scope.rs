//! The setting of one turn: who works in it, on which model, where, and under which rules.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use gremio_catalog::permission::{Action, Policy, Ruling};
use gremio_catalog::{Agent, Catalog, Places, Problem, Skill, find};
use gremio_sys::lock;
use tokio_util::sync::CancellationToken;

use crate::journal::Journal;
use crate::{Actor, Model, TurnId};

/// The facts that every part of a turn reads.
pub(crate) struct TurnScope {
    pub agent: Agent,
    pub model: Model,
    pub places: Places,
    pub lineage: Lineage,
    /// Whether the turn stops short of its first request, with no hook run and no one to ask.
    pub is_dry_run: bool,
    /// The catalog grows with the folders that the turn touches.
    catalog: Mutex<Arc<Catalog>>,
    /// The policy grows with the grants of the skills that the turn loads.
    policy: Mutex<Arc<Policy>>,
}

/// A turn's place among the agents that one person's message set to work.
#[derive(Clone)]
pub(crate) struct Lineage {
    /// The person's turn.
    pub id: TurnId,
    /// One interruption stops them all.
    pub cancel: CancellationToken,
    /// How many callers are above this agent.
    pub depth: u64,
    /// Whether this agent works in a worktree, its own or a caller's.
    pub is_isolated: bool,
    /// How many subagents all of them have started.
    pub subagents_started: Arc<AtomicU64>,
}

impl Lineage {
    /// The lineage of a person's turn that is about to start in `journal`.
    pub fn of_next_turn(journal: &Journal, cancel: CancellationToken) -> Self {
        // A new thread's first event is `Started`, so no turn starts before the second.
        let seq = journal.history().last_seq.max(1) + 1;
        Self {
            id: TurnId { thread: journal.thread.clone(), seq },
            cancel,
            depth: 0,
            is_isolated: false,
            subagents_started: Arc::default(),
        }
    }

    pub fn of_subagent(&self, has_own_worktree: bool) -> Self {
        Self {
            depth: self.depth + 1,
            is_isolated: self.is_isolated || has_own_worktree,
            ..self.clone()
        }
    }
}

impl TurnScope {
    pub fn new(
        agent: Agent,
        model: Model,
        catalog: Arc<Catalog>,
        policy: Policy,
        lineage: Lineage,
        is_dry_run: bool,
    ) -> Self {
        Self {
            agent,
            model,
            places: catalog.places.clone(),
            lineage,
            is_dry_run,
            catalog: Mutex::new(catalog),
            policy: Mutex::new(Arc::new(policy)),
        }
    }

    /// The agent, as the author of an event.
    pub fn actor(&self) -> Actor {
        Actor::Agent(self.agent.name.clone())
    }

    pub fn is_subagent(&self) -> bool {
        self.lineage.depth > 0
    }

    pub fn is_interrupted(&self) -> bool {
        self.lineage.cancel.is_cancelled()
    }

    /// Does `work`, or drops it and gives `None` if a person interrupts the turn first.
    pub async fn unless_interrupted<Work: Future>(&self, work: Work) -> Option<Work::Output> {
        self.lineage.cancel.run_until_cancelled(work).await
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        lock(&self.catalog).clone()
    }

    /// Reads the definitions again if a `written` file may be one, and adds those of the folders
    /// that hold the `touched` files. Returns the new problems, or `None` if nothing changed.
    pub fn reload_catalog(&self, written: &[PathBuf], touched: &[PathBuf]) -> Option<Vec<Problem>> {
        let old = self.catalog();
        let reread = old.refreshed(written, !self.policy().restricts("bash"));
        let widened = reread.as_ref().unwrap_or(&old).widened(touched);
        let new = widened.or(reread)?;
        let is_new =
            |problem: &&Problem| problem.code != "shadowed" && !old.problems.contains(problem);
        let problems = new.problems.iter().filter(is_new).cloned().collect();
        self.change_policy(|policy| policy.follow(&new));
        *lock(&self.catalog) = Arc::new(new);
        Some(problems)
    }

    /// Takes on the restrictions that a person has added while the model was thinking.
    pub fn follow_rules(&self) {
        if let Some(catalog) = self.catalog().with_changed_settings() {
            self.change_policy(|policy| policy.follow(&catalog));
        }
    }

    pub fn policy(&self) -> Arc<Policy> {
        lock(&self.policy).clone()
    }

    pub fn change_policy(&self, change: impl FnOnce(&mut Policy)) {
        change(Arc::make_mut(&mut lock(&self.policy)));
    }

    /// What the rules say of reading a file.
    pub fn judge_reading(&self, path: &Path) -> Ruling {
        self.policy().judge(&Action::path("read", path))
    }

    /// The skill, command or doc that `name` means to this agent. The agent's own folder comes
    /// before the cascade. A doc answers to its file's name too, and to any of its sections'.
    pub fn skill<'a>(&'a self, catalog: &'a Catalog, name: &str) -> Option<&'a Skill> {
        let lists = [&catalog.skills, &catalog.commands, &catalog.docs];
        let exactly = |list: &'a Vec<Skill>| {
            let index = list.binary_search_by(|skill| skill.name.as_str().cmp(name)).ok()?;
            list.get(index)
        };
        find(&self.agent.own_skills, name)
            .or_else(|| lists.into_iter().find_map(exactly))
            .or_else(|| lists.into_iter().find_map(|list| find(list, name)))
            .or_else(|| catalog.doc(name.split('#').next()?))
    }
}
