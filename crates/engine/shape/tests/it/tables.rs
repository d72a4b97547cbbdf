//! CSV and TSV.

use crate::{body, has, shape};

const CLEAN: &str =
    "id,name,price,day\n1,\"Ruiz, Ana\",1234.5,2024-01-31\n2,Bo,,2024-02-01\n3,Cy,-7,2024-02-02\n";

#[test]
fn a_clean_file_has_no_notes() {
    assert_eq!(
        shape("a.csv", CLEAN),
        "CSV, 86 bytes, 4 lines\n\
         3 rows, 4 columns: id integer, name text, price number?, day date\n\
         1 | Ruiz, Ana | 1234.5 | 2024-01-31\n2 | Bo |  | 2024-02-01\n3 | Cy | -7 | 2024-02-02"
    );
}

#[test]
fn a_european_export_reads_as_the_clean_file() {
    let text = "\u{feff}Ventas, enero;;;\r\n;;;\r\nid;name;price;day\r\n\
                1;Ruiz, Ana;1.234,50;31/01/2024\r\n\r\n\
                2;Bo;;01/02/2024\r\n3;Cy;-7,00;02/02/2024\r\nTotal;;1.227,50;\r\nFuente: caja\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for shape in [shape("A.CSV", text), shape("a.csv", utf16)] {
        assert_eq!(body(&shape), body(&crate::shape("a.csv", CLEAN)));
        has(
            &shape,
            &["separator \";\"", "header on line 3", "decimal comma", "day first", "totals"],
        );
    }
}

#[test]
fn what_is_ambiguous_is_named_and_left_as_written() {
    let shape = shape("a.csv", "day;amount\n01/02/2024;1.234\n03/04/2024;2.500\n");
    has(&shape, &["01/02/2024 | 1.234", "01/02/2024 in day is ambiguous", "1.234 in amount is"]);
}

#[test]
fn headers_are_told_from_data() {
    has(&shape("a.csv", "1,Ana\n2,Bo\n"), &["2 rows, 2 columns: column1 integer", "no header"]);
    has(
        &shape("a.csv", "land,2023,2024\nPeru,1,2\n"),
        &["1 row, 3 columns: land text, 2023 integer"],
    );
    has(&shape("a.csv", "Sales, 2024\nname,n\nAna,1\nBo,2\n"), &["2 rows, 2 columns: name text"]);
    has(&shape("a.csv", "name,n\n,kg\nBo,2\nCy,3\n"), &["2 rows", "line 2 is a second header"]);
    has(&shape("a.csv", "name,n\nAna,lost\nBo,2\nCy,3\n"), &["3 rows"]);
    has(&shape("a.csv", "a,b\n"), &["0 rows, 2 columns"]);
    has(&shape("a.csv", "price\n1,5\n2,25\n"), &["2 rows, 1 column: price number\n1.5"]);
    has(&shape("a.csv", "zip,n\n01234,1\n"), &["zip text", "01234 | 1"]);
    has(&shape("a.csv", "a,b\n1,\"x\n2,y\n3,z\n"), &["a quote is never closed"]);
}

#[test]
fn a_long_file_says_that_its_count_is_estimated() {
    let shape =
        shape("a.csv", format!("a,b\n{}", format!("1,{}\n", "x".repeat(497)).repeat(30_000)));
    has(&shape, &["about 30000 lines (estimated)", "about 30000 rows (estimated)"]);
}

struct Style {
    separator: &'static str,
    has_decimal_comma: bool,
    groups: bool,
    is_day_first: bool,
    quotes_all: bool,
}

/// The same seed gives the same values in every style.
fn rows(seed: u64, style: &Style) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut kinds: Vec<u8> = (0..random.usize(2..12)).map(|_| random.u8(..4)).collect();
    kinds.push(random.u8(1..4));
    let join = |cells: Vec<String>| {
        let quote = |cell: String| {
            if style.quotes_all || cell.contains(style.separator) || cell.contains(['"', '\n']) {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell
            }
        };
        cells.into_iter().map(quote).collect::<Vec<_>>().join(style.separator)
    };
    let (point, group) = if style.has_decimal_comma { (",", ".") } else { (".", ",") };
    let group = if style.groups { group } else { "" };
    let mut rows = vec![join((0..kinds.len()).map(|index| format!("field {index}")).collect())];
    for _ in 0..random.usize(3..20) {
        let cell = |kind: &u8| match (
            kind,
            random.u32(1..10),
            random.u32(100..1000),
            random.u32(13..29),
        ) {
            (0, pick, ..) => {
                ["Ana", "a, b", "a; b", "two\nlines", "5\" disk", "ñ|東"][pick as usize % 6].into()
            }
            (1, _, number, _) => number.to_string(),
            (2, thousands, units, cents) => format!("{thousands}{group}{units}{point}{cents}"),
            (_, month, _, day) if style.is_day_first => format!("{day}/0{month}/2024"),
            (_, month, _, day) => format!("2024-0{month}-{day}"),
        };
        rows.push(join(kinds.iter().map(cell).collect()));
    }
    rows
}

#[test]
fn any_way_of_writing_a_table_reads_as_the_clean_one() {
    let clean = Style {
        separator: ",",
        has_decimal_comma: false,
        groups: false,
        is_day_first: false,
        quotes_all: false,
    };
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(!seed);
        let style = Style {
            separator: [",", ";", "\t", "|"][random.usize(..4)],
            has_decimal_comma: random.bool(),
            groups: random.bool(),
            is_day_first: random.bool(),
            quotes_all: random.bool(),
        };
        let mut lines = rows(seed, &style);
        for _ in 0..random.usize(..4) {
            lines.insert(random.usize(..=lines.len()), style.separator.repeat(random.usize(..3)));
        }
        for _ in 0..random.usize(..3) {
            lines.insert(0, ["Sales", "Sales, 2024", "# exported", ""][random.usize(..4)].into());
        }
        if random.u8(..4) == 0 {
            lines.insert(0, format!("sep={}", style.separator));
        }
        let text = lines.join(if random.bool() { "\n" } else { "\r\n" });
        let expected = body(&shape("a.csv", rows(seed, &clean).join("\n")));
        assert_eq!(body(&shape("a.csv", &text)), expected, "seed {seed}:\n{text}");
    }
}
