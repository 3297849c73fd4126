//! Independent answers in f64, and the clouds to ask them of. Tests and benchmarks share them.
#![allow(dead_code, reason = "each user needs a different part")]

use bevy::{math::DVec3, prelude::*};
use bevy_motes::{OctreeSnapshot, ParticleSnapshot, ParticleState, Point};
use fastrand::Rng;

fn direction(random: &mut Rng) -> Vec3 {
    let (z, turn) = (2.0 * random.f32() - 1.0, std::f32::consts::TAU * random.f32());
    (Vec2::from_angle(turn) * (1.0 - z * z).sqrt()).extend(z)
}

/// Points at rest, even within the unit cube.
pub fn uniform(count: usize, seed: u64) -> Vec<Point> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|_| Point::new(Vec3::new(random.f32(), random.f32(), random.f32()))).collect()
}

/// A Plummer sphere of mass and scale radius 1, in equilibrium for G = 1, with no outer cut.
pub fn plummer(count: usize, seed: u64) -> Vec<Point> {
    let mut random = Rng::with_seed(seed);
    let mut body = || {
        let radius = (random.f64().powf(-2.0 / 3.0) - 1.0).sqrt().recip() as f32;
        let share = loop {
            let (share, height) = (random.f32(), 0.1 * random.f32());
            if height < share * share * (1.0 - share * share).powf(3.5) {
                break share;
            }
        };
        let escape = 2_f32.sqrt() * (1.0 + radius * radius).powf(-0.25);
        Point::new(radius * direction(&mut random))
            .with_velocity(share * escape * direction(&mut random))
            .with_mass(1.0 / count as f32)
    };
    (0..count).map(|_| body()).collect()
}

pub fn as_points(particles: &[ParticleState]) -> Vec<Point> {
    let point = |p: &ParticleState| {
        Point::new(p.position).with_velocity(p.velocity).with_mass(p.mass.unwrap())
    };
    particles.iter().map(point).collect()
}

/// The direct sum at one place, with G = 1. Bodies exactly there do not pull.
pub fn acceleration(bodies: &[Point], at: Vec3, softening: f64) -> DVec3 {
    let pull = |body: &Point| {
        let offset = body.position.as_dvec3() - at.as_dvec3();
        let squared = offset.length_squared() + softening * softening;
        offset * f64::from(body.mass) / (squared * squared.sqrt())
    };
    bodies.iter().filter(|body| body.position != at).map(pull).sum()
}

/// Kinetic plus potential energy, with G = 1.
pub fn energy(bodies: &[Point], softening: f64) -> f64 {
    let mut sum = 0.0;
    for (index, a) in bodies.iter().enumerate() {
        let depth = |b: &Point| {
            let squared = a.position.as_dvec3().distance_squared(b.position.as_dvec3());
            f64::from(b.mass) / (squared + softening * softening).sqrt()
        };
        let potential: f64 = bodies[..index].iter().map(depth).sum();
        sum += f64::from(a.mass) * (0.5 * a.velocity.as_dvec3().length_squared() - potential);
    }
    sum
}

/// The median and 99th percentile of the relative error of `measured`, over about `samples` bodies.
pub fn error_percentiles(
    bodies: &[Point],
    measured: &[DVec3],
    softening: f64,
    samples: usize,
) -> (f64, f64) {
    let error = |index: usize| {
        let exact = acceleration(bodies, bodies[index].position, softening);
        (measured[index] - exact).length() / exact.length()
    };
    let mut errors: Vec<_> =
        (0..bodies.len()).step_by(bodies.len().div_ceil(samples)).map(error).collect();
    assert!(errors.iter().all(|error| error.is_finite()));
    errors.sort_by(f64::total_cmp);
    (errors[errors.len() / 2], errors[errors.len() * 99 / 100])
}

/// Checks every node of a tree against the particles of the same step.
pub fn check_tree(tree: &OctreeSnapshot, snapshot: &ParticleSnapshot) -> Result<(), String> {
    if tree.step() != snapshot.step() {
        return Err("the steps differ".into());
    }
    check_nodes(tree, &as_points(&snapshot.iter().collect::<Vec<_>>()))
}

