//! Takes out of a command's output what only a terminal would act on: colours, and the frames of
//! a line that is drawn again and again.

use std::borrow::Cow;

use gremio_sys::encoding;

const ESCAPE: u8 = 0x1b;

#[derive(Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Text(Cow<'a, [u8]>),
    /// What follows is drawn over the last line and this many before it.
    Back(usize),
}

/// A carriage return before a line feed is only a line's end, and stays.
pub(crate) fn split(bytes: &[u8]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for at in memchr::memchr2_iter(b'\r', ESCAPE, bytes) {
        if let Some((length, lines)) = movement(&bytes[at..]) {
            pieces.extend([text(&bytes[start..at]), Piece::Back(lines)]);
            start = at + length;
        }
    }
    pieces.push(text(&bytes[start..]));
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
    pieces
}

/// The length of the control that `bytes` start with, and the lines that it goes up, if it moves
/// the cursor back.
fn movement(bytes: &[u8]) -> Option<(usize, usize)> {
    match bytes {
        [b'\r', b'\n', ..] => None,
        [b'\r', ..] => Some((1, 0)),
        [ESCAPE, b'[', rest @ ..] => {
            let digits = rest.iter().take(4).take_while(|byte| byte.is_ascii_digit()).count();
            let number = str::from_utf8(&rest[..digits]).ok()?.parse().unwrap_or(1);
            match rest.get(digits)? {
                b'A' | b'F' => Some((digits + 3, number)),
                b'G' if number <= 1 => Some((digits + 3, 0)),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Each line is taken alone, so that a code which never ends swallows no other.
fn text(bytes: &[u8]) -> Piece<'_> {
    if !bytes.contains(&ESCAPE) {
        return Piece::Text(bytes.into());
    }
    let mut plain = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        if line.contains(&ESCAPE) {
            let decoded = encoding::decode_lines(line.strip_suffix(b"\n").unwrap_or(line));
            plain.extend(anstream::adapter::strip_str(&decoded).flat_map(str::bytes));
            plain.extend(line.ends_with(b"\n").then_some(b'\n'));
        } else {
            plain.extend(line);
        }
    }
    Piece::Text(plain.into())
}

#[cfg(test)]
mod tests {
    use crate::capture::Capture;

    fn shown(chunks: &[&[u8]], limit: usize) -> String {
        let folder = tempfile::tempdir().unwrap();
        let mut capture = Capture::new(folder.path().join("out"), limit);
        for chunk in chunks {
            capture.draw(chunk, |text| text.into());
        }
        capture.take().replace(crate::capture::REDRAWN, "")
    }

    #[test]
    fn what_is_left_is_what_a_terminal_would_show() {
        for (written, expected) in [
            ("\x1b[1;31mrojo\x1b[0m \x1b]8;;http://a\x07año\x1b]8;;\x07\n", "rojo año\n"),
            ("a\n10%\r20%\r30%\r\nb\n", "a\n30%\r\nb\n"),
            ("a\n10%\r\x1b[K20%\r", "a\n20%"),
            ("top\none\ntwo\n\x1b[2A\x1b[2Kuno\ndos\n", "top\nuno\ndos\n"),
            ("a\x1b]never ends\nb\n", "a\nb\n"),
        ] {
            assert_eq!(shown(&[written.as_bytes()], 1000).trim_end(), expected.trim_end());
        }
        assert_eq!(shown(&[b"one\r", b"\ntwo\r", b"three"], 1000).trim_end(), "one\r\nthree");
    }

    #[test]
    fn no_bytes_leave_an_escape_or_lose_a_plain_last_line() {
        let mut random = fastrand::Rng::with_seed(20);
        for _ in 0..3000 {
            let mut byte = || random.choice(*b"\x1b\x1b[[]\r\n\x07AG9m;a\xc3\xb1\0").unwrap();
            let chunks: Vec<Vec<u8>> = (0..3).map(|_| (0..12).map(|_| byte()).collect()).collect();
            let text = shown(&[&chunks[0], &chunks[1], &chunks[2], b"\nend"], 30);
            assert!(!text.contains('\x1b') && text.trim_end().ends_with("end"), "{chunks:?}");
        }
    }
}
