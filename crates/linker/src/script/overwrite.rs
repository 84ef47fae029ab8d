//! `OVERWRITE_SECTIONS`, which takes effect once all scripts are read.

use hashbrown::HashMap;

use super::expression::Expression;
use super::syntax::{OutputSectionDescription, Script, ScriptCommand};

impl Script {
    /// Puts each overwriting description in the place of those with its name, and gives it first pick of the inputs.
    pub fn apply_overwrites(&mut self) {
        let overwrites = std::mem::take(&mut self.overwrites);
        if overwrites.is_empty() {
            return;
        }
        let mut by_name: HashMap<_, _> =
            overwrites.iter().map(|&index| (self.outputs[index].name.clone(), index)).collect();
        let mut replaced = Vec::new();
        let inserted = self.insertions.iter_mut().flat_map(|insertion| &mut insertion.commands);
        for command in self.commands.iter_mut().chain(inserted) {
            if let ScriptCommand::Output(index) = command
                && !self.outputs[*index].is_discard()
                && let Some(overwrite) = by_name.remove(&self.outputs[*index].name)
            {
                replaced.push(std::mem::replace(index, overwrite));
            }
        }
        for index in replaced {
            self.cancel_output(index);
        }
        self.move_inputs_first(&overwrites);
    }

    /// Leaves a description that matches no section and defines no symbol. Indexes stay valid.
    fn cancel_output(&mut self, index: usize) {
        let nothing = OutputSectionDescription { name: b"/DISCARD/".to_vec(), ..OutputSectionDescription::default() };
        for command in std::mem::replace(&mut self.outputs[index], nothing).commands {
            match command {
                ScriptCommand::Inputs(input) => self.inputs[input].patterns.clear(),
                ScriptCommand::Assign(assignment) => {
                    self.assignments[assignment].name = b".".to_vec();
                    self.assignments[assignment].value = Expression::Dot;
                }
                _ => {}
            }
        }
    }

    /// `outputs` is sorted.
    fn move_inputs_first(&mut self, outputs: &[usize]) {
        let mut inputs: Vec<_> = std::mem::take(&mut self.inputs).into_iter().enumerate().collect();
        inputs.sort_by_key(|(_, input)| outputs.binary_search(&input.output).is_err());
        let mut new_indexes = vec![0; inputs.len()];
        for (old_index, input) in inputs {
            new_indexes[old_index] = self.inputs.len();
            self.inputs.push(input);
        }
        for command in self.outputs.iter_mut().flat_map(|description| &mut description.commands) {
            if let ScriptCommand::Inputs(index) = command {
                *index = new_indexes[*index];
            }
        }
    }
}
