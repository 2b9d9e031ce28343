/**
 * The machine of `powercut run`. Its subject is a command, and each step of a boot is a whole process: `setup` runs the
 * `--setup` commands, `apply` runs the command, and `read` runs `--read` or `--check`, or judges the files (self-check.ts).
 * To the search it is a machine like any other, so findings, fixes and replay files need nothing new.
 */
import { isUtf8 } from 'node:buffer';
import { CannotCheck } from '../base/cannot-check.ts';
import type { Caveats } from '../base/caveats.ts';
import { present } from '../base/invariant.ts';
import type { Disk } from '../faults/disk/disk.ts';
import type { Batch, Boot, BootSettings, Machine, StepResult } from '../faults/machine.ts';
import { diskAfter, timeAfter } from '../histories/execute/running-boot.ts';
import { Judgement } from '../model/judgement.ts';
import type { Aliases } from '../simulator/loader/aliases.ts';
import { changedBy } from './changes.ts';
import type { Command } from './command.ts';
import { endOfOutput, failsWithNoFault, refuseIfMissing, troubleOf } from './exits.ts';
import { Folders } from './user-folders.ts';
import { Launcher, type Exit, type Launch } from './launcher.ts';
import { References, type FinishedRun, type Order } from './references.ts';
import type { RunRequest } from './request.ts';
import { ALL_KEPT, commandsOf, type Commands } from './scenario.ts';
import { SelfCheck, type Rerun, type Trial } from './self-check.ts';
import { Transcripts } from './transcripts.ts';

const DONE: StepResult = { status: 'returned', value: undefined };
const ONE_CRASH = 'Only --read lets a history go on after a crash, so each had one crash, whatever --depth says.';

/** What the boots of one machine share. */
interface Session {
  readonly request: RunRequest;
  readonly commands: Commands;
  readonly folders: Folders;
  readonly launcher: Launcher;
  readonly transcripts: Transcripts;
  readonly caveats: Caveats;
  /** Set by `setup`, where the command is its own checker. */
  selfCheck?: { readonly rule: SelfCheck; readonly references: References };
  /** When the run after a crash starts. */
  restartsAfter: number;
}

export async function createRunMachine(
  request: RunRequest,
  seed: number,
  timeout: number | undefined,
  aliases: Aliases,
): Promise<Machine> {
  const commands = commandsOf(request);
  if (commands.setup.length === 0) refuseIfMissing(commands.main);
  const isSimulated = commands.all.every(({ script }) => script);
  if (aliases.size > 0 && !commands.main.script)
    throw new CannotCheck(
      '--alias cannot reach a program that runs under strace.',
      'Run a Node script, or leave it out.',
    );
  const folders = new Folders(request, commands.all, !isSimulated);
  const transcripts = new Transcripts();
  const judgesItself = !commands.read;
  // A command that is its own checker may well need its scratch files again.
  const scratch = commands.read || commands.check ? request.scratch : [];
  const programs = isSimulated
    ? undefined
    : await (
        await import('./open-programs.ts')
      ).openPrograms(folders, commands.all, { print: transcripts.print, scratch, timeout });
  const launcher = new Launcher(folders, transcripts, programs, seed, aliases);
  const { caveats } = launcher;
  if (request.needsStrace) caveats.add('ran-under-strace', `${request.needsStrace} So it ran under strace.`);
  if (request.wantedDepth) caveats.add('depth-unused', ONE_CRASH);
  const session = { request, commands, folders, launcher, transcripts, caveats, restartsAfter: 0 };
  // The setup's runs are over before any history begins.
  const hasRealHistories = [commands.main, commands.read, commands.check].some((command) => command && !command.script);
  const machine: Machine = {
    traits: {
      deterministic: !hasRealHistories,
      inProcess: !hasRealHistories,
      freshModules: true,
      injectsInEveryBoot: !hasRealHistories,
      recordsSites: commands.main.script !== undefined || programs?.recordsSites === true,
      dir: folders.path,
      judgesItself,
      operationsStandAlone: commands.operations.length > 1,
    },
    caveats,
    firstDisk: () => folders.firstDisk(),
    boot: (settings) => new CommandBoot(session, settings),
    dispose: () => launcher.dispose(),
  };
  return commands.operations.length > 1 ? inGroups(machine, session, { seed, aliases }, timeout) : machine;
}

/** With `--with`, the first boot of each history is a group of processes, one for each command. */
async function inGroups(
  alone: Machine,
  session: Session,
  loading: { seed: number; aliases: Aliases },
  timeout: number | undefined,
): Promise<Machine> {
  const { commands, folders, launcher } = session;
  const scripts = commands.operations.map(({ script }) => present(script, '--with takes only scripts'));
  const subject = { ...loading, scripts, places: { binds: folders.binds, cwd: folders.path } };
  const machine = (await import('../simulator/group/machine.ts')).withGroups(alone, subject, scripts.length, timeout);
  return {
    ...machine,
    async runGroup(settings, group): Promise<void> {
      await machine.runGroup?.(settings, group);
      launcher.refuseWritesThroughLinks(settings.disk);
      session.selfCheck?.references.notice(settings.disk);
    },
  };
}

