/**
 * The machine of `powercut run`. Its subject is a command, and each step of a boot is a whole process: `setup` runs the
 * `--setup` commands, `apply` runs the command, and `read` runs `--read` or `--check`, or judges the files (self-check.ts).
 * To the search it is a machine like any other, so findings, fixes and replay files need nothing new.
 */
import { CannotCheck } from '../base/cannot-check.ts';
import { present } from '../base/invariant.ts';
import type { Machine } from '../faults/machine.ts';
import type { Aliases } from '../simulator/loader/aliases.ts';
import { CommandBoot } from './command-boot.ts';
import { refuseIfMissing } from './exits.ts';
import { Launcher } from './launcher.ts';
import type { RunRequest } from './request.ts';
import { commandsOf } from './scenario.ts';
import type { Session } from './session.ts';
import { Transcripts } from './transcripts.ts';
import { Folders } from './user-folders.ts';

const ONE_CRASH = 'Only --read lets a history go on after a crash, so each had one crash, whatever --depth says.';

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
