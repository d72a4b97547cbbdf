//! PDFs, which the tests write with the library or by hand.

use gremio_shape::Pages;
use lopdf::{
    Dictionary, Document, EncryptionState, EncryptionVersion, Object, Permissions, Stream,
    dictionary,
};

use super::{has, shape};

fn helvetica() -> Dictionary {
    dictionary! { "Type" => "Font", "Subtype" => "Type1", "Encoding" => "WinAnsiEncoding" }
}

fn stream(entries: Dictionary, content: &str) -> Stream {
    let mut stream = Stream::new(entries, content.into());
    stream.compress().unwrap();
    stream
}

/// Adds a page for each of `contents`. They inherit `font` as `/F`, and `form` as `/X`.
fn build(mut pdf: Document, font: Dictionary, form: &str, contents: &[&str]) -> Document {
    let tree = pdf.new_object_id();
    let mut kids: Vec<Object> = Vec::new();
    for content in contents {
        let content = pdf.add_object(stream(dictionary! {}, content));
        let page = dictionary! { "Type" => "Page", "Parent" => tree, "Contents" => content };
        kids.push(pdf.add_object(page).into());
    }
    let form = pdf.add_object(stream(dictionary! { "Subtype" => "Form" }, form));
    let resources = dictionary! {
        "Font" => dictionary! { "F" => font },
        "XObject" => dictionary! { "X" => form },
    };
    let count = kids.len() as i64;
    let pages = dictionary! {
        "Type" => "Pages", "Kids" => kids, "Count" => count, "Resources" => resources,
    };
    pdf.set_object(tree, pages);
    let catalog = pdf.add_object(dictionary! { "Type" => "Catalog", "Pages" => tree });
    pdf.trailer.set("Root", catalog);
    pdf
}

fn document(contents: &[&str]) -> Document {
    build(Document::new(), helvetica(), "", contents)
}

fn saved(mut pdf: Document) -> Vec<u8> {
    let mut bytes = Vec::new();
    pdf.save_to(&mut bytes).unwrap();
    bytes
}

fn line(text: &str) -> String {
    format!("BT /F 10 Tf ({text}) Tj ET")
}

fn all() -> Pages {
    Pages { range: None, first: 1, count: 2000, bytes: 30_000 }
}

/// The text, or else the error.
fn read(bytes: &[u8], pages: Pages) -> String {
    let file = tempfile::Builder::new().suffix(".pdf").tempfile().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    pages.of(file.path()).map_or_else(|error| error.to_string(), Option::unwrap_or_default)
}

#[test]
fn words_lines_and_columns_come_from_positions() {
    let content = "BT /F 10 Tf 12 TL [(A) 40 (\\361o) -300 (nuevo)] TJ (second) ' 200 0 Td \
        (column) Tj 0 -40 Td (far) Tj ET q 1 0 0 1 0 -64 cm /X Do Q";
    let pdf = saved(build(Document::new(), helvetica(), &line("in a form"), &[content]));
    assert_eq!(read(&pdf, all()), "[page 1 of 1]\nAño nuevo\nsecond\tcolumn\n\nfar\nin a form\n");
}

#[test]
fn pages_are_chosen_and_a_long_one_is_split() {
    let long = format!("BT /F 10 Tf 12 TL {} ET", "(a line of text) ' ".repeat(5));
    let pdf = saved(document(&[&line("one"), &long, "", &line("four")]));
    let range = |range: &str| Pages { range: Some(range.into()), ..all() };
    assert_eq!(
        read(&pdf, range("3-9")),
        "[page 3 of 4]\n[no text; it is blank, a picture or a scan]\n[page 4 of 4]\nfour\n"
    );
    let first = read(&pdf, Pages { bytes: 65, ..all() });
    assert_eq!(first, "[page 1 of 4]\none\n[go on with pages \"2-4\"]");
    let second = read(&pdf, Pages { bytes: 65, ..range("2-4") });
    assert!(second.ends_with("text\n[go on with pages \"2-4\" and offset 4]"), "{second}");
    let third = read(&pdf, Pages { first: 4, ..range("2") });
    assert_eq!(third, "[page 2 of 4]\na line of text\na line of text\n");
    for wrong in ["5", "0", "3-2", "1,3", "x"] {
        has(&read(&pdf, range(wrong)), &["from 1 to 4"]);
    }
    has(&read(&pdf, Pages { first: 99, ..all() }), &["past the end"]);
    has(&shape("a.PDF", &pdf), &["PDF, ", "4 pages", "Page 1 starts: one"]);
}

