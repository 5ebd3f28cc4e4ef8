//! The plain things that packs and saved crowds are made of: bytes, whole numbers, floats, texts and strings of bits.

mod header;

pub(crate) use header::{Format, MOST_BYTES};

use crate::Place;
use crate::error::{Result, Within, ensure, error};
use crate::model::track::check_finite;

/// A whole number takes seven bits per byte, from the lowest. This bit says that another byte follows.
const MORE: u8 = 0x80;
const BITS_PER_BYTE: u32 = 7;

#[derive(Default)]
pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.0.push(byte);
    }

    #[inline]
    pub fn number(&mut self, number: usize) {
        self.long(number as u64);
    }

    /// A number of up to 64 bits.
    #[inline]
    pub fn long(&mut self, mut number: u64) {
        while number >= MORE.into() {
            self.byte(number as u8 | MORE);
            number >>= BITS_PER_BYTE;
        }
        self.byte(number as u8);
    }

    pub fn yes_or_no(&mut self, is_so: bool) {
        self.byte(is_so.into());
    }

    /// A number that may be missing.
    pub fn maybe(&mut self, number: Option<usize>) {
        self.number(number.map_or(0, |number| number + 1));
    }

    pub fn floats(&mut self, floats: &[f32]) {
        self.0.extend(floats.iter().flat_map(|float| float.to_le_bytes()));
    }

    pub fn text(&mut self, text: &str) {
        self.blob(text.as_bytes());
    }

    /// A length, and that many bytes.
    pub fn blob(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    /// A count, and then each item.
    pub fn list<I: IntoIterator<IntoIter: ExactSizeIterator>>(
        &mut self,
        items: I,
        mut write: impl FnMut(&mut Self, I::Item),
    ) {
        let items = items.into_iter();
        self.number(items.len());
        for item in items {
            write(self, item);
        }
    }

    /// Numbers of the widths given with them, from the lowest bit of a byte up, and then zeros to the end of a byte.
    pub fn bits(&mut self, fields: impl Iterator<Item = (u32, u32)>) {
        let (mut pending, mut count) = (0u64, 0);
        for (number, width) in fields {
            pending |= (u64::from(number) & ((1 << width) - 1)) << count;
            count += width;
            while count >= u8::BITS {
                self.byte(pending as u8);
                (pending, count) = (pending >> u8::BITS, count - u8::BITS);
            }
        }
        if count > 0 {
            self.byte(pending as u8);
        }
    }
}

pub(crate) fn flag(flag: u8, is_set: bool) -> u8 {
    if is_set { flag } else { 0 }
}

/// Names the items of a [list](Reader::list) that have no [`Place`] of their own.
pub(crate) fn item(what: &'static str) -> impl Fn(usize) -> Place {
    move |index| Place::item(what, index)
}

