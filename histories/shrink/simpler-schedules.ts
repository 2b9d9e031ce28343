import { CHOICE_LISTS, type BootSchedule, type Schedule } from '../../faults/schedule.ts';

/** The schedules that lack one thing of this one: a crash, the I/O fault or some of its harshness, or a deviation. */
export function* simplerSchedules(schedule: Schedule, mayKill: boolean): Generator<Schedule> {
  for (const [place, boot] of schedule.entries()) {
    const changed = (changes: BootSchedule): Schedule => schedule.with(place, { ...boot, ...changes });
    const { ending, fault } = boot;
    if (ending && schedule.length > 2) yield withoutCrash(schedule, place, boot);
    if (fault) yield changed({ fault: undefined });
    if (fault?.written) yield changed({ fault: { ...fault, written: undefined } });
    if (fault?.lasts && fault.lasts !== 'call') yield changed({ fault: { ...fault, lasts: 'call' }, space: undefined });
    if (ending?.continues && place === schedule.length - 2) yield changed({ ending: { ...ending, continues: false } });
    if (ending && (!ending.continues || schedule[place + 1]?.fault || schedule[place + 1]?.turn))
      yield changed({ ending: { ...ending, crash: 'none' } });
    if (ending && boot.signal) yield changed({ signal: undefined, ending: { ...ending, crash: 'none' } });
    if (ending && boot.signal) yield changed({ ending: { ...ending, crash: 'term' } });
    if (ending?.downtime !== undefined) yield changed({ ending: { ...ending, downtime: undefined } });
    if (ending?.crash === 'power' && mayKill) yield changed({ ending: { ...ending, crash: 'kill' } });
    for (const list of CHOICE_LISTS) {
      for (const choices of milderChoices(boot[list] ?? [])) yield changed({ [list]: choices });
    }
  }
}

/** The lengths of the stretches to try leaving out: this one, its half, and so on down to 1. */
export function* halvings(length: number): Generator<number> {
  for (let size = length; size > 1; size = Math.ceil(size / 2)) yield size;
  if (length > 0) yield 1;
}

/** The boot runs on, and ends as the next one did. Or, if it was the last to crash, the history stops before it. */
function withoutCrash(schedule: Schedule, place: number, { survivors, fault }: BootSchedule): Schedule {
  const next = schedule[place + 1];
  if (next?.ending) return schedule.toSpliced(place, 2, { ...next, survivors, fault: fault ?? next.fault });
  const earlier = schedule[place - 1];
  const ending = earlier?.ending && { ...earlier.ending, continues: false };
  return [...schedule.slice(0, place - 1), { ...earlier, ending }, { survivors }];
}

/** Large stretches first. A choice that is no longer asked shifts the later ones, so it may also be left out. */
function* milderChoices(choices: readonly number[]): Generator<number[]> {
  for (const size of halvings(choices.length)) {
    for (let start = 0; start < choices.length; start += size) {
      if (!choices.slice(start, start + size).some(Boolean)) continue;
      yield [...choices].fill(0, start, start + size);
      if (size === 1 && start + 1 < choices.length) yield choices.toSpliced(start, 2, 0);
    }
  }
}
