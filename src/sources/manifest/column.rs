//! The two ways to name a list's column.

/// A column of a [`Manifest`](crate::Manifest). An integer is its position, from 0, and a string is
/// its name.
///
/// A string of digits that no column has as its name is taken as a position too.
pub trait Column {
    #[doc(hidden)]
    fn choice(&self) -> ColumnChoice<'_>;
}

/// What a [`Column`] of any type stands for.
#[derive(Clone, Copy)]
pub enum ColumnChoice<'a> {
    Name(&'a str),
    Position(usize),
}

impl Column for usize {
    fn choice(&self) -> ColumnChoice<'_> {
        ColumnChoice::Position(*self)
    }
}

impl Column for str {
    fn choice(&self) -> ColumnChoice<'_> {
        ColumnChoice::Name(self)
    }
}

impl Column for String {
    fn choice(&self) -> ColumnChoice<'_> {
        ColumnChoice::Name(self)
    }
}

impl Column for std::borrow::Cow<'_, str> {
    fn choice(&self) -> ColumnChoice<'_> {
        ColumnChoice::Name(self)
    }
}

impl<T: Column + ?Sized> Column for &T {
    fn choice(&self) -> ColumnChoice<'_> {
        (**self).choice()
    }
}

/// A list of `Box<dyn Column>` can have both names and positions.
impl<T: Column + ?Sized> Column for Box<T> {
    fn choice(&self) -> ColumnChoice<'_> {
        (**self).choice()
    }
}
