//! Hands out ranges of a buffer.

use std::{collections::BTreeMap, ops::Range};

/// A first-fit allocator. It prefers low addresses, so that what is in use can be read back in one short copy.
#[derive(Default)]
pub(crate) struct FreeList {
    /// The end of each gap between ranges in use, by its start.
    gaps: BTreeMap<u32, u32>,
    end: u32,
    used: u32,
}

impl FreeList {
    /// Nothing is in use from here on.
    pub fn end(&self) -> u32 {
        self.end
    }

    /// The total length of the ranges in use.
    pub fn used(&self) -> u32 {
        self.used
    }

    /// Takes the first range of this length that is free, unless it would end past `limit`.
    pub fn take(&mut self, len: u32, limit: u32) -> Option<Range<u32>> {
        let start = match self.gaps.iter().find(|&(start, end)| end - start >= len) {
            Some((&start, &end)) => {
                self.gaps.remove(&start);
                self.gaps.extend((start + len < end).then_some((start + len, end)));
                start
            }
            None => {
                let end = self.end.checked_add(len).filter(|&end| end <= limit)?;
                std::mem::replace(&mut self.end, end)
            }
        };
        self.used += len;
        Some(start..start + len)
    }

    pub fn give_back(&mut self, range: Range<u32>) {
        self.used -= range.len() as u32;
        let before = self.gaps.range(..range.start).next_back();
        let start =
            before.filter(|(_, end)| **end == range.start).map_or(range.start, |gap| *gap.0);
        let end = self.gaps.remove(&range.end).unwrap_or(range.end);
        if end == self.end {
            self.gaps.remove(&start);
            self.end = start;
        } else {
            self.gaps.insert(start, end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_range_is_the_first_that_is_free() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut list, mut is_used, mut held) = (FreeList::default(), [false; 200], Vec::new());
        for _ in 0..5_000 {
            if random.bool() || held.is_empty() {
                let len = random.usize(1..20);
                let first = is_used.windows(len).position(|words| !words.contains(&true));
                let range = list.take(len as u32, 200);
                assert_eq!(range.as_ref().map(|range| range.start as usize), first);
                first.inspect(|&first| is_used[first..first + len].fill(true));
                held.extend(range);
            } else {
                let range = held.swap_remove(random.usize(..held.len()));
                is_used[range.start as usize..range.end as usize].fill(false);
                list.give_back(range);
            }
            let end = is_used.iter().rposition(|&is_used| is_used).map_or(0, |last| last + 1);
            let used = is_used.iter().filter(|&&is_used| is_used).count();
            assert_eq!((list.end() as usize, list.used() as usize), (end, used));
        }
    }
}
