//! Sorting for code that runs once, as a character is loaded.
//!
//! Each call of the standard library's sort is compiled anew, into several kilobytes. These share one, which sorts indices, and then move
//! the elements into that order. That takes a tenth off the module that a web page downloads. It allocates, so it is not for a frame.

use std::cmp::Ordering;

/// Both are stable.
pub(crate) trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (first, second) in sorting_swaps(self.len(), &|a, b| compare(&self[a], &self[b])).into_iter().enumerate() {
            self.swap(first, second);
        }
    }
}

/// For each place in turn, the place to swap it with.
fn sorting_swaps(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    let (mut place_of, mut element_at) = (order.clone(), order.clone());
    order.sort_by(|&a, &b| compare(a, b));
    for place in 0..count {
        let (source, displaced) = (place_of[order[place]], element_at[place]);
        element_at[source] = displaced;
        place_of[displaced] = source;
        order[place] = source;
    }
    order
}

#[cfg(test)]
mod tests {
    use super::Order;

    #[test]
    fn it_gives_the_order_of_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..200 {
            let mut ours = Vec::from_iter((0..count).map(|index| (random.u8(..20), index)));
            let mut standard = ours.clone();
            ours.order_by_key(|&(key, _)| key);
            standard.sort_by_key(|&(key, _)| key);
            assert_eq!(ours, standard);
        }
    }
}
