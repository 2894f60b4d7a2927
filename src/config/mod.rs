//! Reads the matrix, the catalog and the cases into validated values, and plans the cells.

pub mod case;
pub mod import;
pub mod matrix;
pub mod plan;
