//! A loaded model, and the loop that writes one reply.

use gremio_llm::{AnswerFormat, Progress, Reply, Request, Stop, Usage};

use crate::chat::{
    Grammar, Grammars, RemovedCall, Sampler, Template, TextFiles, Transcript, Vocabulary,
    is_looping,
};
use crate::network::{Decoder, Watcher, Weights};
use crate::{LocalError, ModelFiles};

/// A prompt that leaves fewer tokens than this for the reply counts as not fitting.
const LEAST_ROOM: usize = 32;

/// Exact repetition over this many tokens ends a reply. Code and data, in a call or a file,
/// repeat for good reasons, so they get more.
const TEXT_LOOP: usize = 48;
const CODE_LOOP: usize = 256;

/// Receives a reply's text as it is written.
pub(crate) trait Listener: Watcher {
    fn stream(&self, text: &str);
}

/// A chat model in memory.
pub(crate) struct Engine {
    model: String,
    window: usize,
    output_limit: usize,
    template: Template,
    vocabulary: Vocabulary,
    grammars: Grammars,
    decoder: Decoder,
}

/// Why the writing of a [`Draft`] stopped.
enum Ending {
    Finished,
    Looping,
    OutOfTokens,
    /// Its only call was one that cannot help.
    Useless(RemovedCall),
}

/// One reply while it is written.
struct Draft<'a> {
    /// The prompt, then the reply so far.
    tokens: Vec<u32>,
    prompt_length: usize,
    grammar: Grammar,
    transcript: Transcript,
    is_file: bool,
    listener: &'a dyn Listener,
}

/// Reads all that turns a request into tokens, and none of the weights.
pub(crate) fn read_text_files(
    files: &ModelFiles,
    weights: &mut Weights,
) -> Result<(Template, Vocabulary), LocalError> {
    let path = files.location.path();
    let text = match weights.gguf_header() {
        Some(header) => TextFiles::from_gguf(path, header)?,
        None => TextFiles::from_folder(path)?,
    };
    let size = weights.rows("output").or_else(|| weights.rows("token_embd"));
    let size = size.ok_or_else(|| LocalError::unreadable(path, "it has no embedding table"))?;
    let vocabulary = Vocabulary::new(path, text.tokenizer, &text.ends, size)?;
    Ok((Template::new(&text.template, text.bos_token, text.eos_token)?, vocabulary))
}

impl Engine {
    pub fn load(files: &ModelFiles, watcher: &dyn Watcher) -> Result<Self, LocalError> {
        let mut weights = Weights::open(&files.location)?;
        let (template, vocabulary) = read_text_files(files, &mut weights)?;
        if let Some(folder) = &files.quantised_folder {
            weights.keep_quantised_in(folder);
        }
        Ok(Self {
            model: format!("local/{}", files.name),
            window: files.window.min(files.trained_window) as usize,
            output_limit: files.output_limit as usize,
            grammars: Grammars::new(&vocabulary, template.knows_tools())?,
            decoder: Decoder::load(&weights, watcher)?,
            template,
            vocabulary,
        })
    }

    pub fn reply(
        &mut self,
        request: &Request,
        listener: &dyn Listener,
    ) -> Result<Reply, LocalError> {
        let prompt = self.vocabulary.encode(&self.template.render(request, &self.vocabulary)?)?;
        let input = prompt.len();
        let cached = self.decoder.reusable(&prompt);
        if input + LEAST_ROOM > self.window {
            return Err(LocalError::Overflow { tokens: input, window: self.window });
        }
        self.decoder.read(&prompt, listener)?;
        let text_only =
            request.text_only || self.would_call_by_accident(request, &prompt, listener)?;
        let mut request = Request { text_only, ..request.clone() };
        let sampler = Sampler::new(request.temperature);
        let mut draft = self.begin(&request, &prompt, "", listener)?;
        let stop = loop {
            match (self.write(&mut draft, &sampler)?, &request.answer_format) {
                (Ending::Finished, _) => break Stop::Done,
                // The prompt still lists every tool, so the cache holds; only the grammar changes.
                (Ending::Useless(call), _) => {
                    tracing::debug!("starting the reply again without a call that cannot help");
                    match call {
                        RemovedCall::CallTo(tool) if request.tools.len() > 1 => {
                            request.tools.retain(|offered| offered.name != tool);
                        }
                        _ => request.text_only = true,
                    }
                    if request.text_only && draft.transcript.streamed().is_empty() {
                        // Otherwise the model would write the same call again in another spelling.
                        let prose = AnswerFormat::Pattern("[^<{]+".into());
                        request.answer_format.get_or_insert(prose);
                    }
                    draft = self.begin(&request, &prompt, draft.transcript.streamed(), listener)?;
                }
                _ if draft.transcript.has_calls() => break Stop::Length,
                (_, Some(format)) => break self.close(&mut draft, format),
                // Asked to go on, the model would only repeat itself.
                (Ending::Looping, None) => break Stop::Done,
                (Ending::OutOfTokens, None) => break Stop::Length,
            }
        };
        listener.stream(draft.transcript.flush());
        let usage = Usage {
            input: input as u64,
            output: (draft.tokens.len() - input) as u64,
            cached: cached as u64,
            cache_written: 0,
            cost: Some(0.0),
        };
        let parts = draft.transcript.into_parts(&format!("call_{input}"));
        Ok(Reply { model: self.model.clone(), parts, stop, usage, searched: None })
    }

