//! Turns a message into what the model gets: its text, and all that joins its end.

use gremio_catalog::{Kind, Skill, tokens};
use gremio_llm::Content;

use crate::composer::{AppRequest, Message};
use crate::journal::Entries;
use crate::small::Assignment;
use crate::{Actor, EventKind, Segment, SegmentKind, Turn};

impl Message {
    /// `text`, which is its own or what that expands to, with what was appended.
    pub(crate) fn joined(&self, text: &str) -> String {
        let parts: Vec<&str> =
            [text, &self.appended].into_iter().filter(|it| !it.is_empty()).collect();
        parts.join("\n\n")
    }

    /// With its speaker, if it has one.
    pub(crate) fn input(&self, text: String, typed: Option<String>) -> EventKind {
        let Some(speaker) = &self.speaker else { return EventKind::Input { text, typed } };
        let said = crate::spoken(speaker, &text);
        EventKind::Input { text: said, typed: typed.or(self.invocation.as_ref().map(|_| text)) }
    }
}

impl Turn {
    /// The `Input`, the events that follow it, and what a small model is to do about it.
    pub(crate) async fn read_message(
        &self,
        message: &Message,
        by: &Actor,
    ) -> Result<(EventKind, Entries, Assignment), String> {
        let mut expanded = None;
        let mut events = Vec::new();
        let mut skills: Vec<(&Skill, &str, Actor)> = Vec::new();
        match &message.invocation {
            Some((command, arguments)) if command.kind == Kind::Command => {
                let rendered = self.render(command, arguments).await?;
                expanded = Some(rendered.text);
                events.extend(rendered.files.into_iter().map(|file| EventKind::FileOpened {
                    path: self.places.absolute(&file.name, &self.places.cwd),
                    name: file.name,
                    is_watched: false,
                    seen: file.seen,
                }));
            }
            Some((skill, arguments)) => skills.push((skill, arguments, by.clone())),
            None => {}
        }
        for file in &message.files {
            match self.open_file(file).await {
                Ok(opened) => events.extend(opened),
                Err(reason) => {
                    let name = self.places.show(&file.path);
                    self.notice(&format!("`@{name}` was left out: {reason}")).await
                }
            }
        }
        let attach =
            |name: &String| EventKind::AppAttached { name: name.clone(), found: Vec::new() };
        events.extend(message.apps.iter().map(attach));
        // In a room, they are among the news.
        let attached =
            self.attached_devices().into_iter().filter(|_| self.room_context().is_none());
        events.extend(self.look_at(attached.chain(message.devices.clone()).collect()).await);
        events.extend(message.attachments.iter().cloned().map(EventKind::Attached));
        for request in &message.app_requests {
            let content = self.shared.host.ask_app(self, request).await?;
            let said = content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n\n");
            let image = content.into_iter().find(|it| it.as_text().is_none());
            let (name, said) = match request {
                AppRequest::Resource { app, uri } => {
                    (format!("{app}:{uri}"), format!("<resource uri={uri:?}>\n{said}\n</resource>"))
                }
                AppRequest::Prompt { app, name, .. } => {
                    expanded = Some(said);
                    events.push(attach(app));
                    let Some(_) = image else { continue };
                    (format!("{app}:{name}"), "(the prompt's image follows)".into())
                }
            };
            events.push(EventKind::Attached(Segment {
                image,
                ..Segment::new(SegmentKind::Reference, &name, said)
            }));
        }
        let mut entries: Entries = events.into_iter().map(|kind| (by.clone(), kind)).collect();

        let typed = expanded.is_some().then(|| message.text.clone());
        let asked = expanded.as_ref().unwrap_or(&message.text);
        let request = if asked.is_empty() { &message.appended } else { asked };
        // Of a long doc, the section that best fits the request is loaded.
        let words: Vec<&str> =
            request.split_whitespace().filter(|word| !word.starts_with('@')).take(500).collect();
        let words = format!(" {}", words.join(" "));
        let arguments = |skill: &Skill| if skill.kind == Kind::Doc { words.as_str() } else { "" };
        for (skill, section) in &message.skills {
            if message.invocation.as_ref().is_none_or(|(invoked, _)| invoked.name != skill.name) {
                skills.push((
                    skill,
                    if section.is_empty() { arguments(skill) } else { section },
                    by.clone(),
                ));
            }
        }
        let invoked = message.invocation.iter().map(|(skill, _)| skill);
        let named: Vec<&str> =
            invoked.chain(skills.iter().map(|skill| skill.0)).map(|it| &*it.name).collect();
        let catalog = self.catalog();
        let matched = self.matched(&catalog, request, &named).await;
        skills.extend(matched.confident.map(|skill| (skill, arguments(skill), Actor::Gremio)));
        let has_skill = !skills.is_empty() || !self.active_skills().is_empty();
        let (assignment, files) = self.brief(request, message, has_skill).await;
        entries.extend(files.into_iter().map(|kind| (Actor::Gremio, kind)));
        for (skill, arguments, by) in skills {
            self.permitted(skill)?;
            let loaded = self.load(skill, arguments).await?;
            let segment = match loaded.event {
                Some(_) => Segment::new(SegmentKind::Skill, &loaded.name, loaded.text),
                None => Segment::message(&loaded.name, &loaded.text),
            };
            let events = loaded.event.into_iter().chain([EventKind::Attached(segment)]);
            entries.extend(events.map(|kind| (by.clone(), kind)));
        }
        entries.extend(matched.hint.map(|hint| (Actor::Gremio, EventKind::Attached(hint))));
        let fitted = self.fitted(&message.appended).await;
        let text = fitted.map_or_else(
            || message.joined(asked),
            |start| format!("{asked}\n\n{start}").trim_start().into(),
        );
        Ok((message.input(text, typed), entries, assignment))
    }

    /// The start of piped input that could never be sent whole, with where the model can read all of it.
    async fn fitted(&self, input: &str) -> Option<String> {
        let size =
            Some(tokens::estimate(input)).filter(|size| *size > self.model.window * 3 / 4)?;
        let file = format!("input-{}.txt", self.journal.history().last_seq);
        let mut whole = input.to_string();
        self.shared.host.redact(&mut whole);
        let start = tokens::prefix(&whole, self.model.window / 4).to_string();
        let saved = (!self.shared.is_dry_run)
            .then(|| self.shared.host.save(self.thread(), vec![(file.clone(), whole)]));
        let path = saved?.await.ok()?.join(file);
        let window = self.model.window;
        self.notice(&format!("the input has about {size} tokens and the window {window}, so the model gets its start and a file with all of it")).await;
        Some(format!("{start}\n[cut here; all {size} tokens of it are in {}]", path.display()))
    }
}
