//! `/voice`: its options, its keys, and where the words go.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gremio_catalog::VoiceSettings;
use gremio_session::voice::Speaker;

use super::App;
use crate::thread::Tone;
use crate::voice::{Voice, VoiceEvent};
use crate::{Error, Result};

const SILENCE: &str = "No speech was heard. If you spoke, check that the microphone is not muted.";

impl App {
    /// Carries out `/voice`. Alone, it switches speech on or off; `hands-free` and `aloud` each
    /// switch their own mode.
    pub(super) fn set_voice(&mut self, words: &str) -> Result<()> {
        if words == "off" || (words.is_empty() && self.voice.is_some()) {
            self.voice = None;
            self.feed.say(Tone::Plain, "Voice is off.");
            return Ok(());
        }
        let was = self.voice.as_ref();
        let mut is_hands_free = was.is_some_and(|was| was.is_hands_free);
        let mut speaker = was.and_then(|was| was.speaker.clone());
        let mut language = None;
        for word in words.split_whitespace() {
            match word {
                "on" => {}
                "hands-free" | "handsfree" => is_hands_free = !is_hands_free,
                "aloud" if speaker.is_some() => speaker = None,
                "aloud" => speaker = Some(Speaker::find(self.session.catalog())?),
                _ => {
                    let code = VoiceSettings::language_code(word);
                    language = Some(code.map_err(|_| Error::VoiceOption)?);
                }
            }
        }
        let voice = match &mut self.voice {
            Some(voice) => voice,
            off => off.insert(Voice::new(&self.session)?),
        };
        voice.is_hands_free = is_hands_free;
        voice.is_paused = false;
        voice.speaker = speaker;
        if let Some(code) = language {
            voice.language = code.unwrap_or("auto".into());
        }
        let how = if is_hands_free {
            "Hands-free: what you say is sent when you pause."
        } else {
            "Press ctrl+s and speak, or hold it while you do."
        };
        let aloud = if voice.speaker.is_some() { " Replies are read aloud." } else { "" };
        let by = voice.transcriber.describe();
        let language = &voice.language;
        self.feed
            .say(Tone::Plain, &format!("Voice is on ({by}; language: {language}).\n{how}{aloud}"));
        Ok(())
    }

    /// Returns whether the key was for the voice.
    pub(super) fn voice_key(&mut self, key: KeyEvent) -> bool {
        let is_control = key.modifiers == KeyModifiers::CONTROL;
        let Some(voice) = &mut self.voice else {
            let wants_it = is_control && key.code == KeyCode::Char('s');
            if wants_it {
                self.flash = "/voice turns on speech";
            }
            return wants_it;
        };
        match (key.code, is_control) {
            (KeyCode::Char('s'), true) => voice.press(),
            (KeyCode::Enter, _) if voice.is_recording() => voice.finish(),
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => return voice.cancel(),
            // These hide the indicator, and the microphone is never open without it.
            (KeyCode::Char('g' | 'o' | 'z'), true) if voice.is_recording() => {
                voice.cancel();
                return false;
            }
            _ => return false,
        }
        true
    }

    fn is_free(&self) -> bool {
        self.prompt.editor.is_empty() && self.dialog.is_none() && self.pager.is_none()
    }

    pub(super) fn follow_voice(&mut self) {
        let is_their_turn = self.is_free() && !self.session.is_busy();
        let settings = &self.session.catalog().settings.voice;
        if self.voice.take_if(|voice| voice.settings != *settings).is_some() {
            self.feed
                .say(Tone::Warning, "Voice is off, as its settings changed; /voice turns it on.");
        }
        if let Some(voice) = &mut self.voice {
            voice.follow(is_their_turn);
        }
    }

    pub(super) async fn hear(&mut self, event: VoiceEvent) {
        let is_hands_free = self.voice.as_ref().is_some_and(|voice| voice.is_hands_free);
        match event {
            VoiceEvent::Nothing => {}
            VoiceEvent::Failed(error) => self.feed.say(Tone::Error, &error.to_string()),
            VoiceEvent::Silence => self.feed.say(Tone::Warning, SILENCE),
            VoiceEvent::Text(text) if text.is_empty() => {
                self.feed.say(Tone::Warning, "No words were made out.")
            }
            VoiceEvent::Text(text) if is_hands_free && self.is_free() => {
                self.prompt.set(&text);
                self.send_draft().await
            }
            VoiceEvent::Text(text) => {
                let (before, after) =
                    self.prompt.editor.text().split_at(self.prompt.editor.cursor());
                let space =
                    |c: Option<char>| if c.is_none_or(char::is_whitespace) { "" } else { " " };
                let left = space(before.chars().last());
                let right = space(after.chars().next());
                self.prompt.editor.insert(&format!("{left}{text}{right}"));
                self.prompt.suggest();
            }
        }
    }
}