/// What is still to be read.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let left = self.0.len();
        self.0.split_off(..count).ok_or_else(|| error!(Damaged, "it needs {count} bytes, and only {left} are left"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.bytes(N)?.try_into().expect("it has just that many"))
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.bytes(1)?[0])
    }

    #[inline]
    pub fn yes_or_no(&mut self) -> Result<bool> {
        Ok(self.flags(1)? == 1)
    }

    /// A byte of flags, of which only these may be set.
    #[inline]
    pub fn flags(&mut self, known: u8) -> Result<u8> {
        let flags = self.byte()?;
        ensure!(flags & !known == 0, Damaged, "the flags {flags:#04x} are unknown");
        Ok(flags)
    }

    /// It is under 2^31, so that it means the same on every platform.
    #[inline]
    pub fn number(&mut self) -> Result<usize> {
        let number = self.long()?;
        ensure!(i32::try_from(number).is_ok(), Damaged, "a number is too large");
        Ok(number as usize)
    }

    #[inline]
    pub fn long(&mut self) -> Result<u64> {
        let first = self.byte()?;
        if first & MORE == 0 { Ok(first.into()) } else { self.rest_of_long(first) }
    }

    fn rest_of_long(&mut self, first: u8) -> Result<u64> {
        let mut number = u128::from(first & !MORE);
        for shift in (BITS_PER_BYTE..u64::BITS).step_by(BITS_PER_BYTE as usize) {
            let byte = self.byte()?;
            number |= u128::from(byte & !MORE) << shift;
            if byte & MORE == 0 {
                return number.try_into().map_err(|_| error!(Damaged, "a number is too large"));
            }
        }
        Err(error!(Damaged, "a number is too large"))
    }

    /// One of `items`, by its index in a number.
    #[inline]
    pub fn entry<'b, T>(&mut self, what: &str, items: &'b [T]) -> Result<&'b T> {
        let index = self.number()?;
        items.get(index).ok_or_else(|| error!(Damaged, "there is no {what} {index}"))
    }

    #[inline]
    pub fn maybe(&mut self) -> Result<Option<usize>> {
        Ok(self.number()?.checked_sub(1))
    }

    /// One of `options`, by its index in a byte.
    pub fn choice<T: Copy>(&mut self, what: &str, options: &[T]) -> Result<T> {
        let index = self.byte()?;
        options.get(usize::from(index)).copied().ok_or_else(|| error!(Damaged, "{what} {index} is unknown"))
    }

    pub fn floats(&mut self, count: usize) -> Result<impl ExactSizeIterator<Item = f32> + use<'a>> {
        let (floats, _) = self.bytes(count.saturating_mul(size_of::<f32>()))?.as_chunks();
        Ok(floats.iter().map(|&bytes| f32::from_le_bytes(bytes)))
    }

    pub fn vector<const N: usize>(&mut self) -> Result<[f32; N]> {
        let mut floats = self.floats(N)?;
        Ok(std::array::from_fn(|_| floats.next().unwrap_or_default()))
    }

    pub fn float(&mut self) -> Result<f32> {
        self.vector().map(|[float]| float)
    }

    /// A float that nothing later would check.
    pub fn finite(&mut self) -> Result<f32> {
        let float = self.float()?;
        check_finite(&[float]).map(|()| float)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        std::str::from_utf8(self.blob()?).map_err(|_| error!(Damaged, "a text is not UTF-8"))
    }

    pub fn blob(&mut self) -> Result<&'a [u8]> {
        let length = self.number()?;
        self.bytes(length)
    }

    pub fn check_is_at_end(&self) -> Result<()> {
        ensure!(self.0.is_empty(), Damaged, "{} bytes follow its last part", self.0.len());
        Ok(())
    }

    /// A count of no more than `most`, and then each item. `place` names an item by its index.
    pub fn list<T>(
        &mut self,
        place: impl Fn(usize) -> Place,
        most: usize,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        /// A count is trusted this far before its items have been seen.
        const MOST_RESERVED: usize = 256;
        let count = self.number()?;
        ensure!(count <= most, Limit, "{} is past the limit, and there are {count}", place(most));
        let mut items = Vec::with_capacity(count.min(MOST_RESERVED));
        for index in 0..count {
            items.push(read(self).within(|| place(index))?);
        }
        Ok(items)
    }

    /// A string of so many bits, and those that fill its last byte.
    pub fn bits(&mut self, count: usize) -> Result<Bits<'a>> {
        let (bytes, in_last) = (self.bytes(count.div_ceil(u8::BITS as usize))?, count % u8::BITS as usize);
        ensure!(in_last == 0 || bytes[bytes.len() - 1] >> in_last == 0, Damaged, "bits that should be 0 are not");
        Ok(Bits { bytes, pending: 0, count: 0 })
    }
}

/// What [`Writer::bits`] wrote.
pub(crate) struct Bits<'a> {
    bytes: &'a [u8],
    pending: u64,
    count: u32,
}

impl Bits<'_> {
    /// The next number, of up to 32 bits.
    #[inline]
    pub fn take(&mut self, width: u32) -> u32 {
        if self.count < width {
            let (next, rest) = self
                .bytes
                .split_first_chunk()
                .map_or_else(|| (self.last_bytes(), &[][..]), |(next, rest)| (*next, rest));
            self.pending |= u64::from(u32::from_le_bytes(next)) << self.count;
            (self.bytes, self.count) = (rest, self.count + u32::BITS);
        }
        let number = self.pending & ((1 << width) - 1);
        (self.pending, self.count) = (self.pending >> width, self.count - width);
        number as u32
    }

    fn last_bytes(&self) -> [u8; 4] {
        std::array::from_fn(|index| self.bytes.get(index).copied().unwrap_or_default())
    }

    /// The same in two's complement.
    #[inline]
    pub fn take_signed(&mut self, width: u32) -> i32 {
        let sign = (1 << width) >> 1;
        (self.take(width) ^ sign).wrapping_sub(sign) as i32
    }
}
