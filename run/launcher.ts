/** Runs one command on a disk: a Node script in the simulator, and any other under strace. */
import { Caveats, type Caveat } from '../base/caveats.ts';
import { present } from '../base/invariant.ts';
import { Disk } from '../faults/disk/disk.ts';
import { LogView } from '../faults/disk/log-view.ts';
import type { View } from '../faults/disk/view.ts';
import type { BootSettings } from '../faults/machine.ts';
import type { Exit, Programs } from '../native/runner/programs.ts';
import type { Aliases } from '../simulator/loader/aliases.ts';
import { wroteElsewhere } from '../simulator/process/layout.ts';
import { Scripts } from '../simulator/scripts.ts';
import type { Script } from '../simulator/process/script-process.ts';
import type { Command } from './command.ts';
import type { Folders } from './user-folders.ts';
import type { Transcripts } from './transcripts.ts';

export type { Exit };

export interface Launch {
  /** The index of its operation, or the name of another step. Each draws its own random numbers. */
  readonly name: string | number;
  readonly input?: Buffer | undefined;
  /** Whether the disk is to know what it prints. */
  readonly isTranscribed?: boolean | undefined;
  /** The earliest time at which it starts on a copy of the disk. */
  readonly startsAfter?: number | undefined;
}

const MINUTE = 60_000;
const NO_INPUT = Buffer.alloc(0);

/** Caveats that are gathered whenever they are read. */
class GatheredCaveats extends Caveats {
  readonly #gather: () => Iterable<Caveat>;

  constructor(gather: () => Iterable<Caveat>) {
    super();
    this.#gather = gather;
  }

  override [Symbol.iterator](): Iterator<Caveat> {
    this.addAll(this.#gather());
    return super[Symbol.iterator]();
  }
}

export class Launcher {
  readonly caveats: Caveats = new GatheredCaveats(() => {
    this.#scripts.audit();
    return this.#programs?.caveats ?? [];
  });
  readonly #folders: Folders;
  readonly #transcripts: Transcripts;
  readonly #scripts: Scripts;
  readonly #programs: Programs | undefined;

  constructor(
    folders: Folders,
    transcripts: Transcripts,
    programs: Programs | undefined,
    seed: number,
    aliases: Aliases,
  ) {
    this.#folders = folders;
    this.#transcripts = transcripts;
    this.#scripts = new Scripts(seed, folders.layout, this.caveats, aliases);
    this.#programs = programs;
  }

  /** The command's effects go to the boot's disk, and the boot's faults can strike them. */
  async run(command: Command, settings: BootSettings, launch: Launch): Promise<Exit> {
    const { disk } = settings;
    const from = disk.log.effects.length;
    const exit = await (command.script
      ? this.#runScript(command.script, settings, launch)
      : this.#runProgram(command, settings, launch));
    if (disk.refusal) throw disk.refusal;
    this.refuseWritesThroughLinks(disk, from);
    return exit;
  }

  /** Runs it on a copy of the boot's disk, which no fault strikes. */
  async runAside(command: Command, settings: BootSettings, launch: Launch): Promise<{ exit: Exit; disk: Disk }> {
    const { disk: original, peek } = settings;
    const cut = original.log.effects.length;
    const disk = new Disk(new LogView(original.base, original.log, cut), settings.number + 1);
    disk.startsAfter = Math.max(original.startsAfter, launch.startsAfter ?? 0);
    // By default it starts on the next whole minute, as the runs to compare with did. Any other time is a given downtime.
    if (original.startsAt !== undefined && original.startsAt % MINUTE !== 0) disk.startsAt = original.startsAt;
    const aside = {
      ...settings,
      disk,
      // A real program's inodes are numbered by its boot, and it has no other use for that number.
      number: command.script ? settings.number : settings.number + 1,
      last: true,
      operations: undefined,
      peek: peek && ((): View => new LogView(peek(), original.log, cut)),
    };
    return { exit: await this.run(command, aside, launch), disk };
  }

  stop(): void {
    this.#scripts.stop();
  }

  async dispose(): Promise<void> {
    this.#scripts.dispose();
    await this.#programs?.dispose();
  }

  async #runScript(
    script: Script,
    settings: BootSettings,
    { name, input = NO_INPUT, isTranscribed }: Launch,
  ): Promise<Exit> {
    const printed = { 1: [] as Buffer[], 2: [] as Buffer[] };
    const write = (descriptor: 1 | 2, bytes: Buffer): void => {
      printed[descriptor].push(Buffer.from(bytes));
      settings.disk.site = undefined;
      if (descriptor === 1 && isTranscribed) this.#transcripts.print(settings.disk, bytes);
    };
    const status = await this.#scripts.run(script, name, settings, { input, write });
    return { status, output: Buffer.concat(printed[1]), errors: Buffer.concat(printed[2]).toString() };
  }

  #runProgram({ words }: Command, settings: BootSettings, { input, isTranscribed = false }: Launch): Promise<Exit> {
    return present(this.#programs, 'strace is ready if any command needs it').run(
      { words, input, isTranscribed },
      settings,
    );
  }

  refuseWritesThroughLinks({ log }: Disk, from = 0): void {
    const { working } = this.#folders;
    for (const effect of log.effects.slice(from)) {
      if (effect.type === 'refusal' || effect.type === 'flush') continue;
      for (const slot of effect.type === 'name' ? [effect.added, effect.removed] : []) {
        const directory = slot && working.pathOutside(slot.directory);
        if (directory) throw wroteElsewhere(`${directory}/${slot.name}`);
      }
      const path = effect.type !== 'name' && working.pathOutside(effect.inode);
      if (path) throw wroteElsewhere(path);
    }
  }
}
