import { CannotCheck } from '../../base/cannot-check.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Machine, Subject } from '../../faults/machine.ts';
import { createMachine } from '../../simulator/machine.ts';
import { stoppingSpins, type Watched } from '../../simulator/watchdog/watch.ts';
import { ModelFailed } from '../../model/expectations.ts';
import { NotComparable } from '../../model/fingerprint.ts';
import { MOST_ORDERS, TooManyOrders } from '../../model/standing.ts';
import type { Source } from '../input/source.ts';
import { Memo } from './memo.ts';
import { failsWithNoFault } from './observation.ts';
import { Shapes } from './shapes.ts';

/** A scenario, ready to run: its machine, and the disk as `setup` left it. */
export interface Lab {
  readonly source: Source;
  readonly machine: Machine;
  readonly prepared: Disk;
  readonly memo: Memo;
  readonly shapes: Shapes;
  /** Whether the same answers must give the same calls. Native recordings are exempt. */
  readonly strict: boolean;
}

const GO_NATIVE = / If [^.]*, set `native: true`\./;

// There is one simulated `dir`, so the checks of one process take turns.
let turn: Promise<unknown> = Promise.resolve();

export function withLab<Result>(
  source: Source,
  seed: number,
  work: (lab: Lab) => Promise<Result>,
  timeout = source.scenario.timeout,
): Promise<Result> {
  const attempt = async (watched: Watched): Promise<Result> => {
    const machine = watched(await machineFor(source, seed, timeout));
    try {
      const prepared = await prepare(machine);
      return await work({
        source,
        machine,
        prepared,
        memo: new Memo(),
        shapes: new Shapes(prepared),
        strict: !source.scenario.native,
      });
    } catch (error) {
      // The advice is of no use to one who has taken it.
      if (source.scenario.native && error instanceof CannotCheck) error.message = error.message.replace(GO_NATIVE, '');
      throw explained(error);
    } finally {
      await machine.dispose();
    }
  };
  // A native subject spins in a process of its own, which its machine times.
  const result = turn.then(() =>
    source.scenario.native ? attempt((machine) => machine) : stoppingSpins(timeout, attempt),
  );
  turn = result.catch(() => {});
  return result;
}

async function machineFor({ scenario, url }: Source, seed: number, timeout: number | undefined): Promise<Machine> {
  if (!scenario.native) return createMachine(url ?? (scenario as Subject), { seed, shared: scenario.shared });
  if (url) return (await import('../../native/runner/machine.ts')).createNativeMachine(url, scenario, timeout);
  throw new CannotCheck(
    'A native scenario runs in a child process, which cannot be handed an object.',
    "Export the scenario as the default of a module, and pass that module's URL: check(new URL('./scenario.mjs', import.meta.url)).",
  );
}

async function prepare(machine: Machine): Promise<Disk> {
  const disk = Disk.empty();
  const boot = machine.boot({ disk, number: 0 });
  try {
    const result = await boot.setup();
    const closed = result.status === 'returned' ? await boot.close() : result;
    if (disk.refusal) throw disk.refusal;
    if (closed.status !== 'returned') throw failsWithNoFault('setup', closed);
  } finally {
    boot.stop();
  }
  return disk;
}

/** The disk of a boot that starts from all that an earlier one left. */
export function diskOn(left: Disk, bootNumber: number): Disk {
  const disk = new Disk(left, bootNumber);
  disk.startsAfter = timeAfter(left);
  return disk;
}

const TIME_STEP = 30_000;

/** When the next boot may start. It is rounded up, so that recoveries of different runs see the same clock. */
export function timeAfter(disk: Disk): number {
  const latest = Math.max(disk.startsAfter, disk.log.effects.at(-1)?.time ?? 0);
  return Math.ceil(latest / TIME_STEP) * TIME_STEP;
}

function explained(error: unknown): unknown {
  if (error instanceof NotComparable) {
    return new CannotCheck(
      `A state holds ${error.message}.`,
      'Have `read` and the model return plain data, fully awaited.',
    );
  }
  if (error instanceof ModelFailed) {
    const detail = error.cause instanceof Error ? `: ${error.cause.message}` : '.';
    return new CannotCheck(error.message + detail, 'Have `step` return the next state.', { cause: error.cause });
  }
  if (error instanceof TooManyOrders) {
    return new CannotCheck(
      `The overlapping operations allow more than ${MOST_ORDERS} different orders.`,
      'Use fewer operations, lower `concurrency`, or have `read` sort what has no order.',
    );
  }
  return error;
}
