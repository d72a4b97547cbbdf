//! Calls and reasoning that a server leaves in the text.

use gremio_llm::*;
use gremio_testkit::Response;
use serde_json::{Value, json};

use crate::rig::*;

const HERMES: &str = r#"<tool_call>
{"name": "read", "arguments": {"path": "a b.txt"}}
</tool_call>"#;
const BARE: &str = r#"{"name": "read", "arguments": {"path": "a b.txt"}}"#;

/// Each reads `a b.txt`, and says by a token that it is a call.
const MARKED: &[&str] = &[
    HERMES,
    r#"<tool_call>{"arguments": {"path": "a b.txt"}, "name": "read"}"#,
    r#"<tool_call>{"name": "read", "arguments": "{\"path\": \"a b.txt\"}"}</tool_call>"#,
    r#"<tool_call>[{"name": "read", "arguments": {"path": "a b.txt"}}]</tool_call>"#,
    r#"<tool_call>{"name": "read", "path": "a b.txt"}</tool_call><|im_end|>"#,
    "<tool_call>{'name': 'read', 'arguments': {'path': 'a b.txt',}}</tool_call>",
    "<tool_call>\n```json\n{\"name\": \"read\", \"arguments\": {\"path\": \"a b.txt\"}}\n```\n\
     </tool_call>",
    "<tool_call>\n<function=read>\n<parameter=path>\na b.txt\n</parameter>\n</function>\n\
     </tool_call>",
    "<function=read>\n<parameter=path>\na b.txt\n</parameter>\n</function>\n</tool_call>",
    "<seed:tool_call><function=read><parameter=path>a b.txt</parameter></function>\
     </seed:tool_call>",
    "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a b.txt</arg_value>\n</tool_call>",
    concat!(
        r#"<|python_tag|>{"type": "function", "name": "read", "parameters": {"path": "a "#,
        r#"b.txt"}}<|eom_id|>"#,
    ),
    r#"<function=read>{"path": "a b.txt"}</function>"#,
    r#"<|python_start|>[read(path="a b.txt")]<|python_end|>"#,
    r#"[TOOL_CALLS] [{"name": "read", "arguments": {"path": "a b.txt"}, "id": "abcdefghi"}]"#,
    r#"[TOOL_CALLS]read[ARGS]{"path": "a b.txt"}"#,
    r#"[TOOL_CALLS]read[CALL_ID]abcdefghi[ARGS]{"path": "a b.txt"}"#,
    r#"[TOOL_CALLS]read{"path": "a b.txt"}"#,
    r#"[TOOL_REQUEST]{"name": "read", "arguments": {"path": "a b.txt"}}[END_TOOL_REQUEST]"#,
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\n\
     {\"path\": \"a b.txt\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    concat!(
        r#"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{"path": "a "#,
        r#"b.txt"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"#,
    ),
    "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"read\">\n\
     <｜DSML｜parameter name=\"path\" string=\"true\">a b.txt</｜DSML｜parameter>\n\
     </｜DSML｜invoke>\n</｜DSML｜function_calls>",
    concat!(
        r#"<|tool_calls_section_begin|>"#,
        r#"<|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{"path": "a "#,
        r#"b.txt"}<|tool_call_end|><|tool_calls_section_end|>"#,
    ),
    concat!(
        r#"<minimax:tool_call><invoke name="read"><parameter name="path">a b.txt</parameter>"#,
        r#"</invoke></minimax:tool_call>"#,
    ),
    concat!(
        r#"<|channel|>commentary to=functions.read <|constrain|>json<|message|>{"path": "a "#,
        r#"b.txt"}<|call|>"#,
    ),
    concat!(
        r#"<|start|>assistant to=functions.read<|channel|>commentary json<|message|>{"path": "a "#,
        r#"b.txt"}"#,
    ),
    r#"<|tool_call>call:read{path:<|"|>a b.txt<|"|>}<tool_call|>"#,
    "<start_function_call>call:read{path:<escape>a b.txt<escape>}<end_function_call>",
    "```tool_code\nprint(default_api.read(path='a b.txt'))\n```",
    "<|tool_call_start|>[read(path='a b.txt')]<|tool_call_end|>",
    r#"<function_calls>read(path="a b.txt")</function_calls>"#,
    r#"<|tool_call|>[{"name": "read", "arguments": {"path": "a b.txt"}}]"#,
    concat!(
        r#"<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "read", "parameters": {"path": "#,
        r#""a b.txt"}}]<|END_ACTION|>"#,
    ),
];
const UNMARKED: &[&str] = &[
    BARE,
    r#"{"name": "read", "parameters": {"path": "a b.txt"}}"#,
    r#"[{"type": "function", "function": {"name": "read", "arguments": {"path": "a b.txt"}}}]"#,
    r#"functools[{"name": "read", "arguments": {"path": "a b.txt"}}]"#,
    "```json\n{\n  \"name\": \"read\",\n  \"arguments\": {\"path\": \"a b.txt\"}\n}\n```",
    r#"[read(path="a b.txt")]"#,
    "read(path='a b.txt')",
    "```python\nread(path=\"\"\"a b.txt\"\"\")\n```",
];

