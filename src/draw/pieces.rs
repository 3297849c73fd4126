//! Cuts what one camera sees of a swarm into pieces, each with its own place among all that is transparent.
//!
//! An instance that overlaps no other is one piece. Instances that overlap form a cluster, whose particles are sorted
//! together. A deep cluster is cut into slices by depth, so that a pane of glass can stand in a row of smoking chimneys.

use std::ops::{Range, RangeInclusive};

use bevy::{
    math::{
        FloatOrd,
        bounding::{Aabb3d, BoundingVolume, IntersectsVolume},
    },
    prelude::*,
};
use smallvec::SmallVec;

use crate::simulation::swarm::view::DrawnInstance;

/// The pieces of a swarm may have room for this many times its slots, and this many more. Beyond that their upper
/// bounds are too loose to be of use, and the whole swarm is cut into even slices.
const MOST_EXCESS: (u64, u64) = (4, 1 << 18);
/// The numbers of those slices that are tried, one after another.
const EVEN_SLICES: [f32; 3] = [64.0, 16.0, 4.0];

/// How the particles of one swarm must be ordered in a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ordering {
    /// Each instance has a place, and its particles may come in any order, as when they are added.
    ByInstance,
    ByParticle,
    /// They write depth, and are drawn before all that is transparent.
    Solid,
    /// Each instance has a place, and its particles come in the order of their births, as a ribbon joins them.
    Strands,
}

/// Some particles of a swarm that are drawn together.
#[derive(Clone)]
pub(super) struct Piece {
    /// Its depth and its bias. Pieces with lower keys are drawn first.
    pub key: f32,
    /// The lowest order among its instances, which settles ties.
    pub order: u64,
    /// Its places in the swarm's draw list or, if there is none, the swarm's slots.
    pub range: Range<u32>,
    /// A box around all that it draws, unless that is not known.
    pub bounds: Option<Aabb3d>,
    /// Particles that are nearer than this depth go into the next slice of the cluster.
    pub cut: f32,
}

/// The pieces that the particles of one instance go into.
pub(super) struct Assignment {
    pub instance: u32,
    pub pieces: RangeInclusive<u32>,
}

#[derive(Default)]
pub(super) struct SwarmPieces {
    pub pieces: SmallVec<[Piece; 1]>,
    /// It is empty if there is one piece, with all instances in it.
    pub assignments: Vec<Assignment>,
    /// Its pieces are sorted by age, and each has an empty place before and after it.
    pub has_strands: bool,
}

/// An instance with its depths in one view. Depth grows towards the viewer.
#[derive(Clone, Copy)]
struct Member<'a> {
    instance: &'a DrawnInstance,
    depth: f32,
    /// Half the depth that its particles span.
    reach: f32,
}

impl<'a> Member<'a> {
    fn new(instance: &'a DrawnInstance, back: Vec3A) -> Self {
        Self {
            instance,
            depth: instance.core.center().dot(back),
            reach: instance.core.half_size().dot(back.abs()),
        }
    }

    fn piece(&self) -> Piece {
        let DrawnInstance { order, sort_bias, bounds, is_certain, .. } = *self.instance;
        Piece {
            key: self.depth + sort_bias,
            order,
            range: 0..0,
            bounds: is_certain.then_some(bounds),
            cut: f32::MAX,
        }
    }
}

impl Piece {
    /// Makes room for the particles of an instance. The range starts at 0 until the pieces are laid end to end.
    fn include(&mut self, instance: &DrawnInstance, slots: u32) {
        self.range.end = self.range.end.saturating_add(instance.most_alive).min(slots);
        self.order = self.order.min(instance.order);
        self.bounds = self
            .bounds
            .filter(|_| instance.is_certain)
            .map(|bounds| bounds.merge(&instance.bounds));
    }
}

/// Instances with one sort bias that overlap, directly or through others.
struct Cluster<'a> {
    bounds: Aabb3d,
    far: f32,
    near: f32,
    sort_bias: f32,
    members: SmallVec<[Member<'a>; 1]>,
}

