//! All that the Explorer's page shows, as one answer.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use vesper_project::{FILE_NAME, PastProfile, Project};

use super::recording::{Origin, Recording, writer_of};
use super::{Explorer, locked};

/// A profile that is being written grows every second, so only the newest few can be.
const MOST_GROWING: usize = 16;

/// What the start of a profile's file says.
#[derive(Clone)]
pub struct Head {
    profile: PastProfile,
    method: Option<&'static str>,
    duration_ns: Option<u64>,
}

impl Explorer {
    pub(super) fn overview(&self) -> Value {
        let (project, folder) = (self.project(), Project::folder_for(&self.here));
        let mut loose = PastProfile::all_in(folder);
        if folder != self.here {
            loose.splice(..0, PastProfile::all_in(&self.here));
        }
        let mut targets = Vec::new();
        for (project, target) in
            project.iter().flat_map(|it| it.targets.iter().map(move |target| (it, target)))
        {
            let profiles = project.profiles_of(target);
            loose.retain(|profile| !profiles.contains(profile));
            self.note_new_file(target.name(), &profiles);
            targets.push(json!({
                "name": target.name(),
                "method": target.method(&self.keys),
                "attaches": target.attaches(),
                "properties": target.properties(),
                "left_out": target.left_out(&self.keys).iter().map(|key| &key.name).collect::<Vec<_>>(),
                "profiles": self.describe(&profiles),
            }));
        }
        let loose = self.describe(&loose);
        let recordings = locked(&self.recordings).clone();
        json!({
            "folder": folder.to_string_lossy(),
            "has_file": folder.join(FILE_NAME).exists(),
            "mistake": project.as_ref().err().map(ToString::to_string),
            "targets": targets,
            "loose": loose,
            "recordings": recordings.iter().map(|it| it.describe(folder, &self.profiles)).collect::<Vec<_>>(),
        })
    }

    /// A short run ends before its session can be asked for its file.
    fn note_new_file(&self, name: &str, profiles: &[PastProfile]) {
        for recording in locked(&self.recordings).iter().filter(|it| it.file().is_none()) {
            let Some((_, before)) = recording.target.as_ref().filter(|(target, _)| target == name) else {
                continue;
            };
            let is_new =
                |it: &&PastProfile| it.bytes > 0 && !before.contains(it) && writer_of(&it.path).is_none();
            if let Some(new) = profiles.iter().find(is_new) {
                recording.set_file(new.path.clone());
            }
        }
    }

    fn describe(&self, profiles: &[PastProfile]) -> Vec<Value> {
        let describe = |(place, profile): (usize, &PastProfile)| {
            let known =
                locked(&self.heads).get(&profile.path).filter(|head| head.profile == *profile).cloned();
            let Head { method, duration_ns, .. } = known.unwrap_or_else(|| {
                if place < MOST_GROWING && !self.is_recording(profile) {
                    self.take_in(profile);
                }
                let run = profile.run().map(|run| (run.method().name(), run.duration_ns));
                let head =
                    Head { profile: profile.clone(), method: run.unzip().0, duration_ns: run.unzip().1 };
                locked(&self.heads).insert(profile.path.clone(), head.clone());
                head
            });
            json!({
                "id": self.profiles.add(&profile.path),
                "name": profile.path.file_name().unwrap_or_default().to_string_lossy(),
                "modified_ms": profile.modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64,
                "bytes": profile.bytes,
                "method": method,
                "duration_ns": duration_ns.filter(|_| !self.is_recording(profile)),
            })
        };
        profiles.iter().filter(|profile| profile.bytes > 0).enumerate().map(describe).collect()
    }

    fn is_recording(&self, profile: &PastProfile) -> bool {
        locked(&self.recordings)
            .iter()
            .any(|it| it.file().as_ref() == Some(&profile.path) && it.has_session())
    }

    /// Lists the session that is writing it, if there is one.
    fn take_in(&self, profile: &PastProfile) {
        let Some(found) = Recording::find(profile) else { return };
        let mut known = locked(&self.recordings);
        // A named session may follow another of its name.
        known.retain(|it| it.origin != Origin::Found || it.session != found.session);
        if !known.iter().any(|it| it.session == found.session) {
            known.push(Arc::new(found));
        }
    }
}
