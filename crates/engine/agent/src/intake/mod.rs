//! Turns what people send into events: a message with all that it brings, and a room's news.

mod news;

use std::collections::BTreeSet;
use std::sync::Arc;

use gremio_catalog::{Kind, Skill, tokens};
use gremio_llm::Content;

use crate::composer::{AppRequest, Message};
use crate::files::OpenFiles;
use crate::journal::{Batch, Journal};
use crate::scope::TurnScope;
use crate::skills::{Hints, SkillLoader};
use crate::small::{Assignment, Briefer};
use crate::tool_set::ToolSet;
use crate::{
    Actor, Bookmark, EventKind, Host, HostError, Observation, Segment, SegmentKind, ToolContext,
    TurnError, room_context,
};

/// So many of a request's words choose the section of a long doc.
const MAX_DOC_QUERY_WORDS: usize = 500;

pub(crate) struct Intake {
    pub host: Arc<dyn Host>,
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub context: Arc<ToolContext>,
    pub skills: Arc<SkillLoader>,
}

/// A message that is ready to be stored.
pub(crate) struct ReadMessage {
    /// The `Input` event.
    pub input: EventKind,
    /// The events of its files, skills, apps, devices and hints.
    pub brought: Batch,
    pub assignment: Assignment,
}

/// What a message refers to, but for skills.
#[derive(Default)]
struct References {
    events: Vec<EventKind>,
    /// The text that a command or an app's prompt puts in place of what was typed.
    expansion: Option<String>,
}

/// A skill that a message brings.
struct WantedSkill<'a> {
    skill: &'a Skill,
    arguments: &'a str,
    by: Actor,
}

impl Intake {
    pub async fn read(
        &self,
        message: &Message,
        by: &Actor,
        tools: &ToolSet,
        hints: &Hints,
        open_files: &mut OpenFiles,
    ) -> Result<ReadMessage, TurnError> {
        let References { events, expansion } = self.references(message, open_files).await?;
        let mut brought = Batch::by(by, events);
        let text = expansion.as_ref().unwrap_or(&message.text);
        let request = if text.is_empty() { &message.appended } else { text };

        let doc_query = doc_query(request);
        let mut wanted = named_skills(message, by, &doc_query);
        let mut names: Vec<&str> = wanted.iter().map(|named| named.skill.name.as_str()).collect();
        names.extend(message.invocation.as_ref().map(|(invoked, _)| invoked.name.as_str()));
        let catalog = self.scope.catalog();
        let matched = hints.for_message(&catalog, request, &names, tools).await;
        if let Some(skill) = matched.confident {
            let arguments = default_arguments(skill, &doc_query);
            wanted.push(WantedSkill { skill, arguments, by: Actor::Gremio });
        }

        let mut assignment = Assignment::default();
        if self.scope.model.is_small() && tools.offers("read") {
            let has_skill = !wanted.is_empty() || !self.context.active_skills().is_empty();
            let paths = self.host.project_files(&self.scope.places).await;
            let briefing = Briefer::new(&self.scope, open_files, &message.files)
                .brief(request, &paths, has_skill);
            brought.extend(&Actor::Gremio, briefing.events);
            assignment = briefing.assignment;
        }
        for WantedSkill { skill, arguments, by } in wanted {
            brought.extend(&by, self.skill_events(skill, arguments).await?);
        }
        brought.attach(matched.hint);

        let whole_text = match self.start_of_oversized(&message.appended).await {
            Some(start) => format!("{text}\n\n{start}").trim_start().into(),
            None => message.joined(text),
        };
        let typed = expansion.is_some().then(|| message.text.clone());
        Ok(ReadMessage { input: message.input(whole_text, typed), brought, assignment })
    }

    async fn references(
        &self,
        message: &Message,
        open_files: &mut OpenFiles,
    ) -> Result<References, TurnError> {
        let mut references =
            References { expansion: message.expansion.clone(), ..References::default() };
        if let Some((command, arguments)) = &message.invocation
            && command.kind == Kind::Command
        {
            let rendered = self.skills.render(command, arguments).await?;
            references.expansion = Some(rendered.text);
            let places = &self.scope.places;
            for file in rendered.files {
                references.events.push(EventKind::FileOpened {
                    path: places.absolute(&file.name, &places.cwd),
                    name: file.name,
                    is_watched: false,
                    seen: file.seen,
                });
            }
        }
        for file in &message.files {
            references.events.extend(open_files.open(file).await);
        }
        references.events.extend(message.apps.iter().map(|app| app_attached(app)));
        let mut sources: BTreeSet<String> = message.devices.iter().cloned().collect();
        // In a room, the sources that are attached already come with its news.
        if room_context::of(&*self.host, &self.scope).is_none() {
            sources.extend(self.context.attached_sources());
        }
        references.events.extend(self.observe_all(sources).await);
        references.events.extend(message.attachments.iter().cloned().map(EventKind::Attached));
        for request in &message.app_requests {
            self.ask_app(request, &mut references).await.map_err(TurnError::Host)?;
        }
        Ok(references)
    }

