//! Version 1 of the format. Fields may be added, but those that are here keep their meaning for good.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Deserializer, Serialize};

use super::{any_value::read_checked, parse::read_version, *};
use crate::{Driven, Effect, setting::file::Paths};

pub(super) const DEFAULT_CAPACITY: u32 = 1_000;

/// A field that a file has, or one item of a list.
pub(super) struct FileSetting<'a> {
    pub field: &'static str,
    /// Its place in the field, if that is a list.
    pub index: Option<usize>,
    pub add: Box<dyn Fn(&mut Effect, &mut Paths) + 'a>,
}

/// Declares `EffectFile`. Each field is an `Option` or a `Vec`, and has a closure that puts one value into an effect.
/// Fields are applied and written in the order of the list.
macro_rules! effect_file {
    ($($(#[$docs:meta])+ $field:ident: $holder:ident<$value:ty> => $add:expr;)*) => {
        /// The contents of a `.motes.ron` file, with its values as they were written. `docs/files.md` describes the format.
        ///
        /// A field that is `None` or empty is left out of the text, and its setting has its default.
        ///
        /// ```
        /// # use bevy_motes::file::{EffectFile, Span};
        /// let mut file = EffectFile::parse("rain.motes.ron", b"(\n// A drizzle.\nrate: 10)").unwrap();
        /// file.rate = Some(Span::Between(20.0, 40.0));
        /// assert_eq!(file.to_ron(), "Effect(\n    // A drizzle.\n    rate: (20, 40),\n)\n");
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(rename = "Effect", deny_unknown_fields)]
        #[non_exhaustive]
        pub struct EffectFile {
            /// The version of the format: 1 by default.
            #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "read_version")]
            pub version: Option<u32>,
            $(
                $(#[$docs])+
                #[serde(default, skip_serializing_if = "crate::setting::file::is_absent")]
                pub $field: $holder<$value>,
            )*
            /// The comments, by the path of what they belong to, such as `["forces", "0", "grip"]`. The file's own have
            /// the empty path. Only [`parse`](Self::parse) and [`to_ron`](Self::to_ron) read and write them.
            #[serde(skip)]
            pub comments: BTreeMap<Vec<String>, Comments>,
        }

        impl EffectFile {
            pub(super) const FIELDS: &[&str] = &[$(stringify!($field)),*];

            pub(super) fn settings(&self) -> Vec<FileSetting<'_>> {
                let mut all = Vec::new();
                $(for (index, value) in self.$field.iter().enumerate() {
                    let add: fn(&$value, &mut Effect, &mut Paths) = $add;
                    all.push(FileSetting {
                        field: stringify!($field),
                        index: (stringify!($holder) == "Vec").then_some(index),
                        add: Box::new(move |effect, paths| add(value, effect, paths)),
                    });
                })*
                all
            }
        }
    };
}

effect_file! {
    /// The particles that each emitter and burst can have alive: 1,000 by default.
    capacity: Option<u32> => |&it, effect, _| effect.capacity = it;
    /// What happens to new particles that find no room.
    when_full: Option<WhenFull> => |it, effect, _| effect.set(it.build());
    /// Where its random numbers start.
    seed: Option<u32> => |&it, effect, _| effect.set(crate::Seed(it));
    /// Whether particles follow their emitter.
    space: Option<Space> => |it, effect, _| effect.set(it.build());
    /// Whether particles keep to the XY plane, for 2D.
    planar: Option<bool> => |it, effect, _| effect.planar = it.then_some(crate::Planar);
    /// Where it runs. By default that is what suits the machine.
    backend: Option<Backend> => |it, effect, _| effect.set(it.build());
    /// Whether velocities and attributes have half their width on the GPU.
    half_precision: Option<bool> => |it, effect, _| effect.half_precision = it.then_some(crate::HalfPrecision);
    /// The seconds that each step may take.
    #[serde(deserialize_with = "read_time_budget")]
    time_budget: Option<f64> => |&it, effect, _| {
        effect.set(crate::TimeBudget(Duration::try_from_secs_f64(it).unwrap_or_default()));
    };
    /// When an instance stands still.
    sleep: Option<Sleep> => |it, effect, _| effect.set(it.build());
    /// The distance beyond which instances make fewer particles.
    thin_beyond: Option<f32> => |&it, effect, _| effect.set(crate::ThinBeyond(it));
    /// The most emitters and bursts in one swarm.
    max_instances: Option<u32> => |&it, effect, _| effect.set(crate::MaxInstances(it));
    /// The values that each emitter and burst can set for itself, with their defaults.
    parameters: Option<Entries<String, Param>> => |it, effect, _| {
        let named = it.build().0.into_iter();
        effect.parameters = named.map(|(name, value)| crate::Parameter::new(name, value)).collect();
        effect.parameters.sort_by(|one, other| one.name.cmp(&other.name));
    };
    /// The settings that parameters drive, with the names of those.
    driven: Option<Entries<Driven, String>> => |it, effect, _| {
        it.0.iter().for_each(|(setting, name)| effect.set(setting.by(name)));
    };
    /// The effects that it consists of.
    #[serde(with = "optional_list")]
    effect_layers: Vec<EffectLayer> => |it, effect, paths| effect.effect_layers.push(it.build(paths));

    /// The particles in each second.
    rate: Option<Span> => |it, effect, _| effect.set(crate::Rate::between(it.ends().0, it.ends().1));
    /// The particles for each unit that an emitter moves.
    rate_over_distance: Option<f32> => |&it, effect, _| effect.set(crate::RateOverDistance(it));
    /// Many particles at once.
    #[serde(with = "optional_list")]
    pulses: Vec<Pulse> => |it, effect, _| effect.pulses.push(it.build());
    /// How long each emitter emits, and whether it starts again.
    cycle: Option<Cycle> => |it, effect, _| effect.set(it.build());
    /// The seconds for which each emitter has been running when it starts.
    prewarm: Option<f32> => |&it, effect, _| effect.set(crate::Prewarm(it));
    /// The seconds that particles live: for ever by default.
    lifetime: Option<Span> => |it, effect, _| effect.set(crate::Lifetime::between(it.ends().0, it.ends().1));
    /// Where particles are born.
    shape: Option<Shape> => |it, effect, paths| effect.set(it.build(paths));
    /// The velocity that they are born with.
    #[serde(deserialize_with = "Launch::read")]
    launch: Option<Launch> => |it, effect, _| effect.set(it.build());
    /// The mass of each: 1 by default.
    mass: Option<f32> => |&it, effect, _| effect.set(crate::Mass(it));
    /// The effects that particles burst into.
    #[serde(with = "optional_list")]
    sub_emitters: Vec<SubEmitter> => |it, effect, paths| effect.sub_emitters.push(it.build(paths));

    /// The same acceleration everywhere.
    gravity: Option<Vector> => |it, effect, _| effect.set(crate::Gravity(it.get()));
    /// How quickly particles slow down.
    drag: Option<Varying> => |it, effect, _| effect.set(crate::Drag(it.build()));
    /// The speed that forces cannot take them past.
    speed_limit: Option<f32> => |&it, effect, _| effect.set(crate::SpeedLimit(it));
    /// Its other forces.
    #[serde(with = "optional_list")]
    forces: Vec<Force> => |it, effect, paths| effect.forces.push(it.build(paths));
    /// The bit mask of the force fields, colliders and sensors that it meets: 1 by default.
    layers: Option<u32> => |&it, effect, _| effect.set(crate::Layers(it));
    /// What particles do at colliders.
    collision: Option<Collision> => |it, effect, _| effect.set(it.build());
    /// The radius of each particle, for hits and for questions.
    radius: Option<f32> => |&it, effect, _| effect.set(crate::Radius(it));
    /// The effects whose particles these hit.
    hit_particles: Option<HitParticles> => |it, effect, paths| effect.set(it.build(paths));
    /// Whether each step builds an octree.
    octree: Option<bool> => |it, effect, _| effect.octree = it.then(crate::Octree::default);
    /// Particles attract each other.
    mutual_gravity: Option<MutualGravity> => |it, effect, _| effect.set(it.build());
    /// Particles are balls that bounce off each other.
    mutual_collision: Option<MutualCollision> => |it, effect, _| effect.set(it.build());
    /// Particles steer as birds do.
    flocking: Option<Flocking> => |it, effect, _| effect.set(it.build());
    /// Particles are drops of a liquid.
    fluid: Option<Fluid> => |it, effect, _| effect.set(it.build());
    /// The parts that each step is cut into.
    substeps: Option<u32> => |&it, effect, _| effect.set(crate::Substeps(it));
    /// WGSL that runs for each particle.
    behaviour: Option<Behaviour> => |it, effect, paths| effect.set(it.build(paths));
    /// Whether each birth triggers an event.
    report_births: Option<bool> => |it, effect, _| effect.report_births = it.then_some(crate::ReportBirths);
    /// Whether each death triggers an event.
    report_deaths: Option<bool> => |it, effect, _| effect.report_deaths = it.then_some(crate::ReportDeaths);

    /// What is drawn at each particle.
    body: Option<Body> => |it, effect, paths| effect.look.body = it.build(paths);
    /// The width of a particle: 0.1 by default.
    size: Option<Varying> => |it, effect, _| effect.set(crate::Size(it.build()));
    /// Factors of the size along a particle's own axes.
    size_by_axis: Option<SizeByAxis> => |it, effect, _| effect.set(it.build());
    /// Whether the size is in pixels.
    size_in_pixels: Option<bool> => |it, effect, _| effect.look.size_in_pixels = it.then_some(crate::SizeInPixels);
    /// The colour of a particle: white by default.
    tint: Option<VaryingColor> => |it, effect, _| effect.set(crate::Tint(it.build()));
    /// How particles turn.
    spin: Option<Spin> => |it, effect, _| effect.set(it.build());
    /// How they turn about their own axes.
    spin_by_axis: Option<SpinByAxis> => |it, effect, _| effect.set(it.build());
    /// The point of a billboard or mesh that lies at the particle.
    pivot: Option<Vector> => |it, effect, _| effect.set(crate::Pivot(it.get()));
    /// The shares of particles whose textures are mirrored.
    flip: Option<Flip> => |it, effect, _| effect.set(it.build());
    /// The grid that particles are drawn on.
    pixel_snap: Option<PixelSnap> => |it, effect, _| effect.set(it.build());
    /// The image on each particle.
    #[serde(deserialize_with = "Texture::read")]
    texture: Option<Texture> => |it, effect, paths| effect.set(it.build(paths));
    /// A map of normals for lit particles.
    normal_map: Option<Path> => |it, effect, paths| effect.set(crate::NormalMap(paths.texture(it)));
    /// Light that particles give off.
    emissive: Option<Emissive> => |it, effect, paths| effect.set(it.build(paths));
    /// WGSL that shapes and colours what is drawn.
    material: Option<Material> => |it, effect, paths| effect.set(it.build(paths));
    /// How particles combine with what is behind them.
    blend: Option<Blend> => |it, effect, _| effect.set(it.build());
    /// A strip behind each particle.
    trail: Option<Trail> => |it, effect, paths| effect.set(it.build(paths));
    /// The distance from the scene within which particles fade.
    soft_edges: Option<f32> => |&it, effect, _| effect.set(crate::SoftEdges(it));
    /// How they fade near the camera.
    near_fade: Option<NearFade> => |it, effect, _| effect.set(it.build());
    /// How Bevy's lights fall on them.
    lit: Option<Lit> => |it, effect, _| effect.set(it.build());
    /// Whether solid particles cast shadows, which by default they do.
    cast_shadows: Option<bool> => |&it, effect, _| effect.set(crate::CastShadows(it));
    /// Point lights at some of the particles.
    light: Option<Light> => |it, effect, _| effect.set(it.build());
    /// Whether the camera's fog applies, which by default it does.
    fog: Option<bool> => |&it, effect, _| effect.set(crate::Fog(it));
    /// It is sorted as if it were this much nearer to the camera.
    sort_bias: Option<f32> => |&it, effect, _| effect.set(crate::SortBias(it));
    /// Whose axes particles are drawn in.
    alignment: Option<Alignment> => |it, effect, _| effect.set(it.build());
}

/// Like every other field, a list is an `Option` to serde, so it may be written as `None` or `Some(...)`.
mod optional_list {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize, S: Serializer>(list: &[T], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_some(list)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<T>, D::Error> {
        Option::deserialize(from).map(Option::unwrap_or_default)
    }
}

fn read_time_budget<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<f64>, D::Error> {
    read_checked(reader, |&seconds| {
        Duration::try_from_secs_f64(seconds).map(drop).map_err(|_| {
            format!("`TimeBudget` is {seconds:?}, but must be {}", crate::TimeBudget::RANGE)
        })
    })
}
