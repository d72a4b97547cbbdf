//! XLSX, XLS and ODS.

use std::fs;
use std::io::{Cursor, Write};

use gremio_shape::Rows;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::{body, fixture, has, shape, shape_at};

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_sheet_with_a_title_and_gaps_reads_as_the_clean_csv() {
    let csv =
        body(&shape("a.csv", "id,name,price,day\n1,Ana,1.234,2024-01-31\n2,Bo,3,2024-02-01\n"));
    for name in ["sales.xlsx", "sales.xls", "sales.ods"] {
        has(&shape_at(&fixture(name)), &[&format!("Sheet \"Sales\": {csv}"), "header on row 3"]);
    }
    has(&shape("SALES.XLS", fs::read(fixture("sales.xlsx")).unwrap()), &["XLSX", &csv]);
}

#[test]
fn pages_have_the_spreadsheet_s_row_numbers_and_reach_every_sheet() {
    let page =
        |sheet, first| Rows { sheet, first, count: 2, bytes: 999 }.of(&fixture("sales.xlsx"));
    assert_eq!(
        page(None, 2).unwrap().unwrap(),
        "[sheet \"Sales\" of \"Sales\", \"Notes\"]\n3\tid\tname\tprice\tday\n\
         4\t1\tAna\t1.234\t2024-01-31\n[go on with offset 6]"
    );
    for sheet in ["notes", "2"] {
        has(&page(Some(sheet), 1).unwrap().unwrap(), &["2\ttwo\\nlines"]);
    }
    has(&page(Some("x"), 1).unwrap_err().to_string(), &["no such sheet", "\"Notes\""]);
    has(&page(None, 7).unwrap_err().to_string(), &["it has 6 rows"]);
}

#[test]
fn a_workbook_that_unpacks_to_too_much_is_not_opened() {
    let bomb = zipped(&[("xl/sharedStrings.xml", &" ".repeat(9 << 20))]);
    has(&shape("a.xlsx", bomb), &["XLSX", "unpacks to too much"]);
    let cells = "<table:table-row table:number-rows-repeated=\"90000\">\
        <table:table-cell table:number-columns-repeated=\"1000\" office:value=\"1\"/>";
    has(&shape("a.ods", zipped(&[("content.xml", cells)])), &["unpacks to too much"]);
}

#[test]
fn damage_never_costs_the_type_and_size() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["sales.xlsx", "sales.xls", "sales.ods", "sales.parquet"] {
        let whole = fs::read(fixture(name)).unwrap();
        has(&shape(name, &whole[..600]), &["600 bytes\nNot readable as"]);
        for _ in 0..20 {
            let mut bytes = whole.clone();
            bytes[random.usize(8..whole.len())] = random.u8(..);
            has(&shape(name, bytes), &[" KiB\n"]);
        }
    }
}
