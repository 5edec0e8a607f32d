//! Sets of the threads of one CTA.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

const WORDS: usize = ThreadSet::CAPACITY / 64;

/// Threads by their flat index in a CTA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ThreadSet([u64; WORDS]);

impl ThreadSet {
    /// The most threads that a GPU gives a CTA.
    pub const CAPACITY: usize = 1024;

    pub(super) fn span(threads: Range<usize>) -> Self {
        let below = |limit: usize, word: usize| ((1_u128 << limit.saturating_sub(word * 64).min(64)) - 1) as u64;
        Self(std::array::from_fn(|word| below(threads.end, word) & !below(threads.start, word)))
    }

    pub fn contains(&self, thread: usize) -> bool {
        self.0.get(thread / 64).is_some_and(|word| word >> (thread % 64) & 1 == 1)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = usize> + use<> {
        self.0.into_iter().enumerate().flat_map(|(index, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        })
    }

    /// The stretches of consecutive threads.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for thread in self.iter() {
            match runs.last_mut() {
                Some(run) if run.end == thread => run.end += 1,
                _ => runs.push(thread..thread + 1),
            }
        }
        runs
    }

    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }
}

/// Indices past [`ThreadSet::CAPACITY`] are left out.
impl FromIterator<usize> for ThreadSet {
    fn from_iter<I: IntoIterator<Item = usize>>(threads: I) -> Self {
        let mut set = Self::default();
        for thread in threads.into_iter().filter(|&thread| thread < Self::CAPACITY) {
            set.0[thread / 64] |= 1 << (thread % 64);
        }
        set
    }
}

impl BitAnd for ThreadSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for ThreadSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitOrAssign for ThreadSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Sub for ThreadSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

/// `0-15, 32-47`, with the middle of a long list left out.
impl fmt::Display for ThreadSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |run: &Range<usize>| match run.len() {
            1 => run.start.to_string(),
            _ => format!("{}-{}", run.start, run.end - 1),
        };
        let mut parts: Vec<_> = self.runs().iter().map(text).collect();
        if parts.len() > 4 {
            parts.splice(3..parts.len() - 1, ["...".to_owned()]);
        }
        f.write_str(&parts.join(", "))
    }
}
