//! `.motes.ron` files: what they mean, their errors, and reloading.

use std::f32::consts::{FRAC_PI_2, PI};

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::rig::{Device, Rig, on_both_backends};

const VERSION_1: &str = include_str!("../files/version-1.motes.ron");
const LAYERED: &str = include_str!("../files/version-1-layered.motes.ron");

fn load(rig: &mut Rig, name: &str, text: &str) -> Handle<Effect> {
    let path = rig.save(name, text);
    rig.world().resource::<AssetServer>().load(path)
}

fn read(rig: &mut Rig, name: &str, text: &str) -> Effect {
    Effect::check_file(name, text.as_bytes()).unwrap();
    let handle = load(rig, name, text);
    rig.until("the file", |rig| rig.world().resource::<Assets<Effect>>().get(&handle).cloned())
}

fn beside<A: Asset>(rig: &mut Rig, name: &str) -> Handle<A> {
    rig.world().resource::<AssetServer>().load(format!("files://{name}"))
}

#[test]
fn a_file_of_version_1_means_what_it_always_did() {
    let rig = &mut Rig::new(Device::Native);
    let found = read(rig, "all.motes.ron", VERSION_1);
    let (child, sheet) =
        (beside::<Effect>(rig, "child.motes.ron"), beside::<Image>(rig, "sheet.png"));
    let tint =
        VaryingColor::one_of([Color::srgb_u8(255, 136, 0), Color::linear_rgb(4.0, 2.0, 0.0)]);
    let expected = Effect::new(2_000)
        .with(WhenFull::Recycle)
        .with(Seed(7))
        .with(Space::Local)
        .with(Planar)
        .with(Backend::Cpu)
        .with(TimeBudget(std::time::Duration::from_millis(2)))
        .with(Sleep::UNSEEN.or_beyond(80.0))
        .with(Rate(120.0))
        .with(RateOverDistance(2.5))
        .with(Pulse::of(10))
        .with(Pulse::of(5).at(0.25).repeated(3, 0.1))
        .with(Cycle::looping(2.0).resting(0.5).delayed(0.1))
        .with(Prewarm(1.0))
        .with(Lifetime::between(1.0, 2.5))
        .with(Shape::cone(1.0, 2.0).surface())
        .with(Launch::along(Dir3::Z, 1.0..3.0).spread(FRAC_PI_2).inherit(0.5))
        .with(Mass(2.0))
        .with(SubEmitter::on_death(child.clone(), 3).chance(0.5).inherit_tint())
        .with(SubEmitter::every(0.5, child.clone(), 1))
        .with(SubEmitter::on_birth(child.clone(), 1))
        .with(SubEmitter::on_collision(child, 1))
        .with(Gravity(Vec3::Y * -9.8))
        .with(Drag(0.5..1.0))
        .with(SpeedLimit(20.0))
        .with(Wind::new(Vec3::X).grip(2.0))
        .with(CurlNoise::new(3.0, 2.0).pace(0.5).octaves(2))
        .with(Vortex::new(Dir3::X, 4.0).pull(1.0).at(Vec3::Y))
        .with(Attractor::inverse_square(-5.0).softening(0.2).at(Vec3::Y * 2.0))
        .with(
            VectorField::new(beside(rig, "flow.png"), Vec3::splat(4.0))
                .strength(2.0)
                .grip(3.0)
                .at(Vec3::Y * 3.0),
        )
        .with(Layers(5))
        .with(Collision::bounce(0.3).friction(0.2).radius(0.05).with_depth(0.5))
        .with(Octree::default())
        .with(MutualCollision::new(0.1).restitution(0.6).friction(0.7))
        .with(
            Flocking::new(2.0, 3.0)
                .separation(4.0)
                .alignment(5.0)
                .cohesion(6.0)
                .seek(7.0)
                .avoid(8.0),
        )
        .with(Fluid::new(0.2).viscosity(9.0))
        .with(Substeps(3))
        .with(ReportBirths)
        .with(ReportDeaths)
        .with(MutualGravity::new(0.1).theta(0.7).softening(0.05))
        .with(
            Behaviour::new(beside(rig, "own.wgsl"))
                .neighbours_within(1.5)
                .param("axis", Vec3::Y)
                .param("glow", LinearRgba::RED)
                .param("speed", 2.0),
        )
        .with(Billboard::stretched(0.05).aspect(2.0))
        .with(Size(
            Varying::between(0.1, 0.2)
                .and_over_life([(0.0, 1.0), (1.0, 0.0)])
                .and_over_speed([(0.0, 1.0), (10.0, 2.0)]),
        ))
        .with(Tint(tint.and_over_life([(0.0, Color::WHITE), (1.0, Color::WHITE.with_alpha(0.0))])))
        .with(Spin::between(0.0, PI).speed_between(-FRAC_PI_2, -FRAC_PI_2))
        .with(
            ParticleTexture::new(sheet.clone())
                .flipbook(4, 2)
                .frames_per_second(12.0)
                .random_start()
                .blend_frames(),
        )
        .with(Blend::Mask(0.5))
        .with(Trail::new(0.5).segments(8).width(0.5).tint(LinearRgba::GREEN).texture(sheet))
        .with(SoftEdges(0.25))
        .with(Lit::SMOKE.translucency(0.25).roughness(0.5))
        .with(Fog(false));
    assert_eq!(found, expected);
}

