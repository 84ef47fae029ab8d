//! Writes `.dynamic`.

use crate::base::elf::Cursor;
use crate::base::ids::SymbolId;
use crate::layout::Image;
use crate::output_sections::{DynamicValue, dynamic_entries};

pub(super) fn write(image: &Image<'_, '_>, buffer: &mut [u8]) {
    let layout = image.layout;
    let mut cursor = Cursor(buffer);
    for (tag, value) in dynamic_entries(image.plan, image.outputs) {
        let value = match value {
            DynamicValue::Number(number) => number,
            DynamicValue::SyntheticAddress(synthetic) => layout.synthetic_address(synthetic),
            DynamicValue::SyntheticSize(synthetic) => layout.synthetic_size(synthetic),
            DynamicValue::Address(output) => layout.extents[output].address,
            DynamicValue::Size(output) => layout.extents[output].size,
            DynamicValue::Symbol(name) => image.address_of(SymbolId::Global(name)),
        };
        cursor.u64(tag.0 as u64);
        cursor.u64(value);
    }
}
