//! What a server has refused, and is therefore no longer sent.
//!
//! No table can know every model. Without this, one image or one stale signature in a thread
//! would make each later request of that thread fail.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::failure::{Cause, ServerError};
use crate::{Content, Message, Part, Reply, Request};

/// Something in a request that a server may refuse, and that the request can do without.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Feature {
    /// The sampling temperature.
    Temperature,
    /// `stream_options`, which asks Chat Completions for usage.
    StreamUsage,
    /// The options that ask for a readable summary of the reasoning.
    ReasoningSummary,
    /// The option that asks OpenAI for reasoning in a form that can be replayed.
    EncryptedReasoning,
    /// The images that are already in the thread.
    Images,
    /// Replay data already in the thread. Signatures are bound to an account and, on recent
    /// Claude models, to everything before them, so compaction or a new key voids them.
    EarlierReasoning,
}

/// How servers word their refusal of a feature.
struct Refusal {
    feature: Feature,
    /// What a message to the user calls the feature.
    name: &'static str,
    wordings: &'static [&'static str],
}

/// The first refusal that matches an error wins.
const REFUSALS: &[Refusal] = &[
    Refusal { feature: Feature::Temperature, name: "a temperature", wordings: &["temperature"] },
    Refusal {
        feature: Feature::StreamUsage,
        name: "asking for usage",
        wordings: &["stream_options", "include_usage"],
    },
    Refusal {
        feature: Feature::EncryptedReasoning,
        name: "encrypted reasoning",
        wordings: &["encrypted content is not supported"],
    },
    Refusal {
        feature: Feature::ReasoningSummary,
        name: "reasoning summaries",
        wordings: &[
            "reasoning.summary",
            "reasoning summaries",
            "thinking is not supported",
            "include_thoughts",
        ],
    },
    Refusal {
        feature: Feature::EarlierReasoning,
        name: "earlier reasoning",
        wordings: &[
            "signature",
            "invalid_encrypted_content",
            "of type 'reasoning' was provided without",
            "without its required 'reasoning' item",
            "`redacted_thinking` block",
            "reasoning_content",
        ],
    },
    Refusal {
        feature: Feature::Images,
        name: "images",
        wordings: &["image", "multimodal", "multi-modal"],
    },
];

/// All that one model's server has refused so far.
#[derive(Clone, Default)]
pub(crate) struct UnsupportedFeatures {
    features: HashSet<Feature>,
    /// Fingerprints of replay data. Later replies are replayed again, and so are other threads.
    stale_replays: HashSet<u64>,
    /// Fingerprints of images, since often only one is at fault.
    images: HashSet<u64>,
}

impl UnsupportedFeatures {
    pub fn allows(&self, feature: Feature) -> bool {
        !self.features.contains(&feature)
    }

    pub fn allows_replay(&self, reply: &Reply) -> bool {
        self.stale_replays.is_empty()
            || replay_fingerprint(reply)
                .is_none_or(|fingerprint| !self.stale_replays.contains(&fingerprint))
    }

    pub fn allows_image(&self, data: &str) -> bool {
        self.images.is_empty() || !self.images.contains(&fingerprint(data))
    }

    pub fn merge(&mut self, other: Self) {
        self.features.extend(other.features);
        self.stale_replays.extend(other.stale_replays);
        self.images.extend(other.images);
    }

    /// Gives up a feature of `request` that `report` refuses, and returns the feature's name.
    pub fn drop_refused(
        &mut self,
        report: &ServerError,
        request: &Request,
    ) -> Option<&'static str> {
        let wording = report.wording();
        // llama-server refuses images with status 500, and OpenRouter with 404.
        let is_refusal = match report.cause() {
            Cause::Invalid => true,
            Cause::Fault | Cause::NotFound => wording.contains("image input"),
            _ => false,
        };
        if !is_refusal {
            return None;
        }
        for refusal in REFUSALS {
            let is_named = refusal.wordings.iter().any(|fragment| wording.contains(fragment));
            if is_named && self.give_up(refusal.feature, request) {
                return Some(refusal.name);
            }
        }
        None
    }

    /// Stops sending `feature`. Returns whether that leaves out anything that was sent before.
    fn give_up(&mut self, feature: Feature, request: &Request) -> bool {
        let mut is_new = false;
        match feature {
            Feature::Temperature if request.temperature.is_none() => {}
            Feature::EarlierReasoning => {
                for message in &request.messages {
                    if let Message::Assistant(reply) = message
                        && let Some(fingerprint) = replay_fingerprint(reply)
                    {
                        is_new |= self.stale_replays.insert(fingerprint);
                    }
                }
            }
            Feature::Images => {
                for content in request.messages.iter().flat_map(Message::content) {
                    if let Content::Image { data, .. } = content {
                        is_new |= self.images.insert(fingerprint(data.as_str()));
                    }
                }
            }
            _ => is_new = self.features.insert(feature),
        }
        is_new
    }
}

/// Identifies a reply by the first replay data in it.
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
