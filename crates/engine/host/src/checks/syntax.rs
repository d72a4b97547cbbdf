//! Parses JSON, YAML and TOML.

use std::collections::HashSet;
use std::path::Path;

use jsonc_parser::ParseOptions;
use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{Event, Marker, Parser};

use super::Fault;

/// How the names start of the `.json` files whose readers take comments.
const COMMENTED_NAMES: &str = "tsconfig jsconfig tsdoc typedoc tslint .eslintrc .oxlintrc \
    .babelrc babel.config .jshintrc .swcrc .devcontainer devcontainer deno. turbo. nx. rush. \
    api-extractor appsettings launchsettings pyrightconfig language-configuration opencode. \
    renovate. cspell .cspell .markdownlint wrangler.";
/// The folders whose `.json` files all take comments.
const COMMENTED_FOLDERS: [&str; 7] =
    [".vscode", ".devcontainer", ".zed", "zed", ".gemini", ".cursor", "User"];
const PLACEHOLDERS: [(&str, &str); 4] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}"), ("<%", "%>")];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    JsonWithComments,
    Json5,
    Yaml,
    /// Cirrus CI has one `task` key for each task.
    YamlWithRepeats,
    Toml,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let folder = path.parent().unwrap_or(path);
        let takes_comments = COMMENTED_NAMES.split(' ').any(|start| name.starts_with(start))
            || name.ends_with("tsconfig.json")
            || COMMENTED_FOLDERS.iter().any(|known| folder.ends_with(known));
        match name.rsplit_once('.')?.1 {
            "json" if takes_comments => Some(Self::JsonWithComments),
            "json" | "ipynb" | "webmanifest" | "geojson" => Some(Self::Json),
            "jsonc" | "code-workspace" | "code-snippets" => Some(Self::JsonWithComments),
            "json5" => Some(Self::Json5),
            "yml" if name == ".cirrus.yml" => Some(Self::YamlWithRepeats),
            "yaml" | "yml" => Some(Self::Yaml),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Json | Self::JsonWithComments => "JSON",
            Self::Json5 => "JSON5",
            Self::Yaml | Self::YamlWithRepeats => "YAML",
            Self::Toml => "TOML",
        }
    }

    fn first_error(self, text: &str) -> Option<Fault> {
        match self {
            // An empty file is a placeholder.
            _ if text.trim().is_empty() => None,
            Self::Json => json_error(text),
            Self::JsonWithComments => loose_json_error(text, false),
            Self::Json5 => loose_json_error(text, true),
            Self::Yaml => yaml_error(text, false),
            Self::YamlWithRepeats => yaml_error(text, true),
            Self::Toml => toml_error(text),
        }
    }
}

/// The name of the file's format and the first error in `new`, unless `old` had the same.
pub(super) fn new_error(
    path: &Path,
    old: Option<&str>,
    new: &str,
) -> Option<(&'static str, Fault)> {
    let mut format = Format::of(path)?;
    let mut fault = format.first_error(new)?;
    let old = old.unwrap_or_default();
    // A file that had comments has a reader that takes them.
    let has_comments = |text: &str| text.contains("//") || text.contains("/*");
    if format == Format::Json
        && has_comments(old)
        && json_error(old).is_some_and(|fault| has_comments(fault.source(old)))
        && loose_json_error(old, false).is_none()
    {
        format = Format::JsonWithComments;
        fault = format.first_error(new)?;
    }
    let is_old = format.first_error(old).is_some_and(|earlier| {
        earlier.message == fault.message && earlier.source(old) == fault.source(new)
    });
    (!is_old).then_some((format.name(), fault))
}

/// Whether it becomes JSON, YAML or TOML only once something has filled it in.
pub(super) fn is_template(path: &Path, text: &str) -> bool {
    let Some(format) = Format::of(path) else { return false };
    let is_yaml = matches!(format, Format::Yaml | Format::YamlWithRepeats);
    // Helm's templates may have all their actions inside quotes, with more quotes in them.
    if is_yaml && path.iter().any(|name| name == "templates") && text.contains("{{") {
        return true;
    }
    let mut marks = PLACEHOLDERS.to_vec();
    marks.extend((!is_yaml).then_some(("${", "}")));
    // Most files have none, and one search of the whole is far quicker than one for each line.
    marks.retain(|(opening, _)| text.contains(opening));
    marks.iter().any(|(opening, closing)| {
        let mut lines = text.lines().map(str::trim_start).filter(|line| !line.starts_with('#'));
        lines.any(|line| has_placeholder(line, opening, closing))
    })
}

