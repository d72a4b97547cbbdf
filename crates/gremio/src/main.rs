fn main() -> std::process::ExitCode {
    gremio_cli::main()
}
