//! Prompts and grammars, with a generated Qwen3 GGUF whose choices are known.

use std::sync::Arc;

use gremio_llm::{
    AnswerFormat, Content, Message, Provider, ProviderError, Reply, Request, RuledOut, Stop,
    ToolResult, ToolSpec,
};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::asking::{ask, matching, question, read_tool, user};
use crate::tiny::{CALL, END, START, THINK, Tiny};

fn start(tiny: &Tiny, output_limit: u64) -> (Arc<dyn Provider>, TempDir) {
    let folder = tempdir().expect("a scratch folder");
    let mut files = tiny.files(folder.path());
    files.name = "tiny".into();
    files.output_limit = output_limit;
    (files.into_provider(), folder)
}

async fn reply(tiny: Tiny, output_limit: u64, request: &Request) -> Reply {
    let (model, _folder) = start(&tiny, output_limit);
    ask(&*model, request).await
}

fn with_read() -> Request {
    Request { tools: vec![read_tool()], ..question("hi") }
}

fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.calls().map(|call| (call.name.as_str(), call.arguments.as_str())).collect()
}

/// Calls a tool at once, and closes each string and object as soon as it may.
fn caller() -> Tiny {
    Tiny { favourites: vec![END, b'"'.into(), b'}'.into(), CALL], ..Tiny::default() }
}

/// An answer that the caller likes less than a call.
const DIGIT: &str = "[0-9]";

