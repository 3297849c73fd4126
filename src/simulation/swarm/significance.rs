//! Puts to sleep, thins and drops the instances that cameras notice least.

use std::sync::Arc;

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::RenderLayers,
    },
    ecs::{entity::EntityHashMap, query::QueryData},
    math::{
        FloatOrd,
        bounding::{Aabb3d, BoundingVolume},
    },
    platform::collections::HashMap,
    prelude::*,
};

use super::{
    commands::ParticleCommands,
    dormancy::Awake,
    emitters::Showing,
    family::Family,
    spawn_queue::SpawnQueue,
    state::{CurrentState, SwarmState},
    stats::SwarmStats,
    status::SwarmStatus,
    view::DrawnState,
};
use crate::{
    effect::{
        Effect,
        collision::Response,
        emission::{Lifetime, Space, WhenFull},
    },
    simulation::{
        compiled::effect::CompiledEffect,
        data::instance::Activity,
        emit::{
            emitter::{Emitter, FeedsSwarm},
            emitter_state::EmitterState,
            instances::{Instances, Owner},
            timeline::Timeline,
        },
        scene::{disturbers::Disturbers, state::Scene},
    },
};

/// An instance sleeps only after this many frames unnoticed, because bounds come back late and particles may be
/// on their way into view.
const FRAMES_BEFORE_SLEEP: u32 = 60;
/// A live instance counts as this much nearer, so that two at about the same distance do not keep changing places.
const INCUMBENT_FACTOR: f32 = 0.9;

/// What is held back of one instance, in a swarm and in those of its sub-emitters.
#[derive(Clone, Copy)]
pub(crate) struct InstanceThrottle {
    pub activity: Activity,
    /// The share of its particles that it makes.
    pub emission: f32,
    unnoticed_frames: u32,
}

impl InstanceThrottle {
    const NONE: Self = Self { activity: Activity::Awake, emission: 1.0, unnoticed_frames: 0 };
}

/// What is held back of each instance of a swarm whose effect has `Sleep`, `ThinBeyond` or `MaxInstances`.
#[derive(Component, Clone, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct InstanceThrottles {
    by_owner: Option<Arc<HashMap<Owner, InstanceThrottle>>>,
    pub(super) are_all_asleep: bool,
}

impl InstanceThrottles {
    pub(super) fn of(&self, owner: Owner) -> InstanceThrottle {
        self.by_owner
            .as_ref()
            .and_then(|all| all.get(&owner))
            .copied()
            .unwrap_or(InstanceThrottle::NONE)
    }
}

/// An emitter or a burst, with its particles in a swarm and in its descendants.
struct Candidate {
    position: Vec3A,
    bounds: Aabb3d,
    /// Newer ones have higher numbers.
    order: u64,
    /// It has particles or may make some.
    is_live: bool,
    /// Something waits for it to end, so it must not sleep.
    is_awaited: bool,
    /// It has particles that are hidden with their emitter, and its effect sleeps when it is unseen.
    is_hidden: bool,
}

/// The instances of one swarm and its descendants.
struct Candidates<'a> {
    compiled: &'a CompiledEffect,
    /// Those of the swarm itself.
    instances: &'a Instances,
    by_owner: HashMap<Owner, Candidate>,
    /// The swarm has work that would pile up while it sleeps.
    is_busy: bool,
    /// It waits for its assets or shaders. How long that takes must not decide when its instances fall asleep.
    is_waiting: bool,
    /// Its instances share a capacity that is nearly used up, so sleeping particles could keep others from being born.
    is_full: bool,
    /// The layers on which its particles can rest, and how far from a collider they may still press on it.
    contact_layers: u32,
    contact_reach: f32,
}

