//! Files and file names that are not composed UTF-8.

use std::fs;

use crate::world::*;

const JAVA: &str = "// Cálculo del año\nString aviso = \"Operación válida\";\n";

fn windows_1252(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}

fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_file_is_read_found_and_written_back_in_its_own_encoding() {
    for (name, encode) in [("windows-1252", windows_1252 as fn(&str) -> _), ("UTF-16LE", utf_16)] {
        let world = World::new();
        world.write("A.java", encode(JAVA));
        let grep = call("grep", json!({"pattern": "válida"}));
        let results =
            world.results(&[], [read("A.java"), grep, edit("A.java", "válida", "errónea")]);
        has(&results[0], &["1\t// Cálculo del año\n", name]);
        assert_eq!(results[1], "A.java:2:String aviso = \"Operación válida\";");
        let edited = JAVA.replace("válida", "errónea");
        assert_eq!(fs::read(world.path("A.java")).unwrap(), encode(&edited));
        world.results(&["--continue"], [write("A.java", JAVA)]);
        assert_eq!(fs::read(world.path("A.java")).unwrap(), encode(JAVA));
    }
}

#[test]
fn a_character_that_the_encoding_lacks_is_refused() {
    let world = World::new();
    world.write("A.java", windows_1252(JAVA));
    let script = [read("A.java"), edit("A.java", "válida", "→"), write("A.java", "\n→")];
    for result in &world.results(&[], script)[1..] {
        has(result, &["was not changed", "windows-1252 has no `→`, which line 2"]);
    }
    assert_eq!(fs::read(world.path("A.java")).unwrap(), windows_1252(JAVA));
}

#[test]
fn references_definitions_and_commands_decode_it_too() {
    let world = World::new();
    world.write("A.java", windows_1252(JAVA));
    world.write("ventas.csv", windows_1252("artículo;año\nCafé molido;2024\nJamón ibérico;2025\n"));
    world.write("AGENTS.md", windows_1252("Escribe la documentación en español.\n"));
    let run = world.run(&["@ventas.csv @A.java#L2-2"], [bash("head -1 A.java")]).succeeded();
    has(&run.shown(0), &["documentación en español", "Jamón ibérico", "Operación válida"]);
    assert_eq!(run.results(), ["// Cálculo del año"]);
}

#[test]
fn a_name_that_is_stored_decomposed_is_found_as_typed() {
    let stored = "disen\u{303}os/an\u{303}o.txt";
    let world = World::with(&[(stored, "uno\n")]);
    let glob = call("glob", json!({"pattern": "diseños/año.*"}));
    let script = [read("diseños/año.txt"), glob, write("diseños/año.txt", "dos\n")];
    let run = world.run(&["@diseños/año.txt"], script).succeeded();
    has(&run.shown(0), &["<file path="]);
    assert_eq!(run.results()[..2], ["1\tuno\n", stored]);
    assert_eq!(world.read(stored), "dos\n");

    world.write("~/.config/gremio/gremio.toml", "[permission.read]\n\"diseños/*\" = \"deny\"\n");
    has(&world.result(&[], read("diseños/año.txt")), &["Permission denied"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_with_a_latin_1_name_is_listed_changed_and_undone() {
    use std::os::unix::ffi::OsStringExt;
    let world = World::new();
    let path = world.path("").join(std::ffi::OsString::from_vec(windows_1252("canción.txt")));
    fs::write(&path, "uno\n").unwrap();
    let glob = call("glob", json!({"pattern": "*.txt"}));
    let script = [glob, edit("canción.txt", "uno", "dos"), bash("echo tres | tee -a canci*")];
    let run = world.run(&["--json", "@canción.txt"], script).succeeded();
    assert_eq!(run.results()[0], "canción.txt");
    assert_eq!(fs::read_to_string(&path).unwrap(), "dos\ntres\n");
    let undone = world.gremio(&["thread", "undo", "--json"]).succeeded().json();
    assert_eq!(undone["restored"], json!([world.text_path("canción.txt")]));
    assert_eq!(fs::read_to_string(&path).unwrap(), "uno\n");
}

#[test]
fn a_file_that_loses_its_last_accent_keeps_its_encoding() {
    let world = World::new();
    world.write("A.java", windows_1252(JAVA));
    world.results(&[], [read("A.java"), write("A.java", "// plain\n")]);
    world.results(&[], [read("A.java"), edit("A.java", "plain", "año")]);
    assert_eq!(fs::read(world.path("A.java")).unwrap(), windows_1252("// año\n"));
}