#[test]
fn the_other_forms_and_the_defaults_of_version_1_mean_what_they_always_did() {
    let rig = &mut Rig::new(Device::Native);
    let plain = || Effect::new(1_000);
    let cases = [
        ("", plain()),
        (
            "backend: Gpu, half_precision: true, sleep: (beyond: 5)",
            plain().with(Backend::Gpu).with(HalfPrecision).with(Sleep::beyond(5.0)),
        ),
        (
            "thin_beyond: 30, max_instances: 8, sort_bias: -0.5",
            plain().with(ThinBeyond(30.0)).with(MaxInstances(8)).with(SortBias(-0.5)),
        ),
        (
            "mutual_collision: (radius: 1), fluid: (spacing: 1), flocking: (radius: 1, speed: 2)",
            plain()
                .with(MutualCollision::new(1.0))
                .with(Fluid::new(1.0))
                .with(Flocking::new(1.0, 2.0)),
        ),
        ("pulses: None, forces: Some([]), rate: Some(0), launch: Launch(speed: 0)", plain()),
        (
            "behaviour: (shader: \"own.wgsl\", params: {\"a\": 1, \"a\": 2})",
            plain().with(Behaviour::new(beside(rig, "own.wgsl")).param("a", 2.0)),
        ),
        ("shape: Point, when_full: Drop, space: World, blend: Additive, body: Facing()", plain()),
        (
            "shape: Sphere(radius: 2), lifetime: 3, blend: Alpha",
            plain().with(Shape::sphere(2.0)).with(Lifetime::seconds(3.0)).with(Blend::Alpha),
        ),
        (
            "shape: Box(size: (1, 2, 3)), blend: Premultiplied",
            plain().with(Shape::cuboid(Vec3::new(1.0, 2.0, 3.0))).with(Blend::Premultiplied),
        ),
        (
            "shape: Circle(radius: 2), blend: Opaque",
            plain().with(Shape::circle(2.0)).with(Blend::Opaque),
        ),
        ("shape: Mesh(\"a.glb#Mesh0\")", plain().with(Shape::mesh(beside(rig, "a.glb#Mesh0")))),
        ("shape: Points(\"a.csv\")", plain().with(Shape::points(beside(rig, "a.csv")))),
        (
            "launch: (outward: true, speed: 2), cycle: (seconds: 1)",
            plain().with(Launch::outward(2.0)).with(Cycle::once(1.0)),
        ),
        (
            "launch: (speed: 2), lit: (), size: (value: 2)",
            plain().with(Launch::along(Dir3::Y, 2.0)).with(Lit::SMOKE).with(Size(2.0)),
        ),
        (
            "collision: (), body: Upright(), trail: (seconds: 1)",
            plain()
                .with(Collision::bounce(0.5))
                .with(Billboard::upright(Dir3::Y))
                .with(Trail::new(1.0)),
        ),
        (
            "collision: (response: Stick), body: Flat(normal: (0, 0, 1))",
            plain().with(Collision::stick()).with(Billboard::flat(Dir3::Z)),
        ),
        (
            "collision: (response: Die), body: Invisible, mutual_gravity: ()",
            plain().with(Collision::die()).with(Invisible).with(MutualGravity::new(1.0)),
        ),
        (
            "body: Mesh(mesh: \"a.glb#Mesh0\", along_velocity: true)",
            plain().with(ParticleMesh::new(beside(rig, "a.glb#Mesh0")).along_velocity()),
        ),
        (
            "forces: [CurlNoise(strength: 1), Vortex(swirl: 1), Attractor(strength: 1)]",
            plain()
                .with(CurlNoise::new(1.0, 1.0))
                .with(Vortex::new(Dir3::Y, 1.0))
                .with(Attractor::new(1.0)),
        ),
        (
            "forces: [ConformToSphere(radius: 1), ConformToSphere(radius: 2, grip: 3, at: (0, 4, 0))]",
            plain()
                .with(ConformToSphere::new(1.0))
                .with(ConformToSphere::new(2.0).grip(3.0).at(Vec3::Y * 4.0)),
        ),
    ];
    for (index, (fields, expected)) in cases.into_iter().enumerate() {
        assert_eq!(
            read(rig, &format!("{index}.motes.ron"), &format!("\u{feff}(\r\n{fields})")),
            expected,
            "{fields}"
        );
    }
}

