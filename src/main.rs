fn main() -> std::process::ExitCode {
    firstbad::main()
}
