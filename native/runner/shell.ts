/** A long-lived shell runs each step as one line. It forks several times faster than Node does. */
import { createInterface } from 'node:readline';
import { invariant, present } from '../../base/invariant.ts';
import type { StepResult } from '../../faults/machine.ts';
import { MARK, type RunnerRequest, type Runner, type RunnerStep } from './protocol.ts';

export interface ShellSteps {
  readonly environment: Readonly<Record<string, string>>;
  readonly skips: (step: RunnerStep) => boolean;
  readonly lineOf: (step: RunnerStep) => string;
  readonly resultOf: (step: RunnerStep, status: number) => StepResult;
}

export function inShell({ environment, skips, lineOf, resultOf }: ShellSteps): Runner {
  return {
    command: ['/bin/sh'],
    options: { stdio: 'pipe', env: { ...process.env, ...environment, UV_USE_IO_URING: '0' } },
    startsQuickly: true,
    marksByStat: true,
    skips,
    connect(shell, replied) {
      const requests: RunnerRequest[] = [];
      const { stdin, stdout } = shell;
      invariant(stdin && stdout, 'the shell has pipes');
      stdin.on('error', () => {});
      createInterface(stdout).on('line', (status) => {
        const { id, step } = present(requests.shift(), 'the shell prints one line for each request');
        replied({ id, result: resultOf(step, Number(status)), busy: false });
      });
      return (request) => {
        requests.push(request);
        stdin.write(`${lineOf(request.step)}; powercut_status=$?; [ -e ${MARK} ]; echo $powercut_status\n`);
      };
    },
  };
}

export function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
