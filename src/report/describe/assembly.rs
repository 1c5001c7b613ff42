use super::Judgement;
use hackbuild_pipeline::result::AssemblyError;

pub(super) fn error(error: &AssemblyError) -> Judgement {
    match *error {}
}