    async fn ask_app(
        &self,
        request: &AppRequest,
        references: &mut References,
    ) -> Result<(), HostError> {
        let content = self.host.ask_app(&self.context, request).await?;
        let texts: Vec<&str> = content.iter().filter_map(Content::as_text).collect();
        let text = texts.join("\n\n");
        let image = content.into_iter().find(|part| part.as_text().is_none());
        let segment = match request {
            AppRequest::Resource { app, uri } => {
                let block = format!("<resource uri={uri:?}>\n{text}\n</resource>");
                Segment::new(SegmentKind::Reference, &format!("{app}:{uri}"), block)
            }
            AppRequest::Prompt { app, name, .. } => {
                references.expansion = Some(text);
                references.events.push(app_attached(app));
                if image.is_none() {
                    return Ok(());
                }
                let caption = "(the prompt's image follows)".into();
                Segment::new(SegmentKind::Reference, &format!("{app}:{name}"), caption)
            }
        };
        references.events.push(EventKind::Attached(Segment { image, ..segment }));
        Ok(())
    }

    async fn skill_events(
        &self,
        skill: &Skill,
        arguments: &str,
    ) -> Result<Vec<EventKind>, TurnError> {
        let loaded = self.skills.load_unless_denied(skill, arguments).await?;
        Ok(match loaded.event {
            Some(event) => {
                let block = Segment::new(SegmentKind::Skill, &loaded.name, loaded.text);
                vec![event, EventKind::Attached(block)]
            }
            None => vec![EventKind::Attached(Segment::message(&loaded.name, &loaded.text))],
        })
    }

    /// The events that show the model these live sources, and attach those that are new.
    async fn observe_all(&self, names: BTreeSet<String>) -> Vec<EventKind> {
        let mut events = Vec::new();
        for name in names {
            match self.observe(&name).await {
                Ok(Observation { summary, bookmark }) => {
                    let segment = Segment::device(&name, summary);
                    events.push(EventKind::DeviceSeen { name, mark: bookmark });
                    events.push(EventKind::Attached(segment));
                }
                Err(why) => self.journal.notice(&format!("`@{name}` was left out: {why}")).await,
            }
        }
        events
    }

    async fn observe(&self, name: &str) -> Result<Observation, HostError> {
        if self.scope.is_dry_run {
            // Starting a source may have effects: opening a serial port resets some boards.
            let summary =
                format!("<device name={name:?}>its shape, when the message is sent</device>");
            return Ok(Observation { summary, bookmark: Bookmark::default() });
        }
        let sources = self.host.live_sources().ok_or("this host has no live sources")?;
        sources.observe(name, self.context.bookmark(name).as_ref()).await
    }

    /// If piped input could never be sent whole, saves it, and returns its start with a note of
    /// where the model can read all of it.
    async fn start_of_oversized(&self, input: &str) -> Option<String> {
        let window = self.scope.model.window;
        let size = tokens::estimate(input);
        if size <= window * 3 / 4 || self.scope.is_dry_run {
            return None;
        }
        let file = format!("input-{}.txt", self.journal.history().last_seq);
        let mut whole = input.to_string();
        self.journal.redact(&mut whole);
        let start = tokens::prefix(&whole, window / 4).to_string();
        let folder =
            self.host.save(&self.journal.thread, vec![(file.clone(), whole)]).await.ok()?;
        let notice = format!(
            "the input has about {size} tokens and the window {window}, so the model gets its \
             start and a file with all of it"
        );
        self.journal.notice(&notice).await;
        let path = folder.join(file);
        Some(format!("{start}\n[cut here; all {size} tokens of it are in {}]", path.display()))
    }
}

fn app_attached(name: &str) -> EventKind {
    EventKind::AppAttached { name: name.into(), found: Vec::new() }
}

/// The skills that a message invokes or mentions. A command is not among them, as it is the
/// message.
fn named_skills<'a>(message: &'a Message, by: &Actor, doc_query: &'a str) -> Vec<WantedSkill<'a>> {
    let mut wanted = Vec::new();
    if let Some((skill, arguments)) = &message.invocation
        && skill.kind != Kind::Command
    {
        wanted.push(WantedSkill { skill, arguments, by: by.clone() });
    }
    for (skill, section) in &message.skills {
        if message.invocation.as_ref().is_some_and(|(invoked, _)| invoked.name == skill.name) {
            continue;
        }
        let arguments =
            if section.is_empty() { default_arguments(skill, doc_query) } else { section };
        wanted.push(WantedSkill { skill, arguments, by: by.clone() });
    }
    wanted
}

/// Of a long doc, the section that best fits the request is loaded.
fn default_arguments<'a>(skill: &Skill, doc_query: &'a str) -> &'a str {
    if skill.kind == Kind::Doc { doc_query } else { "" }
}

/// The request's words. They start with a space, so that a leading `#` is not read as a heading.
fn doc_query(request: &str) -> String {
    let words = request.split_whitespace().filter(|word| !word.starts_with('@'));
    let words: Vec<&str> = words.take(MAX_DOC_QUERY_WORDS).collect();
    format!(" {}", words.join(" "))
}
