//! Follows the operators of a page that place text. The library's own extraction ignores positions
//! and forms, so it runs words together and misses some.

use std::collections::HashMap;
use std::rc::Rc;

use gremio_sys::text::one_line;
use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Object};

use super::font::{Font, UNKNOWN};
use super::layout::{Layout, Matrix};
use super::load::{MAX_STREAM_BYTES, Pdf};

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 2000;
/// How deep forms may nest, and how far up a page's resources are looked for. Both can be cycles.
const MAX_DEPTH: usize = 12;
const MAX_SAVED_STATES: usize = 1000;
/// The parser stops without a word at what it cannot read. This operator is put after the content,
/// and shows that it got there.
const END: &str = "EndOfContent";

pub(super) struct PageText {
    text: String,
    is_whole: bool,
}

impl PageText {
    /// Whether it is known to have no text.
    pub fn is_blank(&self) -> bool {
        self.is_whole && self.text.trim().is_empty()
    }

    /// Its lines, followed by one about what is missing. There is always one at least.
    pub fn lines(&self) -> Vec<&str> {
        if self.is_blank() {
            return vec!["[no text; it is blank, a picture or a scan]"];
        }
        let unknown = self.text.matches(UNKNOWN).count();
        if 2 * unknown > self.text.chars().filter(|character| !character.is_whitespace()).count() {
            return vec!["[its fonts do not say which letters they draw, so it needs OCR]"];
        }
        let mut lines = Vec::new();
        for mut line in self.text.trim().lines().map(str::trim_end) {
            while line.len() > MAX_LINE_BYTES {
                let most = line.floor_char_boundary(MAX_LINE_BYTES);
                let end = line[..most].rfind(' ').map_or(most, |space| space + 1);
                lines.push(&line[..end]);
                line = &line[end..];
            }
            if !line.is_empty() || lines.last() != Some(&"") {
                lines.push(line);
            }
        }
        if !self.is_whole {
            lines.push("[some of this page is damaged or too large to read]");
        }
        lines
    }
}

/// The text of the page with this number, counted from 1, in the order in which it is drawn.
pub(super) fn text(pdf: &Pdf, number: usize) -> PageText {
    let Ok(page) = pdf.document.get_dictionary(pdf.pages[number - 1]) else {
        return PageText { text: String::new(), is_whole: false };
    };
    let lineage = std::iter::successors(Some(page), |node| pdf.dictionary(node, b"Parent"));
    let resources = lineage.take(MAX_DEPTH).find_map(|node| pdf.dictionary(node, b"Resources"));
    let mut reader =
        Reader { pdf, fonts: HashMap::new(), layout: Layout::default(), is_whole: true };
    let streams = match pdf.get(page, b"Contents") {
        Object::Array(streams) => streams.as_slice(),
        _ => page.get(b"Contents").map_or(&[][..], std::slice::from_ref),
    };
    reader.run(streams, resources, State::new(), 0);
    let text = reader.layout.text + &annotations(pdf, page);
    PageText { text, is_whole: reader.is_whole }
}

/// What was typed into a form's fields or into comments, which is not in the page's content.
fn annotations(pdf: &Pdf, page: &Dictionary) -> String {
    let mut text = String::new();
    for annotation in pdf.array(page, b"Annots") {
        let Ok(annotation) = pdf.resolve(annotation).as_dict() else { continue };
        let inherited = |key: &[u8]| {
            let parent = || pdf.text(pdf.dictionary(annotation, b"Parent")?, key);
            pdf.text(annotation, key).or_else(parent)
        };
        let note = match pdf.name(annotation, b"Subtype") {
            b"Link" | b"Popup" => None,
            b"Widget" => inherited(b"V")
                .map(|value| format!("field {}: {value}", inherited(b"T").unwrap_or_default())),
            _ => pdf.text(annotation, b"Contents").map(|comment| format!("comment: {comment}")),
        };
        if let Some(note) = note.filter(|_| text.len() < MAX_TEXT_BYTES) {
            text += &format!("\n[{}]", one_line(&note.replace(char::is_control, " "), 10_000));
        }
    }
    text
}

/// The part of the graphics state that text depends on.
#[derive(Clone)]
struct State<'a> {
    transform: Matrix,
    /// Where the current line starts.
    line: Matrix,
    /// Where the next glyph goes.
    cursor: Matrix,
    font: Rc<Font<'a>>,
    size: f32,
    leading: f32,
    letter_spacing: f32,
    word_spacing: f32,
    stretch: f32,
}

impl State<'_> {
    fn new() -> Self {
        Self {
            transform: Matrix::IDENTITY,
            line: Matrix::IDENTITY,
            cursor: Matrix::IDENTITY,
            font: Rc::new(Font::missing()),
            size: 1.0,
            leading: 0.0,
            letter_spacing: 0.0,
            word_spacing: 0.0,
            stretch: 1.0,
        }
    }

    fn start_line(&mut self, line: Matrix) {
        self.line = line;
        self.cursor = line;
    }

    /// Does what an operator does to positions and spacing.
    fn apply(&mut self, operation: &Operation) {
        let operands = operation.operands.iter();
        let numbers: Vec<f32> = operands.filter_map(|operand| operand.as_float().ok()).collect();
        let matrix = numbers[..].try_into().map_or(Matrix::IDENTITY, Matrix);
        let next_line = self.line.moved(0.0, -self.leading);
        match (operation.operator.as_str(), &numbers[..]) {
            ("cm", _) => self.transform = matrix.then(self.transform),
            ("BT" | "Tm", _) => self.start_line(matrix),
            ("Td", &[x, y]) => self.start_line(self.line.moved(x, y)),
            ("TD", &[x, y]) => {
                self.leading = -y;
                self.start_line(self.line.moved(x, y));
            }
            ("T*" | "'", _) => self.start_line(next_line),
            ("\"", &[word_spacing, letter_spacing]) => {
                self.word_spacing = word_spacing;
                self.letter_spacing = letter_spacing;
                self.start_line(next_line);
            }
            ("Tf", &[size]) => self.size = size,
            ("TL", &[leading]) => self.leading = leading,
            ("Tc", &[spacing]) => self.letter_spacing = spacing,
            ("Tw", &[spacing]) => self.word_spacing = spacing,
            ("Tz", &[percent]) => self.stretch = percent / 100.0,
            _ => {}
        }
    }
}

