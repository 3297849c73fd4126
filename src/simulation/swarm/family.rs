//! Gives each swarm a child swarm for each of its sub-emitters or layers.

use bevy::{
    camera::visibility::{NoFrustumCulling, RenderLayers},
    ecs::entity_disabling::Disabled,
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    component::{MadeByPlugin, Swarm, name_after},
    dormancy::Awake,
    prepare::Preparation,
    seed::SwarmSeed,
    spawn_queue::SpawnQueue,
    state::{CurrentState, SwarmState},
    status::SwarmStatus,
};
use crate::{
    backend::Backend,
    effect::{
        Effect,
        collision::Layers,
        emission::{Lifetime, Space},
        layer::Inherited,
        sub_emitter::Occasion,
    },
    setting::check::{SettingError, require},
    simulation::emit::emitter::{Emitter, FeedsSwarm},
};

/// How deep sub-emitters may nest. Each level can have eight times as many swarms as the last.
const MAX_DEPTH: usize = 4;
/// The same with layers counted too, and the most swarms that one level may then come to.
const MAX_ANCESTORS: usize = 12;
const MAX_BREADTH: usize = 4096;

/// A swarm's place among the swarms of sub-emitters and layers.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Family {
    /// The swarm of each of its sub-emitters, or of each of its layers.
    pub(super) children: Vec<Entity>,
    /// The swarms that its emitters feed in its place: those of its layers, or of their layers in turn.
    pub(super) layers: Vec<Entity>,
    /// The id of the compiled effect that both lists are for.
    effect: Option<u64>,
    /// The effect of each child.
    child_effects: Vec<AssetId<Effect>>,
    /// One of those layers has had particles.
    have_layers_started: bool,
    /// If it is itself a child, the effects of its ancestors, with its parent's last.
    ancestors: Vec<AssetId<Effect>>,
    /// How many of the last of those it is a layer of, or a layer of a layer of.
    wholes: usize,
    /// How many sub-emitters lead to it, and the product of the numbers of children on the way.
    nesting: usize,
    breadth: usize,
    pub(super) inherited: Inherited,
    /// The name that it has as a layer.
    layer_name: Option<String>,
    pub(super) parent_backend: Option<Backend>,
    has_parent_started: bool,
    /// All layers that emitters and bursts have given the particles of it or of an ancestor.
    pub(super) given_layers: u32,
    /// It or an ancestor has [`KeepSteps`](crate::KeepSteps).
    pub(super) is_kept: bool,
    /// The plugin has made it, or the swarm that it descends from.
    pub(super) is_shared: bool,
}

impl Family {
    /// That of a shared swarm.
    pub(super) fn shared() -> Self {
        Self { is_shared: true, ..default() }
    }

    /// How many ancestors it has. Swarms step in this order, so that parents come first.
    pub(super) fn depth(&self) -> usize {
        self.ancestors.len()
    }

    pub(super) fn is_child(&self) -> bool {
        !self.ancestors.is_empty()
    }

    pub(super) fn is_sub_emitter(&self) -> bool {
        self.is_child() && !self.inherited.is_layer()
    }

    /// Whether its swarm has particles of an effect, as its own or as those of a layer of that.
    pub(super) fn plays(&self, swarm: &Swarm, effect: AssetId<Effect>) -> bool {
        swarm.effect().id() == effect
            || self.ancestors.iter().rev().take(self.wholes).any(|whole| *whole == effect)
    }

    /// Whether it has the children that this state's effect asks for. Most edits, such as of a parameter, leave that so.
    pub(super) fn is_whole(&self, state: &SwarmState) -> bool {
        state.compiled.effect.children().map(Handle::id).eq(self.child_effects.iter().copied())
    }

    /// Whether its children have taken in the last edit of this state's effect. They follow one a frame later.
    pub(super) fn is_up_to_date(&self, state: &SwarmState) -> bool {
        self.effect == Some(state.compiled.id)
            || (self.children.is_empty() && state.compiled.effect.children().next().is_none())
    }

