import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Runner } from './protocol.ts';
import type { Workspace } from './workspace.ts';
import type { Enclosure } from '../strace/call-context.ts';

const EXTENSION = extname(fileURLToPath(import.meta.url));
const CHILD = fileURLToPath(new URL(`child${EXTENSION}`, import.meta.url));

/** Runs a scenario's functions in Node. */
export function nodeRunner(source: URL, workspace: Workspace, enclosure?: Enclosure): Runner {
  const { dir } = workspace;
  // Node's other threads make writes of their own, which an injected error could hit. `require` leaves them idle.
  const entry =
    EXTENSION === '.ts'
      ? ['--import', pathToFileURL(createRequire(CHILD).resolve('tsx')).href]
      : ['--eval', 'require(process.argv[1])'];
  return {
    command: [process.execPath, '--expose-gc', '--single-threaded', ...entry, CHILD, source.href, dir],
    options: {
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      serialization: 'advanced',
      env: { ...process.env, ...(enclosure && workspace.environment()), UV_USE_IO_URING: '0' },
    },
    enclosure,
    startsQuickly: false,
    marksByStat: false,
    skips: () => false,
    connect(child, replied) {
      child.on('message', replied);
      return (request) => child.send(request);
    },
  };
}
