import '../register.ts';
import { CannotCheck } from '../base/cannot-check.ts';
import { watchForSpins } from '../simulator/watchdog/heartbeat.ts';
import type { Progress } from '../api/option-types.ts';
import { counted, plain } from '../reports/plain.ts';
import { printError, showStatus } from './streams.ts';
import { divertSubjectOutput } from './subject-output.ts';

/** A terminal's Ctrl-C also reaches npm, which passes it on: that echo is not a second interrupt. */
const ECHO_MS = 50;
const QUIET_MS = 3000;

const STAGES = {
  shrinking: 'shortening the history',
  proving: 'finding the cause and proving a fix',
  filesystems: 'trying real filesystems',
} as const;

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

/** Shows how far a check is. It tells of a failure at once, since shrinking and proving can take a while. */
export function progressOf(label: string): (progress: Progress) => void {
  const began = performance.now();
  let hasTold = false;
  return ({ states, recoveries, failing, stage }) => {
    // A log needs no such line if the finding itself is about to follow.
    if (failing > 0 && !hasTold && (process.stderr.isTTY || performance.now() - began > QUIET_MS)) {
      hasTold = true;
      printError(`powercut: ${plain(label)}: found a state that fails. Its cause follows.`);
    }
    const counts = `${counted(states, 'state')}, ${counted(recoveries, 'recovery')}${failing ? `, ${failing} failing` : ''}`;
    const seconds = Math.floor((performance.now() - began) / 1000);
    showStatus(`${plain(label)}: ${stage ? `${STAGES[stage]}, ${seconds} s` : counts}`);
  };
}

export function interrupted(): CannotCheck {
  return new CannotCheck(
    'Interrupted before the search ended, so there is no verdict.',
    'Run it again, and let it end.',
  );
}
