fn main() -> std::process::ExitCode {
    tablegen_lite::build("pocket.tdl")
}
