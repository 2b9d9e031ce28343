// The subjects on which no verdict would be honest, and what their authors are told.
import { inspect } from 'node:util';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { StepResult, Traits } from '../../faults/machine.ts';
import type { StepFailure } from '../../model/observation.ts';

/** With no fault in play, a step that does not return says nothing about crashes. */
export function failsWithNoFault({ text }: StepFailure, result: StepResult, traits: Traits, when: string): CannotCheck {
  if (result.status === 'hung' && result.spin) {
    const { site } = result.spin;
    return new CannotCheck(
      `With no fault${when}, ${text}${site ? `, at ${site}` : ''}.`,
      'Make that loop end. If it is only slow, raise `timeout`.',
    );
  }
  const cause = 'error' in result ? result.error : undefined;
  const { code, path, syscall } = (cause ?? {}) as NodeJS.ErrnoException;
  const nativeCode = traits.nativeCodeBehind?.(cause);
  let remedy = 'Make the scenario pass with no fault first.';
  if (result.status === 'hung')
    remedy += ` Every promise that it awaits must settle.${traits.inProcess ? '' : ' If it is only slow, raise `timeout`.'}`;
  else if (code === 'ENOENT' && path) remedy += ' Create what it needs in `setup`, or let it cope with a missing file.';
  if (code === 'EPERM' && (syscall === 'fsync' || syscall === 'fdatasync'))
    remedy +=
      " Windows flushes only what is open for writing: fsync the file, opened with 'r+', and not its directory.";
  else if (code === 'EPERM' && syscall === 'rename')
    remedy +=
      ' Windows cannot rename over a directory or an open file, nor rename a directory that holds an open file.';
  else if (nativeCode) remedy += ` ${goNativeFor(nativeCode)}`;
  else if (traits.inProcess)
    remedy += ' If the subject uses an addon, a worker or a child process, set `native: true`.';
  return new CannotCheck(`With no fault${when}, ${text}`, remedy, { cause });
}

export function nondeterministic(difference: string): CannotCheck {
  return new CannotCheck(
    `The subject is not deterministic: ${difference}.`,
    'If it keeps state at module level, give the scenario as a file or URL, so that each reboot loads it afresh. ' +
      'Otherwise remove its outside source of variation, such as a real file or a counter in the test.',
  );
}

export function wroteNothing({ inProcess, nativeCodeBehind }: Traits): CannotCheck {
  const nativeCode = nativeCodeBehind?.();
  if (nativeCode) return new CannotCheck('The subject wrote nothing to the simulated disk.', goNativeFor(nativeCode));
  const goNative = ' If it writes through an addon, a worker or a child process, set `native: true`.';
  return new CannotCheck(
    'The subject wrote nothing to the simulated disk.',
    `Have it store its data under \`dir\`.${inProcess ? goNative : ''}`,
  );
}

function goNativeFor(nativeCode: string): string {
  return `The subject uses ${nativeCode}, which cannot see the simulated disk. If that is to open files under \`dir\`, set \`native: true\`.`;
}

/** A state, short enough for a refusal. */
export function brief(value: unknown): string {
  return inspect(value, { depth: 4, breakLength: Infinity, maxArrayLength: 20, maxStringLength: 80 }).slice(0, 400);
}
