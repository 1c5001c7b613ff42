//! Generates a program's driver: the Sail file that loads the program, runs it, and checks its
//! assertions.

use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Outcome, Stage};
use hackbuild_formats::bundled::BundledSail;
use hackbuild_formats::driver;
use hackbuild_formats::image::LoadedHack;
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use serde::Serialize;

use crate::artifact::Artifact;
use crate::assemble::Assembled;
use crate::environment::{Context, Environment, Handle, Needs, StageInfo, UNCACHED_STAGE};
use crate::result::Stopped;
use crate::sail::unit::SailUnit;

#[derive(Clone)]
pub struct Driver {
    pub profile: Profile,
    pub image: Blob,
    /// The driver with its comments, as it is published.
    pub published: Blob,
    /// The driver without comments. Sail gets this version, so that rewording a comment does not
    /// make Sail or the C compiler run again.
    pub bare: Blob,
    /// The Sail that writes the result record, which is published beside the driver.
    pub record: Blob,
}

#[derive(Serialize)]
pub struct GenerateDriver;

#[derive(Serialize)]
struct DriverArguments<'a> {
    #[serde(rename = "the image")]
    image: &'a Blob,
    /// This was read from `image`.
    #[serde(skip)]
    loaded: &'a LoadedHack,
    /// This is part of hackbuild, whose identity is in every key.
    #[serde(skip)]
    sail: BundledSail,
}

impl Stage<Environment> for GenerateDriver {
    type Inputs = Handle<Assembled>;
    type Output = Driver;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("driver"),
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn run(&self, program: Arc<Assembled>, context: &Context) -> Result<Driver, Stopped> {
        let sail = context.environment().sail;
        let arguments = DriverArguments {
            sail,
            image: &program.image,
            loaded: &program.loaded,
        };
        let outcome = context.compute(&arguments, |arguments, _| {
            let generate =
                |comments| Blob::new(driver::generate(arguments.loaded, comments, arguments.sail));
            let published = generate(arguments.loaded.manifest.comments);
            Ok(Outcome::new(
                0,
                [("published", published), ("bare", generate(Comments::None))],
            ))
        })?;
        let driver = Driver {
            profile: program.loaded.manifest.profile,
            image: program.image.clone(),
            published: outcome.output("published")?.clone(),
            record: Blob::new(sail.record()),
            bare: outcome.output("bare")?.clone(),
        };
        context.attach(Artifact::Driver(driver.clone()));
        Ok(driver)
    }
}

/// Lays a driver out as a Sail project.
#[derive(Serialize)]
pub struct DriverUnit;

impl Stage<Environment> for DriverUnit {
    type Inputs = Handle<Driver>;
    type Output = SailUnit;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, driver: Arc<Driver>, context: &Context) -> Result<SailUnit, Stopped> {
        Ok(SailUnit::driver(
            driver.profile,
            driver.bare.clone(),
            context.environment().sail,
        ))
    }
}
