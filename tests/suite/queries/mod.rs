//! Questions for octrees, against brute force in `f64`.

mod agreement;
mod brute_force;
mod entities;
mod particles;
mod shapes;
mod spots;
mod swarms;
mod units;

use std::collections::HashSet;

use bevy::{ecs::system::RunSystemOnce, math::bounding::Aabb3d, prelude::*};
use bevy_motes::{Answer, GpuOctree, prelude::*};

use crate::{
    reference::{plummer, uniform},
    rig::{BACKENDS, Device, Rig, on_both_gpus},
};

const TREES: [Device; 3] = [Device::Native, Device::WebGpu, Device::WebGl2];

/// A probe as brute force takes it.
#[derive(Clone, Copy, Debug)]
enum Question {
    Sphere(Vec3, f32),
    Box(Vec3, Vec3),
    Nearest(Vec3, u32),
    Ray(Vec3, Dir3, f32, u32),
}

#[derive(Debug)]
struct Met {
    id: u32,
    position: Vec3,
    distance: f32,
}

impl Question {
    fn probe(self) -> Probe {
        match self {
            Self::Sphere(centre, radius) => Probe::sphere(centre, radius),
            Self::Box(min, max) => Probe::aabb(Aabb3d { min: min.into(), max: max.into() }),
            Self::Nearest(place, count) => Probe::nearest(place, count),
            Self::Ray(origin, direction, radius, count) => {
                Probe::ray(Ray3d::new(origin, direction), radius).listing(count)
            }
        }
    }

    /// The distance of a point that is in its shape, whose radius is scaled by `slack`.
    fn distance(self, point: Vec3, slack: f64) -> Option<f64> {
        let from = |place: Vec3| point.as_dvec3() - place.as_dvec3();
        match self {
            Self::Sphere(centre, radius) => Some(from(centre).length())
                .filter(|distance| *distance <= f64::from(radius) * slack),
            Self::Box(min, max) => (point.cmpge(min) & point.cmple(max))
                .all()
                .then(|| from(min.midpoint(max)).length()),
            Self::Nearest(place, _) => Some(from(place).length()),
            Self::Ray(origin, direction, radius, _) => {
                let (offset, direction) = (from(origin), direction.as_dvec3().normalize());
                let (along, radius) = (
                    offset.dot(direction),
                    f64::from(radius) * slack + (slack - 1.0) * offset.length(),
                );
                let inside = radius * radius - offset.cross(direction).length_squared();
                (radius >= 0.0 && inside >= 0.0 && along + inside.sqrt() >= 0.0)
                    .then(|| (along - inside.sqrt()).max(0.0))
            }
        }
    }

    /// Nearest first, and then by index.
    fn solve(self, points: &[Vec3], slack: f64) -> Vec<(f64, u32)> {
        let mut found: Vec<_> = (0..)
            .zip(points)
            .filter_map(|(index, point)| Some((self.distance(*point, slack)?, index)))
            .collect();
        found.sort_by(|one, other| one.partial_cmp(other).unwrap());
        if let Self::Nearest(_, count) | Self::Ray(.., count) = self {
            found.truncate(count as usize);
        }
        found
    }

