//! From an effect to a file.
//!
//! Settings are taken apart with patterns that name every field, here and beside each form. So a field that is added
//! to a setting does not compile until it is saved.

use bevy::{
    asset::{AssetId, Assets, Handle},
    utils::default,
};

use super::{v1::DEFAULT_CAPACITY, *};
use crate::{
    effect::{Effect, look::Look, parameter::Drive},
    setting::file::unless,
};

impl EffectFile {
    /// The file that loads as this effect. Settings that have their defaults are left out.
    ///
    /// The effect of a layer or a sub-emitter is saved as a path if it is a whole file. Any other is taken from `effects`
    /// and written inline.
    ///
    /// # Errors
    /// The first part that cannot be saved: an asset that was not loaded from a path, an effect that is missing or
    /// contains itself, or a setting that is out of range.
    pub fn from_effect(effect: &Effect, effects: &Assets<Effect>) -> Result<Self, SaveError> {
        let mut saver = Saver { effects, ancestors: Vec::new(), inline_so_far: 0 };
        let file = Self { version: Some(NEWEST_VERSION), ..saver.effect(effect)? };
        file.check().map_err(|error| invalid(error.cause()))?;
        Ok(file)
    }
}

fn invalid(cause: impl std::fmt::Display) -> SaveError {
    SaveError::new("the effect", format!("cannot be saved: {cause}"))
}

fn flag<T>(marker: Option<T>) -> Option<bool> {
    marker.map(|_| true)
}

struct Saver<'a> {
    effects: &'a Assets<Effect>,
    /// The inline effects that the current one is within.
    ancestors: Vec<AssetId<Effect>>,
    inline_so_far: usize,
}

impl Saver<'_> {
    /// `owner` names its layer or sub-emitter in an error.
    fn child(&mut self, handle: &Handle<Effect>, owner: &str) -> Result<ChildEffect, SaveError> {
        let saved = match handle.path() {
            // A label is that of an inline effect, whose file may be the one that is about to be replaced.
            Some(path) if path.label().is_none() => {
                Path::of(Some(path), "the effect").map(ChildEffect::Path)
            }
            _ => self.inline(handle.id()).map(|file| ChildEffect::Inline(Box::new(file))),
        };
        saved.map_err(|error| error.within(owner))
    }

    fn inline(&mut self, id: AssetId<Effect>) -> Result<EffectFile, SaveError> {
        let refusal = |cause| SaveError::new("the effect", cause);
        let effect = self.effects.get(id).ok_or_else(|| {
            refusal("is not among the assets; add it, or wait until it has loaded")
        })?;
        if self.ancestors.contains(&id) {
            return Err(refusal("contains itself"));
        }
        self.inline_so_far += 1;
        if self.ancestors.len() >= MAX_INLINE_DEPTH || self.inline_so_far > MAX_INLINE {
            return Err(refusal(
                "is past the limit of 1,024 inline effects, up to 8 deep; load it from a file",
            ));
        }
        self.ancestors.push(id);
        let file = self.effect(effect);
        self.ancestors.pop();
        file
    }

    fn effect(&mut self, effect: &Effect) -> Result<EffectFile, SaveError> {
        effect.check_as_child().map_err(invalid)?;
        let usual = Effect::new(DEFAULT_CAPACITY);
        let Effect {
            // An effect in a file goes by the name of that file.
            name: _,
            capacity,
            when_full,
            seed,
            space,
            planar,
            backend,
            half_precision,
            time_budget,
            sleep,
            thin_beyond,
            max_instances,
            ref effect_layers,
            ref parameters,
            ref drives,
            // Only the copy that a swarm runs has these.
            pose: _,
            swarm_seed: _,
            rank: _,
            rate,
            least_rate,
            rate_over_distance,
            ref pulses,
            cycle,
            prewarm,
            lifetime,
            ref shape,
            launch,
            mass,
            ref sub_emitters,
            gravity,
            ref drag,
            speed_limit,
            ref forces,
            layers,
            collision,
            radius,
            ref hit_particles,
            octree,
            mutual_gravity,
            mutual_collision,
            flocking,
            fluid,
            substeps,
            ref behaviour,
            report_births,
            report_deaths,
            ref look,
        } = *effect;
        let effect_layers = (effect_layers.iter().enumerate())
            .map(|(index, layer)| {
                Ok(EffectLayer::of(layer, self.child(&layer.effect, &format!("layer {index}"))?))
            })
            .collect::<Result<_, _>>()?;
        let sub_emitters = (sub_emitters.iter().enumerate())
            .map(|(index, sub)| {
                Ok(SubEmitter::of(sub, self.child(&sub.effect, &format!("sub-emitter {index}"))?))
            })
            .collect::<Result<_, _>>()?;
        let parameters = (parameters.iter())
            .map(|crate::Parameter { name, default }| (name.clone(), Param::of(default)));
        let driven =
            drives.iter().map(|Drive { setting, parameter }| (*setting, parameter.clone()));
        Ok(EffectFile {
            capacity: unless(capacity, usual.capacity),
            when_full: unless(when_full, usual.when_full).map(WhenFull::of),
            seed: unless(seed.0, usual.seed.0),
            space: unless(space, usual.space).map(Space::of),
            planar: flag(planar),
            backend: backend.map(Backend::of),
            half_precision: flag(half_precision),
            time_budget: time_budget.map(|budget| budget.0.as_secs_f64()),
            sleep: sleep.map(Sleep::of),
            thin_beyond: thin_beyond.map(|distance| distance.0),
            max_instances: max_instances.map(|most| most.0),
            parameters: unless(parameters.collect(), default()),
            driven: unless(driven.collect(), default()),
            effect_layers,
            rate: unless(Span::new(least_rate.unwrap_or(rate.0), rate.0), Span::One(usual.rate.0)),
            rate_over_distance: unless(rate_over_distance.0, usual.rate_over_distance.0),
            pulses: pulses.iter().copied().map(Pulse::of).collect(),
            cycle: unless(cycle, usual.cycle).map(Cycle::of),
            prewarm: unless(prewarm.0, usual.prewarm.0),
            lifetime: unless(lifetime, usual.lifetime)
                .map(|crate::Lifetime { shortest, longest }| Span::new(shortest, longest)),
            shape: unless(shape, &usual.shape).map(Shape::of).transpose()?,
            launch: unless(launch, usual.launch).map(Launch::of),
            mass: mass.map(|mass| mass.0),
            sub_emitters,
            gravity: Vector::unless_zero(gravity.0),
            drag: unless(drag, &usual.drag).map(Varying::of),
            speed_limit: speed_limit.map(|limit| limit.0),
            forces: forces.iter().map(Force::of).collect::<Result<_, _>>()?,
            layers: unless(layers.0, usual.layers.0),
            collision: collision.map(Collision::of),
            radius: radius.map(|radius| radius.0),
            hit_particles: hit_particles.as_ref().map(HitParticles::of).transpose()?,
            octree: octree.map(|crate::Octree {}| true),
            mutual_gravity: mutual_gravity.map(MutualGravity::of),
            mutual_collision: mutual_collision.map(MutualCollision::of),
            flocking: flocking.map(Flocking::of),
            fluid: fluid.map(Fluid::of),
            substeps: substeps.map(|count| count.0),
            behaviour: behaviour.as_ref().map(Behaviour::of).transpose()?,
            report_births: flag(report_births),
            report_deaths: flag(report_deaths),
            ..file_of_look(look)?
        })
    }
}

