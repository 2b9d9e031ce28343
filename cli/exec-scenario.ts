import { CannotCheck } from '../base/cannot-check.ts';
import { writeScenario } from './made-scenario.ts';

export interface ExecArguments {
  readonly setup?: string | undefined;
  readonly steps: readonly string[];
  readonly read?: string | undefined;
  readonly scratch?: readonly string[] | undefined;
  readonly timeout?: number | undefined;
}

const RUNNER = `import { isUtf8 } from 'node:buffer';
import { spawnSync } from 'node:child_process';

function sh(dir, command, output = 'ignore') {
  const options = { cwd: dir, env: { ...process.env, DIR: dir }, stdio: ['ignore', output, 'pipe'], maxBuffer: 2 ** 28 };
  const { status, signal, stdout, stderr, error } = spawnSync('/bin/sh', ['-c', command], options);
  if (error) throw error;
  if (status === 0) return stdout;
  const ending = signal ? \`was killed by \${signal}\` : \`exited with \${status}\`;
  throw new Error([\`\${command} \${ending}\`, \`\${stderr}\`.trim().slice(-500)].filter(Boolean).join(': '));
}

function stateOf(output, dir) {
  return isUtf8(output) ? \`\${output}\`.replaceAll(dir, () => '$DIR') : output;
}`;

/** Writes shell commands as a native scenario under `out`, where a replay will find it. Returns its path. */
export function writeExecScenario(
  { setup = '', steps, read, scratch = [], timeout }: ExecArguments,
  out: string,
): string {
  if (steps.length === 0 || !read) {
    throw new CannotCheck(
      `powercut exec needs ${steps.length === 0 ? 'at least one --step' : '--read'}.`,
      "For example: powercut exec --setup 'echo a > f' --step 'echo b > f' --read 'cat f'",
    );
  }
  const text = `// Written by powercut exec. Each command runs by sh -c in the folder under test, which is also $DIR.
${RUNNER}

const commands = ${JSON.stringify({ setup, steps, read, scratch }, undefined, 2)};

export default {
  name: 'exec',
  native: true,
  scratch: commands.scratch,${timeout === undefined ? '' : `\n  timeout: ${JSON.stringify(timeout)},`}
  setup: ({ dir }) => sh(dir, commands.setup),
  open: ({ dir }) => dir,
  operations: commands.steps,
  apply: sh,
  read: (dir) => stateOf(sh(dir, commands.read, 'pipe'), dir),
  // Lets a check run the commands straight from a shell. Remove this line if you change the functions above.
  [Symbol.for('powercut.commands')]: commands,
};
`;
  return writeScenario('exec', text, out);
}
