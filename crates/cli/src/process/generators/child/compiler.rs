//! Code generation with nothing but `clang -cc1`, for an LLVM that has no linker plugin.
//!
//! Clang can merge bitcode files and compile the result, but cannot be told what the linker resolved. So the
//! resolutions are written into the bitcode: before the merge, what must survive it; after it, what becomes local.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use offld_amdgpu::{Relinking, relink};
use offld_linker::SymbolResolution;

use super::workplace::{Workplace, in_file};
use crate::link::codegen::compiler_arguments::{FATAL_WARNINGS, NO_WARNINGS, SPLIT_DWARF_OUTPUT};
use crate::link::codegen::job::{Module, Route};

pub(super) fn generate(workplace: &Workplace) -> io::Result<ExitStatus> {
    let job = &workplace.job;
    let mut merged = match &job.modules[..] {
        [only] => prepare(only)?,
        modules => {
            let mut staged = Vec::new();
            for (index, module) in modules.iter().enumerate() {
                staged.push(workplace.stage(&format!("{index}.bc"), &prepare(module)?)?);
            }
            let output = workplace.scratch.join("merged.bc");
            let status = run(merge(workplace, &staged).arg("-o").arg(&output))?;
            if !status.success() {
                // Clang's errors name the staged files.
                for (index, module) in modules.iter().enumerate() {
                    eprintln!("{index}.bc is {}", module.name);
                }
                return Ok(status);
            }
            std::fs::read(output)?
        }
    };

    let symbols = job.modules.iter().flat_map(|module| module.symbols.iter().copied());
    let resolutions: HashMap<_, _> = symbols.filter(|(_, resolution)| resolution.prevails()).collect();
    let choose = |name: &[u8]| match resolutions.get(name) {
        Some(SymbolResolution::Internal) => Relinking::Internalize,
        Some(SymbolResolution::Redefined) => Relinking::Weaken,
        _ => Relinking::Leave,
    };
    merged = relink(&merged, choose).ok_or_else(|| io::Error::other("cannot read the merged bitcode"))?;

    if let Some([_, file]) = job.recipe.arguments.windows(2).rfind(|pair| pair[0] == SPLIT_DWARF_OUTPUT)
        && let Some(folder) = Path::new(file).parent()
    {
        std::fs::create_dir_all(folder).map_err(|error| in_file("create", folder, &error))?;
    }
    compile(workplace, &merged, ".internalize.bc")
}

/// A part is compiled as it is.
pub(super) fn generate_part(workplace: &Workplace) -> io::Result<ExitStatus> {
    let [part] = &workplace.job.modules[..] else { return Err(io::Error::other("a part must be one module")) };
    compile(workplace, &part.bytes, ".ll")
}

/// `--save-temps` keeps the module under a name that ends with `suffix`.
fn compile(workplace: &Workplace, module: &[u8], suffix: &str) -> io::Result<ExitStatus> {
    let job = &workplace.job;
    let input = workplace.stage("ld-temp.bc", module)?;
    let output = workplace.final_output();
    let mut command = compiler(workplace);
    command.args(&job.recipe.arguments).args(["-x", "ir"]).arg(&input).arg("-o").arg(&output);
    let status = run(&mut command)?;
    if status.success() && !job.recipe.is_final {
        if let Some(stem) = &job.recipe.side_files {
            save_copy(&input, stem, suffix)?;
            save_copy(&output, stem, ".lto.o")?;
        }
        workplace.deliver(&output)?;
    }
    Ok(status)
}

/// Keeps a temporary file for `--save-temps`.
fn save_copy(file: &Path, stem: &OsStr, suffix: &str) -> io::Result<()> {
    let mut saved = stem.to_owned();
    saved.push(suffix);
    std::fs::copy(file, &saved).map_err(|error| in_file("write", saved.as_ref(), &error))?;
    Ok(())
}

/// Left as they are, definitions that the modules so far do not use would be dropped, and duplicates refused.
fn prepare(module: &Module<'_>) -> io::Result<Vec<u8>> {
    let resolutions: HashMap<_, _> = module.symbols.iter().copied().collect();
    let choose = |name: &[u8]| match resolutions.get(name) {
        Some(resolution) if !resolution.prevails() => Relinking::Yield,
        _ => Relinking::Retain,
    };
    relink(&module.bytes, choose).ok_or_else(|| io::Error::other(format!("{}: its bitcode is damaged", module.name)))
}

fn merge(workplace: &Workplace, files: &[PathBuf]) -> Command {
    let mut command = compiler(workplace);
    command.args(["-emit-llvm-bc", "-disable-llvm-passes"]);
    command.args(workplace.job.recipe.arguments.iter().filter(|word| *word == FATAL_WARNINGS || *word == NO_WARNINGS));
    let mut files = files.iter();
    if workplace.job.recipe.route == Route::OldCompiler {
        command.args(["-mcode-object-version=none", "-pic-level", "2", "-x", "c", "/dev/null"]);
    } else {
        command.args(["-x", "ir"]).args(files.next());
    }
    command.args(files.flat_map(|file| [OsStr::new("-mlink-bitcode-file"), file.as_os_str()]));
    command
}

fn compiler(workplace: &Workplace) -> Command {
    let mut command = Command::new(&workplace.job.recipe.program);
    command.args(["-cc1", "-triple", &workplace.job.recipe.triple, "-Wno-override-module"]).stdin(Stdio::null());
    // Clang would point into the bitcode as if it were source. Real locations are in the text of a message.
    command.args(["-fno-caret-diagnostics", "-fno-show-source-location"]);
    command
}

fn run(command: &mut Command) -> io::Result<ExitStatus> {
    command.status().map_err(|error| in_file("run", command.get_program().as_ref(), &error))
}
