//! The `gremio` program.

fn main() -> std::process::ExitCode {
    gremio_cli::main()
}
