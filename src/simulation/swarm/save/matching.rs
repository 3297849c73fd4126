//! Finds the entities that the emitters and colliders of a save stand for.

use std::collections::VecDeque;

use bevy::{platform::collections::HashMap, prelude::*};

use crate::{
    maths::Placement,
    simulation::{
        scene::saved::present_transform,
        time::saved::{SavedEntity, SavedPose},
    },
};

/// What a save knows of an entity.
pub(super) struct Wanted<'a> {
    pub entity: SavedEntity,
    pub name: Option<&'a str>,
    pub pose: SavedPose,
}

/// How alike two entities must be, from the strictest on.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Entity,
    NameAndPose,
    Name,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Entity(SavedEntity),
    Looks(Option<&'a str>, Option<[u32; 7]>),
}

impl<'a> Wanted<'a> {
    fn key(&self, likeness: Likeness) -> Key<'a> {
        let Isometry3d { rotation, translation } = self.pose.into();
        let [x, y, z] = translation.to_array();
        // Adding zero takes the sign off a zero.
        let pose = [x, y, z, rotation.x, rotation.y, rotation.z, rotation.w]
            .map(|part| (part + 0.0).to_bits());
        match likeness {
            Likeness::Entity => Key::Entity(self.entity),
            _ => Key::Looks(self.name, (likeness == Likeness::NameAndPose).then_some(pose)),
        }
    }
}

/// For each wanted entity, one of the candidates if any is like it. Of several that are, earlier ones go to earlier ones.
///
/// In the world of the save that is the same entity. Otherwise it has the same `Name` and pose, or else only the same name. Having
/// none counts as a name only if `any_unnamed_will_do`.
pub(super) fn find_matches(
    world: &World,
    wanted: &[Wanted],
    candidates: &[Entity],
    is_same_world: bool,
    any_unnamed_will_do: bool,
) -> Vec<Option<Entity>> {
    let describe = |&entity: &Entity| {
        let pose = Placement::of(&present_transform(world, entity)?).pose.into();
        Some((
            entity,
            Wanted {
                entity: entity.into(),
                name: world.get::<Name>(entity).map(Name::as_str),
                pose,
            },
        ))
    };
    let (mut free, mut found): (Vec<_>, _) =
        (candidates.iter().map(describe).collect(), vec![None; wanted.len()]);
    for likeness in [Likeness::Entity, Likeness::NameAndPose, Likeness::Name]
        .into_iter()
        .skip(usize::from(!is_same_world))
    {
        let mut by_key = HashMap::<_, VecDeque<_>>::new();
        for (index, own) in free.iter().enumerate() {
            own.iter()
                .for_each(|(_, own)| by_key.entry(own.key(likeness)).or_default().push_back(index));
        }
        let counts =
            |own: &Wanted| likeness != Likeness::Name || own.name.is_some() || any_unnamed_will_do;
        for (own, found) in
            wanted.iter().zip(&mut found).filter(|(own, found)| found.is_none() && counts(own))
        {
            let index = by_key.get_mut(&own.key(likeness)).and_then(VecDeque::pop_front);
            *found = index.and_then(|index| free[index].take()).map(|(entity, _)| entity);
        }
    }
    found
}
