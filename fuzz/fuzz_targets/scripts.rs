//! Linker scripts, version scripts and symbol lists, each applied to a link. The last byte says which.
#![no_main]

use std::sync::LazyLock;

use offld_fuzz::{host_object, link, options, prepare};
use offld_linker::options::Text;
use offld_linker::{Input, InputFlags, Request, Search, Source, Store};

static OBJECT: LazyLock<Vec<u8>> = LazyLock::new(|| host_object(&[], &[]));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&role, script)) = data.split_last() else { return };
    // Scripts name files. Absolute names lead into an empty directory, and relative ones must not climb.
    if script.windows(2).any(|pair| pair == b"..") {
        return;
    }
    prepare();
    let mut options = options(["", "-pie --gc-sections", "-shared", "-r"][usize::from(role >> 2 & 3)]);
    let text = Text { name: "script".to_owned(), bytes: script.to_vec() };
    match role & 3 {
        0 => {
            let (root, store, mut search) = (tempfile::tempdir().unwrap(), Store::default(), Search::default());
            std::fs::write(root.path().join("script"), script).unwrap();
            search.chroot = Some(root.path().to_owned());
            let request =
                Request { source: Source::Script("/script".into()), flags: InputFlags::default(), static_only: false };
            if offld_linker::load(&store, &[request], &search, &mut options).is_err() {
                return;
            }
        }
        1 => options.symbols.version_scripts.push(text),
        2 => options.symbols.dynamic_lists.push(text),
        _ => options.sections.symbol_order = Some(text),
    }
    link(&options, &[Input::new("a.o", &OBJECT)]);
});
