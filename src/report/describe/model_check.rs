use super::Judgement;
use hackbuild_pipeline::result::{ModelAdvice, ModelCheckError};

pub(super) fn error(error: &ModelCheckError) -> Judgement {
    match *error {}
}

pub(super) fn advice(advice: &[ModelAdvice]) -> Vec<String> {
    advice.to_vec()
}
