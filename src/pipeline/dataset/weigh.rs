//! How many bytes an element holds, for the memory budget and the caches' limits.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use super::{Dataset, Request};

/// The bytes that a value owns, beyond its own `size_of`.
pub(super) type Weigh<T> = Arc<dyn Fn(&T) -> usize + Send + Sync>;

/// A [`Weigh`] for each type that a pipeline has met, so that a later stage whose elements have
/// that type again, such as `unbatch` or a map from samples to samples, can weigh them too.
#[derive(Clone, Default)]
pub(super) struct Scales(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

static COMMON: LazyLock<Scales> = LazyLock::new(|| {
    let mut scales = Scales::default();
    scales.learn::<String>(Arc::new(|text| text.capacity()));
    macro_rules! learn_vectors {
        ($($item:ty),*) => { $(scales.learn::<Vec<$item>>(Arc::new(|items| items.capacity() * size_of::<$item>()));)* };
    }
    learn_vectors!(u8, i8, u16, i16, u32, i32, u64, i64, usize, f32, f64);
    scales
});

impl Scales {
    fn learn<T: 'static>(&mut self, weigh: Weigh<T>) {
        self.0.insert(TypeId::of::<T>(), Arc::new(weigh));
    }

    pub fn get<T: 'static>(&self) -> Weigh<T> {
        let known = self.0.get(&TypeId::of::<T>()).or_else(|| COMMON.0.get(&TypeId::of::<T>()));
        known.and_then(|weigh| weigh.downcast_ref().cloned()).unwrap_or(Arc::new(|_: &T| 0))
    }

    pub fn or(&self, other: &Self) -> Self {
        Self(other.0.clone().into_iter().chain(self.0.clone()).collect())
    }
}

/// The [`Weigh`] of the datasets that a closure makes, which is not known until it has made one.
pub(super) struct InnerScale<U>(Arc<OnceLock<Weigh<U>>>);

impl<U> InnerScale<U> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn watching<T, F: Fn(T) -> Dataset<U>>(&self, make: F) -> impl Fn(T) -> Dataset<U> + use<T, U, F> {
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
    pub fn weigh_with(&self, heap_bytes: impl Fn(&T) -> usize + Send + Sync + 'static) -> Self {
        // The closure may look at an image, which one that is only in a GPU's memory does not allow.
        self.asking(Request::on_host).weighed_by(heap_bytes)
    }

    /// As [`weigh_with`](Self::weigh_with), for a function that takes a value in any of its forms.
    pub(crate) fn weighed_by(&self, heap_bytes: impl Fn(&T) -> usize + Send + Sync + 'static) -> Self {
        let weigh: Weigh<T> = Arc::new(heap_bytes);
        Self { weigh: weigh.clone(), ..self.configured(|outline| outline.scales.learn(weigh)) }
    }

    pub(super) fn weigh_also_with(&self, inner: InnerScale<T>) -> Self {
        let outer = self.weigh.clone();
        self.weighed_by(move |value| outer(value).max(inner.0.get().map_or(0, |inner| inner(value))))
    }

    pub(crate) fn weight_of(&self, value: &T) -> usize {
        size_of::<T>().saturating_add((self.weigh)(value))
    }
}
