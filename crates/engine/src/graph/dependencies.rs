//! The inputs of a stage: handles while the graph is planned, and values while the stage runs.

use std::sync::Arc;

use super::handle::{ErasedValue, downcast};
use super::{Domain, Handle, PlannedNode};

/// The values that a stage receives in place of the handles `I`.
pub type Resolved<D, I> = <I as Dependencies<D>>::Resolved;

/// A structure of [`Handle`]s. A handle, an `Option` or a `Vec` of such structures, and `()` all
/// qualify, and [`dependencies!`](crate::dependencies) declares a struct of them.
pub trait Dependencies<D: Domain>: Send + Sync + 'static {
    /// The same structure, with an `Arc<T>` in place of each `Handle<T>`.
    type Resolved;

    /// Appends the node of each handle. If several inputs fail, the first in this order decides the
    /// error.
    fn list(&self, nodes: &mut Vec<Arc<PlannedNode<D>>>);

    /// Appends a number for each choice of length in the structure, so that two structures which
    /// list the same nodes in different places have different ids.
    fn shape(&self, lengths: &mut Vec<usize>);

    /// Takes one value for each handle, in the order of [`Self::list`].
    fn resolve(&self, values: &mut InputValues) -> Self::Resolved;
}

/// The outputs of a node's inputs, with their types erased.
pub struct InputValues(pub(super) std::vec::IntoIter<ErasedValue>);

impl<D: Domain, T: Send + Sync + 'static> Dependencies<D> for Handle<D, T> {
    type Resolved = Arc<T>;

    fn list(&self, nodes: &mut Vec<Arc<PlannedNode<D>>>) {
        nodes.push(self.node().clone());
    }

    fn shape(&self, _: &mut Vec<usize>) {}

    fn resolve(&self, values: &mut InputValues) -> Arc<T> {
        let value = values.0.next();
        downcast(value.expect("the scheduler passes one value for each input"))
    }
}

impl<D: Domain> Dependencies<D> for () {
    type Resolved = ();

    fn list(&self, _: &mut Vec<Arc<PlannedNode<D>>>) {}

    fn shape(&self, _: &mut Vec<usize>) {}

    fn resolve(&self, _: &mut InputValues) {}
}

impl<D: Domain, I: Dependencies<D>> Dependencies<D> for Option<I> {
    type Resolved = Option<I::Resolved>;

    fn list(&self, nodes: &mut Vec<Arc<PlannedNode<D>>>) {
        if let Some(input) = self {
            input.list(nodes);
        }
    }

    fn shape(&self, lengths: &mut Vec<usize>) {
        lengths.push(usize::from(self.is_some()));
        if let Some(input) = self {
            input.shape(lengths);
        }
    }

    fn resolve(&self, values: &mut InputValues) -> Self::Resolved {
        self.as_ref().map(|input| input.resolve(values))
    }
}

impl<D: Domain, I: Dependencies<D>> Dependencies<D> for Vec<I> {
    type Resolved = Vec<I::Resolved>;

    fn list(&self, nodes: &mut Vec<Arc<PlannedNode<D>>>) {
        for input in self {
            input.list(nodes);
        }
    }

    fn shape(&self, lengths: &mut Vec<usize>) {
        lengths.push(self.len());
        for input in self {
            input.shape(lengths);
        }
    }

    fn resolve(&self, values: &mut InputValues) -> Self::Resolved {
        self.iter().map(|input| input.resolve(values)).collect()
    }
}

/// Declares a struct of named inputs for a stage of the given [`Domain`](crate::graph::Domain).
///
/// The stage receives a struct with the same field names, in which each handle has become the
/// output of its node. If several inputs fail, the field that is declared first decides the error.
#[macro_export]
macro_rules! dependencies {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident in $domain:ty {
            $($(#[$field_attribute:meta])* $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone)]
        $visibility struct $name {
            $($(#[$field_attribute])* pub $field: $type),+
        }

        const _: () = {
            use $crate::graph::{Dependencies, InputValues, PlannedNode};

            $visibility struct Values {
                $(pub $field: <$type as Dependencies<$domain>>::Resolved),+
            }

            impl Dependencies<$domain> for $name {
                type Resolved = Values;

                fn list(&self, nodes: &mut Vec<::std::sync::Arc<PlannedNode<$domain>>>) {
                    $(Dependencies::<$domain>::list(&self.$field, nodes);)+
                }

                fn shape(&self, lengths: &mut Vec<usize>) {
                    $(Dependencies::<$domain>::shape(&self.$field, lengths);)+
                }

                fn resolve(&self, values: &mut InputValues) -> Values {
                    Values { $($field: Dependencies::<$domain>::resolve(&self.$field, values)),+ }
                }
            }
        };
    };
}
