use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Barrier};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use crate::graph::node::{Node, Weighted};
use crate::graph::scheduler::{Attempt, Evaluate, Hold, Scheduler};
use crate::graph::{Cancel, Description, Fault, Id, Owner};

#[derive(Clone, Copy, Default, Serialize)]
struct Fake {
    number: usize,
    cost: u32,
    fails: bool,
    panics: bool,
    /// Whether the node keeps running until the gate opens or the node is cancelled.
    is_gated: bool,
    key: Option<&'static str>,
}

impl Weighted for Fake {
    fn cost(&self) -> u32 {
        self.cost
    }
}

#[derive(Default)]
struct Log {
    started: Mutex<Vec<usize>>,
    has_started: Condvar,
    is_open: Mutex<bool>,
    at_once: AtomicUsize,
    most_at_once: AtomicUsize,
    /// A barrier at which every node waits for the others.
    meeting: Option<Barrier>,
}

/// A node's value is its number, so its inputs show that it did not start before them.
impl Evaluate for Log {
    type Stage = Fake;
    type Client = ();
    type Value = usize;
    type Failure = Fault;

    fn evaluate(
        &self,
        node: &Node<Fake>,
        inputs: Vec<usize>,
        attempt: &Attempt<()>,
    ) -> Result<usize, Fault> {
        let Fake {
            number,
            fails,
            panics,
            is_gated,
            key,
            ..
        } = node.stage;
        assert!(
            node.inputs
                .iter()
                .map(|input| input.stage.number)
                .eq(inputs.iter().copied())
                && !panics
        );
        key.map_or(Ok(()), |key| (attempt.claim)(Description::new(key).key()))?;
        self.most_at_once
            .fetch_max(self.at_once.fetch_add(1, SeqCst) + 1, SeqCst);
        self.started.lock().push(number);
        self.has_started.notify_all();
        self.meeting.as_ref().map(Barrier::wait);
        while is_gated && !*self.is_open.lock() && !attempt.cancel.is_cancelled() {
            std::thread::yield_now();
        }
        self.at_once.fetch_sub(1, SeqCst);
        if fails {
            Err(Fault::Crash(number.to_string()))
        } else {
            Ok(number)
        }
    }

    fn is_same_client(_: &(), _: &()) -> bool {
        true
    }

    fn from_fault(fault: Fault) -> Fault {
        fault
    }

    fn inherit(_: &mut Fault, _: &usize) {}
}

impl Log {
    fn wait_for(&self, number: usize) {
        self.has_started
            .wait_while(&mut self.started.lock(), |started| {
                !started.contains(&number)
            });
    }
}

type Graph = Vec<Arc<Node<Fake>>>;

/// A request, and the channel on which its result arrives.
struct Answer {
    receiver: Receiver<Result<usize, Fault>>,
    _hold: Hold<Log>,
}

impl std::ops::Deref for Answer {
    type Target = Receiver<Result<usize, Fault>>;

    fn deref(&self) -> &Self::Target {
        &self.receiver
    }
}

fn node<'a>(
    owner: &Owner,
    stage: Fake,
    inputs: impl IntoIterator<Item = &'a Arc<Node<Fake>>>,
) -> Arc<Node<Fake>> {
    let inputs: Vec<_> = inputs.into_iter().cloned().collect();
    Arc::new(Node {
        id: Id::of(owner, &stage, &inputs),
        owner: owner.clone(),
        stage,
        inputs,
    })
}

fn own(stage: Fake, inputs: &[&Arc<Node<Fake>>]) -> Arc<Node<Fake>> {
    node(&Owner::Test("test".into()), stage, inputs.iter().copied())
}

fn numbered(number: usize, cost: u32) -> Fake {
    Fake {
        number,
        cost,
        ..Fake::default()
    }
}

fn gated(number: usize) -> Fake {
    Fake {
        is_gated: true,
        ..numbered(number, 1)
    }
}

fn ask(scheduler: &Arc<Scheduler<Log>>, root: &Arc<Node<Fake>>, is_urgent: bool) -> Answer {
    let (sender, receiver) = channel();
    let hold = scheduler.request(root, (), is_urgent, &|_| None, move |result| {
        drop(sender.send(result))
    });
    Answer {
        receiver,
        _hold: hold,
    }
}

