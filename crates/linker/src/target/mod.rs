//! What the engine needs to know about a machine. A target is plain data: a header and a table of relocations.

mod machine;
mod relocation_type;
pub(crate) mod x86_64;

pub use self::machine::Target;
pub(crate) use self::relocation_type::StoreError;
/// The earlier names of these types.
pub use self::relocation_type::{RelocationExpression as Formula, RelocationField as Field};
pub use self::relocation_type::{RelocationExpression, RelocationField, RelocationType};