/// An app that loads textures and materials, with no GPU.
fn rig_with_all_assets() -> Rig {
    Rig::with(Device::NoRenderer, |app| {
        app.init_asset::<Image>().init_asset::<StandardMaterial>();
    })
}

fn asset(rig: &mut Rig, name: &str) -> Effect {
    let handle = beside::<Effect>(rig, name);
    rig.until(name, |rig| rig.world().resource::<Assets<Effect>>().get(&handle).cloned())
}

#[test]
fn a_layered_file_of_version_1_means_what_it_always_did() {
    let rig = &mut rig_with_all_assets();
    let found = read(rig, "all.motes.ron", LAYERED);
    let (child, sheet) =
        (beside::<Effect>(rig, "child.motes.ron"), beside::<Image>(rig, "sheet.png"));
    let mut layer =
        |index: u32| EffectLayer::new(beside(rig, &format!("all.motes.ron#layer{index}")));
    let flash = EffectLayer::new(child.clone())
        .named("flash")
        .delayed(0.5)
        .at(Vec3::Y)
        .with_rotation(Quat::from_rotation_z(PI / 4.0) * Quat::from_rotation_x(FRAC_PI_2))
        .with_scale(2.0)
        .with_count(3);
    let turned = layer(3).with_rotation(Quat::from_xyzw(0.0, 0.6, 0.0, 0.8));
    let whole = Effect::layered([flash, layer(1), layer(2), turned, layer(4)])
        .with(Parameter::new("heat", 1.0))
        .with(Parameter::new("wind", Vec3::X))
        .with(Parameter::new("glow", Color::srgb_u8(255, 136, 0)))
        .with(Parameter::new("hdr", LinearRgba::rgb(4.0, 2.0, 0.0)));
    assert_eq!(found, whole);

    let plain = || Effect::new(1_000);
    let (padding, offset) = (Some(UVec2::new(1, 2)), Some(UVec2::new(3, 4)));
    let grid = TextureAtlasLayout::from_grid(UVec2::new(16, 8), 4, 2, padding, offset);
    let cooling = [(0.0, LinearRgba::rgb(4.0, 2.0, 0.0)), (1.0, LinearRgba::BLACK)];
    let sprites = plain()
        .with(Driven::Size.by("heat"))
        .with(Driven::Tint.by("glow"))
        .with(Rate::between(1.0, 3.0))
        .with(Pulse::between(2, 4))
        .with(Cycle::looping(1.0).resting_between(0.5, 1.5))
        .with(Shape::ring(1.0, 2.0).surface().arc(FRAC_PI_2))
        .with(Launch::around(Dir3::Z, 2.0))
        .with(SubEmitter::on_birth(child, 1))
        .with(SubEmitter::on_death(beside(rig, "all.motes.ron#layer1/sub1"), 1))
        .with(Size(Varying::over_life([(0.0, 1.0), (0.5, 2.0), (1.0, 0.0)]).smooth()))
        .with(SizeByAxis::new(2.0, 1.0..3.0, 1.0))
        .with(
            SpinByAxis::default()
                .x(Spin::between(FRAC_PI_2, FRAC_PI_2))
                .z(Spin::default().speed_between(-PI, PI)),
        )
        .with(Pivot(Vec3::Y * -0.5))
        .with(Flip { x: 0.5, y: 1.0 })
        .with(SizeInPixels)
        .with(PixelSnap::World(1.0))
        .with(NearFade { gone: 0.5, whole: 2.0 })
        .with(ParticleTexture::new(sheet.clone()).atlas(&grid).frames(2..=5))
        .with(NormalMap(beside(rig, "normals.png")))
        .with(Emissive::new(VaryingColor::over_life(cooling)).map(beside(rig, "cracks.png")))
        .with(
            ParticleMaterial::new(beside(rig, "own.wgsl"))
                .param("edge", 0.5)
                .param("cut", 2.0)
                .texture("noise", beside(rig, "noise.png")),
        )
        .with(Blend::Multiply)
        .with(Lit::SMOKE.metallic(1.0))
        .with(CastShadows(false))
        .with(ParticleLight::new(1_000.0, 5.0).radius(0.1).at_most(4));
    let sparks = plain()
        .with(Driven::Gravity.by("wind"))
        .with(Shape::line(Vec3::ZERO, Vec3::new(1.0, 2.0, 3.0)));
    let ribbon = plain()
        .with(Shape::circle(1.0).arc(PI))
        .with(Ribbon::across(Dir3::X).segments(8).tiled(2.0));
    let beam = plain()
        .with(Shape::image(beside(rig, "logo.png"), 4.0))
        .with(Beam::default().segments(16).length(5.0).noise(0.3, 0.8).pace(10.0).tiled(2.0));
    let mesh = ParticleMesh::new(beside(rig, "a.glb#Mesh0"));
    #[cfg(feature = "pbr")]
    let mesh = mesh.with_material(beside(rig, "a.glb#Material0"));
    let textures = vec![URect::new(0, 0, 8, 8), URect::new(8, 2, 12, 8)];
    let meshes = plain().with(Shape::ANIMATED_MESH).with(mesh).with(PixelSnap::Screen).with(
        ParticleTexture::new(sheet).atlas(&TextureAtlasLayout { size: UVec2::ZERO, textures }),
    );
    for (label, expected) in [
        ("layer1", sprites),
        ("layer1/sub1", sparks),
        ("layer2", ribbon),
        ("layer3", beam),
        ("layer4", meshes),
    ] {
        assert_eq!(asset(rig, &format!("all.motes.ron#{label}")), expected, "{label}");
    }
}

