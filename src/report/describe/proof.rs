use super::Judgement;
use hackbuild_pipeline::result::{ProofError, ProofFailure};

pub(super) fn failure(failure: &ProofFailure) -> Judgement {
    match *failure {}
}

pub(super) fn error(error: &ProofError) -> Judgement {
    match *error {}
}