/// Those inside quotes do not count, and nor do GitHub's `${{ … }}`: both are valid as they are.
fn has_placeholder(line: &str, opening: &str, closing: &str) -> bool {
    if !line.contains(opening) {
        return false;
    }
    let mut quote = None;
    let mut previous = ' ';
    for (index, character) in line.char_indices() {
        if quote.is_none()
            && previous != '$'
            && let Some(rest) = line[index..].strip_prefix(opening)
        {
            // A brace too many before a key is a mistake.
            let is_slip = rest.starts_with('"') || (index == 0 && rest.is_empty());
            return !is_slip && (index == 0 || rest.contains(closing));
        }
        if quote.is_none() && ['"', '\''].contains(&character) {
            quote = Some(character);
        } else if quote == Some(character) && previous != '\\' {
            quote = None;
        }
        previous = character;
    }
    false
}

fn at_offset(text: &str, offset: usize, message: String) -> Fault {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    Fault { line: before.matches('\n').count() + 1, column, message }
}

fn json_error(text: &str) -> Option<Fault> {
    serde_json::from_str::<IgnoredAny>(text).err()?;
    // Skipping over values is quick, but building them gives the better messages.
    let error = serde_json::from_str::<serde_json::Value>(text).err()?;
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    Some(at_offset(text, offset, message.into()))
}

fn loose_json_error(text: &str, is_json5: bool) -> Option<Fault> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_missing_commas: false,
        allow_loose_object_property_names: is_json5,
        allow_single_quoted_strings: is_json5,
        allow_hexadecimal_numbers: is_json5,
        allow_unary_plus_numbers: is_json5,
        allow_bare_decimal_point_numbers: is_json5,
        allow_non_finite_numbers: is_json5,
        allow_extended_string_escapes: is_json5,
    };
    let error = jsonc_parser::parse_to_value(text, &options).err()?;
    Some(at_offset(text, error.range().start, error.kind().to_string()))
}

fn toml_error(text: &str) -> Option<Fault> {
    let error = toml::de::DeTable::parse(text).err()?;
    Some(at_offset(text, error.span().map_or(0, |span| span.start), error.message().into()))
}

/// A mapping or a sequence that has begun.
#[derive(Default)]
struct Collection {
    is_mapping: bool,
    /// How many keys, values or items it has had.
    nodes: usize,
    keys: HashSet<String>,
}

