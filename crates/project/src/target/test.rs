//! Expands a target into its tests, one for each case and profile, and names them.

use std::sync::Arc;

use hackbuild_formats::image;
use hackbuild_formats::profile::Profile;

use super::{CONFORMANCE, Kind, Obstacle, Target};
use crate::{LoadError, Profiles, Reader, SkipReason};

#[derive(Clone)]
pub struct Test {
    /// The test's name in reports, such as `hack16/gcd`.
    pub id: String,
    pub profile: Profile,
    /// The index of the case in the target, if the test is a case.
    pub case: Option<usize>,
    pub target: Arc<Target>,
}

impl Test {
    /// Returns the test's id without the profile.
    pub fn name(&self) -> &str {
        self.id.split_once('/').map_or("", |(_, name)| name)
    }

    /// Returns whether the test's file runs under the test's profile.
    pub fn applies(&self) -> bool {
        self.target.refusal(self.profile).is_none()
    }
}

impl Target {
    /// If the target runs under only one profile, returns the possible profiles with the best
    /// first. An image has to be read to find them.
    fn possible_profiles(&self) -> Option<Vec<Profile>> {
        let Profiles { all, for_scripts } = &self.scope.profiles;
        let as_wide_as = |layout: Profile| {
            let all = [for_scripts].into_iter().chain(all).copied();
            all.filter(|profile| profile.word_bits() == layout.word_bits())
                .collect()
        };
        match self.kind {
            Kind::Program | Kind::Assembly | Kind::Played => None,
            Kind::Script
            | Kind::Cases
            | Kind::AssemblerInput
            | Kind::Vm { .. }
            | Kind::Chip
            | Kind::ParseTree
            | Kind::Spec => Some(as_wide_as(Profile::COURSE)),
            Kind::Conformance(profile) => profile.map(|profile| vec![profile]),
            Kind::Image => {
                let text = self.inputs().ok()?.own_source()?.blob.text();
                let declared = image::declared_profile(&text).map(|profile| vec![profile]);
                declared.or_else(|| image::profile_of(&text).map(as_wide_as))
            }
        }
    }

    /// Returns the reason why the file does not run under `profile`, or `None` if it runs there.
    pub fn refusal(&self, profile: Profile) -> Option<LoadError> {
        let names = match self.possible_profiles() {
            Some(profiles) if profiles.contains(&profile) => return None,
            Some(profiles) => vec![profiles[0].name().to_owned()],
            None => {
                let declared = self.summary.as_ref()?.profiles.as_ref()?;
                for name in &declared.names {
                    if let Err(why) = self.scope.profiles.named(name) {
                        let source = self.inputs().ok()?.own_source()?;
                        return Some(source.problem(declared.line, why).into());
                    }
                }
                if declared.names.iter().any(|name| name == profile.name()) {
                    return None;
                }
                declared.names.clone()
            }
        };
        Some(LoadError::Skipped(SkipReason::OtherProfiles(names)))
    }

    /// Returns the target's tests under each of `profiles` that applies. If none applies, the tests
    /// get the first profile and will be skipped.
    pub(crate) fn tests_with(self: &Arc<Self>, reader: &Reader, profiles: &[Profile]) -> Vec<Test> {
        let possible_profiles = match self.kind {
            Kind::Image => self.read_with(reader).possible_profiles(),
            _ => self.possible_profiles(),
        };
        let only = possible_profiles
            .iter()
            .flatten()
            .find_map(|wanted| profiles.iter().find(|profile| *profile == wanted));
        let is_one_error = matches!(
            self.obstacle,
            Some(Obstacle::Unsearchable(_) | Obstacle::UnknownProfile(_))
        );
        let profiles = match only {
            Some(only) => std::slice::from_ref(only),
            None if possible_profiles.is_none() && !is_one_error => profiles,
            _ => &profiles[..profiles.len().min(1)],
        };
        let name = &self.name();
        let test = |profile, case| Test {
            id: self.id(profile, name, case),
            profile,
            case,
            target: self.clone(),
        };
        let of_part = |case| profiles.iter().map(move |&profile| test(profile, case));
        self.parts().into_iter().flat_map(of_part).collect()
    }

    /// Returns the target's name in reports, without the profile.
    fn name(&self) -> String {
        let has_profile = self.kind != Kind::Conformance(None) || self.obstacle.is_some();
        let is_sail = self.shown.ends_with(".sail") || self.shown.ends_with(".sail_project");
        let is_in_tests_folder =
            self.shown.starts_with(CONFORMANCE) && self.shown.split('/').count() == 4;
        match self.kind {
            Kind::Program if self.shown.ends_with(".asm") => self.stem().to_owned(),
            Kind::Conformance(_) if has_profile && is_sail && is_in_tests_folder => {
                format!("sail/{}", self.stem())
            }
            _ => self.shown.clone(),
        }
    }

    pub(crate) fn id(&self, profile: Profile, name: &str, case: Option<usize>) -> String {
        match (&self.obstacle, case) {
            (Some(Obstacle::UnknownProfile(profile)), _) => format!("{profile}/{name}"),
            (_, Some(index)) => format!("{profile}/{name}#{}", self.cases()[index]),
            _ => format!("{profile}/{name}"),
        }
    }
}
