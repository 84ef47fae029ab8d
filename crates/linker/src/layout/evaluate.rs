//! Evaluates the expressions of scripts. What is not placed yet has the address that the round before gave it.

use hashbrown::HashSet;

use super::placement::{Layout, Value, page_size};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::show;
use crate::base::ids::{NameId, SymbolId};
use crate::output_sections::Outputs;
use crate::plan::Plan;
use crate::resolve::{Kind, Uses};
use crate::script::{Binary, Expression, Query, Unary};

fn absolute(number: u64) -> Value {
    Value { number, output: None }
}

impl Assigner<'_, '_> {
    pub(super) fn evaluate(&mut self, expression: &Expression) -> Value {
        let options = self.plan.link.options;
        match expression {
            Expression::Number(number) => absolute(*number),
            Expression::Dot => self.dot,
            Expression::Symbol(name) => self.symbol(name),
            Expression::Unary(operator, inner) => absolute(unary(*operator, self.number(inner))),
            Expression::Binary(operator, operands) => {
                let left = self.evaluate(&operands[0]);
                let right = self.evaluate(&operands[1]);
                let number = binary(*operator, left.number, right.number).unwrap_or_else(|| {
                    self.problems.add_error(format!("{}: division by zero", self.location));
                    0
                });
                // The distance between two addresses is a plain number.
                let output = match operator {
                    Binary::Subtract => {
                        if right.output.is_some() {
                            None
                        } else {
                            left.output
                        }
                    }
                    Binary::Align => left.output,
                    Binary::Add | Binary::BitAnd | Binary::BitOr | Binary::Minimum | Binary::Maximum => {
                        left.output.or(right.output)
                    }
                    _ => None,
                };
                Value { number, output }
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
            Expression::SizeOfHeaders => absolute(self.layout.headers_size()),
            Expression::MaximumPageSize => absolute(page_size(options)),
            Expression::CommonPageSize => {
                absolute(options.layout.common_page_size.unwrap_or(4096).min(page_size(options)))
            }
        }
    }

    pub(super) fn check_assertion(&mut self, condition: &Expression, message: &str) {
        if self.number(condition) == 0 {
            self.problems.add_error(message);
        }
    }

    fn symbol(&mut self, name: &[u8]) -> Value {
        let link = self.plan.link;
        let Some(id) = link.find_defined(name) else {
            self.problems.add_error(format!("symbol not found: {}\n>>> a script or --defsym uses it", show(name)));
            return absolute(0);
        };
        let symbol = &link.resolution.symbols[id];
        if symbol.kind == Kind::Provided {
            return self.layout.provided[symbol.index as usize];
        }
        let number = self.layout.defined_address(self.plan, SymbolId::Global(id));
        let section = link.bindings.of_name[id].section;
        let reserved = self.plan.tables.reserved.places.get(&id).and_then(|place| self.outputs.of_table(place.section));
        Value { number, output: self.outputs.of_section(self.plan, section).or(reserved) }
    }

    fn query(&mut self, query: Query, name: &[u8]) -> Value {
        let link = self.plan.link;
        match query {
            Query::Origin => {
                return absolute(self.find_region(name).map_or(0, |index| self.layout.regions[index].origin));
            }
            Query::Length => {
                return absolute(self.find_region(name).map_or(0, |index| self.layout.regions[index].length));
            }
            Query::Defined => {
                let is_known =
                    |id| !link.resolution.symbols[id].uses.contains(Uses::REDEFINED) || self.assigned.contains(&id);
                return absolute(link.find_defined(name).is_some_and(is_known).into());
            }
            _ => {}
        }
        let Some(output) = self.outputs.named(name) else {
            if query != Query::Size {
                self.problems.add_error(format!("undefined section {}\n>>> a script uses it", show(name)));
            }
            return absolute(0);
        };
        let extent = &self.layout.extents[output];
        match query {
            Query::Address => {
                let output = if self.outputs.list[output].is_present { Some(output) } else { None };
                Value { number: extent.address, output }
            }
            Query::LoadAddress => absolute(extent.load_address),
            Query::Alignment => absolute(extent.alignment),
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
            self.problems.add_error(format!("memory region '{}' not declared", show(name)));
        }
        found
    }
}

fn unary(operator: Unary, value: u64) -> u64 {
    match operator {
        Unary::Negate => value.wrapping_neg(),
        Unary::Not => (value == 0).into(),
        Unary::Complement => !value,
        Unary::Absolute => value,
        Unary::Log2Ceiling => (u64::BITS - value.saturating_sub(1).leading_zeros()).into(),
    }
}

fn binary(operator: Binary, left: u64, right: u64) -> Option<u64> {
    Some(match operator {
        Binary::Multiply => left.wrapping_mul(right),
        Binary::Divide => left.checked_div(right)?,
        Binary::Remainder => left.checked_rem(right)?,
        Binary::Add => left.wrapping_add(right),
        Binary::Subtract => left.wrapping_sub(right),
        Binary::ShiftLeft => left << (right % 64),
        Binary::ShiftRight => left >> (right % 64),
        Binary::Less => (left < right).into(),
        Binary::LessOrEqual => (left <= right).into(),
        Binary::Greater => (left > right).into(),
        Binary::GreaterOrEqual => (left >= right).into(),
        Binary::Equal => (left == right).into(),
        Binary::NotEqual => (left != right).into(),
        Binary::BitAnd => left & right,
        Binary::BitXor => left ^ right,
        Binary::BitOr => left | right,
        Binary::And => (left != 0 && right != 0).into(),
        Binary::Or => (left != 0 || right != 0).into(),
        Binary::Align => left.div_ceil(right.max(1)).wrapping_mul(right.max(1)),
        Binary::Minimum => left.min(right),
        Binary::Maximum => left.max(right),
    })
}

/// The state of one round of address assignment, which is all that expressions can see.
pub(super) struct Assigner<'r, 'a> {
    pub plan: &'r Plan<'a>,
    pub outputs: &'r Outputs<'r>,
    pub layout: &'r mut Layout,
    pub dot: Value,
    /// The script symbols that this round has assigned so far.
    pub assigned: HashSet<NameId>,
    pub problems: Diagnostics,
    /// The assignment or section of a script that was reached last.
    pub location: &'r str,
    /// Where `.tbss` ends, while no other section has followed it.
    pub thread_end: Option<u64>,
    /// The load address less the address, and the region, of the section before.
    pub load_shift: u64,
    pub region: Option<usize>,
}
