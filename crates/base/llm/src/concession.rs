//! What a server has refused, and is therefore no longer sent.
//!
//! No table can know every model. Without this, one image or one stale signature in a thread
//! would make each later request of that thread fail.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::failure::{Cause, Report};
use crate::{Content, Message, Part, Reply, Request, ToolResult};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Feature {
    Temperature,
    /// `stream_options`, which asks Chat Completions for usage.
    StreamUsage,
    /// The options that ask for a readable summary of the reasoning.
    ReasoningSummary,
    /// The option that asks OpenAI for reasoning in a form that can be replayed.
    EncryptedReasoning,
    Images,
    /// Replay data already in the thread. Signatures are bound to an account and, on recent
    /// Claude models, to everything before them, so compaction or a new key voids them.
    EarlierReasoning,
}

/// A feature, what to call it, and the wordings that refuse it. The first match wins.
const REFUSALS: &[(Feature, &str, &[&str])] = &[
    (Feature::Temperature, "a temperature", &["temperature"]),
    (Feature::StreamUsage, "asking for usage", &["stream_options", "include_usage"]),
    (Feature::EncryptedReasoning, "encrypted reasoning", &["encrypted content is not supported"]),
    (
        Feature::ReasoningSummary,
        "reasoning summaries",
        &[
            "reasoning.summary",
            "reasoning summaries",
            "thinking is not supported",
            "include_thoughts",
        ],
    ),
    (
        Feature::EarlierReasoning,
        "earlier reasoning",
        &[
            "signature",
            "invalid_encrypted_content",
            "of type 'reasoning' was provided without",
            "without its required 'reasoning' item",
            "`redacted_thinking` block",
            "reasoning_content",
        ],
    ),
    (Feature::Images, "images", &["image", "multimodal", "multi-modal"]),
];

#[derive(Clone, Default)]
pub(crate) struct UnsupportedFeatures {
    features: HashSet<Feature>,
    /// Fingerprints of replay data. Later replies are replayed again, and so are other threads.
    stale: HashSet<u64>,
    /// Fingerprints of images, since often only one is at fault.
    images: HashSet<u64>,
}

impl UnsupportedFeatures {
    pub fn allows(&self, feature: Feature) -> bool {
        !self.features.contains(&feature)
    }

    pub fn allows_replay(&self, reply: &Reply) -> bool {
        self.stale.is_empty()
            || replay_fingerprint(reply).is_none_or(|it| !self.stale.contains(&it))
    }

    pub fn allows_image(&self, data: &str) -> bool {
        self.images.is_empty() || !self.images.contains(&fingerprint(data))
    }

    pub fn adopt(&mut self, other: Self) {
        self.features.extend(other.features);
        self.stale.extend(other.stale);
        self.images.extend(other.images);
    }

    /// Gives up something of `request` that `report` refuses, and names it.
    pub fn concede(&mut self, report: &Report, request: &Request) -> Option<&'static str> {
        let wording = report.wording();
        // llama-server refuses images with status 500, and OpenRouter with 404.
        let refused = match report.cause() {
            Cause::Invalid => true,
            Cause::Fault | Cause::NotFound => wording.contains("image input"),
            _ => false,
        };
        let mut named = REFUSALS.iter().filter(|(_, _, fragments)| {
            refused && fragments.iter().any(|fragment| wording.contains(fragment))
        });
        named.find(|(feature, ..)| self.give_up(*feature, request)).map(|(_, name, _)| *name)
    }

    /// Whether that leaves anything out that was not left out before.
    fn give_up(&mut self, feature: Feature, request: &Request) -> bool {
        let before = self.stale.len() + self.images.len();
        let messages = request.messages.iter();
        match feature {
            Feature::Temperature if request.temperature.is_none() => {}
            Feature::EarlierReasoning => self.stale.extend(messages.filter_map(|message| {
                let Message::Assistant(reply) = message else { return None };
                replay_fingerprint(reply)
            })),
            Feature::Images => {
                let contents = messages.flat_map(|message| match message {
                    Message::User(content) | Message::Tool(ToolResult { content, .. }) => {
                        &content[..]
                    }
                    Message::Assistant(_) => &[],
                });
                self.images.extend(contents.filter_map(|content| match content {
                    Content::Image { data, .. } => Some(fingerprint(data.as_str())),
                    Content::Text { .. } => None,
                }));
            }
            _ => return self.features.insert(feature),
        }
        self.stale.len() + self.images.len() > before
    }
}

fn replay_fingerprint(reply: &Reply) -> Option<u64> {
    let first = reply.parts.iter().find_map(|part| match part {
        Part::Text { replay, .. } | Part::Reasoning { replay, .. } => replay.as_ref(),
        Part::ToolCall(call) => call.replay.as_ref(),
    });
    first.map(fingerprint)
}

fn fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