/// Returns a graph in which every node depends, directly or not, on the first node, which is gated.
/// So no node can end until every node has been requested.
fn random_graph(random: &mut fastrand::Rng, failing: f32) -> Graph {
    let mut graph = vec![own(gated(0), &[])];
    for number in 1..random.usize(2..40) {
        let inputs: Vec<_> = (0..random.usize(1..4))
            .map(|_| &graph[random.usize(..number)])
            .collect();
        let owner = if random.bool() {
            Owner::Test("test".into())
        } else {
            Owner::Shared("shared".into())
        };
        let stage = Fake {
            fails: random.f32() < failing,
            ..numbered(number, random.u32(..3))
        };
        graph.push(node(&owner, stage, inputs));
    }
    graph
}

/// Evaluates the graph sequentially. Returns the expected result of each node, and the nodes that
/// must run.
fn expected(graph: &Graph, cancelled: Option<usize>) -> (Vec<Result<usize, Fault>>, Vec<usize>) {
    let (mut results, mut run) = (Vec::<Result<_, _>>::new(), Vec::new());
    for node in graph {
        let number = node.stage.number;
        let failure = node
            .inputs
            .iter()
            .find_map(|input| results[input.stage.number].clone().err());
        results.push(match failure {
            _ if cancelled.is_some_and(|cancelled| node.reaches(graph[cancelled].id)) => {
                Err(Fault::Cancelled)
            }
            Some(failure) => Err(failure),
            None => {
                run.push(number);
                if node.stage.fails {
                    Err(Fault::Crash(number.to_string()))
                } else {
                    Ok(number)
                }
            }
        });
    }
    (results, run)
}

#[test]
fn on_random_graphs_each_node_runs_once_and_a_failure_or_a_cancellation_reaches_exactly_its_dependents()
 {
    let mut endings = BTreeMap::<_, usize>::new();
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let graph = random_graph(&mut random, if seed % 3 == 0 { 0.0 } else { 0.1 });
        let cancelled = (seed % 2 == 0).then(|| random.usize(1..graph.len()));
        let workers = random.usize(1..5);
        let scheduler = Scheduler::new(Log::default(), workers, 0).unwrap();

        let mut order: Vec<_> = (0..graph.len()).collect();
        random.shuffle(&mut order);
        let answers: BTreeMap<_, _> = order
            .into_iter()
            .map(|n| (n, ask(&scheduler, &graph[n], false)))
            .collect();
        scheduler.invalidate(|node, _| Some(node.stage.number) == cancelled);
        *scheduler.evaluator.is_open.lock() = true;
        let results: Vec<_> = answers
            .values()
            .map(|answer| answer.recv().unwrap())
            .collect();
        scheduler.wait_until_idle();

        let mut started = scheduler.evaluator.started.lock().clone();
        started.sort_unstable();
        results.iter().for_each(|result| {
            *endings
                .entry(
                    result
                        .clone()
                        .map(drop)
                        .map_err(|fault| fault == Fault::Cancelled),
                )
                .or_default() += 1
        });
        assert_eq!(
            (results, started),
            expected(&graph, cancelled),
            "seed {seed}"
        );
        assert!(
            scheduler.evaluator.most_at_once.load(SeqCst) <= workers,
            "seed {seed}"
        );
    }
    assert!(
        endings.len() == 3 && endings.values().all(|&count| count > 300),
        "{endings:?}"
    );
}

#[test]
fn on_random_graphs_what_is_recalled_does_not_run_and_nor_does_what_only_that_needs() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let graph = random_graph(&mut random, 0.0);
        let is_known =
            |node: &Node<Fake>| node.owner.is_shared() && node.stage.number.is_multiple_of(3);
        let root = graph.last().unwrap();
        let (mut dirty, mut needed) = (BTreeSet::new(), vec![root]);
        while let Some(node) = needed.pop() {
            if !is_known(node) && dirty.insert(node.stage.number) {
                needed.extend(&node.inputs);
            }
        }

        let scheduler = Scheduler::new(
            Log {
                is_open: true.into(),
                ..Log::default()
            },
            3,
            0,
        )
        .unwrap();
        let (sender, answer) = channel();
        let recall = |node: &Node<Fake>| is_known(node).then_some(node.stage.number);
        let _hold = scheduler.request(root, (), false, &recall, move |result| {
            sender.send(result).unwrap()
        });
        assert_eq!(answer.recv().unwrap(), Ok(root.stage.number));
        let mut started = scheduler.evaluator.started.lock().clone();
        started.sort_unstable();
        assert!(started.iter().eq(&dirty), "seed {seed}");
    }
}

