//! Highlighted code and diffs.

use fastrand::Rng;
use gremio_widgets::{Shade, Theme, diff, highlight};
use insta::assert_snapshot;

use crate::notation::{assert_fit, plain, styled};
use crate::samples::{TEXT, mix};

const PATCH: &str = "@@ -9,2 +9,2 @@
 fn main() {
-    let a = 1;
+    let greeting = \"a string too long for a row\";
@@ -99 +99 @@
-}
\\ No newline at end of file
+}
";

#[test]
fn diffs_in_each_kind_of_theme() {
    let draw = |shade| styled(&diff(Theme::new(shade), 36, "src/main.rs", PATCH));
    assert_snapshot!([Shade::Auto, Shade::Dark, Shade::Plain].map(draw).join("\n\n"));
}

#[test]
fn a_language_is_a_tag_an_extension_or_a_file_name() {
    let theme = Theme::new(Shade::Auto);
    for language in ["python", "py", "Shell", "a.b/Cargo.toml", "Dockerfile"] {
        assert_eq!(styled(&highlight(theme, language, "# a")), "‹d,i:# a›", "{language}");
    }
    assert_eq!(styled(&highlight(theme, "unheard-of", "# a\x1b\n\nb\n")), "# a␛\n\nb");
}

#[test]
fn long_lines_and_the_tail_of_a_huge_block_are_plain() {
    let theme = Theme::new(Shade::Auto);
    let long = "1 + ".repeat(200);
    assert_eq!(styled(&highlight(theme, "rs", &long)), long);
    let comment = format!("// {}", "a".repeat(400));
    let lines = highlight(theme, "rs", &format!("{comment}\n").repeat(100));
    assert_ne!(styled(&lines[..1]), comment);
    assert_eq!(styled(&lines[99..]), comment);
}

#[test]
fn any_patch_fits() {
    let mut rng = Rng::with_seed(2);
    let theme = Theme::new(Shade::Light);
    for _ in 0..500 {
        let marks = ["\n+", "\n-", "\n ", "\n@@ -1,2 +1000,2 @@\n"];
        let patch = format!("@@ -1 +1 @@\n+{}", mix(&mut rng, &[TEXT, &marks], 30));
        let width = rng.usize(1..30);
        assert_fit(&diff(theme, width, "", &patch), width, &patch);
    }
    assert_eq!(plain(&diff(theme, 80, "", "Binary files differ")), ["Binary files differ"]);
}