/// Checks every node of a tree against its points, which are in its order.
pub fn check_nodes(tree: &OctreeSnapshot, particles: &[Point]) -> Result<(), String> {
    let require = |holds: bool, what: &dyn Fn() -> String| if holds { Ok(()) } else { Err(what()) };
    let nodes: Vec<_> = tree.iter().collect();
    let root =
        nodes.first().map_or((0..0, 0, 0), |root| (root.points.clone(), root.level, root.next));
    require(root == (0..particles.len(), 0, nodes.len()), &|| format!("the root is {root:?}"))?;

    for (index, node) in nodes.iter().enumerate() {
        let require =
            |holds, what: &str| require(holds, &|| format!("node {index}: {what}: {node:?}"));
        let held = &particles[node.points.clone()];
        require(!held.is_empty(), "it is empty")?;
        let positions = || held.iter().map(|particle| Vec3A::from(particle.position));
        let (low, high) =
            (positions().reduce(Vec3A::min).unwrap(), positions().reduce(Vec3A::max).unwrap());
        require((node.bounds.min, node.bounds.max) == (low, high), "its box is not the smallest")?;

        let weight = |particle: &Point| f64::from(particle.mass);
        let mass: f64 = held.iter().map(weight).sum();
        require((f64::from(node.mass) - mass).abs() <= 1e-5 * mass, "its mass is wrong")?;
        let moment: DVec3 =
            held.iter().map(|particle| particle.position.as_dvec3() * weight(particle)).sum();
        let centre =
            if mass > 0.0 { moment / mass } else { (low.as_dvec3() + high.as_dvec3()) / 2.0 };
        let tolerance =
            1e-5 * (high - low).as_dvec3() + 4.0 * f64::from(f32::EPSILON) * centre.abs();
        require(
            (node.mass_center.as_dvec3() - centre).abs().cmple(tolerance).all(),
            "its centre is wrong",
        )?;

        let (mut child, mut covered, mut children) = (index + 1, node.points.start, 0);
        while child < node.next {
            require(nodes[child].level == node.level + 1, "a child is on the wrong level")?;
            require(nodes[child].points.start == covered, "its children leave a gap")?;
            (covered, child, children) = (nodes[child].points.end, nodes[child].next, children + 1);
        }
        require(
            child == node.next && children <= 8 && node.is_leaf == (children == 0),
            "its links are wrong",
        )?;
        if node.is_leaf {
            let is_deepest = node.level == 20 || tree.missing_levels() > 0;
            require(node.count() <= 16 || is_deepest, "it should have been split")?;
        } else {
            require(covered == node.points.end && node.count() > 16, "it should be a leaf")?;
        }
    }
    Ok(())
}

/// A block of points on a lattice, whose lowest corner is at the origin, each nudged by up to `jitter` spacings.
pub fn lattice(counts: UVec3, spacing: f32, jitter: f32) -> Vec<Point> {
    let nudges = uniform(counts.element_product() as usize, 11);
    let is_flat = counts.z == 1;
    let place = |(index, nudge): (u32, Point)| {
        let cell =
            UVec3::new(index % counts.x, index / counts.x % counts.y, index / counts.x / counts.y);
        let position = (cell.as_vec3() + 0.5 + jitter * (nudge.position - 0.5)) * spacing;
        Point::new(if is_flat { position.with_z(0.0) } else { position })
    };
    (0..).zip(nudges).map(place).collect()
}

/// The floor and the walls of a tank from the origin to `size` in X and Z.
pub fn tank(size: Vec2) -> [(bevy_motes::ParticleCollider, Transform); 5] {
    let sides = [
        (Vec3::Y, 0.0),
        (Vec3::X, 0.0),
        (Vec3::Z, 0.0),
        (Vec3::NEG_X, size.x),
        (Vec3::NEG_Z, size.y),
    ];
    sides.map(|(normal, away)| {
        (InfinitePlane3d::new(normal).into(), Transform::from_translation(-normal * away))
    })
}