    /// Starts a reply. `streamed` is the text, if any, that an abandoned start has shown already.
    fn begin<'a>(
        &self,
        request: &Request,
        prompt: &[u32],
        streamed: &str,
        listener: &'a dyn Listener,
    ) -> Result<Draft<'a>, LocalError> {
        let mut draft = Draft {
            tokens: prompt.to_vec(),
            prompt_length: prompt.len(),
            grammar: self.grammars.for_request(request)?,
            transcript: Transcript::new(request),
            is_file: matches!(request.answer_format, Some(AnswerFormat::File { .. })),
            listener,
        };
        for token in self.vocabulary.encode(&self.vocabulary.escape(streamed))? {
            draft.tokens.push(token);
            draft.grammar.advance(token)?;
            draft.transcript.push(self.vocabulary.bytes(token));
        }
        Ok(draft)
    }

    /// Whether calls must be forbidden because the model might start one without meaning to.
    ///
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
        let logits = self.decoder.predict(prompt, listener)?;
        let best = (0..).zip(logits).max_by(|(_, one), (_, other)| one.total_cmp(other));
        Ok(!best.is_some_and(|(token, _)| self.vocabulary.may_open_call(token)))
    }

    /// Adds tokens to `draft` until something ends it.
    fn write(&mut self, draft: &mut Draft, sampler: &Sampler) -> Result<Ending, LocalError> {
        let limit = self.window.min(draft.prompt_length.saturating_add(self.output_limit));
        while !draft.grammar.is_finished() {
            let written = &draft.tokens[draft.prompt_length..];
            let is_code = draft.is_file || draft.transcript.has_calls();
            if self.is_looping(written, is_code) {
                return Ok(Ending::Looping);
            }
            if draft.tokens.len() >= limit {
                return Ok(Ending::OutOfTokens);
            }
            draft.listener.report(Progress::Writing { done: written.len() });
            // What the grammar dictates needs no pass, and is split into tokens as in training.
            let token = match self.vocabulary.first_token(&draft.grammar.forced()) {
                Some(token) => token,
                None => {
                    let allowed = draft.grammar.allowed()?;
                    let logits = self.decoder.predict(&draft.tokens, draft.listener)?;
                    // Code must be free to repeat a path or a line exactly.
                    let token = sampler.pick(logits, &allowed, if is_code { &[] } else { written });
                    token.ok_or_else(|| LocalError::inference("its weights gave no next token"))?
                }
            };
            draft.tokens.push(token);
            if self.vocabulary.is_end(token) {
                break;
            }
            draft.grammar.advance(token)?;
            draft.listener.stream(draft.transcript.push(self.vocabulary.bytes(token)));
            match draft.transcript.remove_useless_call() {
                Some(_) if draft.transcript.has_calls() => break,
                Some(call) => return Ok(Ending::Useless(call)),
                None => {}
            }
        }
        Ok(Ending::Finished)
    }

    /// Code that goes round in circles often numbers its rounds, so there all numbers count as one.
    fn is_looping(&self, written: &[u32], is_code: bool) -> bool {
        if !is_code {
            return is_looping(written, TEXT_LOOP);
        }
        let is_number = |token: &u32| self.vocabulary.bytes(*token).iter().all(u8::is_ascii_digit);
        let recent = &written[written.len().saturating_sub(4 * CODE_LOOP)..];
        let words: Vec<u32> = recent.iter().copied().filter(|token| !is_number(token)).collect();
        is_looping(&words, CODE_LOOP)
    }

    /// Ends a bound answer that the model did not end.
    fn close(&self, draft: &mut Draft, format: &AnswerFormat) -> Stop {
        let written = &draft.tokens[draft.prompt_length..];
        let Some(bytes) = draft.grammar.closing(format, written, &self.vocabulary) else {
            return Stop::Length;
        };
        draft.listener.stream(draft.transcript.push(&bytes));
        Stop::Done
    }
}
