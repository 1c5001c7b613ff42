//! Typed references to planned nodes. This file is the only place where the types of outputs are
//! erased and restored.

use std::any::{Any, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use super::node::{Node, Weighted};
use super::{
    Context, Dependencies, Domain, FileOutput, Id, InputValues, Outcome, Owner, SourceName, Stage,
    StageInfo,
};

/// A node of a plan, seen without the type of its output.
pub type PlannedNode<D> = Node<ErasedStage<D>>;

pub(super) type ErasedValue = Arc<dyn Any + Send + Sync>;

/// A planned node whose output has the type `T`.
pub struct Handle<D: Domain, T> {
    node: Arc<PlannedNode<D>>,
    output: PhantomData<fn() -> T>,
}

impl<D: Domain, T: Send + Sync + 'static> Handle<D, T> {
    /// Plans a node. Nothing runs until the node is requested.
    pub fn new<S: Stage<D, Output = T>>(owner: &Owner, stage: S, inputs: S::Inputs) -> Self {
        Self::plan(owner, stage, inputs, None)
    }

    /// Plans a node whose output can be saved as files and restored later. See
    /// [`RecalledFiles`](super::RecalledFiles).
    pub fn restorable<S: Stage<D, Output = T>>(owner: &Owner, stage: S, inputs: S::Inputs) -> Self
    where
        T: FileOutput,
    {
        let conversion = FileConversion {
            restore: |files| Arc::new(T::from_files(files)),
            save: |value| value.downcast_ref::<T>().map(T::files),
        };
        Self::plan(owner, stage, inputs, Some(conversion))
    }

    fn plan<S: Stage<D, Output = T>>(
        owner: &Owner,
        stage: S,
        inputs: S::Inputs,
        files: Option<FileConversion>,
    ) -> Self {
        let mut input_nodes = Vec::new();
        inputs.list(&mut input_nodes);
        let mut shape = Vec::new();
        inputs.shape(&mut shape);
        // The type's name keeps apart two stages whose fields happen to be equal.
        let id = Id::of(owner, &(type_name::<S>(), &stage, shape), &input_nodes);

        let StageInfo { name, cost, needs } = stage.info();
        let needs = input_nodes
            .iter()
            .fold(needs, |needs, input| needs | input.stage.needs);
        let stage = ErasedStage {
            name,
            cost,
            needs,
            files,
            work: Box::new(StageWithInputs { stage, inputs }),
        };
        Self {
            node: Arc::new(Node {
                id,
                owner: owner.clone(),
                stage,
                inputs: input_nodes,
            }),
            output: PhantomData,
        }
    }

    pub fn node(&self) -> &Arc<PlannedNode<D>> {
        &self.node
    }

    pub fn id(&self) -> Id {
        self.node.id
    }

    pub fn owner(&self) -> &Owner {
        &self.node.owner
    }

    /// Returns what this node and all its inputs need from the environment.
    pub fn needs(&self) -> D::Needs {
        self.node.stage.needs
    }
}

/// Restores the type of a node's output.
pub(super) fn downcast<T: Send + Sync + 'static>(value: ErasedValue) -> Arc<T> {
    value
        .downcast()
        .expect("an id covers the type of its stage, and a stage has one type of output")
}

impl<D: Domain, T> Clone for Handle<D, T> {
    fn clone(&self) -> Self {
        Self {
            node: self.node.clone(),
            output: PhantomData,
        }
    }
}

/// A stage of any type, together with its inputs.
pub struct ErasedStage<D: Domain> {
    name: Option<&'static str>,
    cost: u32,
    needs: D::Needs,
    files: Option<FileConversion>,
    work: Box<dyn Work<D>>,
}

struct FileConversion {
    restore: fn(Outcome) -> ErasedValue,
    save: fn(&ErasedValue) -> Option<&Outcome>,
}

impl<D: Domain> ErasedStage<D> {
    /// See [`StageInfo::name`].
    pub fn name(&self) -> Option<&'static str> {
        self.name
    }

    /// Returns what this stage and the stages of all its inputs need from the environment.
    pub fn needs(&self) -> D::Needs {
        self.needs
    }

    /// See [`Stage::sources`].
    pub fn sources(&self) -> Vec<SourceName> {
        self.work.sources()
    }

    pub(super) fn run(
        &self,
        inputs: Vec<ErasedValue>,
        context: &Context<D>,
    ) -> Result<ErasedValue, D::Error> {
        self.work.run(InputValues(inputs.into_iter()), context)
    }

    pub(super) fn is_restorable(&self) -> bool {
        self.files.is_some()
    }

    /// Returns `None` unless the node was planned with [`Handle::restorable`].
    pub(super) fn restore(&self, files: Outcome) -> Option<ErasedValue> {
        Some((self.files.as_ref()?.restore)(files))
    }

    /// Returns `None` unless the node was planned with [`Handle::restorable`].
    pub(super) fn save<'a>(&self, value: &'a ErasedValue) -> Option<&'a Outcome> {
        (self.files.as_ref()?.save)(value)
    }
}

impl<D: Domain> Weighted for ErasedStage<D> {
    fn cost(&self) -> u32 {
        self.cost
    }
}

trait Work<D: Domain>: Send + Sync {
    fn sources(&self) -> Vec<SourceName>;
    fn run(&self, inputs: InputValues, context: &Context<D>) -> Result<ErasedValue, D::Error>;
}

struct StageWithInputs<S, I> {
    stage: S,
    inputs: I,
}

impl<D: Domain, S: Stage<D>> Work<D> for StageWithInputs<S, S::Inputs> {
    fn sources(&self) -> Vec<SourceName> {
        self.stage.sources()
    }

    fn run(&self, mut inputs: InputValues, context: &Context<D>) -> Result<ErasedValue, D::Error> {
        let output = self.stage.run(self.inputs.resolve(&mut inputs), context)?;
        Ok(Arc::new(output))
    }
}
