//! What flows along the edges.

use std::sync::Arc;

use super::SailUnit;
use super::assemble::Assembled;
use super::case::{Prepared, Tally};
use super::cover::Coverage;
use super::frontend::Generated;
use super::inspect::Inspection;
use super::rerun::Rerun;
use crate::publish::Closure;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_project::verdict::Judgement;
use hackbuild_project::{Frontend, Source};

#[expect(clippy::large_enum_variant, reason = "a product is made once, and shared")]
pub enum Product {
    Files(Outcome),
    Frontend(Arc<Frontend>),
    Generated(Generated),
    Program(Arc<Assembled>),
    Sail(SailUnit),
    /// Sail gets the driver without its comments, so rewording one starts no tool.
    Driver {
        bare: SailUnit,
        published: Blob,
    },
    Case(Arc<Prepared>),
    Tally(Tally),
    Tested(Tested),
    Covered(Coverage),
    Branches(super::Branches),
    Inspected(Inspection),
    Launch(super::Launch),
}

impl Product {
    /// What is published whatever becomes of the test, since reports point into it.
    pub fn kept(&self) -> Option<&Arc<Closure>> {
        if let Self::Generated(generated) = self { Some(&generated.closure) } else { None }
    }

    pub fn tested(&self) -> Option<&Tested> {
        if let Self::Tested(tested) = self { Some(tested) } else { None }
    }
}

/// What a test's last node gives.
#[derive(Clone)]
pub struct Tested {
    pub judgement: Judgement,
    /// What to publish.
    pub closure: Option<Closure>,
    /// What the executable printed.
    pub output: String,
    /// How to run it again, if a program ran.
    pub rerun: Option<Arc<Rerun>>,
}

impl From<Judgement> for Tested {
    fn from(judgement: Judgement) -> Self {
        Self { judgement, closure: None, output: String::new(), rerun: None }
    }
}

/// Why a node has no product, and its dependents none either.
#[derive(Clone)]
pub enum Stopped {
    Fault(Fault),
    /// The verdict is known already.
    Judged(Box<Judgement>),
}

impl Stopped {
    /// `None` if it was cancelled.
    pub fn judgement(&self) -> Option<Judgement> {
        match self {
            Self::Fault(fault) => Judgement::of_fault(fault),
            Self::Judged(judgement) => Some((**judgement).clone()),
        }
    }
}

impl From<Fault> for Stopped {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Judgement> for Stopped {
    fn from(judgement: Judgement) -> Self {
        Self::Judged(Box::new(judgement))
    }
}

/// The products of a node's inputs, in order.
pub struct Products(pub Vec<Arc<Product>>);

impl Products {
    pub(super) fn each<'a, T>(&'a self, pick: fn(&'a Product) -> Option<T>) -> impl Iterator<Item = T> {
        self.0.iter().filter_map(move |product| pick(product))
    }

    pub(super) fn programs(&self) -> impl Iterator<Item = &Arc<Assembled>> {
        self.each(|product| if let Product::Program(program) = product { Some(program) } else { None })
    }

    pub(super) fn program(&self) -> &Arc<Assembled> {
        self.programs().next().expect("the plan gives this stage a program")
    }

    pub(super) fn case(&self) -> &Arc<Prepared> {
        let mut cases = self.each(|product| if let Product::Case(case) = product { Some(case) } else { None });
        cases.next().expect("the plan gives this stage a case")
    }

    pub(super) fn frontend(&self) -> &Frontend {
        let mut frontends =
            self.each(|product| if let Product::Frontend(frontend) = product { Some(frontend) } else { None });
        frontends.next().expect("the plan gives this stage a frontend")
    }

    pub(super) fn generated(&self) -> impl Iterator<Item = &Generated> {
        self.each(|product| if let Product::Generated(generated) = product { Some(generated) } else { None })
    }

    pub(super) fn provenance(&self) -> Vec<String> {
        self.generated().flat_map(|generated| generated.provenance.clone()).collect()
    }

    /// A stage's own source if it has one, and else the file that a frontend made for it.
    pub(super) fn source_or_generated<'a>(&'a self, own: &'a Option<Source>) -> &'a Source {
        own.as_ref().or_else(|| self.generated().next()?.files.first()).expect("the plan gives this stage a source")
    }

    pub(super) fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.each(|product| if let Product::Files(outcome) = product { Some(outcome) } else { None })
    }

    /// The output called `name`, of whichever input has one.
    pub(super) fn file(&self, name: &str) -> Result<&Blob, Fault> {
        let file = self.outcomes().find_map(|outcome| outcome.outputs.get(name));
        file.ok_or_else(|| Fault::Broken(format!("no input has the output `{name}`")))
    }

    /// The model first.
    pub(super) fn units(&self) -> Vec<&SailUnit> {
        let units = self.each(|product| match product {
            Product::Sail(unit) | Product::Driver { bare: unit, .. } => Some(unit),
            _ => None,
        });
        let mut units: Vec<_> = units.collect();
        units.sort_by_key(|unit| !unit.is_model());
        units
    }

    /// The driver as it is published, if one is among them.
    pub(super) fn driver(&self) -> Option<&Blob> {
        self.each(|product| if let Product::Driver { published, .. } = product { Some(published) } else { None }).next()
    }
}
