//! Easing a tree's parameters, in a few pieces that the GPU can follow alone.
//!
//! The GPU knows leaves and not trees. So an ease is cut into *pieces*, in each of which every leaf's weight goes from
//! one value to another along one cubic, and every clock keeps one rate. The CPU is needed only where a piece ends.
//!
//! A piece starts as all that is left of the soonest ease. It is cut back to where a leaf first gains or loses its
//! share or the lead, found by bisection. It is then halved until no group's cycle changes much within it, and a cubic
//! fits the shares. Shares are linear in a parameter between two children, so a cubic usually fits at once and exactly.
//! All this depends on the eases alone, and not on how time is cut into steps.

use std::ops::Range;

use crate::playback::Parameter;
use crate::playback::fade::Ramp;
use crate::playback::leaf::piece::Piece;
use crate::playback::tree::compiled::{CompiledTree, MAX_CLIPS};

/// The most that a weight may be from the tree's own share, where a piece is checked.
const TOLERANCE: f32 = 1.0 / 512.0;
/// The most that a group's cycle may change by in one piece, as a ratio.
const MOST_CHANGE_OF_CYCLE: f64 = 1.125;
/// No piece is cut to less than this part of the shortest ease.
const GRAINS: u64 = 4096;

/// The parameters that an instance is easing.
#[derive(Clone, Debug, Default)]
pub(super) struct Eases {
    all: Vec<Ease>,
    pub piece: Option<Piece>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ease {
    pub parameter: Parameter,
    /// The parameter's index in the tree, unless it is unused. Only those with one shape the pieces.
    pub index: Option<usize>,
    pub ramp: Ramp,
}

/// Every leaf's share at one instant.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    pub of: [f32; MAX_CLIPS],
    /// A bit for each leaf that has one.
    present: u64,
}

/// What stays the same through a piece: which leaves have a share, and which lead.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    present: u64,
    /// The leaf that leads the whole tree, and a bit for each that leads a group.
    leader: Option<usize>,
    group_leaders: u64,
}

impl Eases {
    pub fn clear(&mut self) {
        self.all.clear();
        self.piece = None;
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.all.clone_from(&other.all);
        self.piece = other.piece;
    }

    pub fn delay(&mut self, by: u64) {
        for ease in &mut self.all {
            ease.ramp.start += by;
        }
        if let Some(piece) = &mut self.piece {
            piece.start += by;
        }
    }

    /// A parameter's value. `targets` has those that the parameters are at or are heading for.
    pub fn value(&self, targets: &[f32], index: usize, now: u64) -> f64 {
        let ease = self.all.iter().find(|ease| ease.index == Some(index));
        ease.map_or(targets[index].into(), |ease| ease.ramp.precisely_at(now))
    }

    pub fn ramp_of(&self, parameter: Parameter) -> Option<&Ramp> {
        self.all.iter().find(|ease| ease.parameter == parameter).map(|ease| &ease.ramp)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Ease> {
        self.all.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// When the first of them ends.
    pub fn next_end(&self) -> Option<u64> {
        self.all.iter().map(|ease| ease.ramp.end()).min()
    }

    /// Starts an ease in place of any that its parameter has.
    pub fn start(&mut self, ease: Ease) {
        self.all.retain(|other| other.parameter != ease.parameter);
        if ease.ramp.from != ease.ramp.to {
            self.all.push(ease);
        }
    }

    pub fn drop_finished(&mut self, now: u64) {
        self.all.retain(|ease| ease.ramp.end() > now);
    }

    /// Carries the eases over to a motion with these parameters, which has no piece yet.
    pub fn set_tree(&mut self, handles: &[Parameter]) {
        self.piece = None;
        for ease in &mut self.all {
            ease.index = handles.iter().position(|&handle| handle == ease.parameter);
        }
    }

    /// Starts the next piece, and gives the shares at its ends. There is none once the tree's eases are over.
    pub fn next_piece(&mut self, tree: &CompiledTree, targets: &[f32], now: u64) -> Option<[Shares; 2]> {
        self.piece = None;
        self.drop_finished(now);
        let ramps = || self.all.iter().filter(|ease| ease.index.is_some()).map(|ease| &ease.ramp);
        // The piece can last no longer than the ease that ends first.
        let latest = ramps().map(Ramp::end).min()?;
        let shortest = ramps().map(|ramp| ramp.duration).min()?;
        let planner = Planner { eases: self, tree, targets, now, grain: shortest.div_ceil(GRAINS) };
        let (piece, ends) = planner.plan(latest);
        self.piece = Some(piece);
        Some(ends)
    }
}

struct Planner<'a> {
    eases: &'a Eases,
    tree: &'a CompiledTree,
    targets: &'a [f32],
    now: u64,
    /// The shortest piece, unless the ease ends sooner.
    grain: u64,
}

impl Planner<'_> {
    fn plan(&self, latest: u64) -> (Piece, [Shares; 2]) {
        let soonest = latest.min(self.now + self.grain);
        // At a child's own point, only a moment later shows which way the parameter is going.
        let (at_start, inside) = (self.shares(self.now), self.shares(soonest));
        let first = if at_start.present & !inside.present == 0 { at_start } else { inside };
        let mut end = self.end_of_cell(self.cell(&inside), soonest, latest);
        loop {
            let is_shortest = end <= soonest;
            if is_shortest || self.has_steady_cycle(end) {
                let ends = [first, self.shares(end)];
                let piece = Piece { start: self.now, duration: end - self.now, controls: Piece::STRAIGHT };
                let stays_inside = ends[1].present & !inside.present == 0;
                match self.fit(piece, &ends).filter(|_| stays_inside) {
                    Some(fitted) => return (fitted, ends),
                    None if is_shortest => return (piece, ends),
                    None => {}
                }
            }
            end = self.now.midpoint(end).max(soonest);
        }
    }