    /// With a slack of 0 the answer must be the very same. Else rounding may decide what lies that near a boundary.
    fn check<I: Copy>(
        self,
        points: &[Vec3],
        (answer, index_of): (Answer<I>, fn(I) -> u32),
        slack: f64,
        is_listed: bool,
    ) {
        let [least, most] = [1.0 - slack, 1.0 + slack].map(|scale| self.solve(points, scale));
        let mut found: Vec<_> = answer
            .points()
            .map(|found| Met {
                id: index_of(found.id),
                position: found.position,
                distance: found.distance,
            })
            .collect();
        // A ray is cut short if it has more points than it lists.
        let is_whole = |scale| match self {
            Self::Ray(origin, direction, radius, count) => {
                Self::Ray(origin, direction, radius, u32::MAX).solve(points, scale).len()
                    <= count as usize
            }
            _ => true,
        };
        assert!(
            [1.0 - slack, 1.0 + slack].map(is_whole).contains(&answer.is_complete()),
            "{self:?}"
        );
        assert!(
            (least.len()..=most.len()).contains(&(answer.count() as usize)),
            "{self:?}: {} of {}",
            answer.count(),
            least.len()
        );
        assert_eq!(found.len(), if is_listed { answer.count() as usize } else { 0 });
        if matches!(self, Self::Sphere(..) | Self::Box(..)) {
            found.sort_by(|one, other| {
                (one.distance, one.id).partial_cmp(&(other.distance, other.id)).unwrap()
            });
        }
        let mut seen = HashSet::new();
        for (rank, point) in found.iter().enumerate() {
            let own = self
                .distance(points[point.id as usize], 1.0 + slack)
                .filter(|_| seen.insert(point.id) && point.position == points[point.id as usize]);
            let range = most[rank].0 * (1.0 - 1e-5) - 1e-6
                ..=least.get(rank).map_or(f64::MAX, |found| found.0 * (1.0 + 1e-5) + 1e-6);
            assert!(
                own.is_some_and(|own| range.contains(&own))
                    && range.contains(&f64::from(point.distance)),
                "{self:?}: {point:?} is not in {range:?}"
            );
            assert!(
                slack > 0.0 || point.id == least[rank].1,
                "{self:?}: {point:?} for {:?}",
                least[rank]
            );
        }
    }
}

fn with_tree(capacity: u32) -> Effect {
    Effect::new(capacity).with(Octree::default())
}

fn tree_of(rig: &Rig, points: &[Vec3]) -> GpuOctree {
    let compute = rig.compute();
    let mut tree = compute.octree(points.len()).unwrap();
    compute.build_octree(&mut tree, &compute.buffer(points).unwrap()).unwrap();
    tree
}

fn ask_swarm(
    rig: &mut Rig,
    swarm: Entity,
    probes: impl IntoIterator<Item = Probe>,
) -> Readout<Answers<ParticleId>> {
    let probes = Vec::from_iter(probes);
    let read = rig.world().run_system_once(move |swarms: Swarms| swarms.ask(swarm, probes.clone()));
    rig.finish(read.unwrap()).unwrap()
}

/// Asks a tree over a buffer or, where there is no GPU for that, a swarm.
fn check_all(rig: &mut Rig, points: &[Vec3], questions: &[Question], slack: f64) {
    let tree = (rig.device != Device::WebGl2).then(|| tree_of(rig, points));
    let cloud: Vec<_> = points.iter().copied().map(Point::new).collect();
    let swarm = tree.is_none().then(|| rig.swarm_of(with_tree(points.len().max(1) as u32), &cloud));
    let is_ranked =
        |question: &Question| matches!(question, Question::Nearest(..) | Question::Ray(..));
    for lists in [false, true] {
        let probes = questions.iter().map(|question| {
            if lists && !is_ranked(question) {
                question.probe().listing(u32::MAX)
            } else {
                question.probe()
            }
        });
        let probes: Vec<_> = probes.collect();
        if let Some(swarm) = swarm {
            let answers = ask_swarm(rig, swarm, probes);
            for (index, question) in questions.iter().enumerate() {
                question.check(
                    points,
                    (answers.get(index).unwrap(), |id| id.serial() as u32),
                    slack,
                    lists || is_ranked(question),
                );
            }
        } else if let Some(tree) = &tree {
            let answers = rig.finish(rig.compute().ask(tree, probes)).unwrap();
            for (index, question) in questions.iter().enumerate() {
                question.check(
                    points,
                    (answers.get(index).unwrap(), |id| id),
                    slack,
                    lists || is_ranked(question),
                );
            }
        }
    }
}

fn positions(points: Vec<Point>) -> Vec<Vec3> {
    points.iter().map(|point| point.position).collect()
}

