//! Takes out the annotations that a skill forbids. A small model does not grasp "never", so naming
//! an annotation makes it more likely to write one.

use super::imports;

const NEGATIONS: [&str; 10] =
    ["no", "not", "never", "avoid", "don't", "nada", "nunca", "ni", "sin", "evita"];

/// So many words before an annotation may negate it.
const REACH: usize = 3;

/// The annotations, such as `@Inject`, that `rules` mention only just after a negation.
pub(super) fn forbidden_by(rules: &str) -> Vec<String> {
    let words: Vec<&str> = rules.split_whitespace().collect();
    let mut forbidden = Vec::new();
    let mut wanted = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let Some(name) = word.split('`').nth(1).filter(|name| name.starts_with('@')) else {
            continue;
        };
        let before = words[..index].iter().rev().take(REACH);
        let mut clause = before.take_while(|word| !word.ends_with(['.', ',', ';', ':']));
        // "Never use `@X` on a field" allows it elsewhere.
        let ends_clause = !word.ends_with('`') || index + 1 == words.len();
        if ends_clause && clause.any(|word| NEGATIONS.contains(&word.to_lowercase().as_str())) {
            forbidden.push(name.to_string());
        } else {
            wanted.push(name);
        }
    }
    forbidden.retain(|name| !wanted.contains(&name.as_str()));
    forbidden
}

/// `text` without the lines that hold only this annotation, and without its import if nothing else
/// needs that.
pub(super) fn remove(text: &str, annotation: &str) -> String {
    let kept: String =
        text.split_inclusive('\n').filter(|line| line.trim() != annotation).collect();
    if kept.len() == text.len() || kept.contains(annotation) {
        return kept;
    }
    imports::without(&kept, annotation.trim_start_matches('@'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_annotation_that_is_forbidden_outright_counts() {
        let rules = "Never use `@Inject`. Nada de campos ni de `@Lazy`. If not, add `@Valid`. \
            Do not put `@Id` on methods. Avoid `@Test`, or use `@Test` once.";
        assert_eq!(forbidden_by(rules), ["@Inject", "@Lazy"]);
    }

    #[test]
    fn its_import_goes_with_it_unless_it_is_still_used() {
        let text = "import a.Inject;\nimport a.B;\nclass C {\n  @Inject\n  C(B b) {}\n}\n";
        assert_eq!(remove(text, "@Inject"), "import a.B;\nclass C {\n  C(B b) {}\n}\n");
        let inline = "import a.Inject;\n@Inject B b;\n";
        assert_eq!(remove(inline, "@Inject"), inline);
    }
}