class CommandBoot implements Boot {
  readonly #session: Session;
  readonly #settings: BootSettings;
  /** Whether a command has made files in this boot. */
  #hasMadeFiles = false;
  #firstExit: Exit | undefined;

  constructor(session: Session, settings: BootSettings) {
    this.#session = session;
    this.#settings = settings;
  }

  async setup(): Promise<StepResult> {
    const { commands, launcher } = this.#session;
    const { disk } = this.#settings;
    for (const [at, command] of commands.setup.entries()) {
      const run = await launcher.runAside(command, this.#settings, { name: `setup ${at}` });
      if (run.exit.status !== 0) throw failsWithNoFault('--setup', command, run.exit);
      disk.absorb(run.disk.log.effects);
      disk.startsAfter = timeAfter(disk);
    }
    if (commands.check) await this.#tryCheck(commands.check);
    else if (commands.read) await this.#tryRead(commands.read);
    else await this.#takeReferences();
    return DONE;
  }

  open(): StepResult {
    return DONE;
  }

  async read(): Promise<StepResult> {
    const { read, check } = this.#session.commands;
    if (read) {
      const exit = await this.#run(read, this.#settings, { name: 'read' });
      return exit.status === 0 ? { status: 'returned', value: this.#stateOf(exit) } : failureOf(read, exit);
    }
    return { status: 'returned', value: await (check ? this.#check(check) : this.#judge()) };
  }

  async apply(batch: Batch): Promise<void> {
    const { commands, selfCheck } = this.#session;
    const { disk, number, numberFor } = this.#settings;
    for (let next = batch.next(); next; next = batch.next()) {
      const command = present(commands.operations[next.index], 'each operation is a command');
      const settings = command.script
        ? { ...this.#settings, number: numberFor?.(next.index) ?? number }
        : this.#settings;
      const exit = await this.#run(command, settings, this.#launchOf(next.index));
      selfCheck?.references.notice(disk);
      batch.ended(next.index, exit.status === 0 ? DONE : failureOf(command, exit));
      if (exit.status === undefined) return;
    }
  }

  close(): StepResult {
    return DONE;
  }

  stop(): void {
    this.#session.launcher.stop();
  }

  #launchOf(place: number): Launch {
    return { name: place, isTranscribed: this.#session.commands.check !== undefined };
  }

  /** Each real program numbers its inodes from the boot's first, so only one of them can work on the boot's own disk. */
  async #run(command: Command, settings: BootSettings, launch: Launch): Promise<Exit> {
    const { launcher, commands } = this.#session;
    const { disk, last } = settings;
    const from = disk.log.effects.length;
    let exit: Exit;
    if (command.script || (command === commands.main && !last && !this.#hasMadeFiles)) {
      exit = await launcher.run(command, settings, launch);
    } else {
      const aside = await launcher.runAside(command, settings, launch);
      disk.absorb(aside.disk.log.effects);
      ({ exit } = aside);
    }
    this.#hasMadeFiles ||= disk.log.effects.slice(from).some((effect) => effect.type === 'name' && effect.born);
    return exit;
  }

  async #check(check: Command): Promise<Judgement> {
    const { launcher, transcripts } = this.#session;
    const input = transcripts.printedOn(this.#settings.disk);
    const { exit } = await launcher.runAside(check, this.#settings, { name: 'check', input });
    const trouble = troubleOf(exit);
    if (!trouble) return ALL_KEPT;
    const last = input.toString().trim().split('\n').at(-1)?.slice(-40);
    const when = last ? `after the command printed ${JSON.stringify(last)}` : 'before the command printed anything';
    return new Judgement(last && exit.status !== undefined ? 'lost' : 'unrecoverable', `${when}, --check ${trouble}`);
  }

  #judge(): Promise<Judgement> {
    const { commands, launcher, selfCheck, restartsAfter } = this.#session;
    const { disk: state, last } = this.#settings;
    const runAgain = async (): Promise<Rerun> => {
      const launch = { ...this.#launchOf(0), startsAfter: restartsAfter };
      const { exit, disk } = await launcher.runAside(commands.main, { ...this.#settings, number: 2 }, launch);
      // Seeing the leftovers of a crash, a run may harm a file that no other run touches.
      selfCheck?.references.notice(disk);
      return { disk, trouble: troubleOf(exit) };
    };
    // The runs from which the expected states are learned owe no account.
    const addCaveat: Trial['addCaveat'] = (code, text) => last && this.#session.caveats.add(code, text);
    return present(selfCheck, 'the setup has taken the references').rule.judge({ state, runAgain, addCaveat });
  }

  async #takeReferences(): Promise<void> {
    const session = this.#session;
    const { request, commands, folders, caveats } = session;
    const isSeeded = commands.main.script !== undefined;
    const references = await References.take({
      commands: commands.operations.length,
      prepared: this.#settings.disk,
      folder: folders.working,
      scratch: request.scratch,
      caveats,
      isSeeded,
      runAfter: (earlier, number, order) => this.#runInTurn(earlier, number, order),
    });
    if (!references.changesFiles) throw wroteNothing(commands.main, this.#firstExit);
    const texts = commands.operations.map(({ text }) => text);
    session.selfCheck = { references, rule: new SelfCheck(references, texts, isSeeded) };
  }

  /** Commands that fail in the order of the command line are refused. */
  async #runInTurn(earlier: Disk, number: number, order: Order): Promise<FinishedRun> {
    const session = this.#session;
    const settings = this.#settingsAfter(earlier, number);
    const { disk } = settings;
    for (const [at, place] of order.entries()) {
      const command = present(session.commands.operations[place], 'an order is one of commands');
      const exit = await session.launcher.run(command, settings, this.#launchOf(place));
      this.#firstExit ??= exit;
      if (exit.status === 0) continue;
      const isStraight = earlier === this.#settings.disk && order.slice(0, at + 1).every((it, index) => it === index);
      if (isStraight) throw failsWithNoFault(place === 0 ? 'the command' : '--with', command, exit);
      return { disk, succeeded: false };
    }
    session.restartsAfter ||= timeAfter(disk);
    return { disk, succeeded: true };
  }

  /** The run with no fault that any check starts from. */
  async #firstRun(): Promise<Disk> {
    const { main, operations } = this.#session.commands;
    const { disk } = await this.#runInTurn(this.#settings.disk, 1, [...operations.keys()]);
    if (disk.log.effects.flatMap(changedBy).every(({ isTemporary }) => isTemporary))
      throw wroteNothing(main, this.#firstExit);
    return disk;
  }

  async #tryCheck(check: Command): Promise<void> {
    const moments = [
      [' and before the command', this.#settings.disk],
      [' and after the command', await this.#firstRun()],
    ] as const;
    for (const [when, disk] of moments) {
      const exit = await this.#runAfter(disk, check, {
        name: 'check',
        input: this.#session.transcripts.printedOn(disk),
      });
      if (exit.status !== 0) throw failsWithNoFault('--check', check, exit, when);
    }
  }

  async #tryRead(read: Command): Promise<void> {
    const stateAfter = async (disk: Disk, when: string): Promise<string> => {
      const exit = await this.#runAfter(disk, read, { name: 'read' });
      if (exit.status !== 0) throw failsWithNoFault('--read', read, exit, when);
      return this.#stateOf(exit).toString('latin1');
    };
    const after = await stateAfter(await this.#firstRun(), ' and after the command');
    await stateAfter(this.#settings.disk, ' and before the command');
    // The search knows the times and ids that a simulated command draws.
    if (this.#session.commands.main.script && read.script) return;
    const again = await stateAfter(await this.#firstRun(), ' and after the command');
    if (after === again) return;
    throw new CannotCheck(
      `In two runs with no fault, --read printed ${JSON.stringify(after.slice(0, 200))} and then ${JSON.stringify(again.slice(0, 200))}.`,
      'Leave times, process and inode numbers and random ids out of what it prints.',
    );
  }

  #runAfter(earlier: Disk, command: Command, launch: Launch): Promise<Exit> {
    return this.#session.launcher.run(command, this.#settingsAfter(earlier, 2), launch);
  }

  /** For a run with no fault, at the time at which that boot of a history would start. */
  #settingsAfter(earlier: Disk, number: number): BootSettings {
    const disk = diskAfter(earlier, number);
    if (number === 2) disk.startsAfter = Math.max(disk.startsAfter, this.#session.restartsAfter);
    return { disk, number, system: this.#settings.system, last: true };
  }

  #stateOf({ output }: Exit): string | Buffer {
    return isUtf8(output) ? output.toString() : output;
  }
}

function failureOf({ text }: Command, exit: Exit): StepResult {
  if (exit.status === undefined) return { status: 'hung' };
  return { status: 'threw', error: new Error(`${text.slice(0, 100)} ${troubleOf(exit)}`) };
}

function wroteNothing({ text }: Command, exit: Exit | undefined): CannotCheck {
  return new CannotCheck(
    `The command \`${text}\` wrote nothing to the working folder or its home that changes a file, scratch and caches aside.${exit ? endOfOutput(exit) : ''}`,
    'Give it work to save. Files in the temporary folder do not count.',
  );
}