    fn shares(&self, instant: u64) -> Shares {
        let mut shares = Shares { of: [0.0; MAX_CLIPS], present: 0 };
        self.tree.shares(
            |index| self.eases.value(self.targets, index, instant),
            |leaf, share| {
                shares.of[leaf] = share as f32;
                shares.present |= 1 << leaf;
            },
        );
        shares
    }

    fn cell(&self, shares: &Shares) -> Cell {
        // The first of the heaviest leads, and a plain leaf counts before any other.
        let is_plain = |leaf: usize| !self.tree.leaves[leaf].additive && self.tree.leaves[leaf].mask.is_none();
        let rank = |leaf: &usize| (is_plain(*leaf), shares.of[*leaf].to_bits());
        let leader_of = |leaves: Range<usize>| leaves.rev().max_by_key(rank);
        let group_leaders = self.tree.groups.iter().filter_map(|group| leader_of(group.leaves.clone()));
        Cell {
            present: shares.present,
            leader: leader_of(0..self.tree.leaves.len()),
            group_leaders: group_leaders.fold(0, |bits, leaf| bits | 1 << leaf),
        }
    }

    /// How long the tree stays in the cell that it is in at `inside`, to within a grain.
    fn end_of_cell(&self, cell: Cell, mut inside: u64, latest: u64) -> u64 {
        let is_inside = |instant| self.cell(&self.shares(instant)) == cell;
        let mut outside = latest.saturating_sub(self.grain).max(inside);
        if is_inside(outside) {
            return if self.shares(latest).present & !cell.present == 0 { latest } else { outside };
        }
        while outside - inside > self.grain {
            let middle = inside.midpoint(outside);
            if is_inside(middle) {
                inside = middle;
            } else {
                outside = middle;
            }
        }
        inside
    }

    fn has_steady_cycle(&self, end: u64) -> bool {
        self.tree.groups.iter().all(|group| {
            let cycle = |instant| self.tree.cycle(group, move |index| self.eases.value(self.targets, index, instant));
            let (first, last) = (cycle(self.now), cycle(end));
            first.max(last) <= MOST_CHANGE_OF_CYCLE * first.min(last)
        })
    }

    /// The piece with a curve that passes through the most changed leaf's shares at each third, if all then fit.
    fn fit(&self, piece: Piece, [first, last]: &[Shares; 2]) -> Option<Piece> {
        let leaves = 0..self.tree.leaves.len();
        let change = |leaf: usize| last.of[leaf] - first.of[leaf];
        let sixths = [1, 2, 4, 5].map(|sixth| {
            let instant = piece.start + (u128::from(piece.duration) * sixth / 6) as u64;
            (instant, self.shares(instant))
        });
        let most_changed = leaves.clone().max_by(|&a, &b| change(a).abs().total_cmp(&change(b).abs()))?;
        let mut piece = piece;
        if change(most_changed).abs() > TOLERANCE {
            let progress = |shares: &Shares| (shares.of[most_changed] - first.of[most_changed]) / change(most_changed);
            // The curve is (12a + 6b + 1) / 27 at one third, and (6a + 12b + 8) / 27 at two.
            let (early, late) = (27.0 * progress(&sixths[1].1) - 1.0, 27.0 * progress(&sixths[2].1) - 8.0);
            piece.controls = [2.0 * early - late, 2.0 * late - early].map(|sum| (sum / 18.0).clamp(0.0, 1.0));
        }
        let fits = |(instant, shares): &(u64, Shares)| {
            let progress = piece.parts(*instant)[1] as f32;
            leaves.clone().all(|leaf| (first.of[leaf] + progress * change(leaf) - shares.of[leaf]).abs() <= TOLERANCE)
        };
        sixths.iter().all(fits).then_some(piece)
    }
}
