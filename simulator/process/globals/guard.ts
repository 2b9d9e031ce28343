/**
 * A real restart forgets what the program hung on `process`, on a builtin module or on a prototype. Here those objects
 * are shared by all boots, so the changes must be undone, or a cache could hide a loss.
 *
 * To compare all of them with their snapshots costs as much as a dozen boots. So that is done only around a boot that
 * does something new, and each object that such a boot touched is restored after every boot from then on. An audit now
 * and then, and one before the verdict, finds what other boots left. That has outlived some reboots, and is a caveat.
 */
import fs from 'node:fs';
import type { Caveats } from '../../../base/caveats.ts';
import { outsideBoot } from '../context.ts';
import { SharedHeap } from './heap.ts';
import { patchForUndo } from './patches.ts';
import { applyPolyfills, keepPolyfill, liftPolyfills } from './polyfills.ts';
import { isObject, type Snapshot } from './snapshot.ts';

/** How many times a thing is new. The second run often takes another path than the first. */
const TIMES_NEW = 2;
const FIRST_AUDIT = 64;
/** What loading a scenario puts on these is not kept for its model. */
const NEVER_POLYFILLED: readonly object[] = [globalThis, process, fs, fs.promises];

/** Objects that are compared together. */
interface Region {
  readonly snapshots: readonly Snapshot[];
  /** Whether the running boot will end by comparing them. */
  isWatched: boolean;
  /** Whether a boot has ended since they were last compared. */
  mayHaveLeaked: boolean;
}

let shared: GlobalsGuard | undefined;

/** There is one heap, so all machines of a process share one guard. */
export class GlobalsGuard {
  readonly #heap: SharedHeap;
  readonly #holders: Region;
  readonly #regions: readonly Region[];
  readonly #unpatch: () => void;
  readonly #subjectFiles = new Set<string>();
  readonly #builtins = new Map<string, object>();
  readonly #timesSeen = new Map<string, number>();
  readonly #touched = new Set<Snapshot>();
  /** Found in the middle of a boot, which may have made them itself, for a moment. */
  readonly #suspects: { readonly snapshot: Snapshot; readonly key: PropertyKey }[] = [];
  readonly #undoSteps: (() => void)[] = [];
  /** Those of the latest boot's machine. */
  #caveats: Caveats | undefined;
  #users = 0;
  #running = 0;
  #boots = 0;
  /** Set when a check begins beside another, whose snapshots may be old. */
  #hasNewUser = false;
  #hasSubjectRun = false;

