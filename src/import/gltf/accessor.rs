//! Accessors: typed, strided, normalised and sparse data, read as plain numbers.

use super::buffers::Buffers;
use super::schema::{Accessor, Sparse, Whole, item};
use crate::Place;
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Component {
    Byte,
    UnsignedByte,
    Short,
    UnsignedShort,
    UnsignedInt,
    Float,
}

impl Component {
    fn new(Whole(code): Whole) -> Result<Self> {
        Ok(match code {
            5120 => Self::Byte,
            5121 => Self::UnsignedByte,
            5122 => Self::Short,
            5123 => Self::UnsignedShort,
            5125 => Self::UnsignedInt,
            5126 => Self::Float,
            _ => return Err(error!(Schema, "{code} is not a component type")),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::Byte | Self::UnsignedByte => 1,
            Self::Short | Self::UnsignedShort => 2,
            Self::UnsignedInt | Self::Float => 4,
        }
    }

    fn is_unsigned(self) -> bool {
        matches!(self, Self::UnsignedByte | Self::UnsignedShort | Self::UnsignedInt)
    }

    fn read(self, bytes: &[u8], normalized: bool) -> f64 {
        let number: f64 = match self {
            Self::Float => return f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            Self::Byte => bytes[0].cast_signed().into(),
            Self::UnsignedByte => bytes[0].into(),
            Self::Short => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::UnsignedShort => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::UnsignedInt => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
        };
        if normalized { self.normalize(number) } else { number }
    }

    fn normalize(self, number: f64) -> f64 {
        let largest: f64 = match self {
            Self::Float => return number,
            Self::Byte => i8::MAX.into(),
            Self::UnsignedByte => u8::MAX.into(),
            Self::Short => i16::MAX.into(),
            Self::UnsignedShort => u16::MAX.into(),
            Self::UnsignedInt => u32::MAX.into(),
        };
        (number / largest).max(-1.0)
    }
}

/// The component types that a use of an accessor allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Numbers {
    Float,
    FloatOrNormalized,
    Unsigned,
    Any,
}

/// An accessor whose type has been checked.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a> {
    pub index: usize,
    pub count: usize,
    pub width: usize,
    accessor: &'a Accessor,
    component: Component,
}

impl Typed<'_> {
    /// The numbers of one element, each passed through `convert`.
    fn decode<T>(&self, element: &[u8], out: &mut [T], convert: fn(f64) -> T) {
        for (out, bytes) in out.iter_mut().zip(element.chunks_exact(self.component.size())) {
            *out = convert(self.component.read(bytes, self.accessor.normalized));
        }
    }
}

impl Typed<'_> {
    /// What a number stands for that is stored as this accessor's are.
    pub fn meaning_of(&self, stored: f32) -> f32 {
        if self.accessor.normalized { self.component.normalize(stored.into()) as f32 } else { stored }
    }
}

