//! A loaded model, and the loop that writes one reply.

use gremio_llm::{AnswerFormat, Reply, Request, Stop, Usage};

use crate::chat::{
    Grammar, Grammars, Sampler, Template, TextFiles, Transcript, Vocabulary, is_looping,
};
use crate::network::{Decoder, Weights};
use crate::{LocalError, ModelFiles};

/// A prompt that leaves fewer tokens than this for the reply counts as not fitting.
const LEAST_ROOM: usize = 32;

/// Exact repetition over this many tokens ends a reply. Code and data in a call repeat for good
/// reasons, so they get more.
const TEXT_LOOP: usize = 48;
const CALL_LOOP: usize = 256;

/// Whoever waits for a reply.
pub(crate) trait Listener {
    fn hear(&self, text: &str);
    fn has_left(&self) -> bool;
}

pub(crate) struct Engine {
    model: String,
    window: usize,
    output_limit: usize,
    template: Template,
    vocabulary: Vocabulary,
    grammars: Grammars,
    decoder: Decoder,
}

enum Ending {
    Finished,
    Looping,
    OutOfTokens,
}

/// One reply while it is written.
struct Draft<'a> {
    /// The prompt, then the reply so far.
    tokens: Vec<u32>,
    prompt_length: usize,
    grammar: Grammar,
    transcript: Transcript,
    listener: &'a dyn Listener,
}

impl Engine {
    pub fn load(files: &ModelFiles) -> Result<Self, LocalError> {
        let path = files.location.path();
        let mut weights = Weights::open(&files.location)?;
        let text = match weights.gguf_header() {
            Some(header) => TextFiles::from_gguf(path, header)?,
            None => TextFiles::from_folder(path)?,
        };
        let size = weights.rows("output").or_else(|| weights.rows("token_embd"));
        let size = size.ok_or_else(|| LocalError::unreadable(path, "it has no embedding table"))?;
        let vocabulary = Vocabulary::new(text.tokenizer, &text.ends, size)
            .map_err(|cause| LocalError::unsupported(path, cause))?;
        let template = Template::new(&text.template, text.bos_token, text.eos_token)?;
        Ok(Self {
            model: format!("local/{}", files.name),
            window: files.window.min(files.trained_window) as usize,
            output_limit: files.output_limit as usize,
            grammars: Grammars::new(&vocabulary, template.knows_tools())?,
            decoder: Decoder::load(&weights)?,
            template,
            vocabulary,
        })
    }

    pub fn prompt(&self, request: &Request) -> Result<String, LocalError> {
        self.template.render(request, &self.vocabulary)
    }

    pub fn reply(
        &mut self,
        request: &Request,
        listener: &dyn Listener,
    ) -> Result<Reply, LocalError> {
        let tokens = self.vocabulary.encode(&self.prompt(request)?)?;
        let (input, cached) = (tokens.len(), self.decoder.reusable(&tokens));
        if input + LEAST_ROOM > self.window {
            return Err(LocalError::Overflow { tokens: input, window: self.window });
        }
        let text_only =
            request.text_only || self.would_call_by_accident(request, &tokens, listener)?;
        let request = &Request { text_only, ..request.clone() };
        let mut draft = Draft {
            tokens,
            prompt_length: input,
            grammar: self.grammars.for_request(request)?,
            transcript: Transcript::new(request),
            listener,
        };
        let ending = self.write(&mut draft, &Sampler::new(request.temperature))?;
        let stop = match (ending, &request.answer_format) {
            (Ending::Finished, _) => Stop::Done,
            _ if draft.transcript.has_calls() => Stop::Length,
            (_, Some(format)) => self.close(&mut draft, format),
            // Asked to go on, the model would only repeat itself.
            (Ending::Looping, None) => Stop::Done,
            (Ending::OutOfTokens, None) => Stop::Length,
        };
        listener.hear(draft.transcript.flush());
        let usage = Usage {
            input: input as u64,
            output: (draft.tokens.len() - input) as u64,
            cached: cached as u64,
            cache_written: 0,
            cost: Some(0.0),
        };
        let parts = draft.transcript.into_parts(&format!("call_{input}"));
        Ok(Reply { model: self.model.clone(), parts, stop, usage })
    }

    /// A bound answer leaves few first tokens, and a bare `<` beats them all in a model that wanted
    /// to write prose. So a model that was never trained on calls may make one only if it would
    /// have begun one unconstrained.
    fn would_call_by_accident(
        &mut self,
        request: &Request,
        prompt: &[u32],
        listener: &dyn Listener,
    ) -> Result<bool, LocalError> {
        if request.answer_format.is_none()
            || request.tools.is_empty()
            || self.template.knows_tools()
        {
            return Ok(false);
        }
        let logits = self.decoder.predict(prompt, &|| listener.has_left())?;
        let best = (0..).zip(logits).max_by(|a, b| a.1.total_cmp(&b.1));
        Ok(!best.is_some_and(|(token, _)| self.vocabulary.may_open_call(token)))
    }

    fn write(&mut self, draft: &mut Draft, sampler: &Sampler) -> Result<Ending, LocalError> {
        let limit = self.window.min(draft.prompt_length.saturating_add(self.output_limit));
        while !draft.grammar.is_finished() {
            let (written, in_call) =
                (&draft.tokens[draft.prompt_length..], draft.transcript.has_calls());
            if is_looping(written, if in_call { CALL_LOOP } else { TEXT_LOOP }) {
                return Ok(Ending::Looping);
            }
            if draft.tokens.len() >= limit {
                return Ok(Ending::OutOfTokens);
            }
            let allowed = draft.grammar.allowed()?;
            let logits = self.decoder.predict(&draft.tokens, &|| draft.listener.has_left())?;
            // Arguments must be free to repeat a path or a line exactly.
            let token = sampler.pick(logits, &allowed, if in_call { &[] } else { written });
            let token =
                token.ok_or_else(|| LocalError::inference("its weights gave no next token"))?;
            draft.tokens.push(token);
            if self.vocabulary.is_end(token) {
                break;
            }
            draft.grammar.advance(token)?;
            draft.listener.hear(draft.transcript.push(self.vocabulary.bytes(token)));
        }
        Ok(Ending::Finished)
    }

    /// Ends a bound answer that the model did not end.
    fn close(&self, draft: &mut Draft, format: &AnswerFormat) -> Stop {
        let written = &draft.tokens[draft.prompt_length..];
        let Some(bytes) = draft.grammar.closing(format, written, &self.vocabulary) else {
            return Stop::Length;
        };
        draft.listener.hear(draft.transcript.push(&bytes));
        Stop::Done
    }
}