impl Candidates<'_> {
    fn include(
        &mut self,
        owner: Owner,
        position: Vec3A,
        bounds: Aabb3d,
        is_awaited: bool,
    ) -> &mut Candidate {
        let order = if let Owner::Burst(order) = owner { order } else { 0 };
        let new = Candidate {
            position,
            bounds,
            order,
            is_live: true,
            is_awaited: false,
            is_hidden: false,
        };
        let candidate = self.by_owner.entry(owner).or_insert(new);
        candidate.bounds = candidate.bounds.merge(&bounds);
        candidate.is_awaited |= is_awaited;
        candidate
    }

    /// A box around the particles that are born at a place.
    fn birthplace(&self, position: Vec3, scale: f32) -> Aabb3d {
        let reach = (self.compiled.shape.radius * scale + self.compiled.body_radius).min(1e18);
        Aabb3d::new(position, Vec3::splat(reach))
    }

    fn add_emitter(
        &mut self,
        PlacedEmitterItem { entity, emitter, state, transform, visibility, .. }: PlacedEmitterItem,
        showing: &Showing,
    ) {
        let (owner, position) = (Owner::Emitter(entity), transform.translation());
        let effect = &self.compiled.effect;
        let is_hidden = effect.space == Space::Local
            && effect.sub_emitters.is_empty()
            && !showing.shows(entity, visibility);
        let has_particles = self.by_owner.contains_key(&owner);
        let may_sleep_hidden = is_hidden
            && effect.sleep.is_some_and(|sleep| sleep.when_unseen)
            && self.instances.may_have_particles(owner);
        if transform.affine().is_finite() {
            let bounds = self.birthplace(position, transform.scale().abs().max_element());
            let candidate = self.include(owner, position.into(), bounds, false);
            (candidate.position, candidate.order) = (position.into(), state.order);
            let (is_over, has_end) = match effect.has_layers() {
                true => (state.are_layers_over, !state.has_endless_layer),
                false => {
                    (!state.is_fresh && state.timeline.is_over(effect), Timeline::has_end(effect))
                }
            };
            let is_over = is_over && state.restarts == emitter.restarts;
            let can_emit = (Timeline::has_births(effect) || effect.has_layers())
                && emitter.factors().is_ok_and(|factors| factors.rate > 0.0);
            candidate.is_live = has_particles
                || (emitter.active && can_emit && !is_over && showing.shows(entity, visibility));
            candidate.is_hidden = may_sleep_hidden;
            candidate.is_awaited = emitter.despawns_when_finished && (!emitter.active || has_end);
        }
    }

    fn judge(
        &self,
        old: &InstanceThrottles,
        view: &SwarmViewers,
        disturbers: &Disturbers,
    ) -> InstanceThrottles {
        let effect = &self.compiled.effect;
        let is_disturbed = |candidate: &Candidate| {
            self.contact_layers != 0
                && disturbers.reach(
                    candidate.bounds.grow(Vec3A::splat(self.contact_reach)),
                    self.contact_layers,
                )
        };
        let is_noticed = |candidate: &Candidate| {
            effect.sleep.is_none_or(|sleep| {
                !(candidate.is_hidden && view.has_cameras)
                    && view.notices(candidate.bounds, sleep.distance, sleep.when_unseen)
            })
        };
        let needs_room = self.is_full
            && self.by_owner.values().any(|candidate| candidate.is_live && is_noticed(candidate));
        let mut ranks = Vec::new();
        let mut all = HashMap::with_capacity(self.by_owner.len());
        for (&owner, candidate) in &self.by_owner {
            let old = old.of(owner);
            let distance = view.distance_to(Aabb3d::new(candidate.position, Vec3A::ZERO));
            let stays_awake = !(candidate.is_live || candidate.is_hidden)
                || candidate.is_awaited
                || self.is_busy
                || needs_room
                || is_noticed(candidate)
                || is_disturbed(candidate);
            let unnoticed_frames = if stays_awake {
                0
            } else {
                old.unnoticed_frames.saturating_add((!self.is_waiting).into())
            };
            let activity = if unnoticed_frames > FRAMES_BEFORE_SLEEP {
                Activity::Asleep
            } else {
                Activity::Awake
            };
            let emission =
                effect.thin_beyond.map_or(1.0, |full| (full.0 / distance).min(1.0).powi(2));
            all.insert(owner, InstanceThrottle { activity, emission, unnoticed_frames });
            if effect.max_instances.is_some() && candidate.is_live {
                let is_unseen = !view.notices(candidate.bounds, f32::INFINITY, true);
                let was_dropped = old.activity == Activity::Removed;
                // A burst that has lost its particles never comes back.
                let is_gone = was_dropped && !matches!(owner, Owner::Emitter(_));
                let factor = if was_dropped { 1.0 } else { INCUMBENT_FACTOR };
                ranks.push((
                    (is_gone, is_unseen, FloatOrd(distance * factor), !candidate.order),
                    owner,
                ));
            }
        }
        let mut live = self.by_owner.iter().filter(|(_, candidate)| candidate.is_live).peekable();
        let are_all_asleep =
            live.peek().is_some() && live.all(|(owner, _)| all[owner].activity == Activity::Asleep);
        if effect.has_tree_or_grid() {
            all.values_mut().for_each(|own| own.activity = Activity::Awake);
        }
        ranks.sort_unstable_by_key(|(rank, _)| *rank);
        let most = effect.max_instances.map_or(usize::MAX, |most| most.0 as usize);
        let dropped = ranks
            .iter()
            .enumerate()
            .filter(|&(place, ((is_gone, ..), _))| place >= most || *is_gone);
        for (_, (_, owner)) in dropped {
            all.entry(*owner)
                .and_modify(|own| (own.activity, own.emission) = (Activity::Removed, 0.0));
        }
        InstanceThrottles { by_owner: Some(Arc::new(all)), are_all_asleep }
    }
}

