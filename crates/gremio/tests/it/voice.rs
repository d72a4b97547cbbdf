//! Transcribing recordings, with real Whisper weights (which download once) and with a scripted
//! endpoint.

use std::process::Command;

use gremio_audio::{RATE, wav};

use crate::world::*;

pub const ENGLISH: &str = "Please open the window and close the door.";
pub const SPANISH: &str = "Buenos días, quiero una casa grande para mi familia.";

/// Speaks `text` with espeak-ng, and returns a WAV file at 22,050 Hz.
pub fn espeak(language: &str, text: &str) -> Vec<u8> {
    let voice = if language == "en" { "en-us" } else { language };
    let made =
        Command::new("espeak-ng").args(["--stdout", "-s", "150", "-v", voice, text]).output();
    made.expect("espeak-ng is installed; run scripts/setup").stdout
}

pub fn samples(language: &str, text: &str) -> Vec<f32> {
    wav::decode(&espeak(language, text)).unwrap()
}

/// Sounds that are not speech, by name. Each lasts three seconds.
#[cfg(feature = "local")]
fn noises() -> Vec<(&'static str, Vec<f32>)> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut drift = 0.0;
    let mut make = |sound: &mut dyn FnMut(f32, f32) -> f32| {
        (0..3 * RATE).map(|at| sound(at as f32 / RATE as f32, random.f32() - 0.5)).collect()
    };
    let sine = |turns: f32| (turns * std::f32::consts::TAU).sin();
    let mut rumble = |_, noise: f32| {
        drift = drift * 0.98 + noise * 0.1;
        drift
    };
    vec![
        ("silence", make(&mut |_, _| 0.0)),
        ("room", make(&mut |_, noise| noise * 0.01)),
        ("hiss", make(&mut |_, noise| noise * 0.6)),
        ("rumble", make(&mut rumble)),
        ("hum", make(&mut |time, _| 0.2 * sine(50.0 * time) + 0.1 * sine(150.0 * time))),
        ("beep", make(&mut |time, _| 0.3 * sine(440.0 * time))),
        (
            "buzz",
            make(&mut |time, _| ((130.0 * time).fract() - 0.5) * (0.3 + 0.2 * sine(4.0 * time))),
        ),
        (
            "string",
            make(&mut |time, _| ((196.0 * time).fract() - 0.5) * (-(time % 1.0) * 4.0).exp()),
        ),
        ("typing", make(&mut |time, noise| noise * (-(time % 0.17) * 150.0).exp())),
    ]
}

#[cfg(feature = "local")]
pub fn with_whisper() -> World {
    let mut world = World::new();
    world.allow_downloads();
    world.set("GREMIO_VOICE_MODEL", "tiny");
    world.set("GREMIO_OFFLINE", "0");
    world
}

pub fn heard(text: &str) -> Response {
    Response::json(200, &json!({"text": text}))
}

#[cfg(feature = "local")]
#[test]
fn speech_of_over_half_a_minute_is_heard_to_its_end() {
    let world = with_whisper();
    let text = "Good morning, my friend. Today we are going to work on the new computer. \
        First we need to read the book about the history of the world. \
        Then we can walk to the station and take the train to the city. \
        My brother will be waiting for us in front of the hospital. \
        In the afternoon we are going to visit the university together. \
        It is very important that you remember to bring some money. \
        After dinner we will listen to music and talk about the future. \
        The children are playing in the garden behind the house. \
        Finally, thank you very much for your question.";
    assert!(samples("en", text).len() > 30 * RATE);
    world.write("long.wav", espeak("en", text));
    let out = world.gremio(&["transcribe", "--language", "en-GB", "long.wav"]).succeeded().out;
    for word in ["morning", "history", "station", "hospital", "university", "money", "question"] {
        assert_eq!(out.matches(word).count(), 1, "{word} in {out}");
    }
    let unknown = world.gremio(&["transcribe", "--language", "xx", "long.wav"]).exited(2);
    has(&unknown.err, &["knows no language `xx`"]);
}

#[cfg(feature = "local")]
#[test]
fn silence_and_noise_give_no_text() {
    let world = with_whisper();
    let mut arguments = vec!["transcribe", "--json"];
    for (name, sound) in noises() {
        world.write(name, wav::encode(&sound).unwrap());
        arguments.push(name);
    }
    let results = world.gremio(&arguments).succeeded().events();
    assert!(results.len() == 9 && results.iter().all(|result| result["text"] == ""), "{results:?}");
}

