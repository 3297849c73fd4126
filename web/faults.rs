//! A game that asks for what a browser refuses, for `scripts/web test`. The page lists what it is told.

use std::fmt::Display;

use bevy::prelude::*;
use bevy_motes::prelude::*;

/// The largest buffer that Chromium's software adapter allows, and for which it never has room.
const TOO_MANY_BYTES: usize = 1 << 30;
const PARTICLE_BYTES: usize = 32;

// Naga accepts both of these, so only the browser's compiler finds their faults.
const KERNEL: &str = "
    @group(0) @binding(0) var<storage, read_write> words: array<u32>;
    @compute @workgroup_size(4)
    fn main(@builtin(local_invocation_index) lane: u32) {
        if lane == 0u { workgroupBarrier(); }
        words[lane] = lane;
    }";
const BEHAVIOUR: &str = "
    #import bevy_motes::behaviour::Particle
    fn update(particle: ptr<function, Particle>) {
        (*particle).velocity.y = clamp((*particle).age, 1.0, 0.0);
    }";

/// The swarm that does nothing wrong.
#[derive(Component)]
struct Bystander;

#[derive(Resource, Default)]
struct Outcomes {
    lines: Vec<String>,
    /// The bystander's step when the last line was added.
    latest: Option<u64>,
}

impl Outcomes {
    fn add(&mut self, who: &str, outcome: impl Display) {
        self.lines.push(format!("{who}: {outcome}").replace('\n', " "));
        self.latest = None;
    }
}

pub fn out_of_memory() -> AppExit {
    play(|mut commands: Commands, compute: Res<Compute>, mut effects: ResMut<Assets<Effect>>| {
        let effect = effects.add(Effect::new((TOO_MANY_BYTES / PARTICLE_BYTES) as u32));
        commands.spawn(Swarm::new(effect));
        let words = compute.zeroed::<u32>(TOO_MANY_BYTES / 4)?;
        compute.write(&words, 0, &[7])?;
        compute.read(&words.slice(..1)).then(note("read"));
        sort_three(&compute)
    })
}

pub fn refused_kernel() -> AppExit {
    play(
        |mut commands: Commands,
         compute: Res<Compute>,
         mut effects: ResMut<Assets<Effect>>,
         mut shaders: ResMut<Assets<Shader>>| {
            let behaviour = Behaviour::new(shaders.add(Shader::from_wgsl(BEHAVIOUR, "clamp.wgsl")));
            commands.spawn(Swarm::new(effects.add(Effect::new(10_000).with(behaviour))));
            let kernel = compute.kernel(Shader::from_wgsl(KERNEL, "barrier.wgsl"), "main");
            let words = compute.zeroed::<u32>(4)?;
            compute.dispatch(&kernel, 4).bind("words", &words).run();
            compute.read(&words).then(note("read"));
            sort_three(&compute)
        },
    )
}

/// Sound work, which is queued in the same frame as the faulty work.
fn sort_three(compute: &Compute) -> Result {
    let keys = compute.buffer(&[3_u32, 1, 2])?;
    compute.sort(&keys)?;
    compute.read(&keys).then(note("sort"));
    Ok(())
}

fn note(who: &'static str) -> impl Fn(In<ReadResult<Vec<u32>>>, ResMut<Outcomes>) {
    move |In(read), mut outcomes| match read {
        Ok(words) => outcomes.add(who, format!("{:?}", *words)),
        Err(error) => outcomes.add(who, error),
    }
}

/// Runs `misbehave` once, when the bystander is under way.
fn play<M>(misbehave: impl IntoSystem<(), Result, M> + 'static) -> AppExit {
    let window = Window { canvas: Some("canvas".into()), fit_canvas_to_parent: true, ..default() };
    let is_due = |stats: Query<&SwarmStats, With<Bystander>>, mut is_done: Local<bool>| {
        stats.iter().any(|stats| stats.alive > 0) && !std::mem::replace(&mut *is_done, true)
    };
    App::new()
        .add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }))
        .add_plugins(MotesPlugins)
        .init_resource::<Outcomes>()
        .add_systems(Startup, set_up)
        .add_systems(Update, (misbehave.map(Result::unwrap).run_if(is_due), show))
        .add_observer(|fault: On<SwarmFault>, mut outcomes: ResMut<Outcomes>| {
            outcomes.add("swarm", &fault.error)
        })
        .run()
}

fn set_up(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
    commands.spawn(Camera2d);
    let effect = Effect::new(100).with(Rate(60.0)).with(Size(100.0)).with(Tint(LinearRgba::RED));
    let swarm = commands.spawn((Swarm::new(effects.add(effect)), Bystander)).id();
    commands.spawn(Emitter::new(swarm));
}

/// The first line is the number of steps that the bystander has taken since the last outcome.
fn show(stats: Single<&SwarmStats, With<Bystander>>, mut outcomes: ResMut<Outcomes>) {
    let steps = stats.step - *outcomes.latest.get_or_insert(stats.step);
    let line = web_sys::window().and_then(|window| window.document()?.get_element_by_id("status"));
    line.inspect(|line| {
        line.set_text_content(Some(&format!("{steps}\n{}", outcomes.lines.join("\n"))))
    });
}