/// A file that has only the fields of the look.
fn file_of_look(look: &Look) -> Result<EffectFile, SaveError> {
    let usual = Look::default();
    let Look {
        ref body,
        ref size,
        ref tint,
        spin,
        ref texture,
        blend,
        ref trail,
        soft_edges,
        lit,
        fog,
        sort_bias,
        alignment,
        ref size_by_axis,
        spin_by_axis,
        pivot,
        flip,
        size_in_pixels,
        pixel_snap,
        near_fade,
        ref normal_map,
        ref emissive,
        ref material,
        cast_shadows,
        light,
        // Only the copy that is drawn has this.
        standard: _,
    } = *look;
    Ok(EffectFile {
        body: unless(body, &usual.body).map(Body::of).transpose()?,
        size: unless(size, &usual.size).map(Varying::of),
        size_by_axis: size_by_axis.as_ref().map(SizeByAxis::of),
        size_in_pixels: flag(size_in_pixels),
        tint: unless(tint, &usual.tint).map(VaryingColor::of),
        spin: Spin::of(spin),
        spin_by_axis: spin_by_axis.map(SpinByAxis::of),
        pivot: Vector::unless_zero(pivot.0),
        flip: unless(flip, usual.flip).map(Flip::of),
        pixel_snap: pixel_snap.map(PixelSnap::of),
        texture: texture.as_ref().map(Texture::of).transpose()?,
        normal_map: (normal_map.as_ref())
            .map(|map| Path::of(map.0.path(), "the normal map"))
            .transpose()?,
        emissive: emissive.as_ref().map(Emissive::of).transpose()?,
        material: material.as_ref().map(Material::of).transpose()?,
        blend: unless(blend, usual.blend).map(Blend::of),
        trail: trail.as_ref().map(Trail::of).transpose()?,
        soft_edges: unless(soft_edges.0, usual.soft_edges.0),
        near_fade: near_fade.map(NearFade::of),
        lit: lit.map(Lit::of),
        cast_shadows: unless(cast_shadows.0, usual.cast_shadows.0),
        light: light.map(Light::of),
        fog: fog.map(|fog| fog.0),
        sort_bias: unless(sort_bias.0, usual.sort_bias.0),
        alignment: unless(alignment, usual.alignment).map(Alignment::of),
        ..default()
    })
}
