//! The crates form layers, and so do the modules in each. Only the top crate deals with the process.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Each crate's folder, and the folders of the crates that it may use.
const LAYERS: [(&str, &[&str]); 4] =
    [("linker", &[]), ("bundler", &[]), ("amdgpu", &["linker"]), ("cli", &["linker", "bundler", "amdgpu"])];

/// The order of a crate's modules.
struct ModuleOrder {
    folder: &'static str,
    /// The top-level modules, from the bottom up. Each may use only those before it.
    modules: &'static [&'static str],
}

const MODULE_ORDERS: [ModuleOrder; 4] = [
    ModuleOrder { folder: "linker", modules: &ENGINE_MODULES },
    ModuleOrder { folder: "bundler", modules: &BUNDLER_MODULES },
    ModuleOrder { folder: "amdgpu", modules: &DEVICE_MODULES },
    ModuleOrder { folder: "cli", modules: &PROGRAM_MODULES },
];

const ENGINE_MODULES: [&str; 17] = [
    "base",
    "script",
    "options",
    "target",
    "elf_file",
    "bitcode",
    "input",
    "resolve",
    "sections",
    "synthetic",
    "plan",
    "output_sections",
    "layout",
    "write",
    "listings",
    "emit",
    "lib",
];

const BUNDLER_MODULES: [&str; 5] = ["format", "select", "host_object", "fat_binary", "lib"];

const DEVICE_MODULES: [&str; 8] = ["target", "metadata", "code_object", "options", "bitcode", "passes", "link", "lib"];

const PROGRAM_MODULES: [&str; 10] =
    ["options", "support", "repack", "shrink", "link", "arguments", "process", "commands", "fuzzing", "lib"];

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
    mentions_in_folder(&format!("{name}/src"), words)
}

fn mentions_in_folder(folder: &str, words: &[impl AsRef<str>]) -> Vec<String> {
    let files = sources(&crates().join(folder));
    assert!(!files.is_empty(), "{folder} has no sources");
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

/// A path from the root of a crate, such as `["sections", "mark"]`.
type ModulePath = Vec<String>;

/// That the code of one module names something in another.
struct Import {
    from: ModulePath,
    to: ModulePath,
}

/// The modules of a crate that have files, each with its code less comments and tests.
fn modules_of(folder: &str) -> BTreeMap<ModulePath, String> {
    let root = crates().join(folder).join("src");
    let mut modules = BTreeMap::new();
    for file in sources(&root).into_iter().filter(|file| !file.ends_with("main.rs")) {
        let relative = file.strip_prefix(&root).unwrap().with_extension("");
        let names = relative.iter().map(|name| name.to_str().unwrap().to_owned());
        let text = fs::read_to_string(&file).unwrap();
        let lines = text.lines().map(str::trim).take_while(|line| *line != "mod tests {");
        let code: Vec<&str> = lines.filter(|line| !line.starts_with("//")).collect();
        modules.insert(names.filter(|name| name != "mod").collect(), code.join(" "));
    }
    modules
}

/// Takes a path such as `a::{b, c::d}` off the front of `text`, and gives each path that it spells.
fn take_paths(text: &mut &str) -> Vec<ModulePath> {
    if let Some(list) = text.strip_prefix('{') {
        *text = list;
        let mut paths = Vec::new();
        loop {
            *text = text.trim_start();
            paths.extend(take_paths(text));
            let end = text.find([',', '}']).unwrap();
            let is_last = text[end..].starts_with('}');
            *text = &text[end + 1..];
            if is_last {
                return paths;
            }
        }
    }
    let length = text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len());
    let (name, rest) = text.split_at(length);
    *text = rest;
    let Some(rest) = rest.strip_prefix("::") else { return vec![vec![name.to_owned()]] };
    *text = rest;
    let mut paths = take_paths(text);
    for path in &mut paths {
        path.insert(0, name.to_owned());
    }
    paths
}

/// What each module of a crate reaches through a path that starts with `crate::` or `super::`.
fn imports_of(modules: &BTreeMap<ModulePath, String>) -> Vec<Import> {
    let mut imports = Vec::new();
    for (from, code) in modules {
        let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
        for (start, _) in starts.filter(|&(start, _)| !code[..start].ends_with("::")) {
            for path in take_paths(&mut &code[start..]) {
                let mut to = from.clone();
                for name in path {
                    match &name[..] {
                        "crate" => to.clear(),
                        "super" => to.truncate(to.len() - 1),
                        _ => to.push(name),
                    }
                }
                // What is left over names an item. One that is only re-exported at the root has no module here.
                while !to.is_empty() && !modules.contains_key(&to) {
                    to.pop();
                }
                if !to.is_empty() {
                    imports.push(Import { from: from.clone(), to });
                }
            }
        }
    }
    assert!(!imports.is_empty());
    imports
}

#[test]
fn no_module_uses_one_above_it() {
    for order in MODULE_ORDERS {
        let modules = modules_of(order.folder);
        let layer = |path: &ModulePath| order.modules.iter().position(|name| *name == path[0]);
        for path in modules.keys() {
            assert!(layer(path).is_some(), "add {} to the order of {}", path[0], order.folder);
        }
        for Import { from, to } in imports_of(&modules) {
            assert!(layer(&to) <= layer(&from), "in {}, {from:?} uses {to:?}, which is above it", order.folder);
        }
    }
}

/// There is no cycle, and no file uses its folder's `mod.rs`.
#[test]
fn imports_point_one_way_inside_folders() {
    for order in MODULE_ORDERS {
        // Each import joins two entries of one folder: the files themselves, or the folders that they are in.
        let mut edges = BTreeSet::new();
        for Import { from, to } in imports_of(&modules_of(order.folder)) {
            if to.starts_with(&from) {
                continue;
            }
            assert!(!from.starts_with(&to), "in {}, {from:?} uses the mod.rs of {to:?}", order.folder);
            let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
            edges.insert((from[..=shared].join("::"), to[..=shared].join("::")));
        }
        // An edge is in a cycle only if one edge leads to it and another leads on.
        loop {
            let before = edges.clone();
            edges.retain(|(from, to)| {
                before.iter().any(|edge| edge.1 == *from) && before.iter().any(|edge| edge.0 == *to)
            });
            if edges == before {
                break;
            }
        }
        assert!(edges.is_empty(), "in {}, these imports run in a circle: {edges:#?}", order.folder);
    }
}

#[test]
fn only_the_program_prints_exits_or_reads_the_environment() {
    for (name, _) in LAYERS.iter().filter(|(name, _)| *name != "cli") {
        let found = mentions_in_product_code(name, &PROCESS_WIDE);
        assert!(found.is_empty(), "this belongs in cli:\n{}", found.join("\n"));
    }
}

#[test]
fn a_link_reaches_the_process_only_through_what_it_is_handed() {
    let words = [&PROCESS_WIDE[..], &["std::process", "rustix::process", "libc::", "env::", "io::stdin"]].concat();
    for folder in ["cli/src/link", "cli/src/repack", "cli/src/shrink"] {
        let found = mentions_in_folder(folder, &words);
        assert!(found.is_empty(), "this belongs behind Backend or Observer:\n{}", found.join("\n"));
    }
}
