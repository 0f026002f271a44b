use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::Sender;

use vesper_collector::{Collector, HookCollector};
use vesper_control::Switchboard;
use vesper_kernel::clock;
use vesper_sampler::Sampler;

use super::batches::Batches;
use super::{Message, Watch};
use crate::emptiness::History;
use crate::marks::Marks;
use crate::meter::Meter;
use crate::monitor::Monitor;
use crate::session::wire::Description;
use crate::source::Source;
use crate::{Measure, RecordError};

impl<'a> Watch<'a> {
    pub(super) fn begin(
        monitor: Monitor<'a>,
        file: PathBuf,
        messages: Sender<Message>,
    ) -> Result<Watch<'a>, RecordError> {
        let Monitor { doors, measure, provider, mut run, is_paused, auto_mark, rotation, notices, root } =
            monitor;
        let description = Description {
            address: doors.targets.address(),
            program: run.program.clone(),
            probes: measure.selection().as_ref().map(Into::into),
            hooks: measure.hooks(),
        };
        let board = Switchboard::new(&doors.name, !is_paused)?;
        let (origin_ns, mut fallbacks) = (clock::now_ns(), notices.clone());
        let source = match measure {
            Measure::Calls(settings) => {
                Source::Probes(Box::new(Collector::new(settings, provider, board.clone(), origin_ns)?))
            }
            Measure::Hooks(settings) => {
                Source::Hooks(Box::new(HookCollector::new(settings, board.clone(), origin_ns)))
            }
            Measure::Samples(settings) => {
                let sampler = Sampler::new(settings.clone(), board.clone(), origin_ns)?;
                run.sampling = Some(sampler.sampling().clone());
                if root.is_some() {
                    Source::Samples(Box::new(sampler))
                } else {
                    // It was made only to find out now whether it can be.
                    fallbacks.extend_from_slice(sampler.notices());
                    Source::Waiting(settings)
                }
            }
        };
        let mut watch = Watch {
            doors,
            board,
            source,
            origin_ns,
            run,
            file,
            description,
            has_started: root.is_none(),
            root,
            failure: None,
            has_launched: false,
            is_ending: false,
            stoppers: Vec::new(),
            refused_users: BTreeMap::new(),
            batches: Batches::new(messages),
            marks: Marks::new(auto_mark),
            rotation,
            next_seam_ns: rotation.map_or(u64::MAX, |rotation| rotation.next_after(0)),
            meter: Meter::new(),
            last_usage: None,
            named: HashSet::new(),
            history: History::default(),
            notices,
        };
        match watch.root.as_ref().map(|root| root.target()) {
            Some(target) => watch.add(target)?,
            None => {
                watch.board.ring(&watch.doors.admitted);
                // So that the file opens from the moment that the session is said to run.
                watch.flush();
            }
        }
        fallbacks.extend_from_slice(watch.source.notices());
        watch.batches.tell(Message::Started(fallbacks));
        let now = watch.now_ns();
        watch.root.iter_mut().for_each(|root| root.release(now));
        Ok(watch)
    }
}
