//! What is being recorded, transcribed or read aloud, and the line that shows it. None of it
//! blocks.

use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use gremio_catalog::VoiceSettings;
use gremio_session::Session;
use gremio_session::voice::VoiceError;
use gremio_session::voice::{Microphone, Recording, Speaker, Transcriber, language_of, spoken};
use gremio_sys::text::size;
use gremio_widgets::Line;
use tokio::sync::watch;

use crate::look::Look;

type Result<T> = std::result::Result<T, VoiceError>;

/// The seconds of silence that end a recording, unless `voice_pause` is set.
const PAUSE: f64 = 1.5;
/// The seconds that a recording waits for its first word, when a key started it.
const WAIT: f64 = 15.0;
/// The seconds that a hands-free recording waits for its first word.
const HANDS_FREE_WAIT: f64 = 120.0;
/// Terminals do not report a key's release, but they repeat a key that is held. The first repeat
/// comes within this long.
const FIRST_REPEAT: Duration = Duration::from_millis(750);
/// Each later repeat comes within this long.
const NEXT_REPEAT: Duration = Duration::from_millis(250);
const METER_CELLS: usize = 12;

pub struct Voice {
    /// The settings that it was made with.
    pub settings: VoiceSettings,
    pub transcriber: Transcriber,
    /// A language's code, or `auto`.
    pub language: String,
    pub is_hands_free: bool,
    /// Whether hands-free listening waits to be asked before it goes on.
    pub is_paused: bool,
    /// The speaker, while replies are read aloud.
    pub speaker: Option<Speaker>,
    microphone: Microphone,
    take: Option<OpenRecording>,
    loading: Option<BoxFuture<'static, Result<()>>>,
    /// The bytes of the model that are downloaded, and its size.
    downloaded: watch::Receiver<(u64, u64)>,
    texts: FuturesOrdered<BoxFuture<'static, Result<String>>>,
    speech: Option<BoxFuture<'static, Result<()>>>,
    /// The key's last press, and how many came just before it.
    pressed: Option<(Instant, u32)>,
}

struct OpenRecording {
    recording: Recording,
    is_held: bool,
    /// Whether hands-free started it, and not a key.
    is_unasked: bool,
}

pub enum VoiceEvent {
    /// A recording's text, which is empty if there were no words in it.
    Text(String),
    /// A recording ended with no speech in it.
    Silence,
    Failed(VoiceError),
    /// Only the indicator has changed.
    Nothing,
}

impl Voice {
    /// Starts to load the model, and does not open the microphone.
    pub fn new(session: &Session) -> Result<Self> {
        let (tell, downloaded) = watch::channel((0, 0));
        let report = move |bytes, total| _ = tell.send((bytes, total));
        let transcriber = session.transcriber().reporting(Arc::new(report));
        let settings = session.catalog().settings.voice.clone();
        let loader = transcriber.clone();
        Ok(Self {
            microphone: Microphone::find(session.catalog())?,
            language: settings.language.clone().unwrap_or("auto".into()),
            settings,
            transcriber,
            is_hands_free: false,
            is_paused: false,
            speaker: None,
            take: None,
            loading: Some(async move { loader.prepare().await }.boxed()),
            downloaded,
            texts: FuturesOrdered::new(),
            speech: None,
            pressed: None,
        })
    }

    pub fn is_recording(&self) -> bool {
        self.take.is_some()
    }

    /// Whether its line moves.
    pub fn is_working(&self) -> bool {
        self.is_in_use() || self.loading.is_some()
    }

    fn is_in_use(&self) -> bool {
        self.is_recording() || !self.texts.is_empty() || self.speech.is_some()
    }

    /// The key to talk: a tap starts or ends a recording, and holding it records until it is let
    /// go.
    pub fn press(&mut self) {
        let last = self.pressed.filter(|(at, _)| at.elapsed() < FIRST_REPEAT);
        let repeats = last.map_or(0, |(_, repeats)| repeats + 1);
        let is_still_down = repeats > 2 && last.is_some_and(|(at, _)| at.elapsed() < NEXT_REPEAT);
        self.pressed = Some((Instant::now(), repeats));
        match &mut self.take {
            Some(take) if repeats > 0 => take.is_held = true,
            // Nothing has been said yet, so the person means to start.
            Some(take) if take.is_unasked && take.recording.heard().pause.is_none() => {
                take.is_unasked = false
            }
            Some(take) => take.recording.stop(),
            None if is_still_down => {}
            None => self.record(false),
        }
    }

    fn record(&mut self, is_unasked: bool) {
        // Speech is stopped, since the microphone would hear it.
        self.speech = None;
        self.is_paused = false;
        self.take =
            Some(OpenRecording { recording: self.microphone.record(), is_held: false, is_unasked });
    }

    /// Ends the recording and has it transcribed.
    pub fn finish(&mut self) {
        self.pressed = None;
        if let Some(take) = &mut self.take {
            take.recording.stop();
        }
    }

    /// Drops the recording, its transcription and the speech. Returns whether there was any.
    pub fn cancel(&mut self) -> bool {
        let was_in_use = self.is_in_use();
        self.is_paused |= self.is_recording() || !self.texts.is_empty();
        self.take = None;
        self.texts = FuturesOrdered::new();
        self.speech = None;
        self.pressed = None;
        was_in_use
    }

