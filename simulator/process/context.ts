/**
 * All code that a boot starts, through any chain of promises and callbacks, carries that boot in an AsyncLocalStorage.
 * That is how a patched function tells the subject's call from the checker's, and a live boot's from a dead one's.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { join } from 'node:path';
import type { Caveats } from '../../base/caveats.ts';
import type { CannotCheck } from '../../base/cannot-check.ts';
import type { Actor } from '../../faults/disk/actors.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { DIR_NAME } from '../../faults/disk/view.ts';
import { MOUNT } from '../kernel/host-paths.ts';
import type { System } from '../../faults/profiles.ts';
import type { Bind } from '../../faults/disk/binds.ts';
import type { Request } from './sleep-set.ts';

/** What a subject sees of the user's own folders. */
export interface Layout {
  readonly binds: readonly Bind[];
  /** Variables that each boot gets in place of the user's. */
  readonly environment: Readonly<Record<string, string>> | undefined;
  /** The working directory in which a boot starts, if that is on the simulated disk. */
  readonly cwd?: string | undefined;
  /** Why a write to this real path, which has no links in it, must not land. Nothing if it may. */
  readonly refusalOf: (path: string) => CannotCheck | undefined;
}

/** What the patched parts of Node may ask of the boot whose code calls them. */
export interface BootContext {
  readonly disk: Disk;
  readonly alive: boolean;
  readonly sites: boolean;
  readonly layout: Layout;
  /** Nothing for Linux. */
  readonly system: System | undefined;
  readonly hasPendingCalls: boolean;
  /** Queues one async filesystem call, which the loop completes later inside this boot. */
  submit(complete: () => void, request?: Request, actor?: Actor): void;
  /** Pending calls may do their work first. */
  beforeSynchronous(request: Request): void;
  /** An async call has ended, and its caller is about to hear of it. */
  subjectResumes(): void;
  /** Real async work is under way: call the result when it ends. Virtual time stands still meanwhile. */
  external(): () => void;
  /** Throws, and makes the running step throw too, even if the subject swallows the error. */
  refuse(error: CannotCheck): never;
  onStop(cleanup: () => void): void;
  readonly caveats: Caveats;
  /** Told of what may send the subject down another path, such as an error. */
  readonly onNews: ((event: string) => void) | undefined;
  /** Set while the subject's working directory is on the simulated disk. */
  cwd: string | undefined;
}

/** The folder that the subject gets as `dir`. It is copied, since a joined string makes every path built on it slower. */
export const DIR: string = Buffer.from(join(MOUNT, DIR_NAME)).toString();

export const bootStorage = new AsyncLocalStorage<BootContext | undefined>();
let live: BootContext | undefined;

/** The boot that the running code belongs to. It may be dead. Nothing outside subject code. */
export function callingBoot(): BootContext | undefined {
  return bootStorage.getStore();
}

/** The one boot that is alive now. */
export function liveBoot(): BootContext | undefined {
  return live;
}

export function setLiveBoot(boot: BootContext | undefined): void {
  live = boot;
}

/** Runs the checker's own work, on the real clock and the real disk, from inside subject code. */
export function outsideBoot<T>(work: () => T): T {
  return bootStorage.run(undefined, work);
}
