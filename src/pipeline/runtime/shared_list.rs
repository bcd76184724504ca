//! A list that is cloned, extended and joined in constant time, so that a pipeline of n stages is
//! built in O(n).

use std::collections::HashSet;
use std::sync::Arc;

/// Clones share their items. Nothing here recurses, so a list of any length fits any thread's
/// stack.
pub(crate) struct SharedList<T>(Option<Arc<ListNode<T>>>);

/// The items of `first`, those of `second`, and then `last`.
struct ListNode<T> {
    first: SharedList<T>,
    second: SharedList<T>,
    last: Option<T>,
}

impl<T> SharedList<T> {
    pub fn of(item: T) -> Self {
        let mut list = Self::default();
        list.push(item);
        list
    }

    pub fn push(&mut self, item: T) {
        let node = ListNode {
            first: std::mem::take(self),
            second: Self::default(),
            last: Some(item),
        };
        self.0 = Some(Arc::new(node));
    }

    /// These items, and then those of `other`.
    pub fn and(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (_, None) => self.clone(),
            (None, _) => other.clone(),
            _ => Self(Some(Arc::new(ListNode {
                first: self.clone(),
                second: other.clone(),
                last: None,
            }))),
        }
    }

    /// The items in order. One that both sides of a join share comes once.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        let mut visited = HashSet::new();
        self.walk(move |node| visited.insert(std::ptr::from_ref(node)))
    }

    /// As [`iter`](Self::iter), with each item as often as it was joined.
    pub fn iter_with_repeats(&self) -> impl Iterator<Item = &T> {
        self.walk(|_| true)
    }

    /// Goes through the nodes depth first, and into those for which `enter` returns true.
    fn walk(&self, mut enter: impl FnMut(&ListNode<T>) -> bool) -> impl Iterator<Item = &T> {
        enum Visit<'a, T> {
            Enter(&'a ListNode<T>),
            Give(&'a T),
        }
        let mut visits: Vec<_> = self.0.as_deref().map(Visit::Enter).into_iter().collect();
        std::iter::from_fn(move || {
            loop {
                let node = match visits.pop()? {
                    Visit::Give(item) => return Some(item),
                    Visit::Enter(node) => node,
                };
                if enter(node) {
                    // They are pushed in reverse, since the last is taken first.
                    visits.extend(node.last.as_ref().map(Visit::Give));
                    visits.extend(node.second.0.as_deref().map(Visit::Enter));
                    visits.extend(node.first.0.as_deref().map(Visit::Enter));
                }
            }
        })
    }
}

impl<T> Default for SharedList<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for SharedList<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Drop for SharedList<T> {
    fn drop(&mut self) {
        // Each node is emptied before it is dropped, or dropping would recurse.
        let mut unshared: Vec<_> = self
            .0
            .take()
            .and_then(Arc::into_inner)
            .into_iter()
            .collect();
        while let Some(mut node) = unshared.pop() {
            unshared.extend(node.first.0.take().and_then(Arc::into_inner));
            unshared.extend(node.second.0.take().and_then(Arc::into_inner));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_both_sides_share_comes_once() {
        let shared = SharedList::of(1);
        let mut longer = shared.clone();
        longer.push(2);
        let mut joined = longer.and(&shared).and(&SharedList::of(3));
        joined.push(4);
        assert!(joined.iter().eq(&[1, 2, 3, 4]));
        assert!(joined.iter_with_repeats().eq(&[1, 2, 1, 3, 4]));
    }

    #[test]
    fn a_long_list_is_walked_and_dropped() {
        let list = (0..200_000).fold(SharedList::default(), |list, item| {
            SharedList::of(item).and(&list)
        });
        assert!(list.iter().copied().eq((0..200_000).rev()));
    }
}
