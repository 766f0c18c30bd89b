fn main() -> std::process::ExitCode {
    git_boop::main(None)
}
