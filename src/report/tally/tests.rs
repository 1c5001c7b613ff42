//! Tests of the count, using made-up verdicts.

use std::io;

use serde_json::Value;

use hackbuild_project::verdict::ListedTest;

use super::*;
use crate::report::Sink;

#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<Value>>>);

impl Sink for Recorder {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        self.0.lock().extend(
            events
                .iter()
                .map(|event| serde_json::to_value(event).unwrap()),
        );
        Ok(())
    }
}

impl Recorder {
    /// Returns the verdict of each event that has one, and the kind of each other event.
    fn story(&self) -> Vec<String> {
        self.0
            .lock()
            .iter()
            .map(|event| {
                event
                    .get("verdict")
                    .unwrap_or(&event["event"])
                    .as_str()
                    .unwrap()
                    .into()
            })
            .collect()
    }
}

fn plan(tests: usize) -> Expected {
    Expected {
        tests: (0..tests)
            .map(|n| ListedTest {
                name: n.to_string(),
                engine: Engine::Driver,
            })
            .collect(),
        model: String::new(),
        sampled: None,
        fail_fast: false,
    }
}

fn begin(plan: Expected, verdicts: &[Verdict]) -> (Tally, Recorder) {
    let recorder = Recorder::default();
    let tally = Tally::begin(Reporter::new(vec![Box::new(recorder.clone())]).into(), plan);
    verdicts
        .iter()
        .enumerate()
        .for_each(|(test, &verdict)| decide(&tally, test, verdict, Engine::Driver));
    (tally, recorder)
}

fn decide(tally: &Tally, test: usize, verdict: Verdict, engine: Engine) {
    tally.decide(
        test,
        &DescribedResult::new(verdict, ""),
        engine,
        test == 0,
        Duration::from_micros(1500),
    );
}

#[test]
fn each_kind_is_counted_and_named() {
    use Verdict::*;
    let (tally, recorder) = begin(
        plan(10),
        &[Pass, Pass, Pass, Fail, Error, Error, Crash, Timeout, Skip],
    );
    tally.processes.store(7, Ordering::Relaxed);
    let summary = tally.close();
    let line = "3 passed, 1 failed, 2 errors, 1 crashed, 1 timed out, 1 skipped, 1 lost (10 expected, 1 from cache)";
    assert_eq!((summary.to_string().as_str(), summary.processes), (line, 7));
    assert_eq!(recorder.story()[9..], ["skip", "lost", "summary"]);
    assert_eq!(recorder.0.lock()[1]["ms"], 1.5);
    assert_eq!(
        begin(plan(1), &[Error]).0.close().to_string(),
        "0 passed, 0 failed, 1 error (1 expected, 1 from cache)"
    );
}

#[test]
fn the_exit_status_follows_the_counts() {
    use Verdict::*;
    let cases: [(&[_], _); 9] = [
        (&[Pass], 0),
        (&[Pass, Skip], 0),
        (&[], 1),
        (&[Skip], 1),
        (&[Pass, Fail], 1),
        (&[Pass, Error], 1),
        (&[Pass, Crash], 1),
        (&[Pass, Timeout], 1),
        (&[Fail, Lost], 3),
    ];
    for (verdicts, status) in cases {
        assert_eq!(
            begin(plan(verdicts.len()), verdicts)
                .0
                .close()
                .exit_status(),
            status,
            "{verdicts:?}"
        );
    }
    let (tally, _) = begin(plan(1), &[Pass]);
    tally.fault("the disk is full");
    assert_eq!(tally.close().exit_status(), 3);
}

#[test]
fn a_test_counts_once_and_only_from_its_own_engine() {
    let (tally, recorder) = begin(plan(2), &[]);
    decide(&tally, 0, Verdict::Pass, Engine::Runner);
    decide(&tally, 0, Verdict::Fail, Engine::Driver);
    decide(&tally, 0, Verdict::Pass, Engine::Driver);
    decide(&tally, 1, Verdict::Pass, Engine::Runner);
    let summary = tally.close();
    assert_eq!((summary.pass, summary.fail, summary.lost), (0, 1, 1));
    assert_eq!(
        recorder.story(),
        ["plan", "pass", "fail", "pass", "lost", "summary"]
    );
}

