//! What matches, and how strongly.

use gremio_search::Strength::{self, Confident, Strong, Weak};
use gremio_search::{Index, IndexCache, is_english, rank};

const SKILLS: [(&str, &str); 4] = [
    ("controladores-rest", "Reglas de los controladores REST. Usar al crear un endpoint."),
    ("stripe-payments", "Take card payments with Stripe: checkout, subscriptions and refunds."),
    ("release-notes", "Write the changelog. Run the tests first, and fix any failing file."),
    ("servicios", "Reglas de la capa de servicios. Usar al crear o cambiar un servicio."),
];

/// The best match among the first `size` of `SKILLS` and as many others as it takes.
fn best(size: usize, request: &str) -> (&'static str, Strength) {
    let filler = |at: usize| (format!("topic{at}"), format!("Rules for area{} code", at % 50));
    let others: Vec<_> = (SKILLS.len()..size).map(filler).collect();
    let others = others.iter().map(|(name, description)| (&**name, &**description));
    let items: Vec<_> = SKILLS.into_iter().chain(others).take(size).collect();
    let found = Index::new(IndexCache::default(), &items).search(&items, request, None, 1);
    let Some(best) = found.first() else { return ("", Weak) };
    (SKILLS.get(best.item).map_or("", |(name, _)| name), best.strength)
}

#[test]
fn forms_of_a_word_match_in_either_language() {
    for (written, asked) in [
        ("migración", "MIGRACIONES"),
        ("validación", "validar"),
        ("migrations", "migración"),
        ("diseño", "disenos"),
        ("disen\u{303}o", "diseño"),
        ("facturar", "facturamos"),
        ("deploying", "deploys"),
        ("queries", "query"),
        ("PostgreSQL", "postgresql"),
        ("ClienteController", "clientes"),
        ("C++", "cpp"),
    ] {
        assert_eq!(rank(&[("other", "thing"), ("x", written)], asked), [1], "{asked}");
    }
}

#[test]
fn a_clear_request_is_a_sure_match_at_any_size() {
    for size in [1, 4, 100, 10_000] {
        let (name, strength) = best(size, "crea el controlador de Cliente");
        assert_eq!(name, "controladores-rest");
        assert!(strength >= if size <= 100 { Confident } else { Strong }, "{size}");
    }
    assert_eq!(best(10_000, "add Stripe payments and refunds"), ("stripe-payments", Confident));
}

#[test]
fn small_talk_and_everyday_words_are_weak_at_any_size() {
    for size in [1, 4, 100, 10_000] {
        for request in ["hola", "thanks", "fix the failing test", "crea un archivo", "", "?!"] {
            assert_eq!(best(size, request).1, Weak, "{request} among {size}");
        }
    }
}

#[test]
fn a_long_request_needs_more_than_one_stray_word() {
    let log: String = (0..5000).map(|line| format!("frame{line} at offset{line}\n")).collect();
    assert_eq!(best(4, &format!("The card reader crashes:\n{log}")).1, Weak);
    let request = format!("{log}\nSo Stripe refunds fail after checkout. Look at the payments.");
    assert!(matches!(best(4, &request), ("stripe-payments", Strong | Confident)));
}

#[test]
fn any_text_can_be_indexed_and_asked() {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet: Vec<char> = "aAcCeiosn ñÓ\u{301}İß漢🙂+#-_\n\0".chars().collect();
    let mut text = |most| -> String {
        (0..random.usize(..most)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
    };
    for _ in 0..40 {
        let name = text(400);
        let description = text(4000);
        let request = text(20_000);
        rank(&[(&name, &description)], &request);
        is_english(&request);
    }
}

#[test]
fn a_language_is_told_only_when_there_are_signs() {
    assert_eq!(is_english("how do I add a route?"), Some(true));
    assert_eq!(is_english("añade un endpoint para el login"), Some(false));
    assert_eq!(is_english("docker image"), None);
}
