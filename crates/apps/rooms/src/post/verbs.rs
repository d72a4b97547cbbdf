//! What a leading `/` does to a room.

use std::sync::Arc;

use gremio_catalog::Catalog;
use gremio_catalog::search::fold;
use gremio_session::verbs::{FrontEnd, VerbInfo};

use super::{Posting, Receipt, earlier_receipt, keep_receipt};
use crate::edit::Edit;
use crate::store;
use crate::store::receipts::ReceiptKey;
use crate::turn::{self, Job};
use crate::{Error, Limits, Person, Result, Role, attachments, devices, members, room};

/// A verb as someone typed it.
pub(super) struct TypedVerb<'a> {
    info: VerbInfo,
    arguments: &'a str,
}

/// A room's verb wins over a command of the same name, since members' commands differ.
pub(super) fn parse(text: &str) -> Option<TypedVerb<'_>> {
    let text = text.strip_prefix('/')?;
    let (word, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let verbs = FrontEnd::Room.verbs();
    let info = verbs.into_iter().find(|verb| verb.name.eq_ignore_ascii_case(word))?;
    Some(TypedVerb { info, arguments: arguments.trim() })
}

impl TypedVerb<'_> {
    /// A verb with no hint takes no arguments, and one whose hint starts with `<` needs some.
    fn check_arguments(&self) -> Result<()> {
        let hint = self.info.hint;
        let is_wrong =
            if self.arguments.is_empty() { hint.starts_with('<') } else { hint.is_empty() };
        if is_wrong {
            return Err(Error::invalid(format!("write it as `{}`", self.info.form())));
        }
        Ok(())
    }
}

/// Whom `/invite` names. They are looked up before the room is locked.
struct Invitee {
    typed_name: String,
    role: Role,
    /// The person of that name, if the server has one.
    person: Option<Person>,
    /// The sender's catalog, which may have an agent of that name.
    catalog: Arc<Catalog>,
}

impl Posting {
    pub(super) async fn run_verb(
        &self,
        sender: &Person,
        room: &str,
        key: Option<ReceiptKey<'_>>,
        verb: TypedVerb<'_>,
    ) -> Result<Receipt> {
        verb.check_arguments()?;
        let mut receipt = Receipt::default();
        match verb.info.name {
            "context" => receipt.context = Some(self.context_windows.of_room(sender, room).await?),
            "export" => receipt.download = Some(format!("/api/rooms/{room}/export")),
            _ => return self.run_changing_verb(sender, room, key, verb).await,
        }
        Ok(receipt)
    }

    async fn run_changing_verb(
        &self,
        sender: &Person,
        room: &str,
        key: Option<ReceiptKey<'_>>,
        TypedVerb { info, arguments }: TypedVerb<'_>,
    ) -> Result<Receipt> {
        let mut invitee = None;
        if info.name == "invite" {
            invitee = Some(self.find_invitee(sender, arguments).await?);
        }
        let needed = if info.name == "leave" { Role::Viewer } else { Role::Member };
        let mut edit = self.editor.edit_as(sender, room, needed).await?;
        if let Some(receipt) = earlier_receipt(&mut edit, key).await? {
            return Ok(receipt);
        }
        let mut receipt = Receipt::default();
        match (info.name, invitee) {
            (_, Some(invitee)) => receipt.notices.extend(invite(&mut edit, sender, invitee)?),
            ("detach", _) => detach(&mut edit, sender, plain_name(arguments)).await?,
            ("compact", _) => {
                receipt.woke = compact(&mut edit, sender, arguments, self.limits).await?;
            }
            ("stop", _) => stop(&mut edit, sender, arguments).await?,
            ("watch", _) => devices::set_watch(&mut edit, &self.workspace, sender, arguments)?,
            ("rename", _) => room::rename(&mut edit, sender, arguments)?,
            ("fork", _) => receipt.room = Some(room::new_id()?),
            ("leave", _) => {
                members::remove_person(&mut edit, sender, &sender.name).await?;
                receipt.left = Some(true);
            }
            _ => {
                return Err(Error::invalid(
                    "that verb is the page's own; to dictate, a program posts a WAV to \
                     /api/transcribe",
                ));
            }
        }
        keep_receipt(&mut edit, key, &receipt).await?;
        // The fork comes last, since the edit goes on in the copy.
        if let Some(copy) = &receipt.room {
            room::fork(&mut edit, sender, copy).await?;
        }
        edit.commit().await?;
        tracing::debug!(room, verb = info.name, "ran a verb");
        Ok(receipt)
    }