#[test]
fn nothing_follows_the_summary() {
    let (tally, recorder) = begin(plan(1), &[Verdict::Pass]);
    let summary = tally.close();
    tally.stop(Ending::Superseded);
    tally.emit(&[Event::Note { message: "late" }]);
    assert_eq!(tally.close(), summary);
    assert_eq!(recorder.story(), ["plan", "pass", "summary"]);
}

#[test]
fn a_round_that_is_stopped_skips_the_rest() {
    for (ending, story) in [
        (
            Ending::Interrupted,
            &["plan", "pass", "skip", "summary"][..],
        ),
        (Ending::Superseded, &["plan", "pass", "summary"]),
    ] {
        let (tally, recorder) = begin(plan(2), &[Verdict::Pass]);
        tally.stop(ending);
        let summary = tally.close();
        assert!(tally.cancel.is_cancelled() && summary.skip == 1);
        assert_eq!(
            (summary.exit_status() == 130, summary.superseded),
            (ending == Ending::Interrupted, ending == Ending::Superseded)
        );
        assert_eq!(recorder.story(), story);
    }
}

#[test]
fn fail_fast_stops_at_a_bad_verdict_and_yields_to_an_interrupt() {
    let fast = || Expected {
        fail_fast: true,
        ..plan(3)
    };
    assert!(
        !begin(fast(), &[Verdict::Pass, Verdict::Skip])
            .0
            .cancel
            .is_cancelled()
    );
    assert!(!begin(plan(3), &[Verdict::Fail]).0.cancel.is_cancelled());
    let summary = begin(fast(), &[Verdict::Fail]).0.close();
    assert_eq!((summary.skip, summary.exit_status()), (2, 1));

    for interrupt_first in [true, false] {
        let (tally, _) = begin(
            fast(),
            if interrupt_first {
                &[]
            } else {
                &[Verdict::Fail]
            },
        );
        tally.stop(Ending::Interrupted);
        decide(&tally, 1, Verdict::Fail, Engine::Driver);
        assert_eq!(tally.close().exit_status(), 130);
    }
}

#[test]
fn a_sink_that_fails_stops_the_round() {
    struct Closed;
    impl Sink for Closed {
        fn show(&mut self, _: &[Event]) -> io::Result<()> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
    }
    let reporter = Arc::new(Reporter::new(vec![Box::new(Closed)]));
    assert!(
        Tally::begin(reporter.clone(), plan(1))
            .cancel
            .is_cancelled()
    );
    assert_eq!(
        reporter.check().unwrap_err().kind(),
        io::ErrorKind::BrokenPipe
    );
}

#[test]
fn a_sample_has_its_wilson_interval() {
    let sampled = |verdicts: &[Verdict]| {
        begin(
            Expected {
                sampled: Some((99, 5)),
                ..plan(verdicts.len())
            },
            verdicts,
        )
        .0
        .close()
        .sample
        .unwrap()
        .to_string()
    };
    let verdicts = [
        [Verdict::Pass; 8].as_slice(),
        &[Verdict::Fail, Verdict::Crash, Verdict::Skip],
    ]
    .concat();
    assert_eq!(
        sampled(&verdicts),
        "sampled from 99 tests with --seed 5: pass rate 80.0% (95% Wilson interval 49.0% to 94.3%)"
    );
    assert!(
        sampled(&[Verdict::Fail; 10])
            .ends_with("pass rate 0.0% (95% Wilson interval 0.0% to 27.8%)")
    );
    assert!(sampled(&[Verdict::Skip]).ends_with("nothing was judged"));
}

#[test]
fn the_last_line_is_green_only_on_success() {
    for verdict in [Verdict::Pass, Verdict::Fail] {
        let summary = begin(plan(1), &[verdict]).0.close();
        assert_eq!(
            summary.painted(),
            crate::report::paint(verdict, &summary.to_string())
        );
    }
}