impl Cluster<'_> {
    fn overlaps(&self, other: &Self) -> bool {
        self.far <= other.near && other.far <= self.near && self.bounds.intersects(&other.bounds)
    }

    fn absorb(&mut self, mut other: Self) {
        self.bounds = self.bounds.merge(&other.bounds);
        (self.far, self.near) = (self.far.min(other.far), self.near.max(other.near));
        if other.members.len() > self.members.len() {
            std::mem::swap(&mut self.members, &mut other.members);
        }
        self.members.append(&mut other.members);
    }
}

/// Finds the clusters by sweeping along the axis on which the instances are spread widest.
fn clusters_of(mut members: Vec<Member>, axis: usize) -> Vec<Cluster> {
    members.sort_by_key(|Member { instance, .. }| {
        (FloatOrd(instance.sort_bias), FloatOrd(instance.bounds.min[axis]))
    });
    let (mut done, mut open) = (Vec::with_capacity(members.len()), Vec::<Cluster>::new());
    for member @ Member { instance, depth, reach } in members {
        let DrawnInstance { bounds, sort_bias, .. } = *instance;
        let mut cluster = Cluster {
            bounds,
            far: depth - reach,
            near: depth + reach,
            sort_bias,
            members: [member].into(),
        };
        let is_passed = |other: &mut Cluster| {
            other.sort_bias != sort_bias || other.bounds.max[axis] < bounds.min[axis]
        };
        done.extend(open.extract_if(.., is_passed));
        while let Some(index) = open.iter().position(|other| other.overlaps(&cluster)) {
            cluster.absorb(open.swap_remove(index));
        }
        open.push(cluster);
    }
    done.extend(open);
    done
}

impl SwarmPieces {
    /// `seen` are the instances in view, and `back` points towards the viewer.
    pub fn new(
        seen: &[&DrawnInstance],
        sees_all: bool,
        slots: u32,
        ordering: Ordering,
        back: Vec3A,
    ) -> Self {
        let mut cut = Self::default();
        if ordering == Ordering::Strands {
            seen.iter().for_each(|own| cut.add_slices(&mut [Member::new(own, back)], 0.0, slots));
            return Self { has_strands: true, ..cut };
        }
        let is_one_piece = seen.len() == 1
            || ordering == Ordering::Solid
            || (ordering == Ordering::ByInstance && are_level(seen, back));
        if is_one_piece {
            return Self::one(seen, sees_all, slots, back);
        }
        cut.pieces.reserve(seen.len());
        cut.assignments.reserve(seen.len());
        let members = || seen.iter().map(|instance| Member::new(instance, back));
        if ordering == Ordering::ByInstance {
            members().for_each(|member| cut.add_slices(&mut [member], 0.0, slots));
        } else {
            let axis = span_of(seen).half_size().max_position();
            for mut cluster in clusters_of(members().collect(), axis) {
                cut.add_slices(&mut cluster.members, 0.0, slots);
            }
        }
        let is_tight =
            |cut: &Self| cut.places() <= MOST_EXCESS.0 * u64::from(slots) + MOST_EXCESS.1;
        let even = EVEN_SLICES.into_iter().map(|slices| {
            let mut cut = Self::default();
            let depth = 2.0 * span_of(seen).half_size().dot(back.abs());
            cut.add_slices(&mut members().collect::<Vec<_>>(), depth / slices, slots);
            cut
        });
        let cut =
            std::iter::once(cut).chain(even).find(is_tight).filter(|cut| cut.pieces.len() > 1);
        cut.unwrap_or_else(|| Self::one(seen, sees_all, slots, back))
    }

    /// The places that its pieces take in a list.
    pub fn places(&self) -> u64 {
        self.pieces
            .iter()
            .map(|piece| piece.range.len() as u64 + 2 * u64::from(self.has_strands))
            .sum()
    }

