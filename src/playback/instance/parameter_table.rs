//! The values of parameters that an instance's motion does not use.
//!
//! Parameters belong to the instance. Those of the tree that it plays lie with that tree in its slot, where steering is
//! quickest. The rest are *unused*, and lie in this table beside the slots, so that they cost the instance nothing. A
//! tree writes its values here as it is left, and reads them as it starts. In between, its entries are out of date.
//!
//! The table has a column per parameter, which is made when the first value is written. So a crowd that only ever plays
//! one tree has none.

use crate::playback::Parameter;

/// The table of one shard, by the index of a slot in it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ParameterTable {
    columns: Vec<(Parameter, Vec<f32>)>,
    capacity: usize,
}

/// Stands for no value. Every value is finite.
const NO_VALUE: f32 = f32::NAN;

impl ParameterTable {
    /// A table for one instance, whose index is 0.
    pub fn for_one() -> Self {
        Self { columns: Vec::new(), capacity: 1 }
    }

    pub fn grow(&mut self, capacity: usize) {
        self.capacity = capacity;
        for (_, values) in &mut self.columns {
            values.resize(capacity, NO_VALUE);
        }
    }

    pub fn size_in_bytes(&self) -> usize {
        self.columns.len() * self.capacity * size_of::<f32>()
    }

    pub fn get(&self, index: usize, parameter: Parameter) -> Option<f32> {
        let (_, values) = &self.columns[self.column(parameter)?];
        Some(values[index]).filter(|value| !value.is_nan())
    }

    pub fn set(&mut self, index: usize, parameter: Parameter, value: f32) {
        let column = self.column(parameter).unwrap_or_else(|| {
            self.columns.push((parameter, vec![NO_VALUE; self.capacity]));
            self.columns.len() - 1
        });
        let (_, values) = &mut self.columns[column];
        values[index] = value;
    }

    /// All of one instance's values.
    pub fn values(&self, index: usize) -> impl Iterator<Item = (Parameter, f32)> {
        self.columns
            .iter()
            .map(move |(parameter, values)| (*parameter, values[index]))
            .filter(|(_, value)| !value.is_nan())
    }

    /// Removes all of one instance's values.
    pub fn clear(&mut self, index: usize) {
        for (_, values) in &mut self.columns {
            values[index] = NO_VALUE;
        }
    }

    fn column(&self, parameter: Parameter) -> Option<usize> {
        self.columns.iter().position(|&(known, _)| known == parameter)
    }
}
