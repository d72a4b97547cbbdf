//! The settings for speaking to gremio and hearing it.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::values;
use crate::search;

/// The `voice_*` keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VoiceSettings {
    /// A size of Whisper or a folder. With `voice_url`, it is that endpoint's name for a model.
    #[serde(rename = "voice_model", deserialize_with = "values::text_or_unset")]
    pub model: Option<String>,
    /// A transcription endpoint: what comes before `/audio/transcriptions`.
    #[serde(rename = "voice_url", deserialize_with = "values::text_or_unset")]
    pub url: Option<String>,
    /// A language's code, such as `en` or `es`. If none is named, the language is detected.
    #[serde(rename = "voice_language", deserialize_with = "language")]
    #[schemars(extend("default" = "auto"))]
    pub language: Option<String>,
    /// The seconds of silence that end a recording, or 0 for never.
    #[serde(rename = "voice_pause", deserialize_with = "pause")]
    #[schemars(extend("anyOf" = [{"const": 0}, {"minimum": 0.5, "maximum": 30}]))]
    pub pause: Option<f64>,
    /// A command that writes the microphone's sound to standard output.
    #[serde(rename = "voice_recorder", deserialize_with = "values::text_or_unset")]
    pub recorder: Option<String>,
    /// A command that speaks its standard input.
    #[serde(rename = "voice_speaker", deserialize_with = "values::text_or_unset")]
    pub speaker: Option<String>,
}

/// A text names no language. The message says what it should have been.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("auto, or a code of two letters such as en or es")]
pub struct UnknownLanguage;

impl VoiceSettings {
    /// The code of a language: `es` for `es-MX` or `Spanish`, and none for `auto`.
    pub fn language_code(written: &str) -> Result<Option<String>, UnknownLanguage> {
        let folded = search::fold(written.trim());
        match folded.split(['-', '_']).next().unwrap_or_default() {
            "" | "auto" => Ok(None),
            "english" | "ingles" => Ok(Some("en".into())),
            "spanish" | "espanol" => Ok(Some("es".into())),
            code if code.len() == 2 && code.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                Ok(Some(code.into()))
            }
            _ => Err(UnknownLanguage),
        }
    }
}

fn language<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    VoiceSettings::language_code(&values::any_as_text(from)?).map_err(Error::custom)
}

fn pause<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    match values::any_as_text(from)?.replace(',', ".").parse() {
        Ok(seconds @ (0.0 | 0.5..=30.0)) => Ok(Some(seconds)),
        _ => Err(Error::custom("seconds from 0.5 to 30, or 0 for never")),
    }
}
