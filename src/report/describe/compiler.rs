use super::Judgement;
use hackbuild_pipeline::result::CompilerError;

pub(super) fn error(error: &CompilerError) -> Judgement {
    match *error {}
}
