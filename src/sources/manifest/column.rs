//! The two ways to name a list's column.

/// A column of a [`Manifest`](super::Manifest): an integer is its position, from 0, and a string is its name.
///
/// A string of digits that no column has as its name is taken as a position too.
pub trait Column {
    #[doc(hidden)]
    fn choice(&self) -> Choice<'_>;
}

#[derive(Clone, Copy)]
pub enum Choice<'a> {
    Name(&'a str),
    Position(usize),
}

impl Column for usize {
    fn choice(&self) -> Choice<'_> {
        Choice::Position(*self)
    }
}

impl Column for str {
    fn choice(&self) -> Choice<'_> {
        Choice::Name(self)
    }
}

impl Column for String {
    fn choice(&self) -> Choice<'_> {
        Choice::Name(self)
    }
}

impl Column for std::borrow::Cow<'_, str> {
    fn choice(&self) -> Choice<'_> {
        Choice::Name(self)
    }
}

impl<T: Column + ?Sized> Column for &T {
    fn choice(&self) -> Choice<'_> {
        (**self).choice()
    }
}

/// For names and positions in one list.
impl<T: Column + ?Sized> Column for Box<T> {
    fn choice(&self) -> Choice<'_> {
        (**self).choice()
    }
}
