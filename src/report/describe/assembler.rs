use super::Judgement;
use hackbuild_pipeline::result::AssemblerFailure;

pub(super) fn failure(failure: &AssemblerFailure) -> Judgement {
    match *failure {}
}