#[test]
fn random_questions_about_any_cloud_equal_brute_force() {
    let (even, mut random) = (positions(uniform(1_500, 1)), fastrand::Rng::with_seed(3));
    let mapped = |map: fn(Vec3) -> Vec3| even.iter().copied().map(map).collect::<Vec<_>>();
    let clouds = [
        Vec::new(),
        vec![Vec3::ONE],
        vec![Vec3::ONE; 300],
        even[..17].to_vec(),
        mapped(|point| Vec3::splat(point.x)),
        mapped(|point| point.with_z(0.0)),
        mapped(|point| point * 50.0 + 1e5),
        [&even[..], &[Vec3::X * 1e9, Vec3::splat(-1e17)]].concat(),
        positions(plummer(1_500, 2)),
    ];
    let cases = clouds.map(|points| {
        let mut place = || {
            points.get(random.usize(..points.len().max(1))).copied().unwrap_or_default()
                + f32::from(random.bool())
                    * (Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5)
        };
        let questions = (0..24).flat_map(|round| {
            let (here, there) = (place(), place());
            let (reach, direction) =
                (here.distance(there), Dir3::new(there - here).unwrap_or(Dir3::AXES[round % 3]));
            [
                Question::Sphere(here, reach * [0.0, 0.3, 1.0][round % 3]),
                Question::Box(here.min(there), here.max(there)),
                Question::Nearest(here, [0, 1, 8, 33, 70, 5_000][round % 6]),
                Question::Ray(
                    here - direction * (round % 2) as f32,
                    direction,
                    0.02 * (round % 4) as f32,
                    1 + round as u32 % 5,
                ),
            ]
        });
        (questions.collect::<Vec<_>>(), points)
    });
    for device in TREES {
        let rig = &mut Rig::new(device);
        cases.iter().for_each(|(questions, points)| check_all(rig, points, questions, 1e-6));
    }
}

#[test]
fn many_small_questions_side_by_side_equal_brute_force() {
    for points in [positions(uniform(12_000, 4)), positions(plummer(12_000, 5))] {
        let (mut near, mut random) = (points.clone(), fastrand::Rng::with_seed(6));
        near.sort_by_key(|point| point.distance(points[0]).to_bits());
        let reach = near[100].distance(points[0]);
        let questions = near[..200].iter().flat_map(|&here| {
            let size = reach * random.f32();
            [Question::Sphere(here, size), Question::Box(here - size, here + 0.5 * size)]
        });
        let questions: Vec<_> = questions.collect();
        for device in BACKENDS {
            check_all(&mut Rig::new(device), &points, &questions, 1e-6);
        }
    }
}

#[test]
fn on_a_lattice_boundaries_are_inside_and_ties_go_to_the_lower_id() {
    let mut points: Vec<_> = (0..2 * 729)
        .map(|index| IVec3::new(index % 9, index / 9 % 9, index / 81 % 9).as_vec3())
        .collect();
    fastrand::Rng::with_seed(5).shuffle(&mut points);
    let questions = points[..12].iter().flat_map(|&point| {
        [
            Question::Sphere(point, 3.0),
            Question::Sphere(point, 0.0),
            Question::Box(point, point + Vec3::new(2.0, 0.0, 3.0)),
            Question::Nearest(point + 0.5, 9),
            Question::Nearest(point, 100),
            Question::Ray(point - Vec3::X * 20.0, Dir3::X, 0.0, 3),
            Question::Ray(point + Vec3::new(0.5, 0.5, 0.0), Dir3::NEG_Y, 0.5, 5),
            Question::Ray(point, Dir3::Z, 1.0, 20),
            Question::Ray(point + Vec3::Y * 20.0, Dir3::Y, 1.0, 1),
        ]
    });
    let questions: Vec<_> = questions.collect();
    TREES.into_iter().for_each(|device| check_all(&mut Rig::new(device), &points, &questions, 0.0));
}

