//! The one question that every command asks: what does this case do on this compiler?

mod admission;
pub mod grid;
mod hunt;
mod inputs;
mod probe;
mod subject;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;

use crate::case::{Case, Inputs};
use crate::matrix::Matrix;
use crate::toolchain::Provider;
use admission::Admission;
pub use hunt::{Halt, Hunt, Sighting};
pub use probe::Probe;
pub use subject::Subject;

pub struct Runner<'a> {
    matrix: &'a Matrix,
    pub provider: Provider<'a>,
    admission: Admission,
    inputs: RefCell<Inputs<'a>>,
    cases: &'a [Case],
    unforeseen_reads: Cell<usize>,
    visible: RefCell<HashMap<PathBuf, Vec<PathBuf>>>,
}

impl<'a> Runner<'a> {
    /// `memory` is what all cells together may use.
    pub fn new(matrix: &'a Matrix, cases: &'a [Case], provider: Provider<'a>, memory: u64) -> Self {
        Self {
            matrix,
            admission: Admission::new(memory, provider.jobs),
            inputs: RefCell::new(Inputs::new(matrix, provider.own_folders)),
            provider,
            cases,
            unforeseen_reads: Cell::new(0),
            visible: RefCell::default(),
        }
    }
}