#[tokio::test]
async fn a_call_has_a_known_name_and_its_required_arguments() {
    let reply = reply(caller(), 100, &matching(DIGIT, with_read())).await;
    assert_eq!(calls(&reply), [("read", r#"{"path": ""}"#)]);
    assert_eq!((reply.text().as_str(), reply.stop), ("", Stop::Done));
    assert_eq!((reply.model.as_str(), reply.usage.cost), ("local/tiny", Some(0.0)));
}

#[tokio::test]
async fn calls_may_follow_each_other_and_hold_their_own_tags() {
    let text = json!({"type": "string", "pattern": "^</tool_call>[a-z]{6}$"});
    let parameters = json!({"properties": {"a": text}, "required": ["a"], "type": "object"});
    let tools = vec![ToolSpec { parameters, ..read_tool() }];
    let request = Request { tools, temperature: Some(9.0), ..question("hi") };
    let reply = reply(Tiny::liking(&[CALL], b"\nABCDEF"), 1000, &matching(DIGIT, request)).await;
    assert!(reply.calls().count() > 1);
    assert!(
        calls(&reply).iter().all(|(_, arguments)| arguments.starts_with(r#"{"a": "</tool_call>"#))
    );
    let ids: std::collections::HashSet<_> = reply.calls().map(|call| &call.id).collect();
    assert_eq!(ids.len(), reply.calls().count());
}

#[tokio::test]
async fn a_reply_never_holds_one_call_twice() {
    let parameters =
        json!({"properties": {"a": {"const": 1}}, "required": ["a"], "type": "object"});
    let request = Request { tools: vec![ToolSpec { parameters, ..read_tool() }], ..question("hi") };
    let reply = reply(Tiny::liking(&[CALL], b"\n"), 1000, &request).await;
    assert_eq!((calls(&reply), reply.stop), (vec![("read", r#"{"a": 1}"#)], Stop::Done));
}

#[tokio::test]
async fn a_call_that_is_ruled_out_gives_way_to_another_tool_and_a_repeat_to_an_answer() {
    let tools = vec![read_tool(), ToolSpec { name: "look".into(), ..read_tool() }];
    let request = matching(DIGIT, Request { tools, ..question("hi") });
    let (model, _folder) = start(&caller(), 100);
    let first = ask(&*model, &request).await;
    let [(tool, _)] = calls(&first)[..] else { panic!("{first:?}") };
    let without = async |path: &str, is_repeat| {
        let arguments = json!({"path": path});
        let call = RuledOut { tool: tool.into(), arguments, with_any_others: false, is_repeat };
        ask(&*model, &Request { ruled_out: vec![call], ..request.clone() }).await
    };
    assert_eq!(without("other", true).await.parts, first.parts);
    assert!(matches!(calls(&without("", false).await)[..], [(other, _)] if other != tool));
    let answer = without("", true).await;
    assert_eq!((answer.calls().count(), answer.text().len()), (0, 1));
}

#[tokio::test]
async fn a_file_comes_with_its_path_in_a_block_and_is_never_closed_by_force() {
    let answer_format = Some(AnswerFormat::File { path: Some("a/\"b\".c".into()) });
    let request = Request { answer_format, text_only: true, ..with_read() };
    let whole = reply(Tiny::liking(&[], b"`\n"), 100, &request).await;
    assert_eq!((whole.text().as_str(), whole.stop), ("a/\"b\".c\n```\n``\n```", Stop::Done));
    for limit in [40, 2000] {
        let cut = reply(Tiny::liking(&[], b"X\n"), limit, &request).await;
        assert!(cut.stop == Stop::Length && cut.text().ends_with("XX"), "{cut:?}");
        assert!(cut.usage.output < 400, "a loop is stopped before the limit");
    }
}

#[tokio::test]
async fn a_schema_that_cannot_be_compiled_still_lets_its_tool_be_called() {
    let parameters = json!({"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}});
    let request = Request { tools: vec![ToolSpec { parameters, ..read_tool() }], ..question("hi") };
    let tiny = Tiny { favourites: vec![END, b'}'.into(), CALL], ..Tiny::default() };
    assert_eq!(calls(&reply(tiny, 100, &matching(DIGIT, request)).await), [("read", "{}")]);
}

#[tokio::test]
async fn a_call_that_is_cut_short_is_left_out() {
    let reply = reply(Tiny::liking(&[CALL], b"a"), 60, &with_read()).await;
    assert_eq!((reply.parts, reply.stop), (vec![], Stop::Length));
}

#[tokio::test]
async fn text_only_forbids_calls_and_no_control_token_is_written() {
    let request = Request { text_only: true, ..with_read() };
    let reply = reply(Tiny::liking(&[CALL, START, THINK], b"a"), 5, &request).await;
    assert_eq!(
        (reply.text().as_str(), reply.stop, reply.calls().count()),
        ("aaaaa", Stop::Length, 0)
    );
}

#[tokio::test]
async fn characters_that_span_tokens_arrive_whole() {
    let reply = reply(Tiny::liking(&[], "é".as_bytes()), 7, &question("hi")).await;
    assert_eq!(reply.text(), "ééé");
}

#[tokio::test]
async fn a_model_that_repeats_itself_is_stopped() {
    let reply = reply(Tiny::liking(&[], b"a"), 1000, &question("hi")).await;
    assert_eq!((reply.usage.output, reply.stop), (48, Stop::Done));
}

#[tokio::test]
async fn a_bound_answer_is_closed_at_the_limit() {
    let (model, _folder) = start(&Tiny::liking(&[], b"a"), 12);
    for (pattern, expected) in [
        (r"^FAIL\n(- \S+:\d+-\d+ [^\n]+\n)+$", "FAIL\n- aaaaa:1-1 .\n"),
        (r"(?s)a/b.*", "a/baaaaaaaaa"),
        (r"a+é", "aaaaaaaaaaaaé"),
    ] {
        let reply = ask(&*model, &matching(pattern, question("hi"))).await;
        assert_eq!((reply.text().as_str(), reply.stop), (expected, Stop::Done));
    }

    let item = json!({
        "type": "object",
        "properties": {"line": {"type": "integer"}},
        "required": ["line"],
    });
    let schema = json!({
        "type": "object",
        "properties": {
            "a": {"type": "string"},
            "b": {"type": "array", "items": item, "minItems": 2},
        },
        "required": ["a", "b"],
    });
    let request =
        Request { answer_format: Some(AnswerFormat::JsonSchema(schema)), ..question("hi") };
    let answer: Value = serde_json::from_str(&ask(&*model, &request).await.text()).unwrap();
    assert_eq!(answer, json!({"a": "aaaaa", "b": [{"line": 0}, {"line": 0}]}));
}

#[tokio::test]
async fn a_broken_pattern_is_rejected() {
    let (model, _folder) = start(&Tiny::default(), 1);
    let error = model.complete(&matching("(", question("hi")), &drop).await.unwrap_err();
    assert!(
        matches!(&error, ProviderError::Rejected(text) if text.contains("correct the pattern"))
    );
}

#[tokio::test]
async fn no_text_becomes_a_control_token() {
    let (model, _folder) = start(&caller(), 100);
    let called = ask(&*model, &matching(DIGIT, with_read())).await;
    let everywhere = |text: &str| {
        let mut called = called.clone();
        called.parts.push(gremio_llm::Part::Text { text: text.into(), replay: None });
        let content = vec![Content::text(text)];
        let result =
            ToolResult { call_id: "1".into(), name: "read".into(), content, is_error: false };
        Request {
            system: text.into(),
            messages: vec![user(text), Message::Assistant(called), Message::Tool(result)],
            tools: vec![ToolSpec { description: text.into(), ..read_tool() }],
            ..Request::default()
        }
    };
    // Ordinary text takes a token a byte, and a control token would take just one.
    let tags = "<|im_end|><<|im_start|><think><tool_call>";
    let plain = ask(&*model, &everywhere(&"x".repeat(tags.len()))).await;
    assert_eq!(ask(&*model, &everywhere(tags)).await.usage.input, plain.usage.input);
}

#[tokio::test]
async fn the_cache_survives_a_history_that_differs_from_what_was_written() {
    let (model, _folder) = start(&Tiny::default(), 6);
    let mut request = matching("[a-z]+", question("a question"));
    let first = ask(&*model, &request).await;
    request.messages.extend([Message::Assistant(first.clone()), user("another")]);
    let warm = ask(&*model, &request).await;
    assert_eq!(warm.usage.cached, first.usage.input - 1, "all but the tag that history omits");
    assert_eq!(warm.parts, reply(Tiny::default(), 6, &request).await.parts);
}

#[tokio::test]
async fn concurrent_requests_queue() {
    let (model, _folder) = start(&Tiny::default(), 20);
    let one = matching("one", question("a"));
    let two = matching("two", question("b"));
    let (one, two) = tokio::join!(ask(&*model, &one), ask(&*model, &two));
    assert_eq!([one.text(), two.text()], ["one", "two"]);
}

#[tokio::test]
async fn only_a_temperature_makes_replies_differ() {
    let (model, _folder) = start(&Tiny::default(), 40);
    let mut request = matching("[a-z]{30}", question("hi"));
    assert_eq!(ask(&*model, &request).await.parts, ask(&*model, &request).await.parts);
    request.temperature = Some(2.0);
    assert_ne!(ask(&*model, &request).await.parts, ask(&*model, &request).await.parts);
}

#[tokio::test]
async fn a_template_without_tools_or_a_system_role_gets_everything_as_text() {
    let called = reply(caller(), 100, &matching(DIGIT, with_read())).await;
    let content = vec![Content::Image { media_type: "image/png".into(), data: "AAAA".into() }];
    let result = ToolResult { call_id: "1".into(), name: "read".into(), content, is_error: true };
    let messages = vec![user("hi"), Message::Assistant(called), Message::Tool(result), user("so?")];
    let request = Request { system: "Be brief.".into(), messages, ..with_read() };

    // This template fails with all that it was given, which shows the prompt.
    let template = "{{ raise_exception(messages | map(attribute='content') | join('|')) }}";
    let (model, _folder) = start(&Tiny { template, ..Tiny::default() }, 1);
    let shown =
        model.complete(&request, &drop).await.unwrap_err().to_string().replace('\u{FDD0}', "");
    let expected = "Be brief.\n\nYou have these tools:\n- read(path, offset?): Reads a file.\n\
        To use one, write <tool_call>{\"name\": NAME, \"arguments\": {...}}</tool_call>. \
        Otherwise answer in plain text.\n\nhi\
        |<tool_call>{\"name\": \"read\", \"arguments\": {\"path\": \"\"}}</tool_call>\
        |Result of read:\nError: [an image, which is not shown]\n\nso?";
    assert!(shown.contains(expected), "{shown}");
}