    /// Whether its swarm, which has this state, or an ancestor has had particles. It then never waits for anything new.
    pub(super) fn has_started(&self, current: &CurrentState) -> bool {
        current.as_ref().is_some_and(|state| {
            state.last_birth > 0 || self.has_parent_started || self.have_layers_started
        })
    }

    /// Refuses an effect that is its own ancestor, whose children would nest too deep, or that cannot be a sub-emitter.
    pub(super) fn check_descent(&self, swarm: &Swarm, effect: &Effect) -> Result<(), SettingError> {
        require(
            !self.ancestors.contains(&swarm.effect().id()),
            if self.inherited.is_layer() {
                "the effect of `EffectLayer`"
            } else {
                "the effect of `SubEmitter`"
            },
            format_args!("one of its own parents"),
            "another effect",
        )?;
        require(
            !self.is_sub_emitter() || effect.look.ribbon().is_none(),
            "`Ribbon`",
            format_args!("in the effect of a sub-emitter"),
            "played by an emitter; give the parent particles a `Trail` instead",
        )?;
        let depth =
            self.nesting + usize::from(effect.sub_emitters.iter().any(|sub| sub.layer.is_none()));
        require(depth <= MAX_DEPTH, "the nesting of `SubEmitter`", depth, "at most 4")?;
        let swarms = self.breadth.max(1) * effect.children().count();
        require(
            swarms == 0 || (swarms <= MAX_BREADTH && self.depth() < MAX_ANCESTORS),
            "the nesting of `EffectLayer`",
            format_args!("{} deep and up to {swarms} wide", self.depth() + 1),
            "at most 12 deep and 4,096 wide",
        )
    }
}

/// Whether `holds` for an effect, or for any loaded one that descends from it.
pub(super) fn any_in_family(
    effect: &Effect,
    effects: &Assets<Effect>,
    mut holds: impl FnMut(&Effect) -> bool,
) -> bool {
    let mut next = Some(effect);
    let mut waiting = Vec::new();
    let mut seen = HashSet::new();
    while let Some(effect) = next {
        if holds(effect) {
            return true;
        }
        let children = effect.children().map(Handle::id);
        waiting.extend(children.filter(|&id| seen.insert(id)).filter_map(|id| effects.get(id)));
        next = waiting.pop();
    }
    false
}

/// What follows for a swarm from its own effect and those of its descendants.
#[derive(Clone, Copy, Default)]
pub(super) struct FamilyTraits {
    /// It has balls or a liquid, whose stiffness goes with the length of a step, so that must never change.
    pub is_stiff: bool,
    pub has_local_space: bool,
    /// The layers of all its effects that collide.
    pub collision_layers: u32,
}

impl FamilyTraits {
    pub fn of(effect: &Effect, effects: &Assets<Effect>) -> Self {
        let mut traits = Self::default();
        any_in_family(effect, effects, |effect| {
            traits.is_stiff |= effect.mutual_collision.is_some() || effect.fluid.is_some();
            traits.has_local_space |= effect.space == Space::Local || effect.look.beam().is_some();
            traits.collision_layers |= effect.collision.map_or(0, |_| effect.layers.0);
            false
        });
        traits
    }
}

/// The shortest lives that begin with a birth of this effect: its own, or those of a sub-emitter at its births.
pub(super) fn first_lifetime(effect: &Effect, effects: &Assets<Effect>) -> Lifetime {
    let at_birth = effect.sub_emitters.iter().filter(|sub| sub.occasion == Occasion::Birth);
    let lifetimes = at_birth.filter_map(|sub| Some(effects.get(&sub.effect)?.lifetime));
    lifetimes
        .fold(effect.lifetime, |one, other| if other.shortest < one.shortest { other } else { one })
}

/// Whether a swarm and its descendants are known to have no particles, and none are waiting.
pub(super) fn is_spent(world: &World, swarm: Entity) -> bool {
    let parts = world
        .get_entity(swarm)
        .ok()
        .and_then(|swarm| swarm.get_components::<(&CurrentState, &SpawnQueue, &Family)>().ok());
    let Some((current, queue, family)) = parts else {
        return true;
    };
    let is_empty = queue.is_empty() && current.as_ref().is_none_or(SwarmState::is_known_empty);
    let has_failed = matches!(world.get(swarm), Some(SwarmStatus::Failed(_)));
    (is_empty || has_failed) && family.children.iter().all(|&child| is_spent(world, child))
}

