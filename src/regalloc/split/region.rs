//! Chooses where in its graph a split bundle is in a register.
//!
//! Each round takes the register that looks best, and approximates a minimum cut between "in it" and
//! "in memory". Nodes start with a bias: what a register saves there, less the loads and stores that
//! links which cannot carry it force. Links are then taken from the most frequent down, and each
//! joins its two sides unless they pull opposite ways by more than cutting it costs.

const ROUNDS: usize = 3;
/// Links are ordered by the exponent and the first bit of their frequency.
const RANK_SHIFT: u32 = 22;
const RANKS: usize = 128;
const LOWEST_RANK: u32 = (1.0f32 / 128.0).to_bits() >> RANK_SHIFT;

/// Registers of one class, by their distance from its first.
pub type Mask = u64;

#[derive(Clone, Copy)]
pub struct Node {
    /// What being in a register here saves.
    pub gain: f32,
    /// The number of its register's bit.
    pub chosen: Option<u8>,
    pub busy: Mask,
}

#[derive(Clone, Copy, Default)]
pub struct Link {
    pub from: u32,
    pub to: u32,
    pub frequency: f32,
    /// Without one, it is an edge, on which a move is possible.
    pub is_stretch: bool,
    pub busy: Mask,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    sorted: Vec<Link>,
    /// For each node: its parent in the union-find forest, and, at a root, the bias of its set.
    sets: Vec<(u32, f32)>,
    /// The places in `links` of those that can carry the register.
    open_links: Vec<u32>,
}

impl Graph {
    /// `store_cost` is what storing at every definition costs, and so the most that any store can.
    pub fn assign(&mut self, members: Mask, store_cost: f32, prefer: impl Fn(Mask) -> Option<u8>) {
        let mut untried = members;
        for round in 0..ROUNDS {
            let Some(bit) = self.best_registers(untried, round).and_then(&prefer) else { return };
            if round == 0 {
                self.sort_links();
            }
            untried &= !(1 << bit);
            if !self.cut(bit, store_cost) {
                return;
            }
        }
    }

    fn sort_links(&mut self) {
        let rank = |link: &Link| {
            RANKS - 1 - ((link.frequency.to_bits() >> RANK_SHIFT).saturating_sub(LOWEST_RANK) as usize).min(RANKS - 1)
        };
        if self.links.len() < 16 {
            return self.links.sort_by_key(rank);
        }
        let mut starts = [0u32; RANKS];
        self.links.iter().for_each(|link| starts[rank(link)] += 1);
        starts.iter_mut().fold(0, |before, start| before + std::mem::replace(start, before));
        self.sorted.resize(self.links.len(), Link::default());
        for link in &self.links {
            let start = &mut starts[rank(link)];
            self.sorted[*start as usize] = *link;
            *start += 1;
        }
        std::mem::swap(&mut self.links, &mut self.sorted);
    }