#[test]
fn a_fonts_own_names_and_codes_are_followed_and_never_guessed() {
    let text = |pdf, font, string: &str| {
        read(&saved(build(pdf, font, "", &[&format!("BT /F 10 Tf {string} Tj ET")])), all())
    };
    let names: Vec<Object> =
        vec![1.into(), "f_i".into(), "uni00F1".into(), "odd".into(), "fl".into()];
    let mut renaming = helvetica();
    renaming.set("Encoding", dictionary! { "Differences" => names });
    has(&text(Document::new(), renaming, "(\\001n a\\002o \\003 \\004y)"), &["fin año � fly"]);

    let mut wide =
        dictionary! { "Type" => "Font", "Subtype" => "Type0", "Encoding" => "Identity-H" };
    has(&text(Document::new(), wide.clone(), "<00410042>"), &["needs OCR"]);
    let map = "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n\
        /CMapName /A def\n/CMapType 2 def\n1 begincodespacerange\n<0000> <FFFF>\n\
        endcodespacerange\n2 beginbfchar\n<0041> <65E5>\n<0042> <672C>\nendbfchar\nendcmap\n\
        CMapName currentdict /CMap defineresource pop\nend\nend\n";
    let mut pdf = Document::new();
    wide.set("ToUnicode", pdf.add_object(stream(dictionary! {}, map)));
    has(&text(pdf, wide, "<00410042>"), &["\n日本\n"]);
}

#[test]
fn what_was_typed_into_a_form_is_given() {
    let mut pdf = document(&[&line("Name:")]);
    let field = dictionary! {
        "Subtype" => "Widget",
        "T" => Object::string_literal("name"),
        "V" => Object::string_literal("Ana"),
    };
    let page = pdf.get_pages()[&1];
    pdf.get_dictionary_mut(page).unwrap().set("Annots", vec![field.into()]);
    has(&read(&saved(pdf), all()), &["Name:\n[field name: Ana]"]);
}

#[test]
fn only_a_password_to_open_it_keeps_a_pdf_shut() {
    let encrypted = |user_password| {
        let mut pdf = document(&[&line("inside")]);
        pdf.trailer.set("ID", vec![Object::string_literal("id"), Object::string_literal("id")]);
        let version = EncryptionVersion::V2 {
            document: &pdf,
            owner_password: "owner",
            user_password,
            key_length: 128,
            permissions: Permissions::all(),
        };
        let state = EncryptionState::try_from(version).unwrap();
        pdf.encrypt(&state).unwrap();
        saved(pdf)
    };
    has(&read(&encrypted(""), all()), &["inside"]);
    has(&read(&encrypted("user"), all()), &["it is encrypted"]);
    has(&shape("a.pdf", encrypted("user")), &["Not readable as PDF: it is encrypted"]);
}

#[test]
fn scans_bombs_cycles_and_damage_are_named() {
    let scan = saved(document(&["q Q", ""]));
    has(&read(&scan, all()), &["likely a scan"]);
    has(&shape("a.pdf", &scan), &["2 pages", "may be a scan"]);
    has(&read(b"%PDF-1.7\nnothing", all()), &["damaged or cut short"]);
    has(&shape("a.pdf", "<html>"), &["Not readable as PDF"]);

    let bomb = saved(document(&[&" ".repeat(9 << 20), &line("fine")]));
    has(&read(&bomb, all()), &["damaged or too large", "fine"]);
    let cycle = build(Document::new(), helvetica(), "/X Do", &[&(line("before") + " /X Do")]);
    has(&read(&saved(cycle), all()), &["before", "damaged or too large"]);
    let broken = saved(document(&[&(line("before") + " ) " + &line("after"))]));
    has(&read(&broken, all()), &["before", "damaged or too large"]);

    let crowded = format!("%PDF-1.7\n1 0 obj [{}] endobj", "0 ".repeat(7 << 20));
    has(&read(crowded.as_bytes(), all()), &["too large"]);
    let mut huge = b"%PDF-1.7\n".to_vec();
    huge.resize(65 << 20, 0);
    has(&read(&huge, all()), &["too large"]);
}

#[test]
fn any_damage_gives_text_or_a_cause() {
    let whole = saved(document(&[&line("one"), &line("two")]));
    let mut random = fastrand::Rng::with_seed(21);
    for _ in 0..200 {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..6) {
            bytes[random.usize(5..whole.len())] = random.u8(..);
        }
        bytes.truncate(random.usize(whole.len() / 2..2 * whole.len()));
        let text = read(&bytes, all());
        assert!(text.starts_with("[page 1 of") || text.starts_with("it "), "{text}");
    }
}