#[test]
fn a_server_loads_the_image_of_a_shape_but_no_textures_or_materials() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let text = r#"(
        shape: Image(image: "logo.png", width: 1),
        body: Mesh(mesh: "a.glb#Mesh0", material: "a.glb#Material0"),
        emissive: (color: (1, 1, 1), map: "cracks.png"),
    )"#;
    let expected = Effect::new(1_000)
        .with(Shape::image(beside(rig, "logo.png"), 1.0))
        .with(ParticleMesh::new(beside(rig, "a.glb#Mesh0")))
        .with(Emissive::new(Color::WHITE).map(Handle::default()));
    assert_eq!(read(rig, "a.motes.ron", text), expected);
}

#[test]
fn inline_effects_reload_under_the_same_handles() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let text = |rate: u32| {
        let sub = format!("(on: Death, effect: (mass: {rate}))");
        format!("(effect_layers: [(effect: (rate: {rate}, sub_emitters: [{sub}]))])")
    };
    let _whole = load(rig, "live.motes.ron", &text(1));
    let before = asset(rig, "live.motes.ron");
    let sub = beside::<Effect>(rig, "live.motes.ron#layer0/sub0");
    let layer = Effect::new(1_000).with(Rate(2.0)).with(SubEmitter::on_death(sub, 1));
    rig.save("live.motes.ron", &text(2));
    rig.until("the reload", |rig| (asset(rig, "live.motes.ron#layer0") == layer).then_some(()));
    assert_eq!(asset(rig, "live.motes.ron#layer0/sub0"), Effect::new(1_000).with(Mass(2.0)));
    assert_eq!(asset(rig, "live.motes.ron"), before);
}

