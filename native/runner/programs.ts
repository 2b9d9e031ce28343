/** Runs single programs under strace, each as a boot of its own, in the working folder and the home that the disk holds. */
import { readFileSync, writeFileSync } from 'node:fs';
import type { Caveats } from '../../base/caveats.ts';
import type { CannotCheck } from '../../base/cannot-check.ts';
import { isWithin, type Bind } from '../../faults/disk/binds.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { BootSettings, Machine, StepResult } from '../../faults/machine.ts';
import { byteString } from '../real-folder.ts';
import { machineOn } from './machine.ts';
import type { Runner, RunnerStep } from './protocol.ts';
import { inShell, quoted } from './shell.ts';
import type { Workspace } from './workspace.ts';

export interface ProgramJob {
  readonly words: readonly string[];
  readonly input: Buffer | undefined;
  /** Whether `print` is told what it prints. */
  readonly isTranscribed: boolean;
}

export interface Exit {
  /** As a shell gives it. Nothing if the process never ended. */
  readonly status: number | undefined;
  readonly output: Buffer;
  readonly errors: string;
}

export interface ProgramOptions {
  readonly binds: readonly Bind[];
  /** Where programs start, and their home. Without one of these they get the copy by its own path. */
  readonly cwd: string | undefined;
  readonly home: string | undefined;
  readonly refusalOf: (path: string) => CannotCheck | undefined;
  /** Told of each change to a real path that is not refused. */
  readonly changedOutside: (path: string) => void;
  readonly print: (disk: Disk, bytes: Buffer) => void;
  readonly scratch: readonly string[];
  readonly timeout: number | undefined;
}

const KILLED = 137;
const MOST_OF_ERRORS = 4096;

export class Programs {
  readonly #machine: Machine;
  #printed: ((job: ProgramJob) => Omit<Exit, 'status'>) | undefined;

  constructor(options: ProgramOptions) {
    const runnerIn = (workspace: Workspace): Runner => {
      this.#printed = (job) => printedBy(job, workspace);
      return jobRunner(options, workspace);
    };
    this.#machine = machineOn(runnerIn, { timeout: options.timeout, binds: options.binds });
  }

  get caveats(): Caveats {
    return this.#machine.caveats;
  }

  get recordsSites(): boolean {
    return this.#machine.traits.recordsSites;
  }

  async run(job: ProgramJob, settings: BootSettings): Promise<Exit> {
    const boot = this.#machine.boot({ ...settings, operations: settings.operations && [job] });
    const requests = [{ index: 0, operation: job }];
    const results: StepResult[] = [];
    try {
      await boot.open();
      await boot.apply({ concurrency: 1, next: () => requests.pop(), ended: (_, result) => results.push(result) });
      const [result] = results;
      if (result?.status === 'returned') {
        await boot.close();
        return result.value as Exit;
      }
      const status = result?.status === 'hung' ? undefined : KILLED;
      return { status, output: Buffer.alloc(0), errors: '', ...this.#printed?.(job) };
    } finally {
      boot.stop();
    }
  }

  async dispose(): Promise<void> {
    await this.#machine.dispose();
  }
}

function outputOf({ isTranscribed }: Pick<ProgramJob, 'isTranscribed'>, workspace: Workspace): string {
  return workspace.file(isTranscribed ? 'transcript' : 'output');
}

function printedBy(job: ProgramJob, workspace: Workspace): Omit<Exit, 'status'> {
  const errors = readFileSync(workspace.file('errors')).subarray(-MOST_OF_ERRORS).toString();
  return { output: readFileSync(outputOf(job, workspace)), errors };
}

function jobRunner(options: ProgramOptions, workspace: Workspace): Runner {
  const { binds, cwd, home, print, scratch } = options;
  const [input, errors] = [workspace.file('input'), workspace.file('errors')];
  const transcript = byteString(outputOf({ isTranscribed: true }, workspace));
  const folder = cwd ?? workspace.dir;

  function lineOf(step: RunnerStep): string {
    if (step.name !== 'apply') return ':';
    const job = step.operation as ProgramJob;
    const output = outputOf(job, workspace);
    if (job.input) writeFileSync(input, job.input);
    for (const file of [output, errors]) writeFileSync(file, '');
    // The kernel copies nothing to a file that is appended to, so all output shows as writes.
    const redirections = `<${job.input ? quoted(input) : '/dev/null'} >>${quoted(output)} 2>>${quoted(errors)}`;
    return `(cd ${quoted(folder)} && exec ${job.words.map(quoted).join(' ')}) ${redirections}`;
  }

  function resultOf(step: RunnerStep, status: number): StepResult {
    if (step.name !== 'apply') return { status: 'returned', value: scratch };
    return { status: 'returned', value: { status, ...printedBy(step.operation as ProgramJob, workspace) } };
  }

  function refusalOf(path: string): CannotCheck | undefined {
    if (isWithin(path, workspace.root)) return undefined;
    const refusal = options.refusalOf(path);
    if (!refusal) options.changedOutside(path);
    return refusal;
  }

  const environment = { ...workspace.environment(home), PATH: `${process.env.PATH}:${folder}/node_modules/.bin` };
  return {
    ...inShell({ environment, skips: ({ name }) => !['load', 'ping', 'apply'].includes(name), lineOf, resultOf }),
    enclosure: {
      binds,
      refusalOf,
      wrote: (path, bytes, disk) => path === transcript && print(disk, bytes),
    },
  };
}
