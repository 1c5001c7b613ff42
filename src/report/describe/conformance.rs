use super::Judgement;
use hackbuild_pipeline::result::ConformanceFailure;

pub(super) fn failure(failure: &ConformanceFailure) -> Judgement {
    match *failure {}
}
