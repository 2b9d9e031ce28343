import '../register.ts';
import { CannotCheck } from '../base/cannot-check.ts';
import { watchForSpins } from '../simulator/watchdog/guard.ts';
import type { Progress } from '../api/option-types.ts';
import { counted, plain } from '../reports/plain.ts';
import { printError, showStatus } from './streams.ts';
import { divertSubjectOutput } from './subject-output.ts';

/** A terminal's Ctrl-C also reaches npm, which passes it on: that echo is not a second interrupt. */
const ECHO_MS = 50;

/** Readies the process to run a subject. The signal is aborted by a first interrupt; a second one exits. */
export function attend({ verbose }: { readonly verbose?: true }): AbortSignal {
  watchForSpins();
  divertSubjectOutput(verbose ?? false);
  const controller = new AbortController();
  let firstAt = 0;
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      if (controller.signal.aborted) {
        if (performance.now() - firstAt > ECHO_MS) process.exit();
        return;
      }
      firstAt = performance.now();
      printError('powercut: Stopping. Interrupt again to exit at once.');
      controller.abort();
    });
  }
  return controller.signal;
}

export function progressOf(label: string): (progress: Progress) => void {
  return ({ states, recoveries, failing }) =>
    showStatus(
      `${plain(label)}: ${counted(states, 'state')}, ${counted(recoveries, 'recovery')}${failing ? `, ${failing} failing` : ''}`,
    );
}

export function interrupted(): CannotCheck {
  return new CannotCheck(
    'Interrupted before the search ended, so there is no verdict.',
    'Run it again, and let it end.',
  );
}
