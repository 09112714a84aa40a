fn main() -> std::process::ExitCode {
    sheet_filler::cli::main()
}
