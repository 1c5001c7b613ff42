//! Samples of one thing, from the hackbuild under test and from the baseline.

use anyhow::Result;

/// One value for the hackbuild under test, and one for the baseline if there is one.
pub struct Sides<T> {
    pub own: T,
    pub baseline: Option<T>,
}

impl<T> Sides<T> {
    pub fn each<'a, U>(&'a self, mut work: impl FnMut(&'a T) -> Result<U>) -> Result<Sides<U>> {
        Ok(Sides {
            own: work(&self.own)?,
            baseline: self.baseline.as_ref().map(work).transpose()?,
        })
    }
}

pub type Samples<T = f64> = Sides<Vec<T>>;

impl<T> Default for Samples<T> {
    fn default() -> Self {
        Self {
            own: Vec::new(),
            baseline: None,
        }
    }
}

impl<T> Samples<T> {
    /// Returns samples with no baseline, for a feature that the baseline may lack.
    pub fn own(own: Vec<T>) -> Self {
        Self {
            own,
            baseline: None,
        }
    }

    /// Adds a sample from each side. The sides take turns at going first.
    pub fn take<S>(
        &mut self,
        subjects: &Sides<S>,
        mut sample: impl FnMut(&S) -> Result<T>,
    ) -> Result<()> {
        let baseline_first = self.own.len() % 2 == 1;
        if !baseline_first {
            self.own.push(sample(&subjects.own)?);
        }
        if let Some(baseline) = &subjects.baseline {
            self.baseline
                .get_or_insert_default()
                .push(sample(baseline)?);
        }
        if baseline_first {
            self.own.push(sample(&subjects.own)?);
        }
        Ok(())
    }

    pub fn figures(&self, figure: impl Fn(&T) -> f64) -> Samples {
        let of = |samples: &Vec<T>| samples.iter().map(&figure).collect();
        Sides {
            own: of(&self.own),
            baseline: self.baseline.as_ref().map(of),
        }
    }
}
