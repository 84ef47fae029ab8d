//! The offld program: options, offload orchestration, tools, and everything that is process-wide.
#![allow(dead_code)]

mod command;
mod pipeline;