struct Reader<'a> {
    pdf: &'a Pdf,
    /// The fonts that were read so far, by the addresses of their dictionaries.
    fonts: HashMap<*const Dictionary, Rc<Font<'a>>>,
    layout: Layout,
    is_whole: bool,
}

impl<'a> Reader<'a> {
    /// Reads the content that `streams` make together: that of a page, or of a form within it.
    fn run(
        &mut self,
        streams: &[Object],
        resources: Option<&'a Dictionary>,
        mut state: State<'a>,
        depth: usize,
    ) {
        let pdf = self.pdf;
        let content = self.unpack(streams);
        let mut saved = Vec::new();
        for operation in Content::decode_iter(&content).map_while(Result::ok) {
            if pdf.is_out_of_time() || self.layout.text.len() > MAX_TEXT_BYTES {
                break;
            }
            let resource = |kind: &[u8]| {
                let name = operation.operands.first()?.as_name().ok()?;
                pdf.dictionary(resources?, kind)?.get(name).ok()
            };
            state.apply(&operation);
            match (operation.operator.as_str(), operation.operands.last()) {
                (END, _) => return,
                ("q", _) if saved.len() < MAX_SAVED_STATES => saved.push(state.clone()),
                ("Q", _) => state = saved.pop().unwrap_or(state),
                ("Tf", _) => state.font = self.font(resource(b"Font")),
                ("Tj" | "'" | "\"", Some(string)) => self.show(string, &mut state),
                ("TJ", Some(Object::Array(parts))) => {
                    for part in parts {
                        self.show(part, &mut state);
                    }
                }
                ("Do", _) => {
                    if let Some(form) = resource(b"XObject") {
                        self.run_form(form, resources, state.clone(), depth + 1);
                    }
                }
                _ => {}
            }
        }
        self.is_whole = false;
    }

    fn run_form(
        &mut self,
        object: &'a Object,
        outer_resources: Option<&'a Dictionary>,
        mut state: State<'a>,
        depth: usize,
    ) {
        let pdf = self.pdf;
        let Ok(form) = pdf.resolve(object).as_stream() else { return };
        if pdf.name(&form.dict, b"Subtype") != b"Form" {
            return;
        }
        if depth > MAX_DEPTH {
            self.is_whole = false;
            return;
        }
        let matrix = pdf.array(&form.dict, b"Matrix").iter();
        let numbers: Vec<f32> = matrix.filter_map(|number| pdf.number(number)).collect();
        state.transform = numbers.try_into().map_or(Matrix::IDENTITY, Matrix).then(state.transform);
        let resources = pdf.dictionary(&form.dict, b"Resources").or(outer_resources);
        self.run(std::slice::from_ref(object), resources, state, depth);
    }

    fn unpack(&mut self, streams: &[Object]) -> Vec<u8> {
        let mut content = Vec::new();
        for stream in streams {
            let room = MAX_STREAM_BYTES.saturating_sub(content.len());
            let stream = self.pdf.resolve(stream).as_stream();
            let Ok(bytes) = stream.and_then(|stream| stream.get_plain_content_with_limit(room))
            else {
                self.is_whole = false;
                break;
            };
            content.extend(bytes);
            content.push(b'\n');
        }
        content.extend(END.bytes());
        content
    }

    fn font(&mut self, object: Option<&'a Object>) -> Rc<Font<'a>> {
        let pdf = self.pdf;
        let Some(font) = object.and_then(|object| pdf.resolve(object).as_dict().ok()) else {
            return Rc::new(Font::missing());
        };
        self.fonts.entry(font).or_insert_with(|| Rc::new(Font::new(pdf, font))).clone()
    }

    /// Draws a string, or moves back by a number of thousandths of the font's size.
    fn show(&mut self, part: &Object, state: &mut State) {
        if let Ok(back) = part.as_float() {
            state.cursor = state.cursor.moved(-back / 1000.0 * state.size * state.stretch, 0.0);
        }
        for code in part.as_str().unwrap_or_default().chunks(state.font.code_length) {
            if self.layout.text.len() > MAX_TEXT_BYTES {
                return;
            }
            let width = state.font.width(code) * state.size * state.stretch;
            let place = state.cursor.then(state.transform);
            self.layout.add(&state.font.text(code), place, state.size, width);
            let word_spacing = if code == b" " { state.word_spacing } else { 0.0 };
            let spacing = (state.letter_spacing + word_spacing) * state.stretch;
            state.cursor = state.cursor.moved(width + spacing, 0.0);
        }
    }
}
