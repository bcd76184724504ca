//! What is known of the elements that a pipeline gives, and how two inputs' facts join.

use super::classes::ClassFacts;
use super::ranks::Sharding;
use crate::pipeline::dataset::parallel::Demand;
use crate::pipeline::dataset::settings::PipelineSettings;
use crate::pipeline::dataset::weigh::Weighers;
use crate::pipeline::runtime::Warnings;

/// A fact that a stage with two inputs, such as `concat`, works out from theirs.
pub(crate) trait Join: Clone {
    fn join(&self, other: &Self) -> Self;
}

/// Declares a struct that joins field by field. So a field cannot be added without a type that
/// says how it joins.
macro_rules! joined_by_field {
    ($(#[$about:meta])* struct $Name:ident { $($(#[$doc:meta])* $field:ident: $Type:ty,)* }) => {
        $(#[$about])*
        pub(crate) struct $Name {
            $($(#[$doc])* pub $field: $Type,)*
        }

        impl Join for $Name {
            fn join(&self, other: &Self) -> Self {
                Self { $($field: self.$field.join(&other.$field),)* }
            }
        }
    };
}

joined_by_field! {
    /// The facts that each stage takes from its input, and changes where it must.
    #[derive(Clone, Default)]
    struct Facts {
        settings: PipelineSettings,
        places: Places,
        pace: Pace,
        /// The parallelism that was asked for by stages whose work is still deferred.
        demand: Option<Demand>,
        weighers: Weighers,
        warnings: Warnings,
        in_tags: InTags,
        classes: ClassFacts,
        values: ValueFacts,
        sharding: Option<Sharding>,
        /// Present while the elements are sorted by class: the most that one round of them has.
        sorted_by_class: Option<usize>,
        /// Present while the elements are batches, beside which bad samples are elements too.
        batch_size: Option<usize>,
        /// The most copies of one sample in a row that this rank gets from a `repeat_each`.
        adjacent_copies: usize,
        /// How many concatenations lie within each other.
        concat_depth: usize,
    }
}

joined_by_field! {
    /// How many stages of each kind there are so far.
    ///
    /// A stage's place among its kind keys its draws, so stages of other kinds can come and go
    /// without changing them.
    #[derive(Clone, Copy, Default)]
    struct Places {
        draws: u64,
        orders: u64,
        repeats: u64,
        nests: u64,
        joins: u64,
    }
}

/// What reading a stage's next element is like, from the least demanding to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    /// It needs no more than a bounded amount of work.
    #[default]
    Prompt,
    /// It may compute any number of values, or wait for other threads to.
    MayBlock,
    /// It reads a generator, which may be tied to its thread, or wait for the consumer's next step.
    OnCallersThread,
}

/// Which of the values' own facts their tags are known to repeat, so that they can be listed
/// without computing any value.
#[derive(Clone, Copy, Default)]
pub(crate) struct InTags {
    pub names: bool,
    /// Whether the tags' classes are the labels.
    pub labels: bool,
}

impl InTags {
    pub const ALL: Self = Self {
        names: true,
        labels: true,
    };
}

impl Join for InTags {
    fn join(&self, other: &Self) -> Self {
        Self {
            names: self.names && other.names,
            labels: self.labels && other.labels,
        }
    }
}

/// What is true of every value, as far as the stages that made them know.
#[derive(Clone, Copy, Default)]
pub(crate) struct ValueFacts {
    /// Whether they have been through `decode`, or never were encoded.
    pub are_decoded: bool,
}

impl Join for ValueFacts {
    fn join(&self, other: &Self) -> Self {
        Self {
            are_decoded: self.are_decoded && other.are_decoded,
        }
    }
}

// Counts and paces join as the greater of the two.
impl Join for u64 {
    fn join(&self, other: &Self) -> Self {
        *self.max(other)
    }
}

impl Join for usize {
    fn join(&self, other: &Self) -> Self {
        *self.max(other)
    }
}

impl Join for Pace {
    fn join(&self, other: &Self) -> Self {
        *self.max(other)
    }
}

impl Join for Warnings {
    fn join(&self, other: &Self) -> Self {
        self.and(other)
    }
}

/// What only one of the inputs has holds for both.
impl<T: Join> Join for Option<T> {
    fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Some(ours), Some(theirs)) => Some(ours.join(theirs)),
            (Some(only), None) | (None, Some(only)) => Some(only.clone()),
            (None, None) => None,
        }
    }
}
