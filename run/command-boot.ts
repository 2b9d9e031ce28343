import { present } from '../base/invariant.ts';
import type { Batch, Boot, BootSettings, StepResult } from '../faults/machine.ts';
import { timeAfter } from '../histories/execute/running-boot.ts';
import { Judgement } from '../model/judgement.ts';
import type { Command } from './command.ts';
import { failsWithNoFault, troubleOf } from './exits.ts';
import type { Exit, Launch } from './launcher.ts';
import { Rehearsal } from './rehearsal.ts';
import { ALL_KEPT } from './scenario.ts';
import type { Rerun, Trial } from './self-check.ts';
import { launchOf, stateOf, type Session } from './session.ts';

const DONE: StepResult = { status: 'returned', value: undefined };

/** One boot, each of whose steps is a whole process. */
export class CommandBoot implements Boot {
  readonly #session: Session;
  readonly #settings: BootSettings;
  /** Whether a command has made files in this boot. */
  #hasMadeFiles = false;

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
    await new Rehearsal(this.#session, this.#settings).run();
    return DONE;
  }

  open(): StepResult {
    return DONE;
  }

  async read(): Promise<StepResult> {
    const { read, check } = this.#session.commands;
    if (read) {
      const exit = await this.#run(read, this.#settings, { name: 'read' });
      return exit.status === 0 ? { status: 'returned', value: stateOf(exit) } : failureOf(read, exit);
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
      const exit = await this.#run(command, settings, launchOf(this.#session, next.index));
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
      const launch = { ...launchOf(this.#session, 0), startsAfter: restartsAfter };
      const { exit, disk } = await launcher.runAside(commands.main, { ...this.#settings, number: 2 }, launch);
      // Seeing the leftovers of a crash, a run may harm a file that no other run touches.
      selfCheck?.references.notice(disk);
      return { disk, trouble: troubleOf(exit) };
    };
    // The runs from which the expected states are learned owe no account.
    const addCaveat: Trial['addCaveat'] = (code, text) => last && this.#session.caveats.add(code, text);
    return present(selfCheck, 'the setup has taken the references').rule.judge({ state, runAgain, addCaveat });
  }
}

function failureOf({ text }: Command, exit: Exit): StepResult {
  if (exit.status === undefined) return { status: 'hung' };
  return { status: 'threw', error: new Error(`${text.slice(0, 100)} ${troubleOf(exit)}`) };
}
