//! `--offload-lto=split`: one job optimizes a target as a whole, and then each part of the result is a job.
//!
//! The module is split as text, because that is the one form that every toolchain can write and read with clang alone.
//! `printing` gets the text, `module` and `uses` read it, `groups` and `cuts` decide what stays together, `partition`
//! deals that out, and `part` writes each part. `tables` keeps large data out of all that.

mod cuts;
mod global;
mod groups;
mod module;
mod part;
mod partition;
mod printing;
mod syntax;
mod tables;
mod uses;

use std::ffi::OsString;

use offld_amdgpu::CodeRequest;
use offld_linker::OutputKind;
use rayon::prelude::*;

use self::groups::{Circumstances, Groups};
use self::module::{IrModule, Obstacle};
use self::part::Parts;
use self::partition::Partition;
use self::printing::Printing;
pub(crate) use self::tables::{stands_alone, take_tables};
use self::uses::UseGraph;
use super::job::{Job, Module, Recipe, Route};
use super::plugin_options::split;
use super::side_files;
use super::toolchain::Llvm;
use crate::options::LinkCommand;

/// Options of LLVM's that change where its code generator starts or stops, or what it leaves in the module.
const CONFLICTING_OPTIONS: [&str; 7] = [
    "thinlto",
    "-amdgpu-enable-lower-module-lds",
    "-lto-embed-bitcode",
    "-start-after",
    "-start-before",
    "-stop-after",
    "-stop-before",
];

/// Makes a recipe from a toolchain and plugin options.
pub(super) type RecipeMaker<'m> = dyn Fn(&Llvm, Vec<OsString>) -> offld_linker::Result<Recipe> + 'm;

/// Takes one target from its optimizer's job to the jobs of its parts.
pub(crate) struct Splitter {
    label: String,
    /// What the parts are named after.
    source: String,
    circumstances: Circumstances,
    wanted_parts: Option<usize>,
    part_recipe: Recipe,
    /// Whether the optimizer's result holds the module as bitcode.
    awaits_bitcode: bool,
    /// The optimized module, once it is known.
    text: Option<String>,
    is_cut: bool,
}

impl Splitter {
    /// The splitter and the optimizer's recipe, or why the link needs full LTO. `options` are those of full LTO.
    pub(super) fn plan(
        label: &str,
        request: &CodeRequest<'_>,
        command: &LinkCommand,
        llvm: &Llvm,
        options: &[OsString],
        recipe_for: &RecipeMaker<'_>,
    ) -> Result<(Self, Recipe), Obstacle> {
        if request.target.is_none() {
            return Err("offld does not know the processor".to_owned());
        }
        if command.options.kind == OutputKind::Relocatable {
            return Err("with -r, the names that parts share would stay global".to_owned());
        }
        if let Some(option) = options.iter().find(|option| CONFLICTING_OPTIONS.contains(&split(option).0)) {
            return Err(format!("the link passes {}", option.display()));
        }
        if let Some(option) = options.iter().find(|option| side_files::is_writer(option) && *option != "save-temps") {
            return Err(format!("{} asks for one file about all the code", option.display()));
        }
        let prefix = llvm.prefix.display();
        let compiler = llvm.as_compiler().ok_or_else(|| format!("{prefix} has no bin/clang to compile the parts"))?;
        let llvm_version = llvm.version.ok_or_else(|| format!("the version of {prefix} is unknown"))?;
        let printing = Printing::of(llvm, llvm_version);

        let refused = |_| "clang cannot take all the options of LLVMgold.so that the link passes".to_owned();
        let mut part_recipe = recipe_for(&compiler, options.to_vec()).map_err(refused)?;
        part_recipe.route = Route::Part;
        part_recipe.arguments.extend(printing.part_arguments());
        let mut options = options.to_vec();
        options.retain(|option| option != "save-temps");
        options.extend(printing.optimizer_options());
        // Each part is verified, and those run at once.
        options.push("disable-verify".into());
        let mut optimizer_recipe = recipe_for(llvm, options).map_err(refused)?;
        if printing == Printing::ByCompiler {
            printing::ask_for_text(&mut optimizer_recipe.arguments);
        }
        let splitter = Self {
            label: label.to_owned(),
            source: match &request.modules[..] {
                [only] => only.input.name.to_string(),
                _ => "ld-temp".to_owned(),
            },
            circumstances: Circumstances {
                llvm_version,
                has_machine_code: request.has_machine_code,
                is_lds_lowered: printing == Printing::AfterLds,
                may_cut: true,
            },
            wanted_parts: command.offload.partitions,
            part_recipe,
            awaits_bitcode: printing == Printing::Embedded,
            text: None,
            is_cut: false,
        };
        Ok((splitter, optimizer_recipe))
    }

    /// Whether its last job is one that gives the optimized module.
    pub fn awaits_module(&self) -> bool {
        self.text.is_none()
    }

    /// Whether a kernel in its last jobs may call into another part.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// The jobs that follow from the output of that job.
    pub fn receive(&mut self, output: Vec<u8>) -> Result<Vec<Job<'static>>, Obstacle> {
        let unreadable = || "offld cannot read what the optimizer wrote".to_owned();
        if !std::mem::take(&mut self.awaits_bitcode) {
            self.text = Some(String::from_utf8(output).map_err(|_| unreadable())?);
            return self.part_jobs();
        }
        let bitcode = printing::embedded_bitcode(&output).ok_or_else(unreadable)?;
        let mut recipe = Recipe { is_final: true, side_files: None, ..self.part_recipe.clone() };
        printing::ask_for_text(&mut recipe.arguments);
        recipe.arguments.push("-disable-llvm-verifier".into());
        let module = Module { name: self.source.clone(), bytes: bitcode.into(), symbols: Vec::new() };
        Ok(vec![Job { label: format!("{} (print)", self.label), recipe, modules: vec![module] }])
    }

    /// The jobs of parts in which each kernel has all that it may call.
    pub fn without_cuts(&mut self) -> Result<Vec<Job<'static>>, Obstacle> {
        self.circumstances.may_cut = false;
        self.part_jobs()
    }

    fn part_jobs(&mut self) -> Result<Vec<Job<'static>>, Obstacle> {
        let _span = tracing::info_span!("split a module").entered();
        let module = IrModule::read(self.text.as_deref().unwrap_or_default())?;
        let graph = UseGraph::of(&module)?;
        let wanted = self.wanted_parts.unwrap_or_else(|| partition::default_count(&graph));
        let groups = Groups::find(&module, &graph, self.circumstances, wanted);
        let partition = Partition::new(&module, &graph, &groups, wanted);
        let parts = Parts::new(&module, &graph, &partition, self.circumstances.has_machine_code);
        let texts: Vec<_> = (0..partition.count).into_par_iter().map(|part| parts.write(part)).collect();
        self.is_cut = groups.is_cut;
        texts.into_iter().enumerate().map(|(index, text)| Ok(self.part_job(index, text?))).collect()
    }

    fn part_job(&self, index: usize, text: String) -> Job<'static> {
        let mut recipe = self.part_recipe.clone();
        if let Some(stem) = &mut recipe.side_files {
            stem.push(format!(".{index}"));
        }
        let name = format!("{}.part{index}", self.source);
        let module = Module { name, bytes: text.into_bytes().into(), symbols: Vec::new() };
        Job { label: format!("{} (part {index})", self.label), recipe, modules: vec![module] }
    }
}
