/**
 * Takes down one real boot, as a list of effects. The interpreter writes on a disk of the recorder's own, and the search
 * gets the effects only when a step has ended. So there is time to put in their places the changes that no call showed,
 * and to tell which effects came before the step's reply.
 */
import type { Caveats } from '../../base/caveats.ts';
import { invariant, present } from '../../base/invariant.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { DiskError, type FallibleCall, type FaultInjector, type InjectedCode } from '../../faults/disk/injector.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import { fromRoot, textOfName } from '../../faults/disk/tree.ts';
import { DIR_NAME, HOME_NAME, ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { StartOver } from '../../faults/machine.ts';
import { realPath } from '../real-folder.ts';
import type { CallObserver, MapAccess } from '../strace/call-context.ts';
import { SENDS } from '../strace/channel-calls.ts';
import { Ordering, type StepEnd } from '../strace/ordering.ts';
import type { Entered, Syscall } from '../strace/parser.ts';
import type { Paths } from '../strace/paths.ts';
import type { RecordedFile, TracedTask } from '../strace/tasks.ts';
import { stopsAfter } from './launch.ts';
import type { MappedFiles } from './mapped-files.ts';
import type { RunnerStep } from './protocol.ts';
import type { StepReport } from './traced-child.ts';
import { changedModes, nameIn, storesIn } from './unseen-changes.ts';
import type { WithheldPages } from './withheld-pages.ts';

const ONE_ORDER =
  'Threads or processes of the subject use the disk side by side. They were recorded in one order, and others were not tried.';
const storesUnseen = (path: string): string =>
  `The subject can change ${path} through a mapping. That is seen at each call, so no cut fell between two stores.`;
const MODES_GUESSED =
  'The subject calls fchmodat2, which this strace cannot decode, and the folder did not show which file each call changed.';

export interface RecordedCall {
  readonly effect: Effect;
  /** Nothing for a change that was found by comparing. */
  readonly call: Syscall | undefined;
  /** Set if the effect could have failed. */
  readonly attempt: FallibleCall | undefined;
}

export interface RecorderSettings {
  /** What the boot starts from. The subject's questions go to it. */
  readonly base: View;
  /** The same, for the recorder's own questions, which must decide nothing. */
  readonly quietBase?: View;
  readonly bootNumber: number;
  /** Whether the log will be cut, so that the order of its effects matters. */
  readonly isCut: boolean;
  /** Stands around each call, from the start of a new child. `interpret` gives what the call came to. */
  readonly watch?: (task: TracedTask, call: Syscall, interpret: (call: Syscall) => readonly RecordedCall[]) => void;
}

function firstDiskLike(view: View): Disk {
  return view.lookup(ROOT, HOME_NAME) ? Disk.withHome() : Disk.empty();
}

export class Recorder implements CallObserver {
  readonly calls: RecordedCall[] = [];
  readonly disk: Disk;
  /** What the disk holds now. To ask it is no question of the subject's. */
  readonly quietView: View;
  readonly bootNumber: number;
  readonly isCut: boolean;
  /** The files that this boot has mapped. */
  readonly mappedHere: Map<number, Inode> = new Map();
  withheld: WithheldPages | undefined;
  hasChangedNames = false;
  readonly #caveats: Caveats;
  readonly #mappedFiles: MappedFiles;
  readonly #watch: RecorderSettings['watch'];
  readonly #ordering = new Ordering();
  /** By inode id: the files that a store may have changed. */
  readonly #storable = new Map<number, RecordedFile>();
  #unplacedModes: { readonly at: number; readonly mode: number }[] = [];
  #real: { readonly paths: Paths; readonly dir: string; readonly stops: boolean } | undefined;
  #current: { readonly call: Syscall; attempt?: FallibleCall | undefined } | undefined;

  constructor(host: { caveats: Caveats; mappedFiles: MappedFiles }, settings: RecorderSettings) {
    const { base, quietBase = base, bootNumber, isCut, watch } = settings;
    this.#caveats = host.caveats;
    this.#mappedFiles = host.mappedFiles;
    this.#watch = watch;
    this.bootNumber = bootNumber;
    this.isCut = isCut;
    // The disk that `setup` gets has made `dir` in the same boot, and so has used an inode id.
    this.disk = bootNumber === 0 ? firstDiskLike(base) : new Disk(base, bootNumber);
    this.quietView = bootNumber === 0 ? this.disk : new LogView(quietBase, this.disk.log, Infinity);
    this.disk.clock = () => performance.timeOrigin + performance.now();
    const noteAttempt: FaultInjector = (attempt) => {
      if (!this.#current) return undefined;
      this.#current.attempt = attempt;
      const { injected, error } = this.#current.call;
      return injected ? { type: 'error', code: error as InjectedCode } : undefined;
    };
    if (isCut) this.disk.injector = noteAttempt;
    this.disk.afterEffect = (effect) => {
      if (!this.#current) return;
      this.#add(this.calls.length, { effect, call: this.#current.call, attempt: this.#current.attempt });
      this.#current.attempt = undefined;
    };
  }

  /** `folder` is where this process finds the disk's root, as a byte string. */
  begin(paths: Paths, folder: string, stops: boolean): void {
    this.#real = { paths, dir: `${folder}/${DIR_NAME}`, stops };
  }

  entered(task: TracedTask, call: Entered): void {
    if (this.isCut) this.#ordering.entered(task, call);
  }

  around(task: TracedTask, call: Syscall, interpret: (call: Syscall) => void): void {
    if (this.#watch) this.#watch(task, call, (played) => this.#record(task, played, interpret));
    else this.#record(task, call, interpret);
  }

  mapped(file: RecordedFile, access: MapAccess): void {
    const { inode } = file;
    // The mapping may be read anywhere, and may grow.
    if (this.withheld) this.withheld.readOthers(this.disk, inode);
    else this.disk.read(inode, 0, this.disk.size(inode));
    this.mappedHere.set(inode.id, inode);
    this.#mappedFiles.ids.add(inode.id);
    // Where the order does not matter, mprotect need not be traced.
    if (access === 'writable' || (access === 'protected' && !this.isCut)) this.#storable.set(inode.id, file);
    if (access !== 'writable') return;
    this.#mappedFiles.anyWritable = true;
    if (!this.isCut) return;
    if (!this.#real?.stops) throw new StartOver('The subject changes a file through a mapping.');
    this.#caveats.add('native-mapped-stores', storesUnseen(this.#real.paths.text(file.open.place)));
  }

  modeChanged(mode: number): void {
    this.#unplacedModes.push({ at: this.calls.length, mode });
  }

  flushOvertaken(): void {
    if (this.isCut) this.#caveats.add('native-one-order', ONE_ORDER);
  }

  /** At the mark, the runner waits, and the real folder holds all that the step did. */
  endStep(runner: TracedTask): StepEnd {
    this.findStores();
    const hadModes = this.#placeModes();
    const end = this.calls.length;
    if (!this.isCut) return { end, replied: end, known: end, byMain: false, byHelpers: false };
    const mark = this.#ordering.endStep(runner, end);
    return hadModes ? { ...mark, replied: end } : mark;
  }

  /** How many effects came before a step's end. An operation ends when the reply that it waited for is written. */
  effectsOf(step: RunnerStep, { mark, reply }: StepReport): number {
    const isAcknowledgement = step.name === 'apply' && mark !== undefined;
    const effects = isAcknowledgement && !reply?.wokenByTimer ? mark.replied : (mark?.end ?? this.calls.length);
    const racesReply = isAcknowledgement && mark.known < effects;
    const racesRunner = mark?.byHelpers && (mark.byMain || !reply?.isSerial);
    if (this.#ordering.hasRace || racesReply || racesRunner) this.#caveats.add('native-one-order', ONE_ORDER);
    return effects;
  }

  /** Logs what has been stored through mappings, as having come before the effect at `at`. */
  findStores(at: number = this.calls.length): void {
    for (const { inode, open } of this.#storable.values()) {
      const { paths, dir } = present(this.#real, 'only a boot that has begun maps files');
      const name = nameIn(this.quietView, inode, paths.relative(open.place));
      if (name === undefined) continue;
      const sizeBefore = this.#sizeBefore(at, inode);
      for (const { offset, bytes } of this.#storesIn(inode, `${dir}/../${fromRoot(name)}`)) {
        this.disk.write(inode, offset, bytes, textOfName(name));
        const effect = this.disk.log.effects.at(-1);
        invariant(effect?.type === 'write', 'a store is logged as a write');
        this.#add(at++, { effect: { ...effect, call: 'store', sizeBefore }, call: undefined, attempt: undefined });
      }
    }
  }

  /** A call that is newer than strace may not be traced at all. */
  checkModes(): void {
    if (!this.isCut || !this.#real) return;
    const differs = ({ inode, mode }: { inode: Inode; mode: number }): boolean =>
      ((mode ^ this.disk.attribute(inode, 'mode')) & 0o777) !== 0;
    const changed = changedModes(this.quietView, this.#real.dir).find(differs);
    if (changed)
      this.#caveats.add(
        'native-unknown-call',
        `The mode of ${textOfName(changed.path)} changed by no call that was seen.`,
      );
  }

  #record(task: TracedTask, call: Syscall, interpret: (call: Syscall) => void): RecordedCall[] {
    const first = this.calls.length;
    this.#current = { call };
    try {
      interpret(call);
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
    } finally {
      this.#current = undefined;
    }
    const made = this.calls.slice(first);
    if (!this.isCut) return made;
    // At another process's write, the one with the mapping may be anywhere.
    const mayReply = task.memory.mappings.length > 0 && (call.name.startsWith('write') || SENDS.includes(call.name));
    // The thread has stopped before its next instruction, so whatever else has changed came before this call.
    if (this.#real?.stops && stopsAfter(call) && (made.length > 0 || mayReply)) this.findStores(first);
    this.#ordering.finished(task, call, this.calls.length);
    return made;
  }

  #add(at: number, recorded: RecordedCall): void {
    const { effect } = recorded;
    this.calls.splice(at, 0, recorded);
    this.hasChangedNames ||= effect.type === 'name';
    if (this.isCut && effect.type === 'write') this.#mappedFiles.wrote(effect);
  }

  #sizeBefore(at: number, inode: Inode): number {
    for (const { effect } of this.calls.slice(at)) {
      if ((effect.type === 'write' || effect.type === 'resize') && effect.inode.id === inode.id)
        return effect.sizeBefore;
    }
    return this.disk.size(inode);
  }

  #storesIn(inode: Inode, path: string): ReturnType<typeof storesIn> {
    try {
      return storesIn(this.quietView, inode, realPath(path), this.withheld?.pagesOf(inode));
    } catch (error) {
      // Another thread has moved the file. The self-check notices a store that is never found.
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
      throw error;
    }
  }

  /** Matches the modes that were given to unknown files with the files that now have them. Gives whether there were any. */
  #placeModes(): boolean {
    const unplaced = this.#unplacedModes;
    if (unplaced.length === 0 || !this.#real) return false;
    this.#unplacedModes = [];
    const placed: { at: number; effect: Effect }[] = [];
    let isCertain = new Set(unplaced.map(({ mode }) => mode)).size === unplaced.length;
    for (const { inode, path, mode } of changedModes(this.quietView, this.#real.dir)) {
      const born = this.calls.findIndex(
        ({ effect }) => effect.type === 'name' && effect.inode.id === inode.id && effect.born,
      );
      const given = unplaced.find((it) => it.mode === mode && it.at > born);
      isCertain &&= given !== undefined;
      this.disk.setAttributes(inode, { mode }, 'chmod', textOfName(path));
      placed.push({
        at: given?.at ?? this.calls.length,
        effect: present(this.disk.log.effects.at(-1), 'it was logged'),
      });
    }
    for (const { at, effect } of placed.sort((a, b) => b.at - a.at))
      this.#add(at, { effect, call: undefined, attempt: undefined });
    if (this.isCut && (!isCertain || placed.length < unplaced.length))
      this.#caveats.add('native-unknown-call', MODES_GUESSED);
    return true;
  }
}
