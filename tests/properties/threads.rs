//! The same inputs give the same bytes, or the same errors, at any thread count.

use offld_linker::options::{BuildId, CompressRule, Compression, Icf, Policy};
use offld_linker::{Options, OutputKind};

use crate::{generate, link};

const VARIANTS: [fn(&mut Options); 5] = [
    |options| options.sections.gc = true,
    |options| {
        options.sections.icf = Icf::All;
        options.sections.optimize = Some(2);
        options.dynamic.pack_relative = true;
    },
    |options| {
        let format = Some(Compression::Zstd);
        options.sections.compress.push(CompressRule { glob: ".debug_*".into(), format, level: None });
        options.sections.emit_relocations = true;
    },
    |options| options.kind = OutputKind::Relocatable,
    |options| options.checks.undefined = Some(Policy::Error),
];

#[test]
fn any_thread_count_gives_the_same_result() {
    let pools = [1, 2, 8].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for (seed, vary) in (0..).zip(VARIANTS) {
        let objects = generate::library(seed, 40, 400);
        let mut options = Options::new(OutputKind::Shared);
        options.sections.build_id = BuildId::Strong(20);
        vary(&mut options);

        let results = pools.each_ref().map(|pool| pool.install(|| link(&options, &generate::inputs(&objects))));
        assert_eq!(
            results[0].is_err(),
            options.checks.undefined.is_some(),
            "seed {seed}: {:?}",
            results[0].as_ref().err()
        );
        assert!(results.iter().all(|result| *result == results[0]), "seed {seed}: the results differ");
    }
}