    /// Starts or ends a recording when it is time. Call it before each frame. Hands-free, it
    /// listens while it `is_their_turn`.
    pub fn follow(&mut self, is_their_turn: bool) {
        let listens = is_their_turn && self.is_hands_free && !self.is_paused;
        self.take.take_if(|take| take.is_unasked && !listens);
        if listens && !self.is_working() {
            self.record(true);
        }
        let Some(take) = &mut self.take else { return };
        let heard = take.recording.heard();
        let pause = self.settings.pause.unwrap_or(PAUSE);
        let is_over = match heard.pause {
            _ if take.is_held => self.pressed.is_none_or(|(at, _)| at.elapsed() > NEXT_REPEAT),
            _ if pause == 0.0 => false,
            Some(seconds) => seconds >= pause,
            None => heard.seconds >= if take.is_unasked { HANDS_FREE_WAIT } else { WAIT },
        };
        if is_over {
            take.recording.stop();
        }
    }

    /// Reads a reply aloud, if that is switched on and the person is not speaking.
    pub fn read(&mut self, reply: &str) {
        let Some(speaker) = self.speaker.clone().filter(|_| self.take.is_none()) else { return };
        let text = spoken(reply);
        // An agent may answer in another language than it was asked in.
        let is_guessed = ["auto", "en", "es"].contains(&&*self.language);
        let language = if is_guessed { language_of(&text).into() } else { self.language.clone() };
        if !text.is_empty() {
            self.speech = Some(async move { speaker.say(&text, &language).await }.boxed());
        }
    }

    /// Waits for the next event, for ever if nothing is going on. It is safe to cancel.
    pub async fn next(&mut self) -> VoiceEvent {
        let outcome = tokio::select! {
            biased;
            loaded = or_never(self.loading.as_mut()) => {
                self.loading = None;
                loaded.map(|()| VoiceEvent::Nothing)
            }
            samples = or_never(self.take.as_mut().map(|take| take.recording.ended())) => {
                let heard = self.take.take().map(|take| take.recording.heard());
                if heard.is_some_and(|heard| heard.pause.is_some()) {
                    samples.map(|samples| self.transcribe(samples))
                } else {
                    samples.map(|_| VoiceEvent::Silence)
                }
            }
            Some(text) = self.texts.next() => text.map(VoiceEvent::Text),
            said = or_never(self.speech.as_mut()) => {
                self.speech = None;
                said.map(|()| VoiceEvent::Nothing)
            }
        };
        self.is_paused |= matches!(outcome, Err(_) | Ok(VoiceEvent::Silence));
        outcome.unwrap_or_else(VoiceEvent::Failed)
    }

    fn transcribe(&mut self, samples: Vec<f32>) -> VoiceEvent {
        let transcriber = self.transcriber.clone();
        let language = self.language.clone();
        let text = async move { transcriber.transcribe_samples(samples, Some(&language)).await };
        self.texts.push_back(text.boxed());
        VoiceEvent::Nothing
    }

    pub fn lines(&self, look: Look, spinner: &str) -> Vec<Line> {
        let theme = look.theme;
        let (bytes, total) = *self.downloaded.borrow();
        let doing = |what: &str, rest: &str| {
            look.line(&[(spinner, theme.accent), (what, theme.text), (rest, theme.dim)])
        };
        let mut lines = Vec::new();
        if self.loading.is_some() && bytes < total {
            let (full, empty) = meter(bytes as f32 / total as f32);
            let bar = format!("Downloading Whisper {full}{empty}");
            lines.push(doing(&bar, &format!(" {} of {}", size(bytes), size(total))));
        } else if self.loading.is_some() {
            lines.push(doing("Loading Whisper", ""));
        }
        if !self.texts.is_empty() {
            lines.push(doing("Transcribing", " · esc discards"));
        }
        if self.speech.is_some() {
            lines.push(doing("Speaking", " · esc stops"));
        }
        if let Some(take) = &self.take {
            let heard = take.recording.heard();
            let (full, empty) = meter(heard.level);
            let ends = if take.is_held { "let go to end" } else { "enter ends" };
            let rest = format!("{empty} {} s · {ends} · esc discards", heard.seconds as u64);
            let name = ("● Recording ", theme.bad.bold());
            lines.push(look.line(&[name, (&full, theme.good), (&rest, theme.dim)]));
        }
        if lines.is_empty() {
            let state = match (self.is_hands_free, self.is_paused) {
                (true, true) => "Hands-free is paused",
                (true, false) => "Hands-free",
                (false, _) => "Voice",
            };
            lines.push(look.line(&[(&format!("○ {state} · ctrl+s talks"), theme.dim)]));
        }
        lines
    }
}

fn meter(share: f32) -> (String, String) {
    let full = ((share * METER_CELLS as f32).round() as usize).min(METER_CELLS);
    ("█".repeat(full), "░".repeat(METER_CELLS - full))
}

pub async fn or_never<T>(work: Option<impl Future<Output = T>>) -> T {
    match work {
        Some(work) => work.await,
        None => pending().await,
    }
}
