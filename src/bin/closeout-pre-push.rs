//! The program that the pre-push hook runs.

fn main() -> std::process::ExitCode {
    closeout::pre_push_main()
}