#[derive(QueryData)]
pub(super) struct Viewer {
    camera: &'static Camera,
    frustum: &'static Frustum,
    transform: &'static GlobalTransform,
    layers: Option<&'static RenderLayers>,
}

/// The cameras that could see one swarm.
struct SwarmViewers<'a> {
    cameras: Vec<&'a ViewerItem<'a, 'a>>,
    /// If the app has no active camera, all counts as near and in view.
    has_cameras: bool,
    is_visible: bool,
}

impl ViewerItem<'_, '_> {
    fn distance_to(&self, bounds: Aabb3d) -> f32 {
        let eye = self.transform.translation_vec3a();
        bounds.closest_point(eye).distance(eye)
    }
}

impl SwarmViewers<'_> {
    fn distance_to(&self, bounds: Aabb3d) -> f32 {
        let nearest = self
            .cameras
            .iter()
            .map(|camera| camera.distance_to(bounds))
            .fold(f32::INFINITY, f32::min);
        if self.has_cameras { nearest } else { 0.0 }
    }

    /// Whether some camera is within a distance of a box and, if `must_see`, has it in view.
    fn notices(&self, bounds: Aabb3d, distance: f32, must_see: bool) -> bool {
        let aabb = Aabb::from_min_max(bounds.min.into(), bounds.max.into());
        let notices = |camera: &&ViewerItem| {
            let sees =
                || self.is_visible && camera.frustum.intersects_obb(&aabb, &default(), true, false);
            camera.distance_to(bounds) <= distance && (!must_see || sees())
        };
        !self.has_cameras || self.cameras.iter().any(notices)
    }
}

#[derive(QueryData)]
pub(super) struct PlacedEmitter {
    entity: Entity,
    feeds: &'static FeedsSwarm,
    emitter: &'static Emitter,
    state: &'static EmitterState,
    visibility: &'static InheritedVisibility,
    transform: &'static GlobalTransform,
}

#[derive(QueryData)]
pub(super) struct Member {
    entity: Entity,
    current: &'static CurrentState,
    drawn: &'static DrawnState,
    family: &'static Family,
    queue: &'static SpawnQueue,
    stats: &'static SwarmStats,
    status: &'static SwarmStatus,
}

fn is_throttled(effect: &Effect) -> bool {
    effect.sleep.is_some() || effect.thin_beyond.is_some() || effect.max_instances.is_some()
}