/// Spawns and despawns the children of all swarms, and passes on to them what they follow their parents in.
pub(super) fn sync_children(
    world: &mut World,
    swarms: &mut QueryState<(Entity, &CurrentState, &Family), Awake>,
) {
    let has_children = |state: &SwarmState| state.compiled.effect.children().next().is_some();
    let mut parents: Vec<_> = swarms
        .iter(world)
        .filter(|(_, current, family)| {
            !family.children.is_empty() || current.as_ref().is_some_and(has_children)
        })
        .map(|(entity, _, family)| (family.depth(), entity))
        .collect();
    parents.sort();
    for &(_, parent) in &parents {
        sync_children_of(world, parent);
    }
    for &(_, parent) in parents.iter().rev() {
        list_layers_of(world, parent);
    }
}

/// The layers of its children must be listed already.
fn list_layers_of(world: &mut World, parent: Entity) -> Option<()> {
    let (mut layers, mut have_started) = (Vec::new(), false);
    for &child in &world.get::<Family>(parent)?.children {
        let family = world.get::<Family>(child).filter(|family| family.inherited.is_layer())?;
        layers.extend(if family.layers.is_empty() {
            std::slice::from_ref(&child)
        } else {
            &family.layers
        });
        have_started |= family.has_started(world.get(child)?);
    }
    let mut family = world.get_mut::<Family>(parent)?;
    (family.layers, family.have_layers_started) = (layers, have_started);
    Some(())
}

/// What a parent asks of one of its children.
struct WantedChild {
    effect: Handle<Effect>,
    name: Option<String>,
    inherited: Inherited,
    /// It counts towards [`MAX_DEPTH`].
    is_nested: bool,
}

impl WantedChild {
    fn all_of(parent: &Effect) -> Vec<Self> {
        let child = |(index, effect): (usize, &Handle<Effect>)| Self {
            effect: effect.clone(),
            name: parent.name_of_child(index).cloned(),
            inherited: parent.inheritance(index),
            is_nested: parent.sub_emitters.get(index).is_some_and(|sub| sub.layer.is_none()),
        };
        parent.children().enumerate().map(child).collect()
    }
}