#[test]
fn an_error_in_an_inline_effect_has_its_own_line() {
    for (fields, line, cause) in [
        ("rate: -1", 6, "`Rate`"),
        ("raet: 1", 6, "`raet`"),
        ("pulses: [\n(count: 1),\n(count: 1, times: 0),\n]", 8, "repeats"),
        ("driven: {Size: \"cold\"}", 6, "which has `heat` (a number)"),
        ("driven: {Direction: \"heat\"}", 6, "a vector of 3"),
        ("normal_map: \"a.png\"", 4, "`Lit`"),
    ] {
        let text = format!(
            "(effect_layers: [
                (effect: (rate: 1)),
                (effect: (sub_emitters: [(on: Death,
                    effect: (
                        mass: 1,
                        {fields},
                    ),
                )])),
            ], parameters: {{\"heat\": 1}})"
        );
        let error = Effect::check_file("a", text.as_bytes()).unwrap_err();
        assert!(error.line() == line && error.cause().contains(cause), "{fields}: {error}");
    }
}

#[test]
fn inline_effects_have_limits_of_depth_and_number() {
    let check = |depth: usize, copies: usize| {
        let deepest = "(trail: (seconds: 1, tint: (over_life: [(0, (1, 1, 1))])))".to_owned();
        let text = (0..depth).fold(deepest, |inner, _| {
            format!("(effect_layers: [{}])", format!("(effect: {inner}),").repeat(copies))
        });
        Effect::check_file("a", text.as_bytes()).map_err(|error| cause_of(&error))
    };
    assert_eq!((check(8, 1), check(2, 31)), (Ok(()), Ok(())));
    assert!(check(9, 1).unwrap_err().contains("8 deep"));
    assert!(check(2, 32).unwrap_err().contains("1,024"));
    assert!(check(1, 33).unwrap_err().contains("at most 32"));
    assert!(check(1_000, 1).unwrap_err().contains("too deeply"));
}

/// What follows the file and the place.
fn cause_of(error: &bevy_motes::EffectFileError) -> String {
    error.to_string().split_once(": ").unwrap().1.into()
}

#[test]
fn an_error_names_the_file_the_place_and_the_cause() {
    for (line, cause) in [
        ("lifetme: 2", "`lifetme`"),
        ("launch: (sped: 2)", "`speed`"),
        ("size: (over_lif: [])", "`over_life`"),
        ("shape: Ball(radius: 1)", "`Sphere`"),
        ("shape: Sphere(1.0)", "name each value"),
        ("rate: -1", "`Rate` is -1.0, but must be from 0"),
        ("rate: \"fast\"", "a number, or a range"),
        ("mass: \"heavy\"", "float"),
        ("rate: NaN", "`Rate`"),
        ("time_budget: -1", "`TimeBudget` is -1.0, but must be more than 0"),
        ("time_budget: 11", "`TimeBudget` is 11s"),
        ("rate: 1, rate: 2", "duplicate"),
        ("lifetime: (2, 1)", "shorter first"),
        ("lifetime: (1, 2, 3)", "range"),
        ("launch: (spread: 200)", "180 degrees"),
        ("launch: (direction: (0, 0, 0))", "direction"),
        ("launch: (direction: (0, 1, 0), outward: true)", "only one of"),
        ("tint: \"#ff88zz\"", "colour"),
        ("size: (value: 1, between: (1, 2))", "only one of"),
        ("size: (over_life: [(1, 0), (0, 1)])", "rising order"),
        ("forces: [Wind(velocity: (1, 0, 0), grip: -1)]", "grip"),
        ("texture: (image: \"../secret.png\")", "within the asset folder"),
        ("rate: (3, 1)", "lower first"),
        ("pulses: [(count: 1.5)]", "whole number"),
        ("pulses: [(count: (-1, 2))]", "whole number"),
        ("launch: (around: (0, 1, 0), outward: true)", "only one of"),
        ("shape: Ring(inner: 2, outer: 1)", "inner radius"),
        ("shape: Circle(radius: 1, arc: 400)", "360 degrees"),
        ("parameters: {\"a\": 1, \"a\": 2}", "\"a\" is a duplicate key"),
        ("parameters: {\"a\": (1, 2, 3, 4, 5)}", "one to four"),
        ("driven: {Size: \"a\", Size: \"b\"}", "Size is a duplicate key"),
        ("driven: {Size: \"heat\"}", "\"heat\" for `Size`"),
        ("driven: {Colour: \"a\"}", "`Tint`"),
        ("near_fade: (gone: 2, whole: 1)", "`NearFade`"),
        ("effect_layers: [(effect: smoke)]", "a path, or an effect"),
        ("effect_layers: [(effect: (1, 2))]", "a path, or an effect"),
        ("effect_layers: [(effect: \"../a.motes.ron\")]", "within the asset folder"),
        ("effect_layers: [(effect: Effect(), rotation: (1, 2))]", "degrees about"),
        ("effect_layers: [(effect: Effect(), rotation: (1, 2, 3, 4))]", "unit quaternion"),
        ("texture: (image: \"a.png\", flipbook: (2, 2), frames: (2, 4))", "within 0..=3"),
        ("texture: (image: \"a.png\", atlas: Frames([]))", "have a frame"),
        ("texture: (image: \"a.png\", atlas: Frames([(4294967295, 0, 9, 9)]))", "65,535"),
        ("texture: (image: \"a.png\", flipbook: (1, 1), atlas: Frames([]))", "only one of"),
        (
            "texture: (image: \"a.png\", atlas: Grid(tile: (1, 1), columns: 65536, rows: 65536))",
            "4,096",
        ),
        (
            "texture: (image: \"a.png\", atlas: Grid(tile: (4294967295, 1), columns: 2, rows: 1))",
            "65,535",
        ),
        ("version: 2, novelty: true", "update the crate"),
    ] {
        let error = Effect::check_file(
            "fx/a.motes.ron",
            format!("(\n    capacity: 5,\n    {line},\n    fog: true,\n)").as_bytes(),
        )
        .unwrap_err();
        assert!(
            error.to_string().starts_with("fx/a.motes.ron:3:") && cause_of(&error).contains(cause),
            "{line}: {error}"
        );
    }
    for (bytes, cause) in [
        (vec![b' '; 2 << 20], "1 MiB"),
        (b"(\n\xff)".to_vec(), "UTF-8"),
        (format!("(size: {})", "[".repeat(100_000)).into_bytes(), ""),
    ] {
        assert!(cause_of(&Effect::check_file("a", &bytes).unwrap_err()).contains(cause));
    }
}

#[test]
fn a_file_in_utf_16_reads_like_one_in_utf_8() {
    let check = |text: &str| {
        let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        let files: [Vec<_>; 3] = [
            text.into(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
        ];
        files.map(|bytes| Effect::check_file("a", &bytes).err().map(|error| error.to_string()))
    };
    assert_eq!(check(VERSION_1), [None, None, None]);
    let errors = check("(\r\n// é\r\nrate: -1)");
    assert!(errors[0].as_ref().is_some_and(|error| error.starts_with("a:3:")), "{errors:?}");
    assert!(errors.iter().all(|error| *error == errors[0]), "{errors:?}");
}

#[test]
fn damaged_files_give_an_effect_or_an_error() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(9), 0);
    for text in [VERSION_1, LAYERED].repeat(750) {
        let mut bytes = text.as_bytes().to_vec();
        let at = random.usize(..bytes.len() - 8);
        let piece = random
            .choice(["", "-", "1e99", "inf", "(", "]", "\"", ",", "é", "4294967296", "#"])
            .unwrap();
        bytes.splice(at..at + random.usize(..8), piece.bytes());
        if let Err(error) = Effect::check_file("a", &bytes) {
            assert!((1..=70).contains(&error.line()) && !cause_of(&error).is_empty(), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 1_000);
}

#[test]
fn saving_changes_a_live_effect_and_a_broken_file_keeps_the_last_good_one() {
    on_both_backends(|rig| {
        let effect = load(rig, "live.motes.ron", "(rate: 60)");
        let swarm = rig.spawn(Swarm::new(effect.clone()));
        rig.spawn(Emitter::new(swarm));
        rig.settle(swarm);
        rig.step(60);
        rig.save("live.motes.ron", "(rate: 120)");
        rig.until("the reload", |rig| {
            (rig.world().resource::<Assets<Effect>>().get(&effect)
                == Some(&Effect::new(1_000).with(Rate(120.0))))
            .then_some(())
        });
        rig.step(60);
        assert_eq!(rig.stats(swarm).spawned, 180);

        rig.save("live.motes.ron", "(\nrate: 5, colour: 1)");
        let faults =
            rig.until("the fault", |rig| Some(rig.take_faults()).filter(|all| !all.is_empty()));
        let [fault] = &faults.iter().map(ToString::to_string).collect::<Vec<_>>()[..] else {
            panic!("{faults:?}")
        };
        assert!(fault.contains("live.motes.ron:2:") && fault.contains("`colour`"), "{fault}");
        rig.step(60);
        assert_eq!(rig.stats(swarm).spawned, 300);
    });
}

#[test]
fn a_swarm_whose_file_was_broken_from_the_start_runs_once_it_is_mended() {
    on_both_backends(|rig| {
        let effect = load(rig, "late.motes.ron", "(rate: sixty)");
        let swarm = rig.spawn(Swarm::new(effect));
        assert!(matches!(rig.settle(swarm), SwarmStatus::Failed(_)));
        rig.frames(3);
        assert_eq!(rig.take_faults().len(), 1);
        rig.save("late.motes.ron", "(rate: 60)");
        rig.until("it to run", |rig| {
            (*rig.get::<SwarmStatus>(swarm) == SwarmStatus::Running).then_some(())
        });
    });
}
