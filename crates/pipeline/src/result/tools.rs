//! The data of the results that come from the assembler, frontends, Sail, the C compiler and z3.

use serde::{Deserialize, Serialize};

pub type ModelAdvice = String;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AssemblerFailure {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConformanceFailure {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProofFailure {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AssemblyError {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrontendError {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CompilerError {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ModelCheckError {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProofError {}