impl<'a> Buffers<'a> {
    /// Checks that an accessor has one of `element_types`, such as `VEC3`, and allowed components.
    pub fn typed(&self, index: Whole, element_types: &[&str], allowed: Numbers) -> Result<Typed<'a>> {
        let accessor = item(&self.root.accessors, "accessor", index)?;
        let check = || {
            let element_type = accessor.element_type.as_str();
            let component = Component::new(accessor.component_type)?;
            ensure!(
                element_types.contains(&element_type),
                Schema,
                "its type is {element_type:?}, but {} is needed",
                element_types.join(" or ")
            );
            let (fits, needed) = match allowed {
                // Integer matrices have padded columns, and nothing that is read here may be one.
                _ if element_type.starts_with("MAT") => (component == Component::Float, "floats"),
                Numbers::Float => (component == Component::Float, "floats"),
                Numbers::FloatOrNormalized => {
                    (component == Component::Float || accessor.normalized, "floats or normalised integers")
                }
                Numbers::Unsigned => (component.is_unsigned() && !accessor.normalized, "unsigned integers"),
                Numbers::Any => (true, ""),
            };
            ensure!(fits, Schema, "its component type is {component:?}, but {needed} are needed");
            let width = match element_type {
                "VEC2" => 2,
                "VEC3" => 3,
                "VEC4" | "MAT2" => 4,
                "MAT3" => 9,
                "MAT4" => 16,
                _ => 1,
            };
            Ok(Typed { index: index.0, count: accessor.count.0, width, accessor, component })
        };
        check().within(|| Place::item("accessor", index.0))
    }

    /// Every number of an accessor, each passed through `convert`.
    pub fn read<T: Copy + Default>(&self, typed: Typed, budget: &mut Budget, convert: fn(f64) -> T) -> Result<Vec<T>> {
        let Typed { accessor, component, count, width, .. } = typed;
        let decode = |element, out: &mut [T]| typed.decode(element, out, convert);
        let mut read = || {
            let size = width * component.size();
            let base = accessor
                .buffer_view
                .map(|view| self.elements(view, accessor.byte_offset, count, size, budget))
                .transpose()?;
            budget.decode(count, width * size_of::<T>())?;
            let mut numbers = vec![T::default(); count * width];
            if let Some(elements) = base {
                for (element, out) in elements.zip(numbers.chunks_exact_mut(width)) {
                    decode(element, out);
                }
            }
            if let Some(sparse) = &accessor.sparse {
                for replacement in self.replacements(sparse, count, size, budget).within(|| Place::part("sparse"))? {
                    let (index, element) = replacement?;
                    decode(element, &mut numbers[index * width..][..width]);
                }
            }
            Ok(numbers)
        };
        read().within(|| Place::item("accessor", typed.index))
    }

    /// The same for just some of its elements, whose indices are in order and in bounds. The rest cost nothing.
    pub fn read_some(&self, typed: Typed, wanted: &[u32], budget: &mut Budget) -> Result<Vec<f32>> {
        let Typed { accessor, component, count, width, .. } = typed;
        let size = width * component.size();
        let decode = |element, out: &mut [f32]| typed.decode(element, out, |number| number as f32);
        let mut read = || {
            budget.decode(wanted.len(), width * size_of::<f32>())?;
            let mut numbers = vec![0.0; wanted.len() * width];
            if let Some(view) = accessor.buffer_view {
                let elements = self.elements(view, accessor.byte_offset, count, size, budget)?;
                for (&index, out) in wanted.iter().zip(numbers.chunks_exact_mut(width)) {
                    decode(elements.clone().nth(index as usize).unwrap_or_default(), out);
                }
            }
            if let Some(sparse) = &accessor.sparse {
                // Every one of them is looked at, so they count as work.
                budget.decode(sparse.count.0, 1)?;
                for replacement in self.replacements(sparse, count, size, budget).within(|| Place::part("sparse"))? {
                    let (index, element) = replacement?;
                    if let Ok(at) = wanted.binary_search(&(index as u32)) {
                        decode(element, &mut numbers[at * width..][..width]);
                    }
                }
            }
            Ok(numbers)
        };
        read().within(|| Place::item("accessor", typed.index))
    }

    fn replacements(
        &self,
        sparse: &Sparse,
        limit: usize,
        size: usize,
        budget: &mut Budget,
    ) -> Result<impl Iterator<Item = Result<(usize, &[u8])>> + use<'_>> {
        let Sparse { count: Whole(count), indices, values } = sparse;
        ensure!(*count <= limit, OutOfRange, "it replaces {count} of {limit} elements");
        let component = Component::new(indices.component_type)?;
        ensure!(component.is_unsigned(), Schema, "its indices are of type {component:?}, not unsigned integers");
        let indices = self.elements(indices.buffer_view, indices.byte_offset, *count, component.size(), budget)?;
        let values = self.elements(values.buffer_view, values.byte_offset, *count, size, budget)?;
        Ok(indices.zip(values).map(move |(index, element)| {
            let index = component.read(index, false) as usize;
            ensure!(index < limit, OutOfRange, "the sparse index {index} is out of bounds: there are {limit} elements");
            Ok((index, element))
        }))
    }

    /// `count` slices, each starting with an element of `size` bytes.
    fn elements(
        &self,
        view: Whole,
        Whole(start): Whole,
        count: usize,
        size: usize,
        budget: &mut Budget,
    ) -> Result<std::slice::Chunks<'_, u8>> {
        let (bytes, stride) = self.view(view, budget)?;
        let (stride, view, has) = (stride.unwrap_or(size), view.0, bytes.len());
        ensure!(
            stride >= size,
            Damaged,
            "buffer view {view} has a stride of {stride}, but an element has {size} bytes"
        );
        let end = count
            .checked_sub(1)
            .map_or(0, |gaps| gaps.saturating_mul(stride).saturating_add(size))
            .saturating_add(start);
        ensure!(
            end <= has,
            OutOfRange,
            "{count} elements need bytes {start} to {end}, out of bounds: buffer view {view} has {has}"
        );
        Ok(bytes[start..end].chunks(stride))
    }
}
