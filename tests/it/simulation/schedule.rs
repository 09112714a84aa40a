//! One seed's run: processes that live and die, and what befalls each of their requests.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use futures::future::join_all;
use sheet_filler::fill::{Office, Options};
use sheet_filler::state::{Home, State};
use sheet_filler::store::{Reach, Stores};
use tokio::sync::Notify;
use tracing::Level;

use super::agent::Agent;
use super::oracle::{FIELDS, KEY, Oracle};
use super::person::Person;
use super::{Mishap, Rig, Surface};

pub struct Report {
    pub seed: u64,
    pub faults: Vec<String>,
    /// Stray values that the product could not take back, and reported.
    pub owned_up: Vec<String>,
    pub trace: Vec<String>,
}

#[derive(Clone)]
pub struct Script {
    world: Arc<Mutex<World>>,
    kill: Arc<Notify>,
}

pub struct World {
    pub oracle: Oracle,
    person: Person,
    random: Rng,
    /// The chances, at each request, of an edit and of a mishap.
    restlessness: f32,
    flakiness: f32,
    kills_left: u32,
    /// A repair has been raced since the sheet was last whole. Racing the repair of that repair
    /// too can misplace content, as docs/safety.md says, and is not simulated.
    repair_raced: bool,
}

impl Script {
    /// Lets the person act, and decides the request's fate. `label` is for the trace, and says
    /// `repair` of a request that takes something back.
    pub fn before(&self, writing: bool, label: &str, sheet: &mut dyn Surface) -> Option<Mishap> {
        let World { oracle, person, random, restlessness, flakiness, kills_left, repair_raced } =
            &mut *self.world();
        oracle.observe(&sheet.rows());
        // The moment before a write is the one that matters.
        let urge = if writing { *restlessness } else { *restlessness / 4.0 };
        *repair_raced = *repair_raced && !oracle.damage(&sheet.rows()).is_empty();
        if random.f32() < urge && !*repair_raced {
            let before = sheet.rows();
            person.act(random, sheet, oracle);
            *repair_raced = label == "repair" && sheet.rows() != before;
        }
        let done = random.bool();
        let mishaps = [
            Mishap::Throttled,
            Mishap::Failed { done },
            Mishap::Dropped { done },
            Mishap::Late(random.u32(..4)),
        ];
        let risk = if writing { *flakiness } else { *flakiness / 4.0 };
        let mut mishap = random.choice(mishaps).filter(|_| random.f32() < risk);
        oracle.trace.push(format!(
            "request {label} {}",
            mishap.map_or(String::new(), |it| format!("{it:?}"))
        ));
        if writing && *kills_left > 0 && random.u8(..4) == 0 {
            *kills_left -= 1;
            mishap = mishap.or(Some(Mishap::Dropped { done: true }));
            self.kill.notify_one();
        }
        mishap
    }

    pub fn after(&self, sheet: &dyn Surface) {
        self.world().oracle.observe(&sheet.rows());
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }
}

pub fn run(rig: &mut impl Rig, home: &Path, seed: u64) -> Report {
    let mut random = Rng::with_seed(seed);
    let (person, oracle, data) = Person::with_table(&mut random);
    let world = World {
        oracle,
        person,
        restlessness: random.choice([0.3, 0.5, 0.7]).unwrap(),
        flakiness: random.choice([0.0, 0.15, 0.3]).unwrap(),
        kills_left: random.choice([0, 0, 1, 2]).unwrap(),
        repair_raced: false,
        random: random.fork(),
    };
    let script = Script { world: Arc::new(Mutex::new(world)), kill: Arc::default() };
    // A process that is killed before its next reply has still put its notices in its log.
    let log = script.clone();
    let log = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_max_level(Level::WARN)
        .with_writer(move || log.clone());
    let _log = tracing::subscriber::set_default(log.finish());
    let fields: String = FIELDS.iter().map(|field| format!("\n{field}|string|TRUE")).collect();
    let link = rig.host(&data, &format!("name|type|auto{fields}"), script.clone());
    let process = || {
        let state = Arc::new(State::new(Home::new(home.to_owned())));
        let stores = Stores::new(rig.settings(home));
        let options = Options { key_fields: vec![KEY.into()], ..Options::default() };
        Office::new(state, stores, Reach::default(), options, Some(link.clone()))
    };

    let mut agents: Vec<_> =
        (0..random.usize(2..=3)).map(|n| Agent::new(n, random.fork(), &script)).collect();
    loop {
        let offices: Vec<_> = (0..random.choice([1, 1, 2]).unwrap()).map(|_| process()).collect();
        let work =
            agents.iter_mut().zip(offices.iter().cycle()).map(|(agent, office)| agent.work(office));
        // Dropping the runtime stops every task where it stands, as a kill does.
        let survived = runtime().block_on(async {
            tokio::select! {
                biased;
                () = script.kill.notified() => false,
                _ = join_all(work) => true,
            }
        });
        if survived {
            break;
        }
        script.world().oracle.trace.push("killed".into());
    }

    let mut world = script.world();
    (world.restlessness, world.flakiness, world.kills_left) = (0.0, 0.0, 0);
    drop(world);
    let drained = seed.is_multiple_of(10);
    runtime().block_on(agents[0].finish(&process(), drained));
    let rows = rig.finish();
    let oracle = &mut script.world().oracle;
    oracle.judge(&rows, drained);
    let owned_up = oracle.take_owned_up();
    Report { seed, owned_up, faults: oracle.faults.clone(), trace: oracle.trace.clone() }
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

impl std::io::Write for Script {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        self.world().oracle.noticed(&[String::from_utf8_lossy(line).into_owned()]);
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}\n{}\n{}", self.seed, self.trace.join("\n"), self.faults.join("\n"))
    }
}