    async fn find_invitee(&self, sender: &Person, arguments: &str) -> Result<Invitee> {
        let (name, role) = match arguments.strip_suffix(" viewer") {
            Some(name) => (plain_name(name), Role::Viewer),
            None => (plain_name(arguments), Role::Member),
        };
        Ok(Invitee {
            typed_name: name.into(),
            role,
            person: store::people::find(&self.store, &Person::name_from(name)).await?,
            catalog: self.catalogs.of(&sender.name).await?,
        })
    }
}

/// A name without the `@` and the quotation marks that it may be typed with.
fn plain_name(word: &str) -> &str {
    word.trim().trim_start_matches('@').trim_matches('"')
}

/// Returns a notice for the sender, if there was nothing to do.
fn invite(edit: &mut Edit, by: &Person, invitee: Invitee) -> Result<Option<String>> {
    let Invitee { typed_name, role, person, catalog } = invitee;
    if let Some(person) = person {
        if edit.state.people.contains_key(&person.name) {
            return Ok(Some(format!("`{}` is here already", person.name)));
        }
        members::set_person(edit, by, &person.name, role)?;
    } else if let Some(agent) = catalog.agent(&typed_name) {
        members::add_agent(edit, by, agent)?;
    } else {
        return Err(Error::invalid(format!(
            "`{typed_name}` is no person or agent on this server; an owner can make an invitation \
             link in Settings"
        )));
    }
    Ok(None)
}

/// Detaches all that has a name. A doc's name takes all of its sections.
async fn detach(edit: &mut Edit<'_>, by: &Person, typed: &str) -> Result<()> {
    let wanted = fold(typed.trim_end_matches('/'));
    let mut found = edit.state.attachments.clone();
    found.retain(|attachment| {
        let name = fold(&attachment.name);
        name == wanted || name.split('#').next() == Some(&wanted)
    });
    if found.is_empty() {
        let names: Vec<&str> =
            edit.state.attachments.iter().map(|attachment| attachment.name.as_str()).collect();
        let hint = if names.is_empty() {
            "nothing is".into()
        } else {
            format!("these are: {}", names.join(", "))
        };
        return Err(Error::invalid(format!("`{typed}` is not attached to this room; {hint}")));
    }
    for attachment in found {
        attachments::detach(edit, by.author(), attachment.kind, &attachment.name).await?;
    }
    Ok(())
}

/// Queues a compaction for each agent that has a thread. Returns their names.
async fn compact(
    edit: &mut Edit<'_>,
    by: &Person,
    focus: &str,
    limits: Limits,
) -> Result<Vec<String>> {
    let with_threads = edit.state.agents.iter().filter(|(_, agent)| !agent.thread.is_empty());
    let agents: Vec<String> = with_threads.map(|(name, _)| name.clone()).collect();
    if agents.is_empty() {
        return Err(Error::conflict("there is nothing to compact, as no agent has spoken"));
    }
    let seq = edit.notice(format!("{} asked for the agents' threads to be compacted.", by.name));
    let job = Job { compact: Some(focus.into()), ..Job::for_person(by, limits) };
    for agent in &agents {
        turn::enqueue(edit, agent, seq, &job).await?;
    }
    Ok(agents)
}

/// Stops the agent that `typed` names, or every agent if it is empty.
async fn stop(edit: &mut Edit<'_>, by: &Person, typed: &str) -> Result<()> {
    let agents = if typed.is_empty() {
        edit.state.agents.keys().cloned().collect()
    } else {
        vec![edit.state.require_agent(plain_name(typed))?]
    };
    for agent in agents {
        turn::stop_turns_of_agent(edit, by, &agent).await?;
    }
    Ok(())
}