    /// One piece with the instances in view.
    pub fn one(seen: &[&DrawnInstance], sees_all: bool, slots: u32, back: Vec3A) -> Self {
        let mut cut = Self::whole(seen, slots, back);
        if !sees_all {
            cut.pieces[0].range.end = most_alive_in(seen, slots);
            cut.assignments
                .extend(seen.iter().map(|own| Assignment { instance: own.index, pieces: 0..=0 }));
        }
        cut
    }

    /// One piece with all of a swarm's slots in it, at the place of the instances in view.
    pub fn whole(seen: &[&DrawnInstance], slots: u32, back: Vec3A) -> Self {
        let mut piece = Member::new(seen[0], back).piece();
        seen.iter().for_each(|instance| piece.include(instance, slots));
        let depths = seen.iter().map(|instance| Member::new(instance, back).depth);
        let (far, near) =
            depths.fold((f32::MAX, f32::MIN), |(far, near), own| (far.min(own), near.max(own)));
        piece.key = far.midpoint(near) + seen[0].sort_bias;
        piece.range = 0..slots;
        Self { pieces: [piece].into(), ..default() }
    }

    /// Adds the slices of a cluster. Instances share one if their depths differ by less than half the size of each, or
    /// by less than `least_spacing`.
    fn add_slices(&mut self, members: &mut [Member], least_spacing: f32, slots: u32) {
        members.sort_by(|one, other| one.depth.total_cmp(&other.depth));

        let first = self.pieces.len();
        let mut rest = &*members;
        while let Some(farthest) = rest.first() {
            let mut reach = farthest.reach;
            let shares_slice = |member: &&Member| {
                reach = reach.min(member.reach);
                member.depth <= farthest.depth + reach.max(least_spacing)
            };
            let (slice, nearer) =
                rest.split_at(1 + rest[1..].iter().take_while(shares_slice).count());
            let nearest = slice[slice.len() - 1].depth;
            let mut piece = farthest.piece();
            piece.key += 0.5 * (nearest - farthest.depth);
            piece.cut = nearer.first().map_or(f32::MAX, |next| nearest.midpoint(next.depth));
            self.pieces.push(piece);
            rest = nearer;
        }
        let slices = &mut self.pieces[first..];
        for &Member { instance, depth, reach } in &*members {
            let slice_at = |depth: f32| {
                slices.partition_point(|slice| slice.cut < depth).min(slices.len() - 1)
            };
            let (far, near) = (slice_at(depth - reach), slice_at(depth + reach));
            slices[far..=near].iter_mut().for_each(|slice| slice.include(instance, slots));
            let pieces = (first + far) as u32..=(first + near) as u32;
            self.assignments.push(Assignment { instance: instance.index, pieces });
        }
    }

    /// Lays the pieces end to end in a draw list from `first` on, in the order in which they are drawn. Returns the
    /// end.
    pub fn place_from(&mut self, first: u32) -> u32 {
        let mut pieces: SmallVec<[_; 8]> = self.pieces.iter_mut().collect();
        pieces.sort_by_key(|piece| (FloatOrd(piece.key), piece.order));
        let gap = u32::from(self.has_strands);
        pieces.into_iter().fold(first + gap, |first, piece| {
            piece.range = first..first + piece.range.len() as u32;
            piece.range.end + gap
        })
    }

    /// The index of the piece that a particle of an assignment goes into.
    pub fn piece_at(&self, pieces: &RangeInclusive<u32>, depth: f32) -> usize {
        let (first, last) = (*pieces.start() as usize, *pieces.end() as usize);
        first + self.pieces[first..last].partition_point(|piece| piece.cut < depth)
    }
}

/// No more particles than this are alive in some instances of a swarm with this many slots in use.
pub(super) fn most_alive_in(instances: &[&DrawnInstance], slots: u32) -> u32 {
    instances.iter().fold(0, |sum: u32, own| sum.saturating_add(own.most_alive)).min(slots)
}

