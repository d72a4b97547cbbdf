//! What a leading `/` does to a room.

use gremio_agent::composer::VerbInfo;
use gremio_catalog::search::fold;

use super::{Post, Receipt};
use crate::edit::Edit;
use crate::turn::Job;
use crate::{Error, Person, Result, Role, Rooms};

const fn info(name: &'static str, hint: &'static str, about: &'static str) -> VerbInfo {
    VerbInfo { name, hint, about }
}

pub(crate) const VERBS: [VerbInfo; 11] = [
    info("invite", "<name> [viewer]", "Bring a person or an agent into this room"),
    info("detach", "<name>", "Take a skill, doc, file, app or device out of this room"),
    info("context", "", "Show where each agent's window goes"),
    info("compact", "[what to keep]", "Summarise each agent's thread to make room"),
    info("stop", "[agent]", "Stop the agents that are working"),
    info("watch", gremio_devices::Order::HINT, "Wake an agent when a device prints something"),
    info("voice", "[off|hands-free|aloud|en|es|auto]", "Speak instead of typing"),
    info("rename", "<title>", "Give this room a title"),
    info("fork", "", "Go on in a copy of this room"),
    info("export", "", "Download this room as Markdown"),
    info("leave", "", "Leave this room"),
];

pub(super) struct Verb<'a> {
    info: &'static VerbInfo,
    rest: &'a str,
}

/// A room's verb wins over a command of its name, since members' commands differ.
pub(super) fn parse(text: &str) -> Option<Verb<'_>> {
    let text = text.strip_prefix('/')?;
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some(Verb {
        info: VERBS.iter().find(|verb| verb.name.eq_ignore_ascii_case(word))?,
        rest: rest.trim(),
    })
}

fn bare(word: &str) -> &str {
    word.trim().trim_start_matches('@').trim_matches('"')
}

impl Rooms {
    pub(super) async fn obey(
        &self,
        person: &Person,
        room: &str,
        post: &Post,
        Verb { info, rest }: Verb<'_>,
    ) -> Result<Receipt> {
        if (info.hint.starts_with('<') && rest.is_empty())
            || (info.hint.is_empty() && !rest.is_empty())
        {
            return Err(Error::Invalid(format!(
                "write it as `{}`",
                format!("/{} {}", info.name, info.hint).trim_end()
            )));
        }
        let mut receipt = Receipt::default();
        let (guest, role) = rest
            .strip_suffix(" viewer")
            .map_or((bare(rest), Role::Member), |it| (bare(it), Role::Viewer));
        let mut guest_person = None;
        let mut catalog = None;
        match info.name {
            "context" => {
                return Ok(Receipt { context: Some(self.context(person, room).await?), ..receipt });
            }
            "export" => {
                return Ok(Receipt {
                    download: Some(format!("/api/rooms/{room}/export")),
                    ..receipt
                });
            }
            "invite" => {
                (guest_person, catalog) = (
                    self.person(&Person::name_from(guest)).await?,
                    Some(self.catalog_of(&person.name).await?),
                )
            }
            _ => {}
        }
        let mut edit = self
            .edit_as(person, room, if info.name == "leave" { Role::Viewer } else { Role::Member })
            .await?;
        if let Some(receipt) = edit.earlier_receipt(person, post).await? {
            return Ok(receipt);
        }
        match info.name {
            "invite" => {
                match (guest_person, catalog.as_ref().and_then(|catalog| catalog.agent(guest))) {
                    (Some(guest), _) if edit.state.people.contains_key(&guest.name) => {
                        receipt.notices.push(format!("`{}` is here already", guest.name))
                    }
                    (Some(guest), _) => edit.enrol(person, &guest.name, role)?,
                    (None, Some(agent)) => edit.seat(person, agent)?,
                    (None, None) => {
                        return Err(Error::Invalid(format!(
                            "`{guest}` is no person or agent on this server; an owner can make an invitation link in Settings"
                        )));
                    }
                }
            }
            "detach" => edit.detach_named(person, bare(rest)).await?,
            "compact" => receipt.woke = edit.compact(person, rest).await?,
            "stop" => {
                let all = || edit.state.agents.keys().cloned().collect();
                for agent in if rest.is_empty() { all() } else { vec![edit.agent(bare(rest))?] } {
                    edit.stop(person, &agent).await?;
                }
            }
            "watch" => edit.watch(person, rest).await?,
            "rename" => edit.rename(person, rest)?,
            "fork" => receipt.room = Some(crate::random::<8>()?),
            "leave" => {
                receipt.left = Some(edit.dismiss(person, &person.name).await.map(|()| true)?)
            }
            _ => {
                return Err(Error::invalid(
                    "that verb is the page's own; to dictate, a program posts a WAV to /api/transcribe",
                ));
            }
        }
        edit.keep_receipt(person, post, &receipt).await?;
        if let Some(copy) = &receipt.room {
            edit.fork(person, copy).await?;
        }
        edit.commit().await.map(|_| receipt)
    }
}

impl Edit<'_> {
    /// A doc's name takes all of its sections.
    async fn detach_named(&mut self, by: &Person, typed: &str) -> Result<()> {
        let mut found = self.state.attachments.clone();
        let wanted = fold(typed.trim_end_matches('/'));
        let all: Vec<&str> =
            self.state.attachments.iter().map(|attachment| &*attachment.name).collect();
        found.retain(|it| {
            fold(&it.name) == wanted || fold(&it.name).split('#').next() == Some(&wanted)
        });
        if found.is_empty() {
            let hint = if all.is_empty() {
                "nothing is".into()
            } else {
                format!("these are: {}", all.join(", "))
            };
            return Err(Error::Invalid(format!("`{typed}` is not attached to this room; {hint}")));
        }
        for attachment in found {
            self.detach(by.author(), attachment.kind, &attachment.name).await?;
        }
        Ok(())
    }

    async fn compact(&mut self, by: &Person, focus: &str) -> Result<Vec<String>> {
        let spoken = self.state.agents.iter().filter(|agent| !agent.1.thread.is_empty());
        let agents: Vec<String> = spoken.map(|it| it.0.clone()).collect();
        if agents.is_empty() {
            return Err(Error::Conflict(
                "there is nothing to compact, as no agent has spoken".into(),
            ));
        }
        let seq =
            self.notice(format!("{} asked for the agents' threads to be compacted.", by.name));
        for agent in &agents {
            self.enqueue(
                agent,
                seq,
                &Job { compact: Some(focus.into()), ..Job::for_person(by, self.rooms.limits) },
            )
            .await?;
        }
        Ok(agents)
    }
}
