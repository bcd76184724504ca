//! How many bytes an element holds, for the memory budget and the caches' limits.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use super::Dataset;
use super::outline::Join;

/// Gives the bytes that a value owns, beyond its own `size_of`.
pub(super) type Weigh<T> = Arc<dyn Fn(&T) -> usize + Send + Sync>;

/// A [`Weigh`] for each type that a pipeline has met.
///
/// With it a later stage whose elements have that type again, such as `unbatch` or a map from
/// samples to samples, can weigh them too. It is read only while the pipeline is built.
#[derive(Clone, Default)]
pub(crate) struct Weighers(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

/// Those for strings and vectors of numbers, which every pipeline has.
static COMMON: LazyLock<Weighers> = LazyLock::new(|| {
    let mut weighers = Weighers::default();
    weighers.learn::<String>(Arc::new(|text| text.capacity()));
    macro_rules! learn_vectors {
        ($($item:ty),*) => {
            $(weighers.learn::<Vec<$item>>(Arc::new(|items| items.capacity() * size_of::<$item>()));)*
        };
    }
    learn_vectors!(u8, i8, u16, i16, u32, i32, u64, i64, usize, f32, f64);
    weighers
});

impl Weighers {
    fn learn<T: 'static>(&mut self, weigh: Weigh<T>) {
        self.0.insert(TypeId::of::<T>(), Arc::new(weigh));
    }

    /// A type that the pipeline has not met is taken to own nothing.
    pub(super) fn get<T: 'static>(&self) -> Weigh<T> {
        self.find()
            .or_else(|| COMMON.find())
            .unwrap_or_else(|| Arc::new(|_| 0))
    }

    fn find<T: 'static>(&self) -> Option<Weigh<T>> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref().cloned()
    }
}

/// The first input's holds for a type that both have met.
impl Join for Weighers {
    fn join(&self, other: &Self) -> Self {
        let mut both = other.0.clone();
        both.extend(self.0.clone());
        Self(both)
    }
}

/// The [`Weigh`] of the datasets that a closure makes, which is not known until it has made one.
pub(super) struct InnerWeigh<U>(Arc<OnceLock<Weigh<U>>>);

impl<U> InnerWeigh<U> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Wraps the closure, so that this learns from the first dataset that it makes.
    pub fn watching<T, F: Fn(T) -> Dataset<U>>(
        &self,
        make: F,
    ) -> impl Fn(T) -> Dataset<U> + use<T, U, F> {
        let seen = self.0.clone();
        move |value| {
            let inner = make(value);
            seen.get_or_init(|| inner.weigh.clone());
            inner
        }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Says how many bytes an element owns on the heap, for the memory budget and cache limits.
    ///
    /// feedline knows this for strings, vectors of numbers, and the types that its own stages or
    /// earlier calls of this method have met. Other elements count as their `size_of`.
    ///
    /// The function may look at the whole element. So after `decode` it has every image decoded in
    /// full, as a `map` does.
    pub fn weigh_with(&self, heap_bytes: impl Fn(&T) -> usize + Send + Sync + 'static) -> Self {
        Self {
            offer: None,
            concatenation: None,
            ..self.weighed_by(heap_bytes)
        }
    }

    /// As [`weigh_with`](Self::weigh_with), for a function that also takes unfinished values.
    pub(crate) fn weighed_by(
        &self,
        heap_bytes: impl Fn(&T) -> usize + Send + Sync + 'static,
    ) -> Self {
        let weigh: Weigh<T> = Arc::new(heap_bytes);
        Self {
            weigh: weigh.clone(),
            ..self.configured(|outline| outline.facts.weighers.learn(weigh))
        }
    }

    pub(super) fn weigh_also_with(&self, inner: InnerWeigh<T>) -> Self {
        let outer = self.weigh.clone();
        self.weighed_by(move |value| {
            let by_inner = inner.0.get().map_or(0, |weigh| weigh(value));
            by_inner.max(outer(value))
        })
    }

    pub(crate) fn weight_of(&self, value: &T) -> usize {
        size_of::<T>().saturating_add((self.weigh)(value))
    }
}