fn sync_children_of(world: &mut World, parent: Entity) -> Option<()> {
    let swarm = world.get::<Swarm>(parent)?.clone();
    let family = world.get::<Family>(parent)?;
    let current = world.get::<CurrentState>(parent)?;
    let (state, has_started) = (current.as_ref(), family.has_started(current));
    let (nesting, breadth) = (family.nesting, family.breadth.max(1));
    let (given_layers, wholes) = (family.given_layers, family.wholes);
    let wanted = state.map_or(Vec::new(), |state| WantedChild::all_of(&state.compiled.effect));
    let breadth = breadth * wanted.len();
    let child_effects = wanted.iter().map(|child| child.effect.id()).collect();
    let mut old = family.children.clone().into_iter();
    let ancestors = [&family.ancestors[..], &[swarm.effect().id()]].concat();
    let layers = world.get::<RenderLayers>(parent).cloned().unwrap_or_default();

    let (backend, id) = state.map(|state| (state.particles.backend(), state.compiled.id)).unzip();
    let is_never_culled = world.get::<NoFrustumCulling>(parent).is_some();
    let (seed, is_shared) = (world.get::<SwarmSeed>(parent)?.value, family.is_shared);
    let mut children = Vec::new();
    for (index, WantedChild { effect, name, inherited, is_nested }) in (1..).zip(wanted) {
        let known = old.next();
        let own_seed = (seed.wrapping_mul(9).wrapping_add(index), swarm.is_seed_given);
        let full_name = || name.clone().map_or_else(|| name_after(&effect), Name::new);
        let child = known
            .filter(|&child| {
                world.get::<Swarm>(child).is_some_and(|child| *child.effect() == effect)
                    && world
                        .get::<Family>(child)
                        .is_some_and(|own| own.inherited.is_layer() == inherited.is_layer())
            })
            .unwrap_or_else(|| {
                known.map(|child| world.try_despawn(child));
                let own = Swarm::new(effect.clone()).preferring_seed(own_seed.0, own_seed.1);
                let family = Family {
                    ancestors: ancestors.clone(),
                    wholes: if inherited.is_layer() { wholes + 1 } else { 0 },
                    nesting: nesting + usize::from(is_nested),
                    breadth,
                    is_shared,
                    layer_name: name.clone(),
                    ..default()
                };
                world.spawn((full_name(), own, family, MadeByPlugin, ChildOf(parent))).id()
            });
        let mut entity = world.get_entity_mut(child).ok()?;
        if entity.get::<RenderLayers>() != Some(&layers) {
            entity.insert(layers.clone());
        }
        match (is_never_culled, entity.contains::<NoFrustumCulling>()) {
            (true, false) => _ = entity.insert(NoFrustumCulling),
            (false, true) => _ = entity.remove::<NoFrustumCulling>(),
            _ => {}
        }
        if entity.get::<Family>()?.layer_name != name {
            entity.insert(full_name());
            entity.get_mut::<Family>()?.layer_name = name;
        }
        let mut family = entity.get_mut::<Family>()?;
        (family.parent_backend, family.has_parent_started) =
            (backend.filter(|_| !inherited.is_layer()), has_started);
        family.given_layers |= given_layers;
        if family.inherited != inherited {
            family.inherited = inherited;
            entity.get_mut::<Preparation>()?.forget_source();
        }
        let mut own = entity.get_mut::<Swarm>()?;
        if (own.seed, own.is_seed_given) != own_seed {
            (own.seed, own.is_seed_given) = own_seed;
        }
        if (own.paused, own.time_scale.to_bits(), own.clears)
            != (swarm.paused, swarm.time_scale.to_bits(), swarm.clears)
        {
            (own.paused, own.time_scale, own.clears) =
                (swarm.paused, swarm.time_scale, swarm.clears);
        }
        children.push(child);
    }
    old.for_each(|child| _ = world.try_despawn(child));
    let mut family = world.get_mut::<Family>(parent)?;
    (family.children, family.child_effects, family.effect) = (children, child_effects, id);
    family.layers.clear();
    Some(())
}

/// The swarms of sub-emitters and layers are disabled with their parent.
pub(super) fn disable_children(
    added: On<Add, Disabled>,
    mut commands: Commands,
    families: Query<&Family, Allow<Disabled>>,
) {
    let children = families.get(added.entity).into_iter().flat_map(|family| &family.children);
    children.for_each(|&child| _ = commands.entity(child).try_insert(Disabled));
}

pub(super) fn enable_children(
    removed: On<Remove, Disabled>,
    mut commands: Commands,
    families: Query<&Family, Allow<Disabled>>,
) {
    let children = families.get(removed.entity).into_iter().flat_map(|family| &family.children);
    children.for_each(|&child| _ = commands.entity(child).try_remove::<Disabled>());
}

/// Tells a swarm that some of its particles have layers of their own, so that it gets the kernels for what is on those.
pub(super) fn note_layers(mut family: Mut<Family>, layers: Option<Layers>) {
    if let Some(Layers(new)) = layers.filter(|new| new.0 & !family.given_layers != 0) {
        family.given_layers |= new;
    }
}

pub(super) fn note_layers_of_emitters(
    emitters: Query<(&Emitter, &FeedsSwarm), Or<(Changed<Emitter>, Changed<FeedsSwarm>)>>,
    mut families: Query<&mut Family>,
) {
    for (emitter, feeds) in emitters.iter().filter(|(emitter, _)| emitter.layers.is_some()) {
        families
            .get_mut(feeds.swarm())
            .into_iter()
            .for_each(|family| note_layers(family, emitter.layers));
    }
}

/// A swarm and all its descendants, each before its children.
pub(super) fn members_of(world: &World, root: Entity) -> Vec<Entity> {
    let children = world.get::<Family>(root).into_iter().flat_map(|family| &family.children);
    std::iter::once(root).chain(children.flat_map(|&child| members_of(world, child))).collect()
}
