/**
 * The runs with no fault that follow `--setup`. They refuse commands that cannot be checked and, where the command is its
 * own checker, take the references that its files are held against.
 */
import { CannotCheck } from '../base/cannot-check.ts';
import { present } from '../base/invariant.ts';
import type { Disk } from '../faults/disk/disk.ts';
import type { BootSettings } from '../faults/machine.ts';
import { diskAfter, timeAfter } from '../histories/execute/running-boot.ts';
import { changedBy } from './changes.ts';
import type { Command } from './command.ts';
import { endOfOutput, failsWithNoFault } from './exits.ts';
import type { Exit, Launch } from './launcher.ts';
import { References, type FinishedRun, type Order } from './references.ts';
import { SelfCheck } from './self-check.ts';
import { launchOf, stateOf, type Session } from './session.ts';

export class Rehearsal {
  readonly #session: Session;
  /** Those of the setup's boot, whose disk each run starts from. */
  readonly #settings: BootSettings;
  #firstExit: Exit | undefined;

  constructor(session: Session, settings: BootSettings) {
    this.#session = session;
    this.#settings = settings;
  }

  run(): Promise<void> {
    const { check, read } = this.#session.commands;
    if (check) return this.#tryCheck(check);
    return read ? this.#tryRead(read) : this.#takeReferences();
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
      const exit = await session.launcher.run(command, settings, launchOf(this.#session, place));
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
      return stateOf(exit).toString('latin1');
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
}

function wroteNothing({ text }: Command, exit: Exit | undefined): CannotCheck {
  return new CannotCheck(
    `The command \`${text}\` wrote nothing to the working folder or its home that changes a file, scratch and caches aside.${exit ? endOfOutput(exit) : ''}`,
    'Give it work to save. Files in the temporary folder do not count.',
  );
}
