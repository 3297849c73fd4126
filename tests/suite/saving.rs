//! `EffectFile`: loading, editing and saving files, and saving effects that are built in Rust.

use std::{
    f32::consts::{FRAC_PI_2, PI, TAU},
    time::Duration,
};

use bevy::prelude::*;
use bevy_motes::{EffectFile, EffectFileError, SaveError, file, prelude::*};

use crate::rig::{Device, Rig};

fn parse(text: &str) -> EffectFile {
    EffectFile::parse("a.motes.ron", text.as_bytes())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn server(rig: &mut Rig) -> AssetServer {
    rig.world().resource::<AssetServer>().clone()
}

fn build(rig: &mut Rig, file: &EffectFile) -> Result<Effect, EffectFileError> {
    file.to_effect(&server(rig), &mut rig.world().resource_mut())
}

fn save(rig: &mut Rig, effect: &Effect) -> Result<EffectFile, SaveError> {
    EffectFile::from_effect(effect, rig.world().resource())
}

/// The texts of both fixtures and of the examples' effects.
fn stored_files() -> Vec<String> {
    let entries =
        ["tests/files", "assets/effects"].map(|folder| std::fs::read_dir(folder).unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let effects = paths.filter(|path| path.extension().is_some_and(|ending| ending == "ron"));
    let texts: Vec<_> = effects.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert!(texts.len() >= 6);
    texts
}

#[test]
fn stored_files_are_saved_with_all_their_values_and_comments() {
    for text in stored_files() {
        let file = parse(&text);
        let saved = file.to_ron();
        assert_eq!(parse(&saved), file, "{saved}");
        let mut comments = text.lines().filter_map(|line| Some(&line[line.find("//")?..]));
        assert!(comments.all(|comment| saved.contains(comment)), "{saved}");

        let json = serde_json::to_string(&file).unwrap();
        let mut from_json: EffectFile = serde_json::from_str(&json).unwrap();
        from_json.comments = file.comments.clone();
        assert_eq!(from_json, file);
    }
}

#[test]
fn the_effects_of_stored_files_are_saved_as_files_that_mean_the_same() {
    let rig = &mut Rig::new(Device::NoRenderer);
    for text in stored_files() {
        let effect = build(rig, &parse(&text)).unwrap();
        let saved = save(rig, &effect).unwrap();
        let again = build(rig, &saved).unwrap();
        assert_eq!(save(rig, &again).unwrap(), saved);
        // Inline effects are added again, and so get other handles.
        assert!(again == effect || text.contains("effect: (") || text.contains("effect: Effect("));
    }
}

const TIDY: &str = r##"// Above.
Effect(
    version: 1,
    // Before a field.
    rate: (10, 20), // After a field.
    launch: (direction: (1, 2, 0), spread: 33.3),
    sub_emitters: [
        (
            on: Every(0.5),
            effect: Effect(
                /* Within /* an inline */ effect. */
                mass: 2,
            ),
        ),
        (on: Death, effect: "files://a, (b).motes.ron"),
    ],

    forces: [
        CurlNoise(strength: 1.5),
        // Before an item.
        Wind(
            velocity: (1, 0, 0), // After a part.
        ),
        // Below all items.
    ],
    layers: 0b101,

    tint: (one_of: ["#F80", (4, 2, 0)]),
)
// Below.
"##;

#[test]
fn a_tidy_file_is_saved_as_it_was_written() {
    assert_eq!(parse(TIDY).to_ron(), TIDY);
    assert_eq!(parse(&TIDY.replace('\n', "\r\n")).to_ron(), TIDY);
    assert_eq!(EffectFile::default().to_ron(), "Effect()\n");
}

#[test]
fn a_comment_survives_at_any_place() {
    let text = r##"#![enable(implicit_some)] Effect ( seed : Some ( 1 ) , rate : ( 1 ) ,
        parameters : { "a\"//" : 1 , r#"b"/*"# : 2 } , blend : Mask ( 0.5 ) , lit : ( ) , pulses : [ ] ,
        sub_emitters : [ ( on : Death , effect : Effect ( ) ) ] ) "##;
    let plain = parse(text);
    assert!(plain.comments.is_empty());
    for (at, _) in text.match_indices(' ') {
        for comment in ["// é )\n", "\n// é )\n", "/* é\n) */", "/* é */ // )\n /* ) */"] {
            let saved = parse(&format!("{}{comment}{}", &text[..at], &text[at..])).to_ron();
            assert_eq!(saved.matches('é').count(), 1, "{saved}");
            let mut again = parse(&saved);
            again.comments.clear();
            assert_eq!(again, plain, "{saved}");
        }
    }
}

#[test]
fn an_edit_changes_only_what_it_touches() {
    let mut file = parse(TIDY);
    file.rate = Some(file::Span::One(5.0));
    file.forces.truncate(1);
    file.sub_emitters.clear();
    file.layers = None;
    let mut pulse = file::Pulse::default();
    pulse.at = Some(0.5);
    file.pulses.push(pulse);
    file.comments.entry(vec!["pulses".into()]).or_default().before.push("Two\nlines.".into());
    let expected = r##"// Above.
Effect(
    version: 1,
    // Before a field.
    rate: 5, // After a field.
    // Two
    // lines.
    pulses: [(count: 1, at: 0.5)],
    launch: (direction: (1, 2, 0), spread: 33.3),

    forces: [
        CurlNoise(strength: 1.5),
        // Below all items.
        // Before an item.
        // After a part.
    ],

    tint: (one_of: ["#F80", (4, 2, 0)]),
    /* Within /* an inline */ effect. */
)
// Below.
"##;
    assert_eq!(file.to_ron(), expected);

    let rig = &mut Rig::new(Device::NoRenderer);
    let tints = [Color::srgb_u8(255, 136, 0), Color::linear_rgb(4.0, 2.0, 0.0)];
    let direction = Dir3::from_xyz(1.0, 2.0, 0.0).unwrap();
    let expected = Effect::new(1_000)
        .with(Rate(5.0))
        .with(Pulse::of(1).at(0.5))
        .with(Launch::along(direction, 0.0).spread(33.3_f32.to_radians()))
        .with(CurlNoise::new(1.5, 1.0))
        .with(Tint(VaryingColor::one_of(tints)));
    assert_eq!(build(rig, &file).unwrap(), expected);
}

#[test]
fn a_bad_edit_is_refused_with_its_line_in_the_saved_text() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let edits: [(fn(&mut EffectFile), _, _); 6] = [
        (|file| file.mass = Some(f32::NAN), "mass", "`Mass`"),
        (|file| file.time_budget = Some(-1.0), "time_budget", "`TimeBudget`"),
        (|file| file.version = Some(9), "version", "update the crate"),
        (|file| file.texture.insert(default()).image = Some(default()), "texture", "no path"),
        (
            |file| file.tint = Some(file::VaryingColor::Short(file::Color::Hex("red".into()))),
            "tint",
            "colour",
        ),
        (
            |file| file.launch.as_mut().unwrap().direction = Some(file::Direction(0.0, 0.0, 0.0)),
            "launch",
            "direction",
        ),
    ];
    for (edit, field, cause) in edits {
        let mut file = parse(TIDY);
        edit(&mut file);
        let error = build(rig, &file).unwrap_err();
        let text = file.to_ron();
        let line = text.lines().nth(error.line() - 1).unwrap();
        assert!(line.trim().starts_with(field) && error.cause().contains(cause), "{error}");
        assert_eq!(file.check(), Err(error));
    }
    assert!(rig.world().resource::<Assets<Effect>>().is_empty());
}

#[test]
fn paths_start_in_the_source_of_the_named_file() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let (file, server) = (parse(r#"(shape: Points("a.csv"))"#), server(rig));
    let found = file.to_effect_as("files://a.motes.ron", &server, &mut rig.world().resource_mut());
    assert_eq!(
        found.unwrap(),
        Effect::new(1_000).with(Shape::points(server.load("files://a.csv")))
    );
}

#[test]
fn an_effect_from_rust_is_saved_as_a_person_would_write_it() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let server = server(rig);
    let sheet = TextureAtlasLayout::from_grid(UVec2::splat(16), 4, 2, Some(UVec2::ONE), None);
    let sparks = Effect::new(50)
        .with(Cycle::looping(1.0).resting_between(0.1, 0.7))
        .with(Launch::along(Dir3::from_xyz(1.0, 3.0, 0.0).unwrap(), 1.0..2.0).spread(FRAC_PI_2))
        .with(Tint(VaryingColor::one_of([
            Color::srgb_u8(255, 136, 0),
            Color::linear_rgb(4.0, 2.0, 0.0),
        ])))
        .with(Spin::RANDOM)
        .with(ParticleTexture::new(server.load("sheet.png")).atlas(&sheet));
    let turn = Quat::from_rotation_z(30_f32.to_radians()) * Quat::from_rotation_x(FRAC_PI_2);
    let whole = Effect::layered([
        EffectLayer::new(server.load("smoke.motes.ron")).with_rotation(Quat::from_rotation_y(PI)),
        EffectLayer::new(rig.effect(sparks)).with_rotation(turn),
    ]);
    let expected = r##"Effect(
    version: 1,
    parameters: {"glow": "#ff0000"},
    effect_layers: [
        (effect: "smoke.motes.ron", rotation: (0, 180, 0)),
        (
            effect: Effect(
                capacity: 50,
                cycle: (seconds: 1, looping: true, rest: (0.1, 0.7)),
                launch: (direction: (1, 3, 0), speed: (1, 2), spread: 90),
                tint: (one_of: ["#ff8800", (4, 2, 0)]),
                spin: (angle: (0, 360)),
                texture: (image: "sheet.png", atlas: Grid(tile: (16, 16), columns: 4, rows: 2, padding: (1, 1))),
            ),
            rotation: (90, 0, 30),
        ),
    ],
)
"##;
    let whole = whole.with(Parameter::new("glow", LinearRgba::RED));
    assert_eq!(save(rig, &whole).unwrap().to_ron(), expected);
}

