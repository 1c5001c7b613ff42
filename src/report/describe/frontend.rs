use super::Judgement;
use hackbuild_pipeline::result::FrontendError;

pub(super) fn error(error: &FrontendError) -> Judgement {
    match *error {}
}
