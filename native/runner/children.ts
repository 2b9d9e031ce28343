/**
 * Starting a child costs as much as dozens of boots, so children are kept: one for each way of tracing that has been
 * needed. One works at a time, and it is tidied before the next boot begins.
 */
import { hash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import picomatch from 'picomatch';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Caveats } from '../../base/caveats.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { MountNamespace } from '../mount-namespace.ts';
import { byteString } from '../real-folder.ts';
import type { CallObserver } from '../strace/call-context.ts';
import { Interpreter } from '../strace/interpreter.ts';
import { BOOT_ID } from '../strace/name-calls.ts';
import { Paths } from '../strace/paths.ts';
import { EntryOrder } from './entry-order.ts';
import { launch, type Tracing } from './launch.ts';
import { Mirror } from './mirror.ts';
import type { Runner } from './protocol.ts';
import { replaceTracer } from './replace-tracer.ts';
import { SmallDisk } from './small-disk.ts';
import { TracedChild } from './traced-child.ts';
import { sendSignal, type Workspace } from './workspace.ts';
import { invariant } from '../../base/invariant.ts';
import { mountBinds } from './binding.ts';

/** SQLite rebuilds its shared-memory index from the write-ahead log. */
const ALWAYS_SCRATCH = ['*-shm'];

const LOAD_TIMEOUT_MS = 30_000;
const CLEANUP_TIMEOUT_MS = 2000;

const SAME_BOOT_ID =
  "The subject reads the kernel's boot id. It could not be changed at a power cut, since this system allows no user namespace, so a finding may be a false alarm.";

export interface ChildKind extends Tracing {
  /** Whether its folder is a filesystem of its own, which can be filled up. */
  readonly hasSmallDisk: boolean;
  /** Gives its boot id. With none it has the machine's own. */
  readonly powerCuts: number;
}

/** A child, and the real folder in which it works. */
export interface Station {
  readonly child: TracedChild;
  readonly mirror: Mirror;
  readonly smallDisk: SmallDisk | undefined;
}

interface Kept extends Station {
  readonly key: string;
  readonly namespace: MountNamespace | undefined;
  readonly servesOnce: boolean;
}

export class Children {
  readonly #runner: Runner;
  readonly #workspace: Workspace;
  readonly #caveats: Caveats;
  readonly #mirror: Mirror;
  readonly #kept = new Map<string, Kept>();
  #working: Kept | undefined;
  #scratch: picomatch.Matcher[] = [];
  readonly #isScratch = new Map<string, boolean>();

  constructor(runner: Runner, workspace: Workspace, caveats: Caveats) {
    this.#runner = runner;
    this.#workspace = workspace;
    this.#caveats = caveats;
    this.#mirror = new Mirror(workspace.mount, new EntryOrder());
  }