#[cfg(feature = "local")]
#[test]
fn a_model_that_cannot_be_had_says_what_to_do() {
    let mut world = World::with(&[("bert/config.json", "{}")]);
    world.write("a.wav", espeak("en", ENGLISH));
    world.set("GREMIO_OFFLINE", "1");
    let error = |world: &World| world.gremio(&["transcribe", "a.wav"]).exited(3).err;
    has(&error(&world), &["GREMIO_OFFLINE forbids downloads", "voice_url"]);
    for (model, cause) in [("huge", "no such size"), ("bert", "not a multilingual Whisper")] {
        world.set("GREMIO_VOICE_MODEL", model);
        has(&error(&world), &[cause, "tiny, base or small"]);
    }
}

#[test]
fn an_endpoint_gets_a_form_with_the_speech_and_its_own_key() {
    let refusal = json!({"error": {"message": "Incorrect API key: voice-key-123"}});
    let page = Response::new(200, "text/html", "<p>Welcome");
    let server = Server::script([heard(" Hola,\nmundo. "), Response::json(401, &refusal), page]);
    let mut world = World::new();
    world.set("GREMIO_VOICE_URL", &(server.url() + "/v1/"));
    world.set("GREMIO_VOICE_API_KEY", "voice-key-123");
    world.set("GREMIO_API_KEY", "chat-key-456");
    world.set("GREMIO_VOICE_LANGUAGE", "español");
    world.write("a.wav", espeak("es", SPANISH));
    world.write("quiet.wav", wav::encode(&[0.0; RATE]).unwrap());
    assert_eq!(
        world.gremio(&["transcribe", "quiet.wav", "a.wav"]).succeeded().out,
        "\nHola, mundo.\n"
    );

    let [request] = &server.received()[..] else { panic!("silence was sent") };
    assert_eq!(&*request.method, "POST");
    assert_eq!(&*request.target, "/v1/audio/transcriptions");
    assert_eq!(request.header("authorization"), Some("Bearer voice-key-123"));
    has(request.header("content-type").unwrap(), &["multipart/form-data; boundary="]);
    for (name, value) in [("model", "whisper-1"), ("language", "es"), ("response_format", "json")] {
        has(&request.body, &[&format!("name=\"{name}\"\r\n\r\n{value}\r\n")]);
    }
    has(&request.body, &["name=\"file\"; filename=\"speech.wav\""]);
    let file = request.bytes.windows(4).position(|window| window == b"RIFF").unwrap();
    assert!(wav::decode(&request.bytes[file..]).unwrap().len() > 2 * RATE);

    let refused = world.gremio(&["transcribe", "a.wav"]).exited(3).err;
    has(&refused, &["401", "Incorrect API key: [redacted]", "set GREMIO_VOICE_API_KEY"]);
    has(&world.gremio(&["transcribe", "a.wav"]).exited(3).err, &["no text", "check voice_url"]);
    lacks(&world.result(&[], bash("env")), &["voice-key-123"]);

    world.set("GREMIO_VOICE_MODEL", "gpt-transcribe");
    world.gremio(&["transcribe", "a.wav"]);
    has(&server.received().last().unwrap().body, &["name=\"languages[]\"\r\n\r\nes\r\n"]);
}

#[test]
fn a_projects_address_and_programs_wait_for_trust() {
    let server = Server::script([heard("Trusted.")]);
    let settings =
        format!("voice_url = '{}'\nvoice_recorder = 'cat'\nvoice_speaker = 'tee'", server.url());
    let mut world = World::with(&[("gremio.toml", &settings)]);
    world.set("GREMIO_OFFLINE", "1");
    world.write("a.wav", espeak("en", ENGLISH));
    world.gremio(&["transcribe", "a.wav"]).exited(3);
    assert!(server.received().is_empty());
    let doctor = world.gremio(&["doctor"]).succeeded().out;
    has(&doctor, &["sets voice_url", "sets voice_recorder", "sets voice_speaker"]);
    lacks(&doctor, &["recorder: cat", "speaker: tee"]);
    world.gremio(&["trust", "--yes"]).succeeded();
    assert_eq!(world.gremio(&["transcribe", "a.wav"]).succeeded().out, "Trusted.\n");
    let line = format!("Voice: whisper-1 at {}; recorder: cat; speaker: tee", server.url());
    has(&world.gremio(&["doctor"]).succeeded().out, &[&line]);
}

#[test]
fn what_cannot_be_used_is_refused_in_words() {
    let mut world = World::with(&[("a.mp3", "ID3 and so on")]);
    has(&world.gremio(&["transcribe", "a.mp3"]).exited(2).err, &["a.mp3: ", "use a WAV file"]);
    has(&world.gremio(&["transcribe", "none.wav"]).exited(2).err, &["cannot read none.wav"]);
    has(&world.run(&["/voice"], []).exited(2).err, &["`/voice` is for the terminal interface"]);
    world.set("GREMIO_VOICE_LANGUAGE", "klingon");
    has(&world.gremio(&["transcribe", "a.mp3"]).exited(2).err, &["such as en or es"]);
}
