"""Reads a stream with each vendor's SDK, into the shape of the fixtures' `.json` files.

Events are validated against the SDK's types, and the SDK does the accumulating wherever it
has a helper for that.
"""

import json

import anthropic
import openai
from google import genai
from openai.lib.streaming.chat import ChatCompletionStreamState

KEY = "sk-test"
HELLO = [{"role": "user", "content": "Hello"}]
STRICT = {"api_key": KEY, "max_retries": 0, "_strict_response_validation": True}


class ResponseFailed(Exception):
    """OpenAI's SDK yields `response.failed` as an ordinary event."""


def summary(text, reasoning, calls, stop, usage):
    names = ("input", "output", "cached", "cache_written")
    return {
        "text": "".join(text),
        "reasoning": "".join(reasoning),
        "calls": [{"name": name, "arguments": arguments} for name, arguments in calls],
        "stop": stop,
        "usage": {name: count or 0 for name, count in zip(names, usage, strict=True)},
    }


def read_anthropic(url):
    with (
        anthropic.Anthropic(base_url=url, **STRICT) as client,
        client.messages.stream(model="m", max_tokens=1, messages=HELLO) as stream,
    ):
        message = stream.get_final_message()
    blocks = message.content
    usage = message.usage
    cached = usage.cache_read_input_tokens
    written = usage.cache_creation_input_tokens
    return summary(
        [block.text for block in blocks if block.type == "text"],
        [block.thinking for block in blocks if block.type == "thinking"],
        [(block.name, block.input) for block in blocks if block.type == "tool_use"],
        {"max_tokens": "length", "refusal": "refusal"}.get(message.stop_reason, "done"),
        (usage.input_tokens + cached + written, usage.output_tokens, cached, written),
    )


def read_responses(url):
    with (
        openai.OpenAI(base_url=f"{url}/v1", **STRICT) as client,
        client.responses.stream(model="m", input="Hello") as stream,
    ):
        events = list(stream)
    response = events[-1].response
    if response.error:
        raise ResponseFailed(response.error.message)

    def items(kind):
        return [item for item in response.output if item.type == kind]

    def deltas(kind):
        return [event.delta for event in events if event.type == f"response.{kind}.delta"]

    assert "".join(deltas("output_text")) == response.output_text
    arguments = [item.arguments for item in items("function_call")]
    assert "".join(deltas("function_call_arguments")) == "".join(arguments)
    stop = "length" if response.incomplete_details else "done"
    usage = response.usage
    details = response.usage.input_tokens_details
    return summary(
        deltas("output_text") + deltas("refusal"),
        ["\n\n".join(part.text for part in item.summary) for item in items("reasoning")],
        [(item.name, json.loads(item.arguments)) for item in items("function_call")],
        "refusal" if deltas("refusal") else stop,
        (
            usage.input_tokens,
            usage.output_tokens,
            details.cached_tokens,
            details.cache_write_tokens,
        ),
    )


def read_chat(url):
    state = ChatCompletionStreamState()
    with openai.OpenAI(base_url=f"{url}/v1", **STRICT) as client:
        for chunk in client.chat.completions.create(model="m", messages=HELLO, stream=True):
            state.handle_chunk(chunk)
    completion = state.current_completion_snapshot
    choice = completion.choices[0]
    usage = completion.usage
    message = choice.message
    details = usage.prompt_tokens_details
    functions = [call.function for call in message.tool_calls or []]
    stop = "length" if choice.finish_reason == "length" else "done"
    return summary(
        [message.content or "", message.refusal or ""],
        [getattr(message, field, "") for field in ("reasoning_content", "reasoning")],
        [(function.name, json.loads(function.arguments)) for function in functions],
        "refusal" if message.refusal else stop,
        (
            usage.prompt_tokens,
            usage.completion_tokens,
            details and details.cached_tokens,
            details and details.cache_write_tokens,
        ),
    )


def read_gemini(url):
    options = {"base_url": url, "api_version": "v1beta"}
    with genai.Client(api_key=KEY, http_options=options) as client:
        config = {"automatic_function_calling": {"disable": True}}
        stream = client.models.generate_content_stream(model="m", contents="Hello", config=config)
        chunks = list(stream)
    candidates = [candidate for chunk in chunks for candidate in chunk.candidates or []]
    parts = [part for candidate in candidates for part in candidate.content.parts]
    if chunks[-1].prompt_feedback:
        stop = "refusal"
    else:
        stop = {"STOP": "done", "MAX_TOKENS": "length"}[candidates[-1].finish_reason.value]
    usage = chunks[-1].usage_metadata
    generated = usage.total_token_count - usage.prompt_token_count
    return summary(
        [part.text for part in parts if part.text and not part.thought],
        [part.text for part in parts if part.thought],
        [(call.name, call.args) for chunk in chunks for call in chunk.function_calls or []],
        stop,
        (usage.prompt_token_count, generated, usage.cached_content_token_count, 0),
    )


READERS = {
    "anthropic": read_anthropic,
    "responses": read_responses,
    "chat": read_chat,
    "gemini": read_gemini,
}
FAILURES = (anthropic.APIError, openai.APIError, genai.errors.APIError, ResponseFailed)