/// A stream that gives `text` in pieces of `size` characters.
fn stream(text: &str, size: usize, reason: &str) -> Response {
    let characters: Vec<char> = text.chars().collect();
    let piece =
        |piece: &[char]| json!({"choices": [{"delta": {"content": String::from_iter(piece)}}]});
    let mut chunks: Vec<Value> = characters.chunks(size).map(piece).collect();
    chunks.push(json!({"choices": [{"finish_reason": reason}]}));
    Response::events(events(&chunks) + "data: [DONE]\n\n")
}

fn shown(deltas: &[Delta]) -> String {
    let texts = deltas.iter().filter_map(|delta| match delta {
        Delta::Text(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// The reply, which is the same however the text is split, and the text that was shown meanwhile.
async fn read(text: &str) -> (Reply, String) {
    let whole = CHAT.script([stream(text, 1 << 20, "stop")]).ask().await.unwrap();
    let rig = CHAT.script([stream(text, 1, "stop")]);
    assert_eq!(rig.ask().await.unwrap(), whole, "{text}");
    (whole, shown(&rig.deltas()))
}

fn calls(reply: &Reply) -> Vec<(&str, Value)> {
    let parsed = |arguments: &str| serde_json::from_str(arguments).unwrap_or(Value::Null);
    reply.calls().map(|call| (call.name.as_str(), parsed(&call.arguments))).collect()
}

fn reasoning(reply: &Reply) -> String {
    let texts = reply.parts.iter().filter_map(|part| match part {
        Part::Reasoning { text, .. } => Some(text.trim()),
        _ => None,
    });
    texts.collect()
}

fn the_call() -> Vec<(&'static str, Value)> {
    vec![("read", json!({"path": "a b.txt"}))]
}

#[tokio::test]
async fn a_call_in_any_templates_form_is_a_call_and_is_never_shown() {
    for text in MARKED.iter().chain(UNMARKED) {
        for thought in ["", "<think>Hm.</think>\n\n"] {
            let (reply, shown) = read(&format!("{thought}{text}")).await;
            assert_eq!(calls(&reply), the_call(), "{text}");
            assert_eq!((reply.text().as_str(), shown.as_str()), ("", ""), "{text}");
        }
    }
}

#[tokio::test]
async fn a_marked_call_may_follow_a_remark_which_stays_text() {
    for text in MARKED {
        let (reply, shown) = read(&format!("Voy a leerlo:\n\n{text}\n")).await;
        assert_eq!(calls(&reply), the_call(), "{text}");
        assert_eq!((reply.text().as_str(), shown.trim()), ("Voy a leerlo:", "Voy a leerlo:"));
    }
    let (reply, _) = read(&format!("{HERMES}\nOne moment.")).await;
    assert_eq!((calls(&reply), reply.text().trim()), (the_call(), "One moment."));
}

#[tokio::test]
async fn several_calls_keep_their_order_and_get_ids_of_their_own() {
    // Harmony ends a reply at its first call.
    for text in MARKED.iter().chain(UNMARKED).filter(|text| !text.contains("<|channel|>")) {
        let (reply, _) = read(&format!("{text}\n{}", text.replace("a b", "c"))).await;
        assert_eq!(calls(&reply)[1..], [("read", json!({"path": "c.txt"}))], "{text}");
        let ids: Vec<_> = reply.calls().map(|call| &call.id).collect();
        assert_ne!(ids[0], ids[1]);
    }
}

#[tokio::test]
async fn a_quoted_example_is_text() {
    let mut texts = Vec::new();
    for call in MARKED.iter().chain(UNMARKED) {
        let quoted: Vec<String> = call.lines().map(|line| format!("> {line}")).collect();
        let indented: Vec<String> = call.lines().map(|line| format!("    {line}")).collect();
        texts.extend([
            format!("Here it is:\n````\n{call}\n````"),
            format!("Here it is:\n~~~xml\n{call}\n~~~\n"),
            format!("The log has:\n{}", quoted.join("\n")),
            format!("The log has:\n\n{}", indented.join("\n")),
            format!("The model writes\n{call}\nand the server parses it."),
            format!("A call looks like this:\n{call}"),
            format!("Por ejemplo:\n\n{call}"),
            format!("{call}\n\nThat is an example of a call."),
        ]);
    }
    for call in MARKED.iter().chain(UNMARKED).filter(|call| !call.contains('\n')) {
        texts.extend([
            format!("`{call}`"),
            format!("It sends {call}"),
            format!("It sends \"{call}"),
        ]);
    }
    texts.extend(UNMARKED.iter().map(|call| format!("Send this:\n{call}")));
    for text in texts {
        let rig = CHAT.script([stream(&text, 7, "stop")]);
        let reply = rig.ask().await.unwrap();
        assert_eq!(calls(&reply), [], "{text}");
        assert_eq!(shown(&rig.deltas()), reply.text(), "{text}");
    }
}

#[tokio::test]
async fn data_that_resembles_a_call_is_text() {
    for text in [
        r#"{"name": "Ana", "arguments": {"path": "a"}}"#,
        r#"{"name": "read", "size": 3}"#,
        r#"{"name": "read", "description": "Reads.", "parameters": {"type": "object"}}"#,
        r#"<tools>{"name": "read", "description": "Reads.", "parameters": {}}</tools>"#,
        r#"{"tag": "a</think>b"}"#,
        "read()",
        "read",
        "[]",
        "  [1, 2] < 3 <tool",
        "<tool_call> is a tag.",
        "Close it with </think> or `x</think>`.",
        "The token is <|im_end|>",
        "```rust\nread(path=1)\n```",
    ] {
        let (reply, shown) = read(text).await;
        assert_eq!(reply.parts, [Part::Text { text: text.into(), replay: None }]);
        assert_eq!(shown, text);
    }
}

#[tokio::test]
async fn a_call_that_was_copied_from_the_prompt_is_text() {
    for text in [HERMES, BARE] {
        let numbered: String =
            text.lines().enumerate().map(|(at, line)| format!("{at}\t{line}\n")).collect();
        let history = vec![
            user("What is in the log?"),
            reply("other/model", vec![call("1", "read", "{}")]),
            result("1", vec![Content::text(numbered)]),
        ];
        let reply = CHAT.script([Response::say(text)]).send(&request(history)).await.unwrap();
        assert_eq!((calls(&reply), reply.text().as_str()), (vec![], text));
    }
}

#[tokio::test]
async fn text_stays_text_with_no_tools_and_from_a_vendors_own_model() {
    let toolless = Request { tools: Vec::new(), ..request(vec![user("Hello")]) };
    assert_eq!(CHAT.script([Response::say(HERMES)]).send(&toolless).await.unwrap().text(), HERMES);
    assert_eq!(OPENROUTER.script([Response::say(HERMES)]).ask().await.unwrap().text(), HERMES);
}

#[tokio::test]
async fn a_call_that_is_cut_anywhere_never_has_part_of_its_arguments() {
    let texts: Vec<&str> = MARKED.iter().chain(UNMARKED).copied().collect();
    let cuts = texts.iter().flat_map(|text| text.char_indices().map(|(at, _)| &text[..at]));
    let cuts: Vec<&str> = cuts.step_by(2).collect();
    let rig = CHAT.script(cuts.iter().map(|cut| stream(cut, 1 << 20, "length")));
    for cut in cuts {
        for (_, arguments) in calls(&rig.ask().await.unwrap()) {
            assert!(!arguments.is_object() || arguments == the_call()[0].1, "{cut}");
        }
    }
}

#[tokio::test]
async fn a_garbled_call_is_a_call_with_invalid_arguments() {
    for text in [
        r#"<tool_call>{"name": "read", "arguments": {"path": "a}}</tool_call>"#,
        r#"{"name": "read", "parameters": {"path": "a" "b"}}"#,
        "<function=read>\n<parameter=path>\na\n<parameter=limit>\n1\n</parameter>\n</function>",
        "<|python_tag|>read(\"a\")",
    ] {
        assert_eq!(calls(&read(text).await.0), [("read", Value::Null)], "{text}");
    }
}

#[tokio::test]
async fn values_arrive_whole_whatever_markup_they_hold() {
    let content = "a</tool_call>\n```\n x</think> </parameter> \\d \"é😀\"\n";
    let quoted = json!(content);
    for text in [
        format!(r#"<tool_call>{{"name": "read", "arguments": {{"path": {quoted}}}}}</tool_call>"#),
        format!("<function=read>\n<parameter=path>\n{content}\n</parameter>\n</function>"),
        format!("<|tool_call>call:read{{path:<|\"|>{content}<|\"|>}}<tool_call|>"),
        format!("```json\n{{\"name\": \"read\", \"arguments\": {{\"path\": {quoted}}}}}\n```"),
        format!("[read(path={quoted})]"),
    ] {
        assert_eq!(calls(&read(&text).await.0), [("read", json!({"path": content}))], "{text}");
    }
}

#[tokio::test]
async fn reasoning_in_tags_is_not_the_answer() {
    for text in [
        "<think>Dos y dos.</think>\n\nSon 4.",
        "\n<think>\nDos y dos.\n</think>Son 4.",
        "<thinking>Dos y dos.</thinking> Son 4.",
        "[THINK]Dos y dos.[/THINK]Son 4.",
        "<|channel>thought\nDos y dos.<channel|>Son 4.",
        "<|channel|>analysis<|message|>Dos y dos.<|end|>\
         <|start|>assistant<|channel|>final<|message|>Son 4.<|return|>",
    ] {
        let (reply, shown) = read(text).await;
        assert_eq!((reasoning(&reply).as_str(), reply.text().as_str()), ("Dos y dos.", "Son 4."));
        assert_eq!(shown, "Son 4.", "{text}");
    }
    let (reply, shown) = read(&format!("<think>I could send\n{HERMES}")).await;
    assert!(matches!(reply.parts[..], [Part::Reasoning { .. }]) && shown.is_empty(), "{reply:?}");
}

#[tokio::test]
async fn reasoning_that_the_template_opened_is_hidden_from_the_second_reply_on() {
    let text = "Dos y dos.\n</think>\n\nSon 4.";
    let rig = CHAT.script([stream(text, 3, "stop"), stream(text, 3, "stop"), Response::say("Sí.")]);
    for _ in 0..2 {
        let reply = rig.ask().await.unwrap();
        assert_eq!((reasoning(&reply).as_str(), reply.text().as_str()), ("Dos y dos.", "Son 4."));
    }
    assert_eq!(rig.ask().await.unwrap().text(), "Sí.");
    assert_eq!(shown(&rig.deltas()), "Dos y dos.\n\n\nSon 4.Son 4.Sí.");
}

fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
    let mut text = || {
        let letters = ['a', '"', '\'', '\\', '\n', '\u{1}', 'é', '😀', '}', ' ', '/', '<'];
        (0..random.usize(..6)).map(|_| random.choice(letters).unwrap()).collect::<String>()
    };
    let key = text();
    match random.u32(..if depth == 0 { 5 } else { 7 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => random.i64(..).into(),
        3 => (f64::from(random.i16(..)) / 8.0).into(),
        4 => key.into(),
        5 => (0..random.usize(..4)).map(|_| random_value(random, depth - 1)).collect(),
        _ => json!({key: random_value(random, depth - 1), "b": random_value(random, depth - 1)}),
    }
}

#[test]
fn literals_are_read_as_json_is_and_never_completed() {
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..500 {
        let value = json!([random_value(&mut random, 3)]);
        let text = if random.bool() { value.to_string() } else { format!("{value:#}") };
        assert_eq!(parse_literal(&text), Some(value), "{text}");
        let cut = text.floor_char_boundary(random.usize(..text.len()));
        assert_eq!(parse_literal(&text[..cut]), None, "{text}");
    }
    assert_eq!(
        parse_literal(r#"["\ud83d\ude00", '\d', True, None]"#),
        Some(json!(["😀", "\\d", true, null]))
    );
    assert_eq!(parse_literal(&"[".repeat(100_000)), None);
}

#[tokio::test]
async fn any_jumble_of_markup_gives_one_reply_however_it_is_split() {
    let mut random = fastrand::Rng::with_seed(18);
    let sources = [MARKED, UNMARKED, &["<think>", "é</think>", "\n", "`", "> ", "Hi. "]].concat();
    for _ in 0..150 {
        let mut text = String::new();
        for _ in 0..random.usize(1..5) {
            let source = random.choice(&sources).unwrap();
            let cut = source.floor_char_boundary(random.usize(..=2 * source.len()));
            text += if random.bool() { &source[..cut] } else { &source[cut..] };
        }
        read(&text).await;
    }
}