/// The instances of a swarm and of its descendants, as they were last drawn, and its waiting bursts.
fn candidates_of<'a>(
    root: &MemberItem<'a, '_>,
    swarms: &Query<Member, Awake>,
    pending: &ParticleCommands,
) -> Option<Candidates<'a>> {
    let state = root.current.0.as_ref().filter(|state| is_throttled(&state.compiled.effect));
    let SwarmState { compiled, instances, .. } = state.filter(|_| !root.family.is_child())?;
    let is_waiting = *root.status == SwarmStatus::Waiting;
    let mut candidates = Candidates {
        compiled,
        instances,
        by_owner: default(),
        is_busy: false,
        is_waiting,
        is_full: false,
        contact_layers: 0,
        contact_reach: 0.0,
    };
    let mut members = vec![root.entity];
    while let Some(Ok(MemberItem { current, drawn, family, queue, stats, .. })) =
        members.pop().map(|next| swarms.get(next))
    {
        members.extend(&family.children);
        let Some(state) = &current.0 else {
            continue;
        };
        candidates.is_busy |= pending.are_for(state.generation);
        if state.compiled.effect.collision.is_some_and(|own| own.response != Response::Die) {
            candidates.contact_layers |= state.compiled.layers_in_use;
            // A drop feels a wall from two spacings away, which is four radii.
            let reach = 4.0 * state.compiled.effect.collision_radius() + 0.01;
            candidates.contact_reach = candidates.contact_reach.max(reach);
        }
        // A shared swarm is freed once it is empty, which particles that sleep with no emitter would prevent.
        let will_free = family.is_shared && state.compiled.effect.lifetime != Lifetime::FOREVER;

        candidates.is_full |= stats.alive >= state.limit - state.limit / 10
            && state.compiled.effect.when_full != WhenFull::Recycle;
        for instance in &drawn.instances {
            candidates.include(instance.owner, instance.position, instance.bounds, will_free);
        }
        let playing = queue.stand_ins.iter().filter(|own| matches!(own.owner, Owner::Burst(_)));
        let bursts = queue.bursts.iter().map(|queued| (queued.owner, queued.burst.position));
        let bursts = bursts.chain(playing.map(|own| (own.owner, own.transform.translation())));
        for (owner, position) in bursts.filter(|(_, position)| position.is_finite()) {
            candidates.include(owner, position.into(), candidates.birthplace(position, 1.0), true);
        }
    }
    Some(candidates)
}

pub(super) fn throttle_instances(
    cameras: Query<Viewer>,
    emitters: Query<PlacedEmitter>,
    showing: Showing,
    (pending, scene): (Res<ParticleCommands>, Res<Scene>),
    swarms: Query<Member, Awake>,
    mut throttles: Query<
        (Entity, &mut InstanceThrottles, &SpawnQueue, &InheritedVisibility, Option<&RenderLayers>),
        Awake,
    >,
) {
    let mut by_swarm: EntityHashMap<_> = swarms
        .iter()
        .filter_map(|root| Some((root.entity, candidates_of(&root, &swarms, &pending)?)))
        .collect();
    if !by_swarm.is_empty() {
        for emitter in &emitters {
            by_swarm
                .entry(emitter.feeds.swarm())
                .and_modify(|candidates| candidates.add_emitter(emitter, &showing));
        }
    }
    let sleeps =
        by_swarm.values().any(|own| own.contact_layers != 0 && own.compiled.effect.sleep.is_some());
    let disturbers = if sleeps { Disturbers::of(&scene) } else { default() };
    let cameras: Vec<_> = cameras.iter().filter(|viewer| viewer.camera.is_active).collect();
    for (entity, mut throttles, queue, visibility, layers) in &mut throttles {
        if let Some(candidates) = by_swarm.get(&entity) {
            let is_on_layers = |camera: &&ViewerItem| {
                camera.layers.unwrap_or_default().intersects(layers.unwrap_or_default())
            };
            let view = SwarmViewers {
                cameras: cameras.iter().filter(is_on_layers).collect(),
                has_cameras: !cameras.is_empty(),
                is_visible: visibility.get(),
            };
            *throttles = candidates.judge(&throttles, &view, &disturbers);
            throttles.are_all_asleep &= queue.points.is_empty();
        } else if throttles.by_owner.is_some() {
            *throttles = default();
        }
    }
}