/// It builds no values, so any tag will do and no alias is expanded.
fn yaml_error(text: &str, keys_may_repeat: bool) -> Option<Fault> {
    let at =
        |place: &Marker, message| Fault { line: place.line(), column: place.col() + 1, message };
    let mut open: Vec<Collection> = Vec::new();
    for parsed in Parser::new_from_str(text) {
        let (event, span) = match parsed {
            Ok(parsed) => parsed,
            Err(error) => return Some(at(error.marker(), error.info())),
        };
        if let Some(mapping) = open.last_mut()
            && !keys_may_repeat
            && mapping.is_mapping
            && mapping.nodes.is_multiple_of(2)
            && let Event::Scalar { value, tag: None, .. } = &event
            && value != "<<"
            && !mapping.keys.insert(value.to_string())
        {
            return Some(at(&span.start, format!("the key `{value}` is there twice")));
        }
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                let is_mapping = matches!(event, Event::MappingStart { .. });
                open.push(Collection { is_mapping, ..Collection::default() });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => drop(open.pop()),
            Event::Scalar { .. } | Event::Alias { .. } => {}
            _ => continue,
        }
        if let Some(parent) = open.last_mut() {
            parent.nodes += 1;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(path: &str, old: Option<&str>, new: &str) -> Option<(usize, usize)> {
        let path = Path::new(path);
        let error = new_error(path, old, new).filter(|_| !is_template(path, new));
        error.map(|(_, fault)| (fault.line, fault.column))
    }

    #[test]
    fn an_error_has_its_line_and_column() {
        for (path, text, expected) in [
            ("a.json", "{\n\"a\": 1,\n\"b\" 2\n}\n", (3, 5)),
            ("A.JSON", "{\"ñandú\" 2}", (1, 10)),
            ("package.json", "{\n  // no\n}", (2, 3)),
            ("package.json", "{\"a\": \"${b}\",}", (1, 14)),
            ("a.json", "{{\"a\": {\"b\": 1}}", (1, 2)),
            ("tsconfig.json", "{\n// yes\n\"a\": 1\n\"b\": 2}", (3, 7)),
            ("a.toml", "a = 1\nb = \n", (2, 5)),
            ("a.toml", "a = 1\na = 2\n", (2, 1)),
            ("a.yaml", "a: 1\n---\nb: c: d\n", (3, 5)),
            ("a.yaml", "a:\n  b: [1]\n  c: b\n  b: 2\n", (4, 3)),
            ("ci.yml", "a: ${{ b }}\nc: d: e\n", (2, 5)),
            ("play.yml", "a: \"{{ b }}\"\nc: d: e\n", (2, 5)),
        ] {
            assert_eq!(place(path, None, text), Some(expected), "{path}: {text}");
        }
    }

    #[test]
    fn what_is_usual_raises_no_alarm() {
        let commented = "{\n  // why\n  \"a\": [1,], /* more */\n}\n";
        for (path, text) in [
            ("tsconfig.build.json", commented),
            ("a.jsonc", commented),
            (".vscode/settings.json", commented),
            ("a.json5", "{a: 'b', c: 0xF,}"),
            ("a.json", ""),
            ("a.json", "[1e999, 123456789012345678901234567890]"),
            ("a.json", "{\"port\": ${PORT}, \"name\": {{ name }}}"),
            ("a.yaml", "a: 1\n---\na: 2\n...\n---\n"),
            ("a.yaml", "a: !Ref b\nc: !GetAtt [d, e]\nf: !!python/name:g.h\ni: !vault |\n  j\n"),
            ("a.yaml", "a: &a {b: 1}\nc:\n  <<: *a\n  <<: *a\n  d: [{b: 1}, {b: 2}]\n"),
            ("a.yaml", "a:\n  b: [\n    1,\n  ]\nc: {\n  d: 1\n}\n"),
            ("a.yaml", "{{- if .Values.on }}\na: {{ .Values.a | quote }}\n{{- end }}\n"),
            ("chart/templates/a.yaml", "a: \"{{ include \"b\" . }}\"\n"),
            ("a.yml", "{% for a in b %}\n- c: d\n{% endfor %}\n"),
            ("database.yml", "a: <%= b ? c : d %>\n"),
            ("Cargo.toml", "{% if a %}\nb = 1\n{% endif %}\n"),
            (".cirrus.yml", "task: {}\ntask: {}\n"),
            ("notes.txt", "{"),
        ] {
            assert_eq!(place(path, None, text), None, "{path}: {text}");
        }
    }

    #[test]
    fn only_a_new_error_counts() {
        let old = Some("{\n\"a\" 1\n}");
        assert_eq!(place("a.json", old, "{\n\"z\": 0,\n\"a\" 1\n}"), None);
        assert_eq!(place("a.json", old, "{\n\"z\" 0,\n\"a\" 1\n}"), Some((2, 5)));
        let commented = Some("{\n// one\n\"a\": 1}");
        assert_eq!(place("a.json", commented, "{\n// two\n\"a\": 1}"), None);
        assert_eq!(place("a.json", commented, "{\n// one\n\"a\" 1}"), Some((3, 5)));
    }

    #[test]
    fn deep_nesting_is_no_crash() {
        for (path, start) in [("a.json", ""), ("a.jsonc", ""), ("a.yaml", ""), ("a.toml", "a = ")] {
            assert!(place(path, None, &format!("{start}{}", "[".repeat(200_000))).is_some());
        }
    }
}