    /// Gives the register to the nodes that gain by it, and returns whether there are any.
    fn cut(&mut self, bit: u8, store_cost: f32) -> bool {
        let (nodes, links) = (&mut self.nodes[..], &self.links[..]);
        self.sets.clear();
        self.sets.extend((0..).zip(&*nodes).map(|(index, node)| (index, node.gain)));
        self.open_links.resize(links.len() + 1, 0);
        let (sets, mut open) = (&mut self.sets[..], 0);
        // This loop has no branches, which would be mispredicted half of the time.
        for (index, link) in (0..).zip(links) {
            let (from, to) = (&nodes[link.from as usize], &nodes[link.to as usize]);
            let is_blocked = (from.busy | to.busy | link.busy) >> bit & 1 != 0;
            let are_in_memory = from.chosen.is_none() & to.chosen.is_none();
            let share = |holds: bool| [0.0, link.frequency][usize::from(holds)];
            sets[link.from as usize].1 -= 0.5 * lesser(share(is_blocked & are_in_memory), store_cost);
            sets[link.to as usize].1 -= share(is_blocked & (are_in_memory | link.is_stretch));
            self.open_links[open] = index;
            open += usize::from(!is_blocked);
        }
        for link in self.open_links[..open].iter().map(|&index| &links[index as usize]) {
            let (from, to) = (find(sets, link.from), find(sets, link.to));
            let (before, after) = (sets[from].1, sets[to].1);
            let cost = if before > 0.0 { 0.5 * lesser(link.frequency, store_cost) } else { link.frequency };
            if from == to {
            } else if ((before > 0.0) == (after > 0.0)) | (lesser(before.abs(), after.abs()) <= cost) {
                sets[from.max(to)].0 = from.min(to) as u32;
                sets[from.min(to)].1 = before + after;
            } else {
                sets[from].1 -= cost.copysign(before);
                sets[to].1 -= cost.copysign(after);
            }
        }
        let mut found = false;
        for (index, node) in nodes.iter_mut().enumerate() {
            // A parent comes before its children, and has its root's bias by now.
            sets[index].1 = sets[sets[index].0 as usize].1;
            if (node.busy >> bit & 1 == 0) & (sets[index].1 > 0.0) {
                (node.chosen, node.busy, found) = (Some(bit), Mask::MAX, true);
            }
        }
        found
    }

    /// The registers that are free where the remaining nodes gain most, and least in the way between them.
    fn best_registers(&self, candidates: Mask, round: usize) -> Option<Mask> {
        let mut losses = Losses::new(candidates);
        let (mut count, mut greatest, mut usable) = (0, 0.0f32, 0);
        for node in self.nodes.iter().filter(|node| node.gain > 0.0 && node.chosen.is_none()) {
            (count, greatest) = (count + 1, greatest.max(node.gain));
            usable |= candidates & !node.busy;
            losses.charge(node.busy, node.gain);
        }
        if usable == 0 || round > 0 && count < 2 {
            return None;
        }
        for link in &self.links {
            let is_wanted = self.nodes[link.from as usize].chosen.is_none();
            losses.charge(link.busy, [0.0, 0.5 * lesser(link.frequency, greatest)][usize::from(is_wanted)]);
        }
        let bits = || {
            std::iter::successors(Some(usable), |rest| Some(rest & (rest - 1)).filter(|&rest| rest != 0))
                .map(Mask::trailing_zeros)
        };
        let least = bits().fold(f32::INFINITY, |least, bit| lesser(least, losses.of(bit)));
        Some(bits().fold(0, |set, bit| set | Mask::from(losses.of(bit) <= least) << bit))
    }
}

/// `f32::min` spends instructions on NaNs, which do not occur.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn find(sets: &mut [(u32, f32)], mut node: u32) -> usize {
    loop {
        let root = sets[sets[node as usize].0 as usize].0;
        sets[node as usize].0 = root;
        if sets[root as usize].0 == root {
            return root as usize;
        }
        node = root;
    }
}

/// A sum for each register, kept four to a vector.
struct Losses {
    sums: [[f32; 4]; Mask::BITS as usize / 4],
    used: usize,
}

impl Losses {
    const BY_NIBBLE: [[f32; 4]; 16] = {
        let (mut table, mut index) = ([[0.0; 4]; 16], 0);
        while index < 64 {
            table[index / 4][index % 4] = ((index / 4) >> (index % 4) & 1) as f32;
            index += 1;
        }
        table
    };

    fn new(registers: Mask) -> Self {
        Self { sums: Default::default(), used: (Mask::BITS - registers.leading_zeros()).div_ceil(16) as usize }
    }

    #[inline(always)]
    fn charge(&mut self, mut registers: Mask, loss: f32) {
        for sixteen in &mut self.sums.as_chunks_mut::<4>().0[..self.used] {
            for four in sixteen {
                let factors = Self::BY_NIBBLE[registers as usize % 16];
                *four = std::array::from_fn(|lane| four[lane] + loss * factors[lane]);
                registers >>= 4;
            }
        }
    }

    fn of(&self, bit: u32) -> f32 {
        self.sums.as_flattened()[bit as usize]
    }
}
