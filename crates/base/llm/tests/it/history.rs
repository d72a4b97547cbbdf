//! Any history gives a request that keeps each wire's rules and extends the one before it.

use std::collections::HashSet;

use fastrand::Rng;
use gremio_llm::{Content, Message, Part};
use serde_json::{Value, json};

use crate::rig::*;

fn any_message(random: &mut Rng, own: &str) -> Message {
    let long = "x".repeat(70);
    let id = |random: &mut Rng| {
        random.choice(["a", "b", "call00002", "fc|1", "é", &long]).unwrap().to_owned()
    };
    let text = |random: &mut Rng| random.choice(["", " \n", "Words", "More"]).unwrap().to_owned();
    let content = |random: &mut Rng| {
        let one = |_| if random.u8(..5) == 0 { image() } else { Content::text(text(random)) };
        (0..2).map(one).collect()
    };
    let part = |random: &mut Rng| match random.u8(..4) {
        0 => Part::Text { text: text(random), replay: None },
        1 => {
            let replay =
                json!({"signature": "c2ln", "id": "rs_1", "summary": [], "encrypted_content": "e"});
            Part::Reasoning { text: text(random), replay: random.bool().then_some(replay) }
        }
        _ => {
            let name = random.choice(["read", "", "no such tool"]).unwrap();
            call(
                &id(random),
                name,
                random.choice(["{}", "", "{\"pa", "[1]", r#"{"a":"\ud83d"}"#]).unwrap(),
            )
        }
    };
    match random.u8(..3) {
        0 => Message::User(content(random)),
        1 => {
            let model = random.choice([own, "other/model"]).unwrap();
            reply(model, (0..random.u8(..4)).map(|_| part(random)).collect())
        }
        _ => result(&id(random), content(random)),
    }
}

/// One block of a request, in the terms that the four wires share.
#[derive(Debug, PartialEq)]
enum Atom {
    User(String),
    Text(String),
    Reasoning,
    Call { id: String, name: String, arguments: Value },
    Result { id: String },
}

fn atoms(body: &Value) -> Vec<Atom> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let call = |id: &Value, name: &Value, arguments: &Value| {
        let parsed = arguments.as_str().map(|text| serde_json::from_str(text).unwrap());
        Atom::Call {
            id: text(id),
            name: text(name),
            arguments: parsed.unwrap_or(arguments.clone()),
        }
    };
    let mut atoms = Vec::new();
    for message in ["messages", "input", "contents"].iter().flat_map(|key| list(&body[key])) {
        let said = |text: &str| match message["role"].as_str() {
            Some("user") => Atom::User(text.into()),
            _ => Atom::Text(text.into()),
        };
        match message["role"].as_str().or(message["type"].as_str()).unwrap() {
            "system" => {}
            "reasoning" => atoms.push(Atom::Reasoning),
            "function_call" => {
                atoms.push(call(&message["call_id"], &message["name"], &message["arguments"]))
            }
            "function_call_output" => atoms.push(Atom::Result { id: text(&message["call_id"]) }),
            "tool" => atoms.push(Atom::Result { id: text(&message["tool_call_id"]) }),
            _ => {
                let before = atoms.len();
                let plain = message["content"].as_str().filter(|text| !text.is_empty());
                let paragraphs = |text: &str| text.split("\n\n").map(said).collect::<Vec<_>>();
                atoms.extend(plain.map(paragraphs).unwrap_or_default());
                for block in
                    ["content", "parts", "tool_calls"].iter().flat_map(|key| list(&message[key]))
                {
                    let function = &block["function"];
                    let gemini = &block["functionCall"];
                    let answered = block.get("tool_use_id").or(block["functionResponse"].get("id"));
                    atoms.extend(match block["text"].as_str() {
                        _ if block["type"] == "thinking" || block["thought"] == true => {
                            vec![Atom::Reasoning]
                        }
                        _ if block["type"] == "tool_use" => {
                            vec![call(&block["id"], &block["name"], &block["input"])]
                        }
                        _ if function.is_object() => {
                            vec![call(&block["id"], &function["name"], &function["arguments"])]
                        }
                        _ if gemini.is_object() => {
                            vec![call(&gemini["id"], &gemini["name"], &gemini["args"])]
                        }
                        _ if let Some(id) = answered => vec![Atom::Result { id: text(id) }],
                        words => paragraphs(words.unwrap_or("(image)")),
                    });
                }
                assert!(atoms.len() > before, "an empty message in {body:#}");
            }
        }
    }
    atoms
}

fn assert_acceptable(wire: Wire, atoms: &[Atom]) {
    let portable = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    assert!(matches!(atoms.first(), Some(Atom::User(_))), "{atoms:?}");
    assert!(matches!(atoms.last(), Some(Atom::User(_) | Atom::Result { .. })), "{atoms:?}");
    let mut seen = HashSet::new();
    let mut open = Vec::new();
    for (atom, next) in atoms.iter().zip(atoms.iter().skip(1).map(Some).chain([None])) {
        let acceptable = match atom {
            Atom::User(text) => !text.trim().is_empty() && open.is_empty(),
            Atom::Text(text) => !text.trim().is_empty(),
            Atom::Reasoning => {
                matches!(next, Some(Atom::Reasoning | Atom::Text(_) | Atom::Call { .. }))
            }
            Atom::Call { id, name, arguments } => {
                open.push(id);
                let id_fits =
                    seen.insert(id) && id.len() <= 40 && (portable(id) || wire.name == "chat");
                id_fits && !name.is_empty() && portable(name) && arguments.is_object()
            }
            Atom::Result { id } => {
                open.remove(0) == id
                    && (open.is_empty() || matches!(next, Some(Atom::Result { .. })))
            }
        };
        assert!(acceptable, "{}: {atom:?} in {atoms:?}", wire.name);
    }
    assert!(open.is_empty(), "{atoms:?}");
}

#[tokio::test]
async fn any_history_is_repaired_and_each_request_extends_the_last() {
    for wire in WIRES.into_iter().chain([OPENROUTER]) {
        for seed in 0..40 {
            let rig = wire.answering();
            let mut random = Rng::with_seed(seed);
            let history: Vec<_> =
                (0..14).map(|_| any_message(&mut random, &wire.label())).collect();
            // A request was made before each reply, and one is made now.
            let requested =
                |&end: &usize| matches!(history.get(end), None | Some(Message::Assistant(_)));
            let mut previous = Vec::new();
            for end in (0..=history.len()).filter(requested) {
                let body = rig.encode(&request(history[..end].to_vec())).await;
                let atoms = atoms(&body);
                assert_acceptable(wire, &atoms);
                assert!(
                    atoms.starts_with(&previous),
                    "{wire:?}, seed {seed}: {previous:?} then {atoms:?}"
                );
                assert!(body.to_string().matches("cache_control").count() <= 4);
                previous = atoms;
            }
        }
    }
}

#[tokio::test]
async fn a_request_is_the_last_one_byte_for_byte_with_more_at_the_end() {
    for wire in WIRES {
        let rig = wire
            .script(["tool_call", "parallel", "tool_call", "answer"].map(|name| wire.play(name)));
        let mut history = vec![user("Hello")];
        for _ in 0..4 {
            history.extend(step(rig.send(&request(history.clone())).await.unwrap()));
        }
        let breakpoint = r#","cache_control":{"type":"ephemeral"}"#;
        let bodies: Vec<_> = rig
            .server
            .received()
            .iter()
            .map(|request| request.body.replace(breakpoint, ""))
            .collect();
        for pair in bodies.windows(2) {
            assert!(pair[1].starts_with(pair[0].strip_suffix("]}").unwrap()), "{pair:#?}");
        }
    }
}

#[tokio::test]
async fn a_reused_id_keeps_each_result_with_its_own_call() {
    let asks = || reply(&CHAT.label(), vec![call("call_0", "read", "{oops")]);
    let says = |text: &str| result("call_0", vec![Content::text(text)]);
    let history = vec![
        user("Hi"),
        asks(),
        user("Hurry"),
        says("first"),
        says("orphan"),
        asks(),
        says("second"),
    ];
    let body = CHAT.answering().encode(&request(history)).await;
    let calls = |id| {
        let function = json!({"name": "read", "arguments": r#"{"invalid_json":"{oops"}"#});
        json!({
            "role": "assistant",
            "content": "",
            "tool_calls": [{"type": "function", "id": id, "function": function}],
        })
    };
    let expected = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hi"},
        calls("call_0"),
        {"role": "tool", "tool_call_id": "call_0", "content": "first"},
        {"role": "user", "content": "Hurry"},
        calls("call00002"),
        {"role": "tool", "tool_call_id": "call00002", "content": "second"},
    ]);
    assert_eq!(body["messages"], expected);
}