/// Whether instances have one bias, and depths that differ by less than a quarter of the size of each, as in a flat scene.
fn are_level(instances: &[&DrawnInstance], back: Vec3A) -> bool {
    let (mut far, mut near, mut reach) = (f32::MAX, f32::MIN, f32::MAX);
    instances.iter().map(|instance| Member::new(instance, back)).all(|member| {
        (far, near, reach) =
            (far.min(member.depth), near.max(member.depth), reach.min(member.reach));
        near - far <= 0.5 * reach && member.instance.sort_bias == instances[0].sort_bias
    })
}

fn span_of(instances: &[&DrawnInstance]) -> Aabb3d {
    instances.iter().fold(instances[0].core, |span, instance| span.merge(&instance.core))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::emit::instances::Owner;

    fn instance(index: u32, bounds: Aabb3d) -> DrawnInstance {
        DrawnInstance {
            index,
            owner: Owner::Crowd,
            order: index.into(),
            most_alive: 8,
            sort_bias: 0.0,
            position: bounds.center(),
            core: bounds,
            bounds,
            is_certain: true,
        }
    }

    #[test]
    fn additive_instances_share_a_place_only_while_each_holds_the_middles_of_all() {
        let keys = |depth: f32, radius: f32, sort_bias: f32| {
            let first = instance(0, Aabb3d::new(Vec3::ZERO, Vec3::ONE));
            let bounds = Aabb3d::new(Vec3::new(50.0, 0.0, depth), Vec3::splat(radius));
            let second = DrawnInstance { sort_bias, ..instance(1, bounds) };
            let cut =
                SwarmPieces::new(&[&first, &second], true, 16, Ordering::ByInstance, Vec3A::Z);
            cut.pieces.iter().map(|piece| piece.key).collect::<Vec<_>>()
        };
        assert_eq!(keys(0.0, 0.0, 0.0), [0.0]);
        assert_eq!(keys(0.5, 1.0, 0.0), [0.25]);
        assert_eq!(keys(0.75, 1.0, 0.0), [0.0, 0.75]);
        assert_eq!(keys(0.5, 0.25, 0.0), [0.0, 0.5]);
        assert_eq!(keys(0.0, 1.0, 0.125), [0.0, 0.125]);
    }

    #[test]
    fn particles_that_can_meet_are_in_order_and_each_piece_is_near_its_own() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut vector = || Vec3A::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0;
        for round in 0..100 {
            let back = vector().normalize();
            let instances: Vec<_> = (0..30)
                .map(|index| {
                    let bounds = Aabb3d::new(vector() * (2 + round / 10) as f32, vector().abs());
                    instance(index, bounds)
                })
                .collect();
            let seen: Vec<_> = instances.iter().collect();
            let cut = SwarmPieces::new(&seen, false, 240, Ordering::ByParticle, back);
            // The instance, the depth and the piece of each particle.
            let mut particles = Vec::new();
            for Assignment { instance, pieces } in &cut.assignments {
                let core = instances[*instance as usize].core;
                let depths =
                    [(); 8].map(|()| (core.center() + core.half_size() * vector()).dot(back));
                particles.extend(depths.map(|depth| (core, depth, cut.piece_at(pieces, depth))));
            }
            assert_eq!(particles.len(), 240);
            for (index, piece) in cut.pieces.iter().enumerate() {
                assert!(particles.iter().filter(|own| own.2 == index).count() <= piece.range.len());
            }
            for &(core, depth, piece) in &particles {
                let key = cut.pieces[piece].key;
                assert!(cut.pieces.len() == 1 || (depth - key).abs() < 4.0);
                let in_front =
                    particles.iter().filter(|other| other.0.intersects(&core) && other.1 > depth);
                assert!(
                    in_front
                        .into_iter()
                        .all(|other| other.2 == piece || cut.pieces[other.2].key > key)
                );
            }
        }
    }
}
