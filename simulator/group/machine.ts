/**
 * The machine for a scenario with `processes`. A synchronous call cannot be set aside on the thread that makes it, so
 * each process of a group has a thread, which also gives it modules and globals of its own. Setup, learning and recovery
 * need only one process, and run on the simulator as ever.
 */
import type { BootSettings, Group, Machine } from '../../faults/machine.ts';
import { createMachine, type MachineOptions } from '../machine.ts';
import { Arrivals } from './arrivals.ts';
import { Births } from './births.ts';
import { GroupScheduler } from './group-scheduler.ts';
import { LifeCache } from './life-cache.ts';
import { Thread } from './thread.ts';
import type { GroupSubject } from './protocol.ts';

/** Seconds for which a process may keep its event loop waiting: at first, and once one has been seen to spin. */
const SPIN_LIMIT = { first: 10, lowered: 1 };

export function createGroupMachine(url: URL, options: MachineOptions, processes: number, timeout?: number): Machine {
  return withGroups(createMachine(url, options), { url: url.href, options }, processes, timeout);
}

export function withGroups(alone: Machine, subject: GroupSubject, processes: number, timeout?: number): Machine {
  // The threads load while the scenario is being validated.
  let threads = Array.from({ length: processes }, () => new Thread(subject));
  const host = {
    caveats: alone.caveats,
    arrivals: new Arrivals(),
    births: new Births(),
    cache: new LifeCache(),
    hasSpun: false,
    endlessWaits: new Set<string>(),
    get spinLimit(): number {
      return timeout ?? (this.hasSpun ? SPIN_LIMIT.lowered : SPIN_LIMIT.first);
    },
  };
  return {
    ...alone,
    async runGroup(settings: BootSettings, group: Group): Promise<void> {
      threads = threads.map((thread) => (thread.isUsable ? thread : new Thread(subject)));
      for (const thread of threads) await thread.ready();
      new GroupScheduler(host, threads, settings, group).run();
    },
    async dispose(): Promise<void> {
      await Promise.all([alone.dispose(), ...threads.map((thread) => thread.end())]);
    },
  };
}
