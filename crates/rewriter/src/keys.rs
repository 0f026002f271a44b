use rustc_hash::FxHashMap;
use vesper_protocol::probes::LEAST_KEY;

use crate::elf::ImportSlot;
use crate::{Account, Choice, Import, Plan, Survey, Unprobed};

const KEY_LIMIT: u64 = 1 << 31;

/// Hands out a module's keys: first to its probed functions, then to imports as their calls are met.
pub(crate) struct Keys {
    first: u32,
    functions: Vec<Option<u32>>,
    next: u32,
    imports: Vec<ImportSlot>,
    by_symbol: FxHashMap<u32, u32>,
}

impl Keys {
    pub fn new(survey: &Survey, plan: &Plan) -> Keys {
        let most = (survey.functions.len() + survey.slots.imports.len()) as u64;
        let first =
            LEAST_KEY + (plan.seed % (KEY_LIMIT - u64::from(LEAST_KEY)).saturating_sub(most).max(1)) as u32;
        let mut keys = first..;
        let chosen = survey.functions.iter().zip(plan.choices);
        let functions = chosen
            .map(|(function, &choice)| choice == Choice::Probe && function.obstacle.is_none())
            .map(|is_probed| if is_probed { keys.next() } else { None })
            .collect();
        Keys { first, functions, next: keys.start, imports: Vec::new(), by_symbol: FxHashMap::default() }
    }

    pub fn of_function(&self, function: usize) -> Option<u32> {
        self.functions[function]
    }

    pub fn of_import(&mut self, slot: ImportSlot) -> u32 {
        *self.by_symbol.entry(slot.symbol).or_insert_with(|| {
            self.imports.push(slot);
            self.next += 1;
            self.next - 1
        })
    }

    pub fn account(&self, survey: &Survey, plan: &Plan) -> Account {
        let symbols = survey.dynamic.symbols;
        let import = |slot: &ImportSlot| Import {
            symbol: symbols.name(&symbols.raw[slot.symbol as usize]).to_vec(),
            slot: slot.address,
        };
        let imports = self.imports.iter().map(import).collect();
        let mut account = Account { first_key: self.first, imports, seed: plan.seed, ..Account::default() };
        for (index, (function, choice)) in survey.functions.iter().zip(plan.choices).enumerate() {
            match (choice, function.obstacle) {
                (Choice::Small, _) => account.small_at.push(function.address),
                (Choice::Excluded, _) => account.excluded_at.push(function.address),
                (Choice::Probe, None) => {
                    account
                        .tail_callers
                        .extend(survey.has_tail_call(index).then_some(account.probed.len() as u32));
                    account.probed.push(function.address);
                }
                (Choice::Probe, Some(obstacle)) => {
                    account
                        .unprobed
                        .push(Unprobed { address: function.address, reason: obstacle.to_string() });
                }
            }
        }
        Account {
            small: account.small_at.len() as u32,
            excluded: account.excluded_at.len() as u32,
            ..account
        }
    }
}
