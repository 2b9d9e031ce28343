import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { onTestFinished } from 'vitest';
import { Disk } from '../../faults/disk/disk.ts';
import type { Batch, BootSettings, Machine, StepResult, Subject } from '../../faults/machine.ts';
import { callingBoot } from '../../simulator/process/context.ts';
import { createMachine, type MachineOptions } from '../../simulator/machine.ts';

export function machineOf(source: Partial<Subject> | URL, options: Partial<MachineOptions> = {}) {
  const idle = { open() {}, apply() {}, read() {} };
  const machine = createMachine(source instanceof URL ? source : { ...idle, ...source }, { seed: 1, ...options });
  onTestFinished(() => machine.dispose());
  return machine;
}

export const bootOf = (machine: Machine, settings: Partial<BootSettings> = {}) =>
  machine.boot({ disk: Disk.empty(), number: 1, ...settings });

/** One whole boot that only opens. */
export async function openOnce(machine: Machine, settings: Partial<BootSettings> = {}) {
  const boot = bootOf(machine, settings);
  try {
    return await boot.open();
  } finally {
    boot.stop();
  }
}

// oxlint-disable-next-line typescript/no-explicit-any
export function valueOf(result: StepResult): any {
  if (result.status === 'returned') return result.value;
  throw result.status === 'hung' ? new Error('hung') : result.error;
}

export const inBoot = async (open: () => unknown, settings: Partial<BootSettings> = {}) =>
  valueOf(await openOnce(machineOf({ open }), settings));

export function batchOf(indexes: number[], concurrency = 1, onEnd?: (index: number) => void) {
  const results = new Map<number, StepResult>();
  const waiting = [...indexes];
  const batch: Batch = {
    concurrency,
    next: () => waiting.splice(0, 1).map((index) => ({ index, operation: index }))[0],
    ended(index, result) {
      results.set(index, result);
      onEnd?.(index);
    },
  };
  return { ...batch, results };
}

/** Stands for one async filesystem call. */
export const call = (effect = () => {}, slow = false) =>
  new Promise<void>((resolve) =>
    callingBoot()!.submit(() => resolve(effect()), {
      isSlow: slow,
      isDone: false,
      hasEffect: true,
      touched() {},
      run() {},
    }),
  );

export const sleep = (delay: number) => new Promise((resolve) => setTimeout(resolve, delay));

/** Writes the files into a new folder, and gives the URL of the first. */
export function project(files: Record<string, string | Buffer>) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'powercut-modules-')));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
  return pathToFileURL(path.join(folder, Object.keys(files)[0]!));
}