  /** The path is relative to `dir`. */
  isScratch(path: string): boolean {
    const isScratch = this.#isScratch.get(path) ?? this.#scratch.some((matches) => matches(path));
    if (this.#isScratch.size < 10_000) this.#isScratch.set(path, isScratch);
    return isScratch;
  }

  /** A child with nothing of an earlier boot in it. With `fromStart` it is new, and that sees every call it makes. */
  async get(kind: ChildKind, fromStart?: CallObserver): Promise<Station> {
    const key = fromStart ? 'once' : JSON.stringify(kind);
    if (this.#working) await this.#tidy(this.#working, key);
    this.#working = this.#kept.get(key) ?? (await this.#start(key, kind, fromStart));
    return this.#working;
  }

  /** Kills the processes that the boot left. The next `get` tidies the rest. */
  release(): void {
    const working = this.#working;
    if (!working) return;
    working.child.atMark = undefined;
    working.child.interpreter.recordOn(Disk.empty());
    if (working.child.fate || working.servesOnce) this.#retire(working);
    else killStrays(working.child);
  }

  /** Has every process that is known by now end with this one. */
  guard(): void {
    const pids = [...this.#kept.values()].flatMap(({ child }) => child.pids);
    this.#workspace.watch(pids);
  }

  dispose(): void {
    for (const kept of this.#kept.values()) this.#retire(kept);
  }

  async #start(key: string, kind: ChildKind, fromStart: CallObserver | undefined): Promise<Kept> {
    // The stacks of Node's own start would take seconds to print.
    if (kind.stacks && !fromStart && !this.#runner.startsQuickly) {
      const later = { ...kind, replaceable: true };
      const kept = await this.#load(key, later, { ...later, stacks: false }, undefined);
      const outcome = await replaceTracer(kept.child, later);
      this.guard();
      if (outcome === 'done') return kept;
      this.#retire(kept);
    }
    return this.#load(key, kind, kind, fromStart);
  }

  async #load(key: string, kind: ChildKind, atFirst: Tracing, fromStart: CallObserver | undefined): Promise<Kept> {
    const workspace = this.#workspace;
    // The owner of a user namespace may attach to its processes, even where only their ancestors may otherwise.
    const { enclosure } = this.#runner;
    const namespace =
      enclosure || kind.replaceable || kind.powerCuts > 0 ? await MountNamespace.ifAllowed() : undefined;
    if (kind.powerCuts > 0 && !namespace?.mount('--bind', this.#bootIdFile(kind.powerCuts), BOOT_ID)) {
      this.#caveats.add('native-boot-id', SAME_BOOT_ID);
    }
    const smallDisk = kind.hasSmallDisk && namespace ? SmallDisk.mount(namespace, workspace.mount) : undefined;
    const paths = new Paths(byteString(workspace.mount), (path) => this.isScratch(path), namespace?.outside(''));
    const interpreter = new Interpreter(paths, this.#caveats);
    interpreter.enclosure = enclosure;
    if (enclosure) {
      invariant(namespace || enclosure.binds.length === 0, 'binds are asked for only where they can be mounted');
      if (namespace) mountBinds(namespace, enclosure.binds, workspace);
      paths.bind(enclosure.binds);
    }
    interpreter.recordOn(Disk.empty(), fromStart);
    const target = { output: workspace.newPipe(), core: workspace.core };
    const start = (): ReturnType<typeof launch> => launch(this.#runner, atFirst, target, namespace);
    const child = new TracedChild(start, this.#runner, kind, target, interpreter);
    const mirror = smallDisk ? new Mirror(smallDisk.folder, new EntryOrder()) : this.#mirror;
    const kept = { key, child, mirror, smallDisk, namespace, servesOnce: fromStart !== undefined };
    this.#kept.set(key, kept);
    this.#working = kept;
    this.guard();

    const loaded = await child.run({ name: 'load' }, LOAD_TIMEOUT_MS * (atFirst.stacks ? 4 : 1));
    if (loaded.status !== 'returned') {
      this.#retire(kept);
      throw new CannotCheck(
        `The scenario did not load under strace: ${'error' in loaded ? String(loaded.error) : 'it hung'}`,
        'It must load in a process of its own, and strace 5.3 or later must be allowed to trace (in Docker: --cap-add SYS_PTRACE).',
      );
    }
    const patterns = [...ALWAYS_SCRATCH, ...(loaded.value as string[])];
    this.#scratch = patterns.map((pattern) => picomatch(pattern, { dot: true, basename: !pattern.includes('/') }));
    this.#isScratch.clear();
    child.residents = interpreter.processes();
    return kept;
  }

  #bootIdFile(powerCuts: number): string {
    const digits = hash('md5', String(powerCuts));
    const file = this.#workspace.file(`boot-id-${powerCuts}`);
    writeFileSync(file, digits.replace(/(.{8})(.{4})(.{4})(.{4})(.*)/, '$1-$2-$3-$4-$5\n'));
    return file;
  }

  async #tidy(kept: Kept, nextKey: string): Promise<void> {
    const { child } = kept;
    if (child.interpreter.observer) this.release();
    // A server that loading started may hold a port, which the next child's needs.
    if (this.#working !== kept || (nextKey !== kept.key && child.residents.size > 1)) return this.#retire(kept);
    const holdsFiles = (): boolean => child.interpreter.holdsFiles();
    const deadline = performance.now() + CLEANUP_TIMEOUT_MS;
    while (!child.fate && killStrays(child) && performance.now() < deadline) await sleep(1);
    const needsRelease = child.busy || holdsFiles();
    if (needsRelease) await child.run({ name: 'release', closes: holdsFiles() }, CLEANUP_TIMEOUT_MS);
    if (holdsFiles()) await child.run({ name: 'collect' }, CLEANUP_TIMEOUT_MS);
    const hasStrays = (needsRelease || performance.now() >= deadline) && killStrays(child);
    if (hasStrays || child.fate || child.busy || holdsFiles()) this.#retire(kept);
  }

  #retire(kept: Kept): void {
    if (this.#kept.get(kept.key) !== kept) return;
    this.#kept.delete(kept.key);
    if (this.#working === kept) this.#working = undefined;
    kept.child.end();
    kept.smallDisk?.close();
    kept.namespace?.close();
    this.guard();
  }
}

/** The processes that a boot has started, and that still run. */
export function straysOf({ interpreter, residents }: TracedChild): number[] {
  return [...interpreter.processes()].filter((pid) => !residents.has(pid));
}

/** Gives whether there were any. */
function killStrays(child: TracedChild): boolean {
  child.catchUp();
  const strays = straysOf(child);
  for (const pid of strays) sendSignal(pid, 'SIGKILL');
  return strays.length > 0;
}
