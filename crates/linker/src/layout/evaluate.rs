//! Evaluates the expressions of scripts. What is not placed yet has the address that the round before gave it.

use hashbrown::HashSet;

use super::placement::{Layout, ScriptValue, page_size};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::show;
use crate::base::ids::{NameId, OutputSectionId, SymbolId};
use crate::output_sections::OutputSections;
use crate::plan::Plan;
use crate::resolve::{SymbolKind, SymbolUses};
use crate::script::{BinaryOperator, Expression, NameFunction, UnaryOperator};

fn absolute(number: u64) -> ScriptValue {
    ScriptValue { number, output: None }
}

impl AddressAssigner<'_, '_> {
    pub(super) fn evaluate(&mut self, expression: &Expression) -> ScriptValue {
        let options = self.plan.link.options;
        match expression {
            Expression::Number(number) => absolute(*number),
            Expression::Dot => self.dot,
            Expression::Symbol(name) => self.symbol(name),
            Expression::Unary(operator, inner) => absolute(unary(*operator, self.number(inner))),
            Expression::Binary(operator, operands) => {
                let left = self.evaluate(&operands[0]);
                let right = self.evaluate(&operands[1]);
                if *operator == BinaryOperator::Align {
                    self.checked_alignment(right.number);
                }
                let number = binary(*operator, left.number, right.number).unwrap_or_else(|| {
                    self.errors.add_error(format!("{}: division by zero", self.location));
                    0
                });
                // The distance between two addresses is a plain number.
                let output = match operator {
                    BinaryOperator::Subtract => {
                        if right.output.is_some() {
                            None
                        } else {
                            left.output
                        }
                    }
                    BinaryOperator::Align => left.output,
                    BinaryOperator::Add
                    | BinaryOperator::BitAnd
                    | BinaryOperator::BitOr
                    | BinaryOperator::Minimum
                    | BinaryOperator::Maximum => left.output.or(right.output),
                    _ => None,
                };
                ScriptValue { number, output }
            }
            Expression::Conditional(operands) => {
                let holds = self.number(&operands[0]) != 0;
                self.evaluate(&operands[if holds { 1 } else { 2 }])
            }
            Expression::Query(query, name) => self.query(*query, name),
            Expression::Assert(condition, message) => {
                self.check_assertion(condition, message);
                self.dot
            }
            Expression::Relro(_, inner) => self.evaluate(inner),
            Expression::SizeOfHeaders if options.is_raw_binary() => absolute(0),
            Expression::SizeOfHeaders => absolute(self.layout.headers_size()),
            Expression::MaximumPageSize => absolute(page_size(options)),
            Expression::CommonPageSize => {
                absolute(options.layout.common_page_size.unwrap_or(4096).min(page_size(options)))
            }
        }
    }

    /// 0 stands for 1.
    pub(super) fn checked_alignment(&mut self, alignment: u64) -> u64 {
        if alignment.is_power_of_two() {
            return alignment;
        }
        if alignment != 0 {
            self.errors.add_error(format!("{}: alignment must be power of 2, not {alignment}", self.location));
        }
        1
    }

    pub(super) fn check_assertion(&mut self, condition: &Expression, message: &str) {
        if self.number(condition) == 0 {
            self.errors.add_error(message);
        }
    }

    fn symbol(&mut self, name: &[u8]) -> ScriptValue {
        let link = self.plan.link;
        let name = &*link.options.after_wrap(name);
        let copied = || link.names.find(name).filter(|id| self.plan.synthetic.reserved.places.contains_key(id));
        let Some(id) = link.find_defined(name).or_else(copied) else {
            self.errors.add_error(format!("symbol not found: {}\n>>> a script or --defsym uses it", show(name)));
            return absolute(0);
        };
        let symbol = &link.resolution.symbols[id];
        if symbol.kind == SymbolKind::LinkerDefined {
            return self.layout.linker_defined[symbol.index as usize];
        }
        let number = self.layout.defined_address(self.plan, SymbolId::Global(id));
        let section = link.bindings.of_name[id].section;
        let reserved = self.outputs.of_reserved(self.plan, id);
        ScriptValue { number, output: self.outputs.of_section(self.plan, section).or(reserved) }
    }

