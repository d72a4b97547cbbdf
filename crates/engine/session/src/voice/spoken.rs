//! What of a reply is read aloud, and in which language.

use gremio_catalog::search;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Inline code up to this long is a name, without which its sentence makes no sense.
const LONGEST_NAME: usize = 32;
const SPANISH: &str =
    "el la los las de del que y en un una es por para con se lo esta ya hola hecho";
const ENGLISH: &str = "the of and to in is it that for with this are you i was not hello done";

/// The prose of a Markdown text, a block a line. Code, HTML, images and addresses are left out.
pub fn spoken(markdown: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut text = String::new();
    let mut hidden = 0;
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Image { .. } | Tag::Strikethrough) => hidden += 1,
            Event::End(TagEnd::CodeBlock | TagEnd::Image | TagEnd::Strikethrough) => hidden -= 1,
            _ if hidden > 0 => {}
            Event::Text(words) => text += &words,
            Event::Code(code) if is_name(&code) => text += &code.replace(['_', '(', ')'], " "),
            Event::SoftBreak | Event::HardBreak | Event::InlineHtml(_) => text.push(' '),
            Event::End(TagEnd::TableCell) => text += ", ",
            Event::Start(Tag::Paragraph | Tag::Heading { .. } | Tag::Item | Tag::Table(_))
            | Event::End(TagEnd::TableHead | TagEnd::TableRow) => text.push('\n'),
            _ => {}
        }
    }
    text.lines().filter_map(sentence).collect::<Vec<_>>().join("\n")
}

fn is_name(code: &str) -> bool {
    let name = code.trim_end_matches("()");
    name.len() <= LONGEST_NAME && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

/// Makes a sentence of a line. It ends in a stop, so that a voice pauses after it.
fn sentence(line: &str) -> Option<String> {
    let words = line.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<&str> = words.filter(|word| !word.is_empty() && !word.contains("://")).collect();
    let line = words.join(" ").replace(" ,", ",").replace(" . ", ". ");
    let line = line.strip_suffix(" .").unwrap_or(&line).trim_end_matches(',');
    let stop = if line.ends_with(['.', '!', '?', ':', '…']) { "" } else { "." };
    line.contains(char::is_alphanumeric).then(|| format!("{line}{stop}"))
}

/// Guesses `es` or `en`, by the commonest words of each.
pub fn language_of(text: &str) -> &'static str {
    let words = search::words(text);
    let count = |list: &str| {
        words.iter().filter(|word| list.split(' ').any(|common| common == *word)).count()
    };
    let marks = text.matches(['¿', '¡', 'ñ', 'á', 'í', 'ó', 'ú']).count();
    if count(SPANISH) + marks > count(ENGLISH) { "es" } else { "en" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_voice_reads_the_prose_and_skips_the_code() {
        let reply = "# Done\nI changed `find_all()`, as [the guide](https://a.example) \
            **says**.\n\n\
            ```rust\nfn secret() {}\n```\n\n    indented();\n\n- Run `rm -rf $(pwd)`\n  - nested\n\
            - [x] see https://b.example/c ![chart](d.png)\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n\
            <script>alert(1)</script>\n\n~~~\nnever closed";
        let said =
            "Done.\nI changed find all, as the guide says.\nRun.\nnested.\nsee.\na, b.\n1, 2.";
        assert_eq!(spoken(reply), said);
        assert_eq!(spoken("```\nonly code\n```"), "");
    }

    #[test]
    fn a_voice_follows_the_language_of_the_reply() {
        assert_eq!(language_of("He creado el controlador de ClienteService."), "es");
        assert_eq!(language_of("I added the año field to Cliente."), "en");
    }
}