#[test]
fn the_inline_effects_of_a_loaded_file_are_saved_inline() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let text =
        "(version: 1, effect_layers: [(effect: (sub_emitters: [(on: Birth, effect: (mass: 2))]))])";
    let handle = server(rig).load::<Effect>(rig.save("a.motes.ron", text));
    let effect =
        rig.until("the file", |rig| rig.world().resource::<Assets<Effect>>().get(&handle).cloned());
    assert_eq!(save(rig, &effect).unwrap(), parse(text));
}

#[test]
fn each_part_that_cannot_be_saved_is_named() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let (server, image) = (server(rig), rig.add::<Image>(Image::default()));
    let plain = || Effect::new(1);
    let material = ParticleMaterial::new(server.load("a.wgsl")).texture("noise", image.clone());
    for (effect, part) in [
        (plain().with(Shape::mesh(default())), "the mesh of the shape"),
        (plain().with(Shape::points(default())), "the point cloud of the shape"),
        (plain().with(Shape::image(image.clone(), 1.0)), "the image of the shape"),
        (plain().with(VectorField::new(image.clone(), Vec3::ONE)), "the image of the vector field"),
        (plain().with(Behaviour::new(default())), "the shader of the behaviour"),
        (plain().with(ParticleMesh::new(default())), "the mesh"),
        #[cfg(feature = "pbr")]
        (
            plain().with(ParticleMesh::new(server.load("a.glb#Mesh0")).with_material(default())),
            "the material of the mesh",
        ),
        (plain().with(ParticleTexture::new(image.clone())), "the texture"),
        (plain().with(Trail::new(1.0).texture(image.clone())), "the texture of the trail"),
        (plain().with(Lit::SOLID).with(NormalMap(image.clone())), "the normal map"),
        (plain().with(Emissive::new(Color::WHITE).map(image.clone())), "the emissive map"),
        (plain().with(ParticleMaterial::new(default())), "the shader of the material"),
        (plain().with(material), "the texture \"noise\" of the material"),
    ] {
        assert_eq!(save(rig, &effect).unwrap_err().part(), part);
        let parent = plain().with(SubEmitter::on_death(rig.effect(effect), 1));
        let layers = [plain(), parent].map(|layer| EffectLayer::new(rig.effect(layer)));
        assert_eq!(
            save(rig, &Effect::layered(layers)).unwrap_err().to_string(),
            format!("{part} of sub-emitter 0 of layer 1 has no asset path; load it from a file")
        );
    }

    let endless = rig.effect(plain());
    rig.edit(&endless, |effect| effect.set(SubEmitter::on_death(endless.clone(), 1)));
    let bad = rig.effect(plain().with(Rate(-1.0)));
    let undriven = rig.effect(plain().with(Driven::Size.by("heat")));
    let huge = (0..6).fold(rig.effect(plain()), |inner, _| {
        rig.effect(Effect::layered(vec![EffectLayer::new(inner); 32]))
    });
    for (child, message) in [
        (default(), "the effect of layer 0 is not among the assets"),
        (endless, "the effect of sub-emitter 0 of layer 0 contains itself"),
        (bad, "the effect of layer 0 cannot be saved: `Rate` is -1"),
        (undriven, "\"heat\" for `Size`"),
        (huge, "1,024 inline effects"),
    ] {
        let error = save(rig, &Effect::layered([EffectLayer::new(child)])).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

/// Makes settings with random values.
struct Dice(fastrand::Rng, AssetServer);

impl Dice {
    /// Above 0 and up to 1, and often small or round.
    fn share(&mut self) -> f32 {
        let fine = (1.0 - self.0.f64()).powi(self.0.i32(1..4)).max(1e-3) as f32;
        if self.0.u8(..4) == 0 { (fine * 10.0).ceil() / 10.0 } else { fine }
    }

    fn rising(&mut self, most: f32) -> (f32, f32) {
        let (one, other) = (self.share() * most, self.share() * most);
        (one.min(other), one.max(other))
    }

    fn vector(&mut self) -> Vec3 {
        Vec3::from_array(std::array::from_fn(|_| self.share() * 4.0 - 1.9))
    }

    fn rotation(&mut self) -> Quat {
        let axis = if self.0.bool() { self.vector() } else { Vec3::Y * self.share() * TAU };
        Quat::from_scaled_axis(axis)
    }

    fn direction(&mut self) -> Dir3 {
        if self.0.bool() { Dir3::new(self.vector()).unwrap() } else { self.rotation() * Dir3::X }
    }

    fn color(&mut self) -> Color {
        match self.0.u8(..3) {
            0 => Color::srgba_u8(self.0.u8(..), self.0.u8(..), self.0.u8(..), self.0.u8(..)),
            1 => Color::hsl(self.share() * 360.0, self.share(), self.share()),
            _ => Color::linear_rgba(self.share() * 9.0, self.share(), 0.0, self.share()),
        }
    }

    fn varying(&mut self) -> Varying {
        let base = match self.0.u8(..3) {
            0 => Varying::constant(self.share()),
            1 => Varying::between(self.share(), self.share()),
            _ => Varying::one_of((0..self.0.u8(1..6)).map(|_| self.share())),
        };
        let life = self.maybe(base, |it, d| it.and_over_life([(0.0, 1.0), (d.share(), d.share())]));
        let speed = self.maybe(life, |it, d| it.and_over_speed([(d.share() * 9.0, d.share())]));
        self.maybe(speed, |it, _| it.smooth())
    }

    fn colors(&mut self) -> VaryingColor {
        let base = match self.0.u8(..3) {
            0 => VaryingColor::constant(self.color()),
            1 => VaryingColor::between(self.color(), self.color()),
            _ => VaryingColor::one_of((0..self.0.u8(1..6)).map(|_| self.color())),
        };
        let life = self.maybe(base, |it, d| it.and_over_life([(d.share(), d.color())]));
        self.maybe(life, |it, _| it.smooth())
    }

    fn spin(&mut self) -> Spin {
        Spin::between(-self.share() * TAU, self.share()).speed_between(0.0, self.share() * 99.0)
    }

    fn asset<A: Asset>(&mut self, ending: &str) -> Handle<A> {
        self.1.load(format!("files://{}.{ending}", self.0.u8(..3)))
    }

    fn maybe<T>(&mut self, value: T, change: impl FnOnce(T, &mut Self) -> T) -> T {
        if self.0.bool() { change(value, self) } else { value }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }
}

/// Each adds one or two random settings.
const SETTINGS: &[fn(Effect, &mut Dice) -> Effect] = &[
    |e, d| e.with(Seed(d.0.u32(..))).with(Layers(d.0.u32(..))),
    |e, _| e.with(WhenFull::Recycle).with(Space::Local),
    |e, _| e.with(Planar).with(Alignment::World),
    |e, d| e.with(d.pick(&[Backend::Cpu, Backend::Gpu])),
    |e, _| e.with(HalfPrecision),
    |e, d| e.with(TimeBudget(Duration::from_nanos(d.0.u64(1..10_000_000_000)))),
    |e, d| e.with(d.pick(&[Sleep::UNSEEN, Sleep::beyond(9.5), Sleep::UNSEEN.or_beyond(0.0)])),
    |e, d| e.with(ThinBeyond(d.share())).with(MaxInstances(d.0.u32(1..))),
    |e, d| e.with(Parameter::new("a \"b\"", d.share())).with(Driven::Size.by("a \"b\"")),
    |e, d| e.with(Parameter::new("glow", d.color())).with(Parameter::new("é", d.vector())),
    |e, d| e.with(Rate(d.share() * 1e12)).with(RateOverDistance(d.share())),
    |e, d| e.with(Rate::between(d.share(), 1.0)),
    |e, d| e.with(Pulse::between(d.0.u32(..), d.0.u32(..)).at(d.share()).repeated(3, d.share())),
    |e, d| e.with(Cycle::once(1.0 + d.share()).delayed(d.share())),
    |e, d| e.with(Cycle::looping(2.0).resting_between(d.share(), d.share() * 20.0)),
    |e, d| e.with(Cycle::looping(2.0).resting(d.share())),
    |e, d| e.with(Prewarm(d.share())).with(Mass(d.share() * 1e30)),
    |e, d| e.with(Lifetime::between(d.share(), 1.0)),
    |e, d| {
        let (inner, outer) = d.rising(9.0);
        let solid = match d.0.u8(..5) {
            0 => Shape::sphere(outer),
            1 => Shape::cuboid(d.vector().abs()),
            2 => Shape::cone(inner, outer),
            3 => Shape::circle(outer).arc(d.share() * TAU),
            _ => Shape::ring(inner, outer).arc(d.share() * TAU),
        };
        e.with(d.maybe(solid, |it, _| it.surface()))
    },
    |e, d| {
        e.with(match d.0.u8(..5) {
            0 => Shape::line(d.vector(), d.vector()),
            1 => Shape::image(d.asset("png"), d.share()),
            2 => Shape::mesh(d.asset("glb#Mesh0")),
            3 => Shape::points(d.asset("csv")),
            _ => Shape::ANIMATED_MESH,
        })
    },
    |e, d| {
        let launch = match d.0.u8(..4) {
            0 => Launch::along(d.direction(), d.share()..1.0),
            1 => Launch::around(d.direction(), d.share()),
            2 => Launch::velocity(d.vector()),
            _ => Launch::outward(d.share()),
        };
        e.with(launch.spread(d.share() * PI).inherit(d.share()))
    },
    |e, d| e.with(SubEmitter::every(d.share(), d.asset("motes.ron"), 9).chance(d.share())),
    |e, d| e.with(SubEmitter::on_birth(d.asset("motes.ron"), 1).inherit_tint()),
    |e, d| e.with(Gravity(d.vector())).with(Drag(d.varying())),
    |e, d| e.with(SpeedLimit(d.share())).with(Substeps(d.0.u32(1..64))),
    |e, d| e.with(Wind::new(d.vector()).grip(d.share())),
    |e, d| e.with(CurlNoise::new(d.share(), d.share()).pace(d.share()).octaves(d.0.u32(1..5))),
    |e, d| e.with(Vortex::new(d.direction(), d.share()).pull(d.share()).at(d.vector())),
    |e, d| e.with(Attractor::inverse_square(d.share()).softening(d.share()).at(d.vector())),
    |e, d| e.with(ConformToSphere::new(d.share()).grip(d.share()).at(d.vector())),
    |e, d| {
        let field = VectorField::new(d.asset("png"), Vec3::ONE).strength(d.share()).at(d.vector());
        e.with(d.maybe(field, |it, d| it.grip(d.share())))
    },
    |e, d| {
        let collision = d.pick(&[Collision::bounce(0.3), Collision::stick(), Collision::die()]);
        e.with(collision.friction(d.share()).radius(d.share()).with_depth(d.share()))
    },
    |e, _| e.with(Octree::default()).with(ReportBirths),
    |e, d| e.with(MutualGravity::new(d.share()).theta(d.share()).softening(d.share())),
    |e, d| e.with(MutualCollision::new(d.share()).restitution(d.share()).friction(d.share())),
    |e, d| {
        let flock = Flocking::new(d.share(), d.share()).separation(d.share()).alignment(d.share());
        e.with(flock.cohesion(d.share()).seek(d.share()).avoid(d.share()))
    },
    |e, d| e.with(Fluid::new(d.share()).viscosity(d.share())).with(ReportDeaths),
    |e, d| {
        let own = Behaviour::new(d.asset("wgsl")).param("z", d.0.u32(..)).param("a", d.vector());
        e.with(own.neighbours_within(d.share()))
    },
    |e, d| e.with(Behaviour::new(d.asset("wgsl")).each_substep().searching(&d.asset("motes.ron"))),
    |e, d| {
        let hits = HitParticles::of(&d.asset("motes.ron"))
            .and(&d.asset("motes.ron"))
            .piercing(d.0.u32(..3));
        e.with(d.maybe(hits, |hits, _| hits.with_events())).with(Radius(d.share()))
    },
    |e, d| {
        let (axis, stretched) = (d.direction(), Billboard::stretched(d.share()));
        let all = [Billboard::FACING, stretched, Billboard::upright(axis), Billboard::flat(axis)];
        e.with(d.pick(&all).aspect(d.share()))
    },
    |e, d| {
        let mesh = ParticleMesh::new(d.asset("glb#Mesh0"));
        #[cfg(feature = "pbr")]
        let mesh = d.maybe(mesh, |it, d| it.with_material(d.asset("glb#Material0")));
        let mesh = d.maybe(mesh, |it, _| it.along_velocity());
        e.with(d.maybe(mesh, |it, _| it.double_sided()))
    },
    |e, _| e.with(Invisible),
    |e, d| e.with(Ribbon::across(d.direction()).segments(d.0.u32(1..9)).tiled(d.share())),
    |e, d| {
        let beam = Beam::default().segments(9).length(d.share()).noise(d.share(), d.share());
        e.with(beam.pace(d.share()).tiled(d.share()))
    },
    |e, d| e.with(Size(d.varying())).with(Tint(d.colors())),
    |e, d| e.with(SizeByAxis::new(d.varying(), 1.0, d.varying())).with(SizeInPixels),
    |e, d| e.with(d.spin()).with(Flip { x: d.share(), y: d.share() }),
    |e, d| e.with(SpinByAxis::default().y(d.spin()).z(d.spin())).with(Pivot(d.vector())),
    |e, d| e.with(d.pick(&[PixelSnap::Screen, PixelSnap::World(0.3)])),
    |e, d| {
        let [tile, padding, offset] =
            [1, 0, 0].map(|least| UVec2::new(d.0.u32(least..4), d.0.u32(least..4)));
        let (columns, rows) = (d.0.u32(1..4), d.0.u32(1..4));
        let mut sheet =
            TextureAtlasLayout::from_grid(tile, columns, rows, Some(padding), Some(offset));
        d.maybe((), |(), d| d.0.shuffle(&mut sheet.textures));
        let texture = ParticleTexture::new(d.asset("png")).flipbook(columns, rows);
        let texture = d.maybe(texture, |it, _| it.atlas(&sheet).random_start());
        let texture = d.maybe(texture, |it, _| it.frames(0..=rows - 1).blend_frames());
        e.with(d.maybe(texture, |it, d| it.frames_per_second(d.share())))
    },
    |e, d| e.with(Lit::SOLID.metallic(d.share())).with(NormalMap(d.asset("png"))),
    |e, d| e.with(Emissive::new(d.colors()).map(d.asset("png"))),
    |e, d| {
        let material = ParticleMaterial::new(d.asset("wgsl")).param("z", d.color()).param("a", -1);
        e.with(material.texture("z", d.asset("png")).texture("a", d.asset("png")))
    },
    |e, d| e.with(d.pick(&[Blend::Alpha, Blend::Premultiplied, Blend::Mask(0.3), Blend::Multiply])),
    |e, d| e.with(Trail::new(d.share()).segments(9).width(d.varying()).tint(d.colors())),
    |e, _| e.with(ParticleTexture::default()),
    |e, d| e.with(ParticleTexture::new(d.asset("png")).grayscale_mask()),
    |e, d| e.with(Shape::frustum(d.share(), 1.0, d.share())),
    |e, d| e.with(Beam::default().widths(d.share(), d.share(), d.share())),
    |e, d| e.with(Behaviour::new(d.asset("wgsl")).texture("map", d.asset("png"))),
    |e, d| e.with(Trail::new(d.share()).texture(d.asset("png")).tube(5)),
    |e, d| e.with(SoftEdges(d.share())).with(NearFade { gone: d.share(), whole: 2.0 }),
    |e, d| e.with(CastShadows(d.0.bool())).with(Fog(d.0.bool())).with(SortBias(-d.share())),
    |e, d| e.with(ParticleLight::new(d.share(), d.share()).radius(d.share()).at_most(9)),
];

#[test]
fn random_effects_are_equal_after_saving_and_loading() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let dice = &mut Dice(fastrand::Rng::with_seed(5), server(rig));
    let mut saved = 0;
    for round in 0..1_000 {
        let mut effect = Effect::new(dice.0.u32(1..2_000));
        if round % 10 == 0 {
            let layer =
                EffectLayer::new(dice.asset("motes.ron")).named("a\n").delayed(dice.share());
            let layer = layer.at(dice.vector()).with_rotation(dice.rotation());
            effect.set(layer.with_scale(dice.share()).with_count(dice.0.u32(..)));
        } else {
            effect = (0..12).fold(effect, |effect, _| dice.pick(SETTINGS)(effect, dice));
        }
        // Some settings contradict each other.
        let file = save(rig, &effect);
        assert_eq!(file.is_ok(), effect.check().is_ok(), "{file:?}");
        let Ok(file) = file else { continue };
        let text = file.to_ron();
        assert_eq!(parse(&text), file);
        assert_eq!(build(rig, &parse(&text)).unwrap(), effect, "{text}");
        saved += 1;
    }
    assert!(saved > 600, "{saved}");
}
