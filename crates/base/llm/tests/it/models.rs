//! The table of models, its aliases, and cost.

use gremio_llm::{SERVICES, Service, Usage};

use crate::rig::*;

#[test]
fn every_default_model_is_a_current_one() {
    for service in SERVICES.iter().filter(|service| service.known_models().next().is_some()) {
        let known = |id| service.known_models().any(|info| info.id == id);
        assert!(service.default_model.is_none_or(known), "{}", service.id);
    }
}

#[test]
fn snapshots_and_resold_ids_are_known_but_near_misses_are_not() {
    for (service, model, id) in [
        ("anthropic", "claude-haiku-4-5-20251001", Some("claude-haiku-4-5")),
        ("openai", "gpt-5.4-mini-2026-03-17", Some("gpt-5.4-mini")),
        ("google", "models/gemini-3.8-flash", Some("gemini-3.8-flash")),
        ("openrouter", "anthropic/claude-opus-4.8:nitro", Some("anthropic/claude-opus-4.8")),
        ("openrouter", "openai/gpt-5.5", Some("openai/gpt-5.5")),
        ("openai", "gpt-5.5-pro", None),
        ("anthropic", "claude-opus-5-9", None),
        ("ollama", "gpt-4o", None),
        ("openai", "ééééééé", None),
    ] {
        assert_eq!(Service::find(service).unwrap().model_info(model).map(|info| info.id), id);
    }
}

#[test]
fn aliases_resolve_on_services_that_have_the_model() {
    for (service, alias, id) in [
        ("anthropic", "sonnet", Some("claude-sonnet-5-5")),
        ("anthropic", "opus[1m]", Some("claude-opus-5-5")),
        ("anthropic", "Claude Opus 5.6", Some("claude-opus-5-6")),
        ("anthropic", "Claude Haiku 4.5", Some("claude-haiku-4-5")),
        ("anthropic", "Claude Sonnet 4.5 (copilot)", Some("claude-sonnet-5-5")),
        ("openrouter", "fable", Some("anthropic/claude-fable-5.2")),
        ("openai", "GPT-6.3 Astra", Some("gpt-6.3-astra")),
        ("openai", "GPT-4.1", Some("gpt-4.1")),
        ("google", "Gemini 3.1 Pro (Preview)", Some("gemini-3.1-pro-preview")),
        ("openai", "sonnet", None),
        ("anthropic", "opusplan", None),
        ("anthropic", "", None),
    ] {
        assert_eq!(Service::find(service).unwrap().alias(alias), id, "{alias}");
    }
}

#[tokio::test]
async fn cost_is_reported_or_computed_but_never_guessed() {
    let cost = async |wire: Wire| wire.read(wire.play("tool_call")).await.unwrap().usage.cost;
    let by_table = (52.0 * 2.0 + 60.0 * 10.0 + 2048.0 * 0.1 + 300.0 * 2.5) / 1e6;
    assert_eq!(cost(ANTHROPIC).await, Some(by_table));
    assert_eq!(cost(OPENROUTER).await, Some(0.0017));
    assert_eq!(cost(Wire { model: "unknown", ..ANTHROPIC }).await, None);
}

#[test]
fn a_long_prompt_costs_more_for_each_token() {
    let info = Service::find("openai").unwrap().model_info("gpt-6.2-sol").unwrap();
    let cost = |input| info.cost(&Usage { input, ..Usage::default() });
    assert_eq!((cost(250_000), cost(500_000)), (Some(0.5), Some(2.0)));
}

#[test]
fn every_service_has_names_of_its_own_and_a_way_to_give_its_key() {
    for service in SERVICES {
        assert_eq!(Service::named(service.id).unwrap().title, service.title);
        let is_complete = !service.key_variables.is_empty() && service.base_url.is_some();
        assert!(service.is_self_hosted() || is_complete, "{}", service.id);
    }
    assert_eq!(Service::named("gemini").unwrap().id, "google");
}
