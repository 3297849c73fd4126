//! What any setting is made with: checks of its range, and the values that its form in a file may have.

pub(crate) mod check;
pub(crate) mod decimal;
pub(crate) mod file;
