//! The one question that every command asks: what does this case do on this compiler?

mod admission;
pub mod grid;
mod hunt;
mod probe;
mod subject;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use crate::case::{Case, Inputs};
use crate::files;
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
    input_digests: RefCell<HashMap<PathBuf, Option<String>>>,
    visible: RefCell<HashMap<PathBuf, Vec<PathBuf>>>,
}

impl<'a> Runner<'a> {
    /// `memory` is what all cells together may use.
    pub fn new(matrix: &'a Matrix, provider: Provider<'a>, memory: u64) -> Self {
        Self {
            matrix,
            admission: Admission::new(memory, provider.jobs),
            inputs: RefCell::new(Inputs::new(matrix, provider.own_folders)),
            provider,
            input_digests: RefCell::default(),
            visible: RefCell::default(),
        }
    }

    fn input_digest(&self, case: &Case) -> Option<String> {
        let mut digests = self.input_digests.borrow_mut();
        digests
            .entry(case.path.clone())
            .or_insert_with(|| self.inputs.borrow_mut().digest(case))
            .clone()
    }

    /// The folders that a case's cells have to see.
    fn visible_to(&self, case: &Case) -> Vec<PathBuf> {
        let with_links = || [vec![case.root.clone()], files::link_targets(&case.root)].concat();
        self.visible.borrow_mut().entry(case.root.clone()).or_insert_with(with_links).clone()
    }
}