#[test]
fn the_longest_remaining_path_goes_first_after_what_is_urgent_or_takes_no_time() {
    let scheduler = Scheduler::new(Log::default(), 1, 0).unwrap();
    let head_of_long = own(numbered(3, 1), &[]);
    let roots = [
        (own(gated(0), &[]), false),
        (own(numbered(6, 5), &[]), false),
        (head_of_long.clone(), false),
        (own(numbered(5, 20), &[]), false),
        (own(numbered(4, 30), &[&head_of_long]), false),
        (own(numbered(2, 0), &[]), false),
        (own(numbered(1, 1), &[]), true),
    ];
    let answers = roots.map(|(root, is_urgent)| ask(&scheduler, &root, is_urgent));
    *scheduler.evaluator.is_open.lock() = true;
    answers
        .iter()
        .for_each(|answer| assert!(answer.recv().unwrap().is_ok()));
    assert_eq!(*scheduler.evaluator.started.lock(), [0, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn every_worker_is_used() {
    let scheduler = Scheduler::new(
        Log {
            meeting: Some(Barrier::new(3)),
            ..Log::default()
        },
        3,
        1,
    )
    .unwrap();
    let answers: Vec<_> = (0..12)
        .map(|n| ask(&scheduler, &own(numbered(n, 1), &[]), false))
        .collect();
    answers
        .iter()
        .for_each(|answer| assert!(answer.recv().unwrap().is_ok()));
    assert_eq!(scheduler.evaluator.most_at_once.load(SeqCst), 3);
}

#[test]
fn only_an_urgent_node_takes_the_spare_worker() {
    let scheduler = Scheduler::new(Log::default(), 1, 1).unwrap();
    let _slow = [gated(0), numbered(1, 1)].map(|stage| ask(&scheduler, &own(stage, &[]), false));
    assert_eq!(
        ask(&scheduler, &own(numbered(2, 1), &[]), true)
            .recv()
            .unwrap(),
        Ok(2)
    );
    assert!(!scheduler.evaluator.started.lock().contains(&1));
    scheduler.invalidate(|_, _| true);
}

#[test]
fn a_node_whose_key_is_being_worked_on_is_set_aside_and_holds_no_worker() {
    let scheduler = Scheduler::new(Log::default(), 2, 0).unwrap();
    let leader = ask(
        &scheduler,
        &own(
            Fake {
                key: Some("same"),
                ..gated(0)
            },
            &[],
        ),
        false,
    );
    scheduler.evaluator.wait_for(0);
    let follower = ask(
        &scheduler,
        &own(
            Fake {
                key: Some("same"),
                ..numbered(1, 9)
            },
            &[],
        ),
        false,
    );
    assert_eq!(
        ask(&scheduler, &own(numbered(2, 1), &[]), false)
            .recv()
            .unwrap(),
        Ok(2)
    );
    // The follower gets its turn even if the leader never has a result.
    scheduler.invalidate(|node, _| node.stage.number == 0);
    assert_eq!(
        [leader, follower].map(|answer| answer.recv().unwrap()),
        [Err(Fault::Cancelled), Ok(1)]
    );
    assert_eq!(*scheduler.evaluator.started.lock(), [0, 2, 1]);
}

#[test]
fn a_result_is_kept_only_while_it_is_held() {
    let scheduler = Scheduler::new(Log::default(), 1, 0).unwrap();
    let input = own(numbered(0, 1), &[]);
    let root = own(numbered(1, 1), &[&input]);
    let hold = scheduler.hold(vec![input.id]);
    for _ in 0..2 {
        assert_eq!(ask(&scheduler, &root, false).recv().unwrap(), Ok(1));
        assert_eq!(
            (scheduler.result(input.id), scheduler.result(root.id)),
            (Some(Ok(0)), None)
        );
    }
    drop(hold);
    assert_eq!(scheduler.result(input.id), None);
    assert_eq!(ask(&scheduler, &root, false).recv().unwrap(), Ok(1));
    assert_eq!(*scheduler.evaluator.started.lock(), [0, 1, 1, 0, 1]);
}

#[test]
fn dropping_a_request_cancels_only_the_work_that_no_other_request_needs() {
    let scheduler = Scheduler::new(Log::default(), 2, 0).unwrap();
    let common = own(gated(0), &[]);
    let dropped = ask(
        &scheduler,
        &own(numbered(3, 1), &[&common, &own(gated(1), &[])]),
        false,
    );
    let kept = ask(&scheduler, &own(numbered(2, 1), &[&common]), false);
    scheduler.evaluator.wait_for(0);
    scheduler.evaluator.wait_for(1);
    drop(dropped);
    // Both threads were behind the closed gate, so this node can run only if node 1 has been
    // cancelled.
    assert_eq!(
        ask(&scheduler, &own(numbered(4, 1), &[]), false)
            .recv()
            .unwrap(),
        Ok(4)
    );
    *scheduler.evaluator.is_open.lock() = true;
    assert_eq!(kept.recv().unwrap(), Ok(2));
    let mut started = scheduler.evaluator.started.lock().clone();
    started.sort_unstable();
    assert_eq!(started, [0, 1, 2, 4]);
}

#[test]
fn unfinished_work_that_is_held_survives_the_request_that_started_it() {
    let scheduler = Scheduler::new(Log::default(), 1, 0).unwrap();
    let slow = own(gated(0), &[]);
    let first = ask(&scheduler, &own(numbered(1, 1), &[&slow]), false);
    scheduler.evaluator.wait_for(0);
    let _hold = scheduler.hold_unfinished(|node| node.id == slow.id);
    drop(first);
    let second = ask(&scheduler, &own(numbered(2, 1), &[&slow]), false);
    *scheduler.evaluator.is_open.lock() = true;
    assert_eq!(second.recv().unwrap(), Ok(2));
    assert_eq!(*scheduler.evaluator.started.lock(), [0, 2]);
}

#[test]
fn a_node_that_is_cancelled_and_asked_for_again_does_not_get_the_cancelled_ones_result() {
    let scheduler = Scheduler::new(Log::default(), 1, 0).unwrap();
    let node = own(gated(0), &[]);
    let first = ask(&scheduler, &node, false);
    scheduler.evaluator.wait_for(0);
    scheduler.invalidate(|_, _| true);
    let second = ask(&scheduler, &node, false);
    *scheduler.evaluator.is_open.lock() = true;
    assert_eq!(
        [first, second].map(|answer| answer.recv().unwrap()),
        [Err(Fault::Cancelled), Ok(0)]
    );
    assert_eq!(*scheduler.evaluator.started.lock(), [0, 0]);
}

#[test]
fn a_panic_costs_one_node() {
    let scheduler = Scheduler::new(Log::default(), 1, 0).unwrap();
    let answers = [true, false].map(|panics| {
        ask(
            &scheduler,
            &own(
                Fake {
                    panics,
                    ..numbered(0, 1)
                },
                &[],
            ),
            false,
        )
    });
    assert!(matches!(
        answers.map(|answer| answer.recv().unwrap()),
        [Err(Fault::Broken(_)), Ok(0)]
    ));
}

#[test]
fn each_item_is_worked_on_once_unless_that_is_cancelled() {
    let (scheduler, cancel, seen) = (
        Scheduler::new(Log::default(), 3, 0).unwrap(),
        Cancel::default(),
        Mutex::new(Vec::new()),
    );
    let items: Vec<_> = (0..100).collect();
    scheduler.for_each(&items, &cancel, |&item| seen.lock().push(item));
    cancel.cancel();
    scheduler.for_each(&items, &cancel, |&item| seen.lock().push(item));
    seen.lock().sort_unstable();
    assert_eq!(*seen.lock(), items);
}

#[test]
fn it_is_not_idle_while_a_node_is_at_work() {
    let scheduler = Scheduler::new(Log::default(), 1, 0).unwrap();
    let chain = (1..200).fold(own(gated(0), &[]), |before, number| {
        own(numbered(number, 1), &[&before])
    });
    let answer = ask(&scheduler, &chain, false);
    *scheduler.evaluator.is_open.lock() = true;
    scheduler.wait_until_idle();
    assert_eq!(answer.try_recv(), Ok(Ok(199)));
}
