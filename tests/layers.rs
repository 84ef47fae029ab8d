//! The crates form layers, and only the top one deals with the process.

use std::fs;
use std::path::{Path, PathBuf};

/// Each crate's folder, and the folders of the crates that it may use.
const LAYERS: [(&str, &[&str]); 4] =
    [("linker", &[]), ("bundler", &[]), ("amdgpu", &["linker"]), ("cli", &["linker", "bundler", "amdgpu"])];

/// The modules of `cli`, from the bottom up. Each may use only those before it.
const PROGRAM_MODULES: [&str; 25] = [
    "errors",
    "elf",
    "files",
    "messages",
    "output",
    "pool",
    "progress",
    "budget",
    "command",
    "cache",
    "arguments",
    "listings",
    "codegen",
    "session",
    "device_link",
    "repack",
    "offload",
    "pipeline",
    "device_code",
    "tools",
    "driver",
    "bundler_tool",
    "wrapper_tool",
    "fuzzing",
    "lib",
];

/// What a library must leave to its caller.
const PROCESS_WIDE: [&str; 9] = [
    "print!",
    "println!",
    "dbg!",
    "io::stdout",
    "io::stderr",
    "process::exit",
    "process::Command",
    "env::var",
    "build_global",
];

fn crates() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path())
}

fn sources(directory: &Path) -> Vec<PathBuf> {
    entries(directory)
        .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect()
}

/// The lines of `file` that hold one of `words`, leaving out comments and all from the line `end` on.
fn mentions(file: &Path, end: &str, words: &[impl AsRef<str>]) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    (1..)
        .zip(text.lines().map(str::trim))
        .take_while(|(_, line)| *line != end)
        .filter(|(_, line)| !line.starts_with("//") && words.iter().any(|word| line.contains(word.as_ref())))
        .map(|(number, line)| format!("{}:{number}: {line}", file.display()))
        .collect()
}

fn mentions_in_product_code(name: &str, words: &[impl AsRef<str>]) -> Vec<String> {
    let files = sources(&crates().join(name).join("src"));
    assert!(!files.is_empty(), "{name} has no sources");
    let product = files.iter().filter(|file| !file.ends_with("tests.rs"));
    product.flat_map(|file| mentions(file, "mod tests {", words)).collect()
}

#[test]
fn every_crate_has_a_layer() {
    for path in entries(&crates()) {
        assert!(LAYERS.iter().any(|(name, _)| path.ends_with(name)), "add {} to LAYERS", path.display());
    }
}

#[test]
fn no_crate_imports_across_its_layer() {
    for (name, allowed) in LAYERS {
        let others = LAYERS.iter().map(|(other, _)| *other).filter(|other| *other != name && !allowed.contains(other));
        let words: Vec<String> = others
            .flat_map(|other| [format!("offld-{other}"), format!("offld_{other}"), format!("../{other}")])
            .collect();
        let mut found = mentions(&crates().join(name).join("Cargo.toml"), "[dev-dependencies]", &words);
        found.extend(mentions_in_product_code(name, &words));
        assert!(found.is_empty(), "{name} may use only {allowed:?}:\n{}", found.join("\n"));
    }
}

/// The modules that a file names as `crate::NAME` or `crate::{NAME, ...}`.
fn modules_named(text: &str) -> Vec<&str> {
    let paths = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').map(str::trim).collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| path.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()).collect()
}

#[test]
fn no_module_of_the_program_uses_one_above_it() {
    let root = crates().join("cli/src");
    let layer = |name: &str| PROGRAM_MODULES.iter().position(|module| *module == name);
    for file in sources(&root).into_iter().filter(|file| !file.ends_with("main.rs")) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        assert!(layer(top).is_some(), "add {top} to PROGRAM_MODULES");
        for used in modules_named(&fs::read_to_string(&file).unwrap()) {
            assert!(layer(used) <= layer(top), "{} uses {used}, which is above it", file.display());
        }
    }
}

#[test]
fn only_the_program_prints_exits_or_reads_the_environment() {
    for (name, _) in LAYERS.iter().filter(|(name, _)| *name != "cli") {
        let found = mentions_in_product_code(name, &PROCESS_WIDE);
        assert!(found.is_empty(), "this belongs in cli:\n{}", found.join("\n"));
    }
}
