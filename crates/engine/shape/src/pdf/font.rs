//! What the codes in a PDF's strings stand for, and how wide they are drawn.

use std::collections::BTreeMap;

use lopdf::{Dictionary, Encoding, Object, dictionary};

use super::load::{MAX_STREAM_BYTES, Pdf};

/// Stands for a character that its font gives no meaning.
pub(super) const UNKNOWN: &str = "\u{fffd}";
/// The standard fonts list no widths. A low guess splits words sooner than it joins them.
const GUESSED_WIDTH: f32 = 0.45;

pub(super) struct Font<'a> {
    encoding: Option<Encoding<'a>>,
    /// The codes that the font names otherwise than `encoding` does.
    renamed: BTreeMap<u32, String>,
    /// The last code and the width of each run of codes, by its first code.
    widths: BTreeMap<u32, (u32, f32)>,
    default_width: f32,
    /// How many bytes a code has.
    pub code_length: usize,
}

impl<'a> Font<'a> {
    pub fn new(pdf: &'a Pdf, font: &'a Dictionary) -> Self {
        if pdf.name(font, b"Subtype") == b"Type0" {
            Self::composite(pdf, font)
        } else {
            Self::simple(pdf, font)
        }
    }

    /// What is used where a page names a font that it lacks.
    pub fn missing() -> Self {
        Self {
            encoding: None,
            renamed: BTreeMap::new(),
            widths: BTreeMap::new(),
            default_width: GUESSED_WIDTH,
            code_length: 1,
        }
    }

    fn simple(pdf: &'a Pdf, font: &'a Dictionary) -> Self {
        let own_scale = pdf.array(font, b"FontMatrix").first().and_then(|scale| pdf.number(scale));
        let first = pdf.number(pdf.get(font, b"FirstChar")).unwrap_or_default() as u32;
        let mut widths = BTreeMap::new();
        for (code, width) in (first..256).zip(pdf.array(font, b"Widths")) {
            let width = pdf.number(width).unwrap_or_default() * own_scale.unwrap_or(0.001);
            widths.insert(code, (code, width));
        }
        let encoding = font.get_font_encoding_with_limit(&pdf.document, MAX_STREAM_BYTES).ok();
        // The library forgets all of a font's names when it does not know one of them.
        let mut renamed = BTreeMap::new();
        if !matches!(encoding, Some(Encoding::UnicodeMapEncoding(_))) {
            for (code, name) in glyph_names(pdf, font) {
                // Bitmap fonts name a glyph after its code, as in `a65`.
                if name.trim_start_matches(char::is_alphabetic) != code.to_string() {
                    renamed.insert(code, meaning(pdf, &name).unwrap_or(UNKNOWN.into()));
                }
            }
        }
        Self { encoding, renamed, widths, ..Self::missing() }
    }

    fn composite(pdf: &'a Pdf, font: &'a Dictionary) -> Self {
        // The library falls back on one byte a code, which would give other letters here.
        let encoding = font.get_font_encoding_with_limit(&pdf.document, MAX_STREAM_BYTES).ok();
        let encoding = encoding.filter(|encoding| {
            matches!(encoding, Encoding::UnicodeMapEncoding(_) | Encoding::SimpleEncoding(_))
        });
        let mut composite = Self { encoding, code_length: 2, ..Self::missing() };
        let descendant = pdf.array(font, b"DescendantFonts").first();
        let Some(glyphs) = descendant.and_then(|font| pdf.resolve(font).as_dict().ok()) else {
            return composite;
        };
        composite.default_width = pdf.number(pdf.get(glyphs, b"DW")).unwrap_or(1000.0) / 1000.0;
        // An entry is a code and a list of widths, or two codes and the width of all between.
        let mut entries = pdf.array(glyphs, b"W").iter();
        let width = |object: &Object| pdf.number(object).unwrap_or_default() / 1000.0;
        while let (Some(first), Some(second)) = (entries.next(), entries.next()) {
            let first = pdf.number(first).unwrap_or_default() as u32;
            if let Object::Array(listed) = pdf.resolve(second) {
                let runs = (first..=0xffff).zip(listed);
                composite.widths.extend(runs.map(|(code, listed)| (code, (code, width(listed)))));
            } else if let (Some(last), Some(shared)) = (pdf.number(second), entries.next()) {
                composite.widths.insert(first, (last as u32, width(shared)));
            }
        }
        composite
    }

    pub fn text(&self, code: &[u8]) -> String {
        if let Some(text) = self.renamed.get(&value(code)) {
            return text.clone();
        }
        let text = self.encoding.as_ref().and_then(|encoding| encoding.bytes_to_string(code).ok());
        text.filter(|text| !text.is_empty()).unwrap_or(UNKNOWN.into())
    }

    /// In units of the font's size.
    pub fn width(&self, code: &[u8]) -> f32 {
        let code = value(code);
        match self.widths.range(..=code).next_back() {
            Some((_, (last, width))) if code <= *last => *width,
            _ => self.default_width,
        }
    }
}

fn value(code: &[u8]) -> u32 {
    code.iter().fold(0, |value, byte| value << 8 | u32::from(*byte))
}

/// The names that a font gives to codes: in its `Differences`, or else in its Type 1 program.
fn glyph_names(pdf: &Pdf, font: &Dictionary) -> BTreeMap<u32, String> {
    let mut names = BTreeMap::new();
    if let Some(encoding) = pdf.dictionary(font, b"Encoding") {
        let mut code = 0;
        for entry in pdf.array(encoding, b"Differences") {
            match entry {
                Object::Name(name) if code < 256 => {
                    names.insert(code, String::from_utf8_lossy(name).into_owned());
                    code += 1;
                }
                other => code = pdf.number(other).map_or(code, |number| number as u32),
            }
        }
    } else if !font.has(b"Encoding")
        && let Some(descriptor) = pdf.dictionary(font, b"FontDescriptor")
        && let Ok(stream) = pdf.get(descriptor, b"FontFile").as_stream()
        && let Ok(program) = stream.get_plain_content_with_limit(MAX_STREAM_BYTES)
    {
        // Each entry is written as `dup 12 /fi put`.
        for entry in String::from_utf8_lossy(&program).split("dup ") {
            if let Some((code, rest)) = entry.split_once('/')
                && let Ok(code) = code.trim().parse::<u8>()
                && let Some((name, _)) = rest.split_once(" put")
            {
                names.insert(code.into(), name.into());
            }
        }
    }
    names
}

/// The text of a glyph's name, by the rules of Adobe's glyph list: `a.sc`, `f_i` or `uni00F1`.
fn meaning(pdf: &Pdf, name: &str) -> Option<String> {
    let parts = name.split('.').next()?.split('_');
    let part_meaning = |part: &str| {
        let digits = part.strip_prefix("uni").or(part.strip_prefix('u'));
        let number = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        if let Some(character) = number.and_then(char::from_u32) {
            return Some(character.to_string());
        }
        // The library has the list, but gives it out only through a font.
        let differences = vec![0.into(), Object::Name(part.into())];
        let font = dictionary! {
            "Type" => "Font",
            "Encoding" => dictionary! { "Differences" => differences },
        };
        let text = font.get_font_encoding(&pdf.document).ok()?.bytes_to_string(&[0]).ok()?;
        Some(text).filter(|text| !text.is_empty())
    };
    parts.map(part_meaning).collect()
}
