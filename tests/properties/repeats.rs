//! A library that is named many times shows the same symbols at each place.

use std::fs;

use object::SectionKind;
use offld_linker::{Input, Options, OutputKind, Store, resolve};

use crate::generate::Unit;
use crate::link;

#[test]
fn each_mention_of_a_library_has_its_symbols() {
    let mut unit = Unit::new();
    let data = unit.section(".data", SectionKind::Data);
    // Large enough to be mapped, so that the file is known again.
    unit.define("table", data, &[1; 1 << 16]);
    let mut options = Options::default();
    options.kind = OutputKind::Shared;
    options.dynamic.soname = Some(b"libtable.so".into());
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), link(&options, &[Input::new("table.o", &unit.bytes())]).unwrap()).unwrap();

    let store = Store::default();
    let inputs = [(); 3].map(|()| store.open(file.path()).unwrap());
    let resolved = resolve(&options, &inputs).unwrap();
    let names_in = |file| resolved.symbols_of(file).into_iter().map(|(_, symbol)| symbol.name).collect::<Vec<_>>();
    let names: Vec<_> = resolved.files().iter().map(|file| names_in(file.id)).collect();
    assert_eq!(names, [[b"table"]; 3]);
}
