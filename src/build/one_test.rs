//! One test outside any round, for an editor or a debugger. Nothing is counted, published or remembered as a verdict.

use std::io;
use std::sync::{Arc, mpsc};

use anyhow::Context;

use super::Session;
use super::cause::explained;
use super::evaluate::{Evaluated, RoundContext, Workers, judgement_of};
use super::node_cache::Mode;
use super::session::Tools;
use crate::plan::{Node, Plan};
use crate::report::Tally;
use hackbuild_pipeline::exec::Conversation;
use hackbuild_pipeline::stages::{Launch, Product};
use hackbuild_project::verdict::Judgement;

/// Plans the nodes that read a test's result.
pub type Readers<'a> = &'a dyn Fn(&Node, &Arc<Product>) -> Vec<Arc<Node>>;

impl Session {
    /// The runner's verdict on the test at `position`, and what each of the `readers` gives.
    pub fn look_at(
        &self,
        plan: &Plan,
        position: usize,
        readers: Readers,
    ) -> anyhow::Result<(Judgement, Vec<Arc<Product>>)> {
        let tally = Tally::uncounted(self.reporter.clone()).into();
        let context = RoundContext::new(tally, &self.store, Mode::Cached, |_, _, _| {});
        let wanted = if plan.compiles_runner() { Tools::Current } else { Tools::None };
        let workers = match self.workers(plan, &context, wanted)? {
            (workers, None) => workers,
            (_, Some(lack)) => return Err(lack),
        };
        let root = plan.on_runner(position).context("a conformance test runs no program")?;
        let result = evaluate(&workers, &root)?;
        let cause = result.as_ref().ok().and_then(|done| plan.cause(position, &root, &done.value));
        let result = match (result, cause) {
            (Ok(failure), Some(cause)) => explained(failure, evaluate(&workers, &cause)?),
            (result, _) => result,
        };
        let judgement = judgement_of(&result).context("it was cancelled")?;
        let Ok(done) = result else { return Ok((judgement, Vec::new())) };
        let mut products = Vec::new();
        for node in readers(&root, &done.value) {
            match evaluate(&workers, &node)? {
                Ok(done) => products.push(done.value),
                Err(stopped) => anyhow::bail!(stopped.value.judgement().map(|why| why.message).unwrap_or_default()),
            }
        }
        Ok((judgement, products))
    }

    /// The verdict, and how to start the run again if there was one.
    pub fn launch(&self, plan: &Plan, position: usize) -> anyhow::Result<(Judgement, Option<Launch>)> {
        let (judgement, products) =
            self.look_at(plan, position, &|root, result| Vec::from_iter(plan.launch(position, root, result)))?;
        let launch =
            |product: &Arc<Product>| if let Product::Launch(launch) = &**product { Some(launch.clone()) } else { None };
        Ok((judgement, products.first().and_then(launch)))
    }

    pub fn start(&self, launch: &Launch) -> io::Result<Conversation> {
        Conversation::start(&self.store.scratch, &launch.runner, &launch.input)
    }
}

fn evaluate(workers: &Arc<Workers>, node: &Arc<Node>) -> anyhow::Result<Evaluated> {
    let (sender, result) = mpsc::channel();
    workers.request(node, false, &|_| None, move |result| drop(sender.send(result)));
    result.recv().context("it was cancelled")
}
