//! Turns bitcode into objects.
//!
//! `plan` makes [`Job`]s of the modules and the resolutions of their symbols. A [`CodeGenerator`] answers them from
//! the cache, or else has a [`Backend`] run them. `results` makes inputs of the objects.

mod backend;
pub(crate) mod compiler_arguments;
mod generator;
mod groups;
pub(crate) mod job;
pub(crate) mod plan;
pub(crate) mod plugin_options;
mod products;
mod recipe;
mod results;
pub(crate) mod side_files;
mod split;
mod target;
pub(crate) mod toolchain;
mod units;
pub(crate) mod visibility;

pub(crate) use self::backend::{Backend, OnSuccess};
pub(crate) use self::generator::CodeGenerator;
pub(crate) use self::job::{Generated, Job, Module};
pub(crate) use self::plugin_options::final_extension;
pub(crate) use self::products::{save_generated, write_generated};
pub(crate) use self::split::{Splitter, stands_alone};