#[test]
fn an_answer_that_is_cut_short_says_so() {
    let mut rig = Rig::new(Device::Native);
    // The crowd is not quite in one spot, but too narrow for the keys to part.
    let crowd = (0..400_000).map(|index| Vec3::X * 1e-30 * (index / 399_999) as f32);
    let tree = tree_of(&rig, &crowd.chain([Vec3::X * 9.0; 3]).collect::<Vec<_>>());
    let probes = [
        Probe::sphere(Vec3::X * 9.0, 1.0).listing(2),
        Probe::sphere(Vec3::ZERO, 1.0),
        Probe::nearest(Vec3::X * 8.0, 5).within(2.0),
        Probe::nearest(Vec3::ZERO, 1),
        Probe::sphere(Vec3::NAN, 1.0),
        Probe::ray(Ray3d::new(Vec3::X * 20.0, Dir3::NEG_X), 1.0).within(9.0),
    ];
    let answers = rig.finish(rig.compute().ask(&tree, probes)).unwrap();
    let found: Vec<_> = answers
        .iter()
        .map(|answer| (answer.count(), answer.points().len(), answer.is_complete()))
        .collect();
    assert_eq!(
        found,
        [
            (3, 2, false),
            (400_000, 0, true),
            (3, 3, true),
            (1, 1, false),
            (0, 0, false),
            (0, 0, true)
        ]
    );
    assert!(matches!(&rig.take_errors()[..], [error] if error.to_string().contains("`Probe`")));

    let too_much =
        rig.finish(rig.compute().ask(&tree, [Probe::nearest(Vec3::ZERO, u32::MAX); 1_000]));
    assert!(
        too_much.is_err_and(|error| error.to_string().contains("max_storage_buffer_binding_size"))
    );
    rig.frame();
    assert_eq!(rig.take_errors().len(), 1);
}

#[test]
fn a_kernel_walks_the_same_tree() {
    const KERNEL: &str = "
        #import bevy_motes::search::{along_ray, closest, count_points, distance_of, id_of, in_box, in_sphere, near, next_point}
        @group(0) @binding(0) var<storage, read> places: array<vec3<f32>>;
        @group(0) @binding(1) var<storage, read_write> found: array<vec4<u32>>;
        @compute @workgroup_size(64)
        fn look(@builtin(global_invocation_id) id: vec3<u32>) {
            let here = places[id.x];
            var search = in_sphere(here, 0.2);
            while next_point(&search) { found[id.x].x += id_of(search.slot) * u32(distance_of(search) <= 0.21); }
            search = in_box(here, here + 0.5);
            found[id.x].y = count_points(&search);
            search = near(here, 10.0);
            found[id.x].z = id_of(closest(&search, 5u).slots[4]);
            search = along_ray(here - vec3(2.0, 0.0, 0.0), vec3(3.0, 0.0, 0.0), 0.05, 100.0);
            found[id.x].w = id_of(closest(&search, 1u).slots[0]);
        }";
    on_both_gpus(|rig| {
        let (points, compute) = (positions(uniform(2_000, 8)), rig.compute());
        let (tree, found) = (tree_of(rig, &points), compute.zeroed::<UVec4>(100).unwrap());
        compute
            .dispatch(&rig.kernel(KERNEL, "look"), 100)
            .with(&tree)
            .bind("places", &compute.buffer(&points).unwrap())
            .bind("found", &found)
            .run();
        for (found, &here) in rig.finish(compute.read(&found)).unwrap().iter().zip(&points) {
            let solve = |question: Question| question.solve(&points, 1.0);
            let sum = solve(Question::Sphere(here, 0.2)).iter().map(|found| found.1).sum();
            let ray = Question::Ray(here - Vec3::X * 2.0, Dir3::X, 0.05, 1);
            assert_eq!(
                *found,
                UVec4::new(
                    sum,
                    solve(Question::Box(here, here + 0.5)).len() as u32,
                    solve(Question::Nearest(here, 5))[4].1,
                    solve(ray)[0].1
                )
            );
        }
    });
}
