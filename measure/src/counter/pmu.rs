//! Hardware events on processors with several kinds of core, such as Alder Lake and big.LITTLE.
//!
//! Each kind has its own performance monitoring unit (PMU), and an event counts only while the
//! program runs on that kind. See `tools/perf/Documentation/intel-hybrid.txt` in Linux.

use std::fs;
use std::path::Path;

use perf_event::events::{Event, Hardware};
use perf_event_open_sys::bindings::perf_event_attr;

pub(super) const DEVICES: &str = "/sys/bus/event_source/devices";

/// A hardware event on one kind of core.
#[derive(Clone, Copy)]
pub(super) struct CoreEvent {
    event: Hardware,
    /// The PMU's type; 0 leaves the choice to the kernel.
    pmu: u32,
}

/// What one event counted, and for how long it was meant to and did count.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub count: u64,
    pub enabled: u64,
    pub running: u64,
}

/// `event` once for each kind of core that `devices` lists.
pub(super) fn on_all_cores(event: Hardware, devices: &Path) -> Vec<CoreEvent> {
    // Only the PMUs of cores have a file `cpus`; it is empty if those cores are off.
    let core_type = |folder: &Path| {
        fs::read_to_string(folder.join("cpus")).ok().filter(|cpus| !cpus.trim().is_empty())?;
        fs::read_to_string(folder.join("type")).ok()?.trim().parse().ok()
    };
    let entries = fs::read_dir(devices).into_iter().flatten().flatten();
    let mut types: Vec<u32> = entries.filter_map(|entry| core_type(&entry.path())).collect();
    types.sort_unstable();
    if types.len() < 2 {
        // A kernel need not know how to name a PMU where there is only one.
        types = vec![0];
    }
    types.into_iter().map(|pmu| CoreEvent { event, pmu }).collect()
}

/// The count over all kinds of core; `None` if none of them counted at all.
///
/// With too few counters for all events, the kernel runs each for a part of the time. Only that
/// time is made up for: while one kind of core is idle, another is counting.
pub(super) fn total(readings: &[Reading]) -> Option<f64> {
    let count: u64 = readings.iter().map(|reading| reading.count).sum();
    let running: u64 = readings.iter().map(|reading| reading.running).sum();
    let enabled = readings.iter().map(|reading| reading.enabled).max()?;
    (running > 0).then(|| count as f64 * (enabled as f64 / running as f64).max(1.0))
}

impl Event for CoreEvent {
    fn update_attrs(self, attr: &mut perf_event_attr) {
        self.event.update_attrs(attr);
        attr.config |= u64::from(self.pmu) << 32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configs(pmus: &[(&str, &str, Option<&str>)]) -> Vec<u64> {
        let devices = tempfile::tempdir().unwrap();
        for (name, kind, cpus) in pmus {
            let folder = devices.path().join(name);
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join("type"), format!("{kind}\n")).unwrap();
            cpus.inspect(|cpus| fs::write(folder.join("cpus"), format!("{cpus}\n")).unwrap());
        }
        let config = |event| perf_event::Builder::new(event).attrs().config;
        on_all_cores(Hardware::INSTRUCTIONS, devices.path()).into_iter().map(config).collect()
    }

    #[test]
    fn each_kind_of_core_gets_its_own_event() {
        let (core, software) = (("cpu_core", "4", Some("0-15")), ("software", "1", None));
        assert_eq!(
            configs(&[core, ("cpu_atom", "8", Some("16-23")), software]),
            [0x4_0000_0001, 0x8_0000_0001]
        );
        assert_eq!(configs(&[core, ("cpu_atom", "8", Some("")), software]), [1]);
        assert_eq!(configs(&[("cpu", "4", None), software]), [1]);
    }

    #[test]
    fn kinds_of_core_are_added_and_only_lost_time_is_scaled() {
        let reading = |count, running| Reading { count, enabled: 100, running };
        assert_eq!(total(&[reading(900, 10), reading(100, 90)]), Some(1000.0));
        assert_eq!(total(&[reading(0, 0), reading(1000, 100)]), Some(1000.0));
        assert_eq!(total(&[reading(300, 20), reading(200, 30)]), Some(1000.0));
        assert_eq!(total(&[reading(0, 0), reading(0, 0)]), None);
    }
}