    fn query(&mut self, query: NameFunction, name: &[u8]) -> ScriptValue {
        let link = self.plan.link;
        match query {
            NameFunction::Origin => {
                return absolute(self.find_region(name).map_or(0, |index| self.layout.regions[index].origin));
            }
            NameFunction::Length => {
                return absolute(self.find_region(name).map_or(0, |index| self.layout.regions[index].length));
            }
            NameFunction::Defined => {
                let is_known = |id| {
                    !link.resolution.symbols[id].uses.contains(SymbolUses::REDEFINED) || self.assigned.contains(&id)
                };
                return absolute(link.find_defined(name).is_some_and(is_known).into());
            }
            _ => {}
        }
        let Some(output) = self.outputs.named(name) else {
            if query != NameFunction::Size {
                self.errors.add_error(format!("undefined section {}\n>>> a script uses it", show(name)));
            }
            return absolute(0);
        };
        let extent = &self.layout.extents[output];
        match query {
            NameFunction::Address => {
                let output = if self.outputs.list[output].is_present { Some(output) } else { None };
                ScriptValue { number: extent.address, output }
            }
            NameFunction::LoadAddress => absolute(extent.load_address),
            NameFunction::Alignment => absolute(extent.alignment),
            _ if self.inside == Some(output) => absolute(self.dot.number.wrapping_sub(extent.address)),
            _ => absolute(extent.size),
        }
    }

    pub fn number(&mut self, expression: &Expression) -> u64 {
        self.evaluate(expression).number
    }

    pub(super) fn find_region(&mut self, name: &[u8]) -> Option<usize> {
        let regions = &self.plan.link.options.script.regions[..self.layout.regions.len()];
        let found = regions.iter().position(|region| region.names.iter().any(|other| other == name));
        if found.is_none() {
            self.errors.add_error(format!("memory region '{}' not declared", show(name)));
        }
        found
    }
}

fn unary(operator: UnaryOperator, value: u64) -> u64 {
    match operator {
        UnaryOperator::Negate => value.wrapping_neg(),
        UnaryOperator::Not => (value == 0).into(),
        UnaryOperator::Complement => !value,
        UnaryOperator::Absolute => value,
        UnaryOperator::Log2Ceiling => (u64::BITS - value.saturating_sub(1).leading_zeros()).into(),
    }
}

fn binary(operator: BinaryOperator, left: u64, right: u64) -> Option<u64> {
    Some(match operator {
        BinaryOperator::Multiply => left.wrapping_mul(right),
        BinaryOperator::Divide => left.checked_div(right)?,
        BinaryOperator::Remainder => left.checked_rem(right)?,
        BinaryOperator::Add => left.wrapping_add(right),
        BinaryOperator::Subtract => left.wrapping_sub(right),
        BinaryOperator::ShiftLeft => left << (right % 64),
        BinaryOperator::ShiftRight => left >> (right % 64),
        BinaryOperator::Less => (left < right).into(),
        BinaryOperator::LessOrEqual => (left <= right).into(),
        BinaryOperator::Greater => (left > right).into(),
        BinaryOperator::GreaterOrEqual => (left >= right).into(),
        BinaryOperator::Equal => (left == right).into(),
        BinaryOperator::NotEqual => (left != right).into(),
        BinaryOperator::BitAnd => left & right,
        BinaryOperator::BitXor => left ^ right,
        BinaryOperator::BitOr => left | right,
        BinaryOperator::And => (left != 0 && right != 0).into(),
        BinaryOperator::Or => (left != 0 || right != 0).into(),
        BinaryOperator::Align => left.div_ceil(right.max(1)).wrapping_mul(right.max(1)),
        BinaryOperator::Minimum => left.min(right),
        BinaryOperator::Maximum => left.max(right),
    })
}

/// The state of one round of address assignment, which is all that expressions can see.
pub(super) struct AddressAssigner<'r, 'a> {
    pub plan: &'r Plan<'a>,
    pub outputs: &'r OutputSections<'r>,
    pub layout: &'r mut Layout,
    pub dot: ScriptValue,
    /// The output section whose contents are being placed.
    pub inside: Option<OutputSectionId>,
    /// The script symbols that this round has assigned so far.
    pub assigned: HashSet<NameId>,
    pub errors: Diagnostics,
    /// The assignment or section of a script that was reached last.
    pub location: &'r str,
    /// Where `.tbss` ends, while no other section has followed it.
    pub thread_end: Option<u64>,
    /// The load address less the address, and the region, of the section before.
    pub load_shift: u64,
    pub region: Option<usize>,
}
