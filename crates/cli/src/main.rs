//! The `signin-cli` program. All its code is in the library, where the fuzz targets can reach the parsers.

fn main() -> std::process::ExitCode {
    signin_cli::main()
}