  private constructor() {
    const setting = (undo: () => void): void => {
      if (this.#running > 0) this.#undoSteps.push(undo);
    };
    this.#unpatch = patchForUndo({
      setting,
      isShared: (target) => this.#running > 0 && this.#heap.snapshots.has(target as object),
      loadedOnce: (specifier, file) => {
        if (!this.#subjectFiles.has(file)) return;
        this.#report(
          `${specifier} was loaded by Node's own loader, so it keeps its state across reboots and may hide a loss. Use a plain import or require.`,
        );
      },
      builtin: (name, load) => this.#builtin(name, load),
    });
    liftPolyfills();
    this.#heap = new SharedHeap(
      {
        setting,
        isSubjects: (file) => this.#subjectFiles.has(file),
        grew: () => this.#watch(this.#regions),
        reachedHiddenState: (path) =>
          this.#report(
            `${path} was there before the check, and may keep state across reboots that hides a loss. Delete it first.`,
          ),
      },
      { globalThis, process, fs, console, performance },
    );
    this.#holders = { snapshots: this.#heap.holders, isWatched: false, mayHaveLeaked: false };
    this.#regions = [this.#holders, { snapshots: this.#heap.bare, isWatched: false, mayHaveLeaked: false }];
    applyPolyfills();
  }

  /** Each call must be matched by one of `release`. */
  static acquire(): GlobalsGuard {
    shared ??= new GlobalsGuard();
    shared.audit();
    shared.#hasNewUser = shared.#users++ > 0;
    shared.#timesSeen.clear();
    return shared;
  }

  release(): void {
    if (--this.#users > 0) return;
    this.audit();
    this.#heap.removeTraps();
    this.#unpatch();
    shared = undefined;
  }

  /** `kind` tells boots apart that are likely to run different code. */
  beginBoot(kind: string, caveats: Caveats): void {
    if (this.#running++ === 0) {
      liftPolyfills();
      for (const setting of this.#heap.settings) setting.value = Reflect.get(setting.root, setting.key);
      // These were restored after the last boot, so the host made any change.
      const restored = this.#hasNewUser && !this.#mayHaveLeaked ? this.#heap.snapshots.values() : this.#touched;
      this.#hasNewUser = false;
      for (const snapshot of restored) for (const key of snapshot.changes()) snapshot.accept(key);
    }
    this.#caveats = caveats;
    this.#boots++;
    if (this.#boots >= FIRST_AUDIT && Number.isInteger(Math.log2(this.#boots))) this.#findLeaks(this.#regions);
    if (this.#isNew(kind)) this.#watch(this.#regions);
    this.#hasSubjectRun = true;
  }

  /** The running boot is about to do this. Programs hang things on bare functions as they start, so audits do for those. */
  readonly notice = (event: string): void => {
    if (this.#isNew(event)) this.#watch([this.#holders]);
  };

  /** The running boot is about to evaluate a module, which stack traces know by this path or URL. */
  noticeModule(file: string): void {
    if (this.#subjectFiles.has(file)) return;
    this.#subjectFiles.add(file);
    this.#watch(this.#regions);
  }

  /** Exit hooks such as signal-exit wrap methods of `process` only while they work. So just a boot that ends then leaves a change. */
  noticeHooks(): void {
    const ofProcess = this.#heap.snapshots.get(process);
    if (ofProcess) this.#touched.add(ofProcess);
  }

  endBoot(keepsPolyfills: boolean): void {
    if (--this.#running > 0) return;
    const compared = [this.#touched, ...this.#regions.filter((it) => it.isWatched).map((it) => it.snapshots)];
    this.#hasSubjectRun = false;
    for (const { snapshot, key } of this.#suspects.splice(0))
      if (snapshot.changes().includes(key)) this.#reportLeak(snapshot, key);
    for (const region of this.#regions) {
      region.mayHaveLeaked = !region.isWatched;
      region.isWatched = false;
    }
    if (this.#undoSteps.length > 0)
      outsideBoot(() =>
        this.#undoSteps
          .splice(0)
          .reverse()
          .forEach((undo) => undo()),
      );
    for (const snapshots of compared) for (const snapshot of snapshots) this.#restore(snapshot, keepsPolyfills);
    for (const { root, key, value } of this.#heap.settings)
      if (Reflect.get(root, key) !== value) Reflect.set(root, key, value);
    applyPolyfills();
  }

  /** Finds what the boots since the last full comparison have left. */
  audit(): void {
    if (!this.#mayHaveLeaked || this.#running > 0) return;
    liftPolyfills();
    this.#findLeaks(this.#regions);
    applyPolyfills();
  }

  /** Lets what `load` does to shared objects last, as the module that it loads will. */
  keeping<Result>(load: () => Result): Result {
    this.audit();
    this.#watch(this.#regions);
    const subjects = new Map(Array.from(this.#heap.snapshots.values(), (it) => [it, it.changes()]));
    const accept = (): void => {
      for (const [snapshot, keys] of subjects) {
        for (const key of snapshot.changes()) if (!keys.includes(key)) snapshot.accept(key);
      }
    };
    const result = load();
    if (result instanceof Promise) return result.finally(accept) as Result;
    accept();
    return result;
  }

  get #mayHaveLeaked(): boolean {
    return this.#regions.some((region) => region.mayHaveLeaked);
  }

  #isNew(event: string): boolean {
    const times = this.#timesSeen.get(event) ?? 0;
    if (times < TIMES_NEW) this.#timesSeen.set(event, times + 1);
    return times < TIMES_NEW;
  }

  #watch(regions: readonly Region[]): void {
    if (this.#running === 0) return;
    for (const region of regions) region.isWatched = true;
    this.#findLeaks(regions);
  }

  #findLeaks(regions: readonly Region[]): void {
    for (const region of regions.filter(({ mayHaveLeaked }) => mayHaveLeaked)) {
      region.mayHaveLeaked = false;
      for (const snapshot of region.snapshots) if (!this.#touched.has(snapshot)) this.#findLeaksIn(snapshot);
    }
  }

  #findLeaksIn(snapshot: Snapshot): void {
    for (const key of snapshot.changes()) {
      if (this.#hasSubjectRun) this.#suspects.push({ snapshot, key });
      else this.#reportLeak(snapshot, key);
      // The running boot may be using it, and it will be undone when that ends.
      if (this.#running > 0) this.#touched.add(snapshot);
      else this.#undo(snapshot, key);
    }
  }

  #restore(snapshot: Snapshot, keepsPolyfills: boolean): void {
    for (const key of snapshot.changes()) {
      const left = Reflect.getOwnPropertyDescriptor(snapshot.target, key);
      this.#undo(snapshot, key);
      if (keepsPolyfills && !NEVER_POLYFILLED.includes(snapshot.target)) keepPolyfill(snapshot.target, key, left);
    }
  }

  #reportLeak(snapshot: Snapshot, key: PropertyKey): void {
    this.#report(
      `${snapshot.pathOf(key)} was changed late in the check and outlived some reboots, which may hide a loss. Keep that state in a module.`,
    );
  }

  #undo(snapshot: Snapshot, key: PropertyKey): void {
    this.#touched.add(snapshot);
    if (snapshot.undo(key)) return;
    snapshot.accept(key);
    this.#report(
      `${snapshot.pathOf(key)} cannot be reset, so it outlives a reboot and may hide a loss. Keep that state in a module.`,
    );
  }

  #builtin(name: string, load: () => unknown): unknown {
    const bare = name.replace(/^node:/, '');
    const known = this.#builtins.get(bare);
    if (known) return known;
    // Some change others as they load, as node:domain does.
    const isLoaded = (Reflect.get(process, 'moduleLoadList') as string[]).includes(`NativeModule ${bare}`);
    const exports = isLoaded ? load() : this.keeping(load);
    if (!isObject(exports)) return exports;
    this.#builtins.set(bare, exports);
    this.#heap.addRoot(exports, bare);
    return exports;
  }

  #report(text: string): void {
    this.#caveats?.add('outlives-reboot', text);
  }
}

/** For what is done only once: loading a shared package or an addon, or a patch of powercut's own. */
export function keepingGlobals<Result>(load: () => Result): Result {
  return shared ? shared.keeping(load) : load();
}
