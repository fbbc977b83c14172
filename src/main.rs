//! The `closeout` program.

fn main() -> std::process::ExitCode {
    closeout::main()
}
