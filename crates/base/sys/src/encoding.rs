//! The one place where bytes become text, and where text becomes a file's bytes again.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The detector is slow, so it gets this much on each side of the first byte that is not UTF-8.
const SAMPLE_BYTES: usize = 32 << 10;
/// A streamed file is binary if this much of its start holds a NUL.
const PROBE_BYTES: u64 = 8 << 10;
/// A streamed file's encoding is taken from this much of its start.
const HEAD_BYTES: u64 = 8 << 20;

/// How a text is stored: its encoding, and whether a byte order mark comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charset {
    encoding: &'static Encoding,
    has_mark: bool,
}

/// A character that a charset has no bytes for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{charset} has no `{character}`, which line {line} would hold")]
pub struct Unencodable {
    charset: &'static str,
    character: char,
    line: usize,
}

impl Charset {
    /// UTF-8 with no byte order mark, which new files get.
    pub fn utf8() -> Self {
        Self { encoding: UTF_8, has_mark: false }
    }

    /// The charset that has this [name](Self::name), with no byte order mark.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self { encoding: Encoding::for_label(name.as_bytes())?, has_mark: false })
    }

    /// The charset of a whole text.
    pub fn of(bytes: &[u8]) -> Self {
        Self::detect(bytes, true)
    }

    /// The charset of a text that goes on after `bytes`, which may stop inside a character.
    pub fn of_start(bytes: &[u8]) -> Self {
        Self::detect(bytes, false)
    }

    fn detect(bytes: &[u8], is_whole: bool) -> Self {
        if let Some((encoding, _)) = Encoding::for_bom(bytes) {
            return Self { encoding, has_mark: true };
        }
        let valid = Encoding::utf8_valid_up_to(bytes);
        if valid == bytes.len() {
            return Self::utf8();
        }
        let mut start = valid.saturating_sub(SAMPLE_BYTES);
        while start < valid && is_continuation(bytes[start]) {
            start += 1;
        }
        let end = bytes.len().min(valid + SAMPLE_BYTES);
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&bytes[start..end], is_whole && end == bytes.len());
        Self { encoding: detector.guess(None, Utf8Detection::Allow), has_mark: false }
    }

    /// Its usual name, such as `windows-1252`.
    pub fn name(self) -> &'static str {
        self.encoding.name()
    }

    pub fn is_utf8(self) -> bool {
        self.encoding == UTF_8
    }

    /// The text without its byte order mark. Line ends stay as they are.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_with_bom_removal(bytes).0
    }

    /// The bytes that store `text`, with the byte order mark if the charset has one.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, Unencodable> {
        let mark = if self.has_mark && !text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let text = [mark, text].concat();
        // The library only decodes UTF-16.
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        let mut encoder = self.encoding.new_encoder();
        let room = encoder.max_buffer_length_from_utf8_without_replacement(text.len());
        let mut bytes = Vec::with_capacity(room.unwrap_or(usize::MAX));
        match encoder.encode_from_utf8_to_vec_without_replacement(&text, &mut bytes, true) {
            (EncoderResult::Unmappable(character), read) => {
                let line = text[..read].matches('\n').count() + 1;
                Err(Unencodable { charset: self.name(), character, line })
            }
            _ => Ok(bytes),
        }
    }
}

/// Whether a byte goes on with a UTF-8 character, rather than starting one.
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// Streams a file of any size as UTF-8. Returns `None` for a binary file.
pub fn open(path: &Path) -> io::Result<Option<(impl Read + use<>, Charset)>> {
    let mut file = File::open(path)?;
    let mut head = Vec::new();
    (&mut file).take(PROBE_BYTES).read_to_end(&mut head)?;
    if head.contains(&0) && Charset::of_start(&head).decode(&head).contains('\0') {
        return Ok(None);
    }
    (&mut file).take(HEAD_BYTES - PROBE_BYTES).read_to_end(&mut head)?;
    let charset = Charset::detect(&head, (head.len() as u64) < HEAD_BYTES);
    let reader = DecodeReaderBytesBuilder::new()
        .encoding(Some(charset.encoding))
        .strip_bom(true)
        .build(Cursor::new(head).chain(file));
    Ok(Some((reader, charset)))
}

/// The text of a program's output. A program such as `grep` mixes lines from files of several
/// encodings, so the lines that are UTF-8 stay so and the rest are decoded together.
pub fn decode_lines(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let foreign: Vec<&[u8]> = lines.clone().filter(|line| str::from_utf8(line).is_err()).collect();
    let charset = Charset::of(&foreign.concat());
    let decode = |line| str::from_utf8(line).map_or_else(|_| charset.decode(line), Cow::from);
    lines.map(decode).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_encoded_reads_back_the_same() {
        let mut random = fastrand::Rng::with_seed(1252);
        for _ in 0..300 {
            let bytes: Vec<u8> = (0..random.usize(..40)).map(|_| random.u8(1..)).collect();
            let charset = Charset::of(&bytes);
            let text = charset.decode(&bytes);
            if let Ok(encoded) = charset.encode(&text) {
                assert_eq!(charset.decode(&encoded), text, "{bytes:?}");
            }
        }
    }

    #[test]
    fn a_start_that_stops_inside_a_character_is_still_utf8() {
        assert!(Charset::of_start(&"año, canción".as_bytes()[..12]).is_utf8());
    }

    #[test]
    fn output_may_mix_encodings() {
        let output = ["a.txt: canción\n".as_bytes(), b"b.txt: Operaci\xf3n v\xe1lida\n"].concat();
        assert_eq!(decode_lines(&output), "a.txt: canción\nb.txt: Operación válida\n");
    }
}
