import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import * as fs from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { threadId } from 'node:worker_threads';
import { DIR_NAME, HOME_NAME, TEMPORARY_NAME } from '../../faults/disk/view.ts';
import { byteString, remove } from '../real-folder.ts';
import { innermost, type Bind } from '../../faults/disk/binds.ts';
import { environmentFor } from '../../faults/disk/home.ts';

const MEMORY_FOLDER = '/dev/shm';
const ENOUGH_MEMORY = 2 ** 30;

// Its input ends when this process does, however that happens. The last line lists what is to be killed.
const WATCHDOG = `
while read -r line; do pids=$line; done
[ -z "$pids" ] || kill -s KILL -- $pids
for try in 1 2 3; do chmod -R u+rwX "$0"; rm -rf "$0" && break; sleep 1; done`;

/** The temporary folder of one native machine. Neither it nor the processes that it is told of outlive this process. */
export class Workspace {
  /** Stands for the root of the simulated disk. */
  readonly mount: string;
  readonly dir: string;
  /** The core for its traced processes. The folder's name tells it to other workspaces. */
  readonly core: number;
  readonly root: string;
  readonly #watchdog: ChildProcess;
  readonly #atExit = (): void => this.dispose();
  #pids: readonly number[] = [];
  #pipes = 0;

  /** It lies where none of these binds will cover it. */
  constructor(binds: readonly Bind[] = []) {
    const parent =
      [temporaryFolder(), tmpdir(), '/var/tmp', MEMORY_FOLDER].find(
        (folder) => !innermost(binds, byteString(resolve(folder))),
      ) ?? temporaryFolder();
    this.core = leastUsedCore(parent);
    this.root = fs.realpathSync(fs.mkdtempSync(`${parent}/powercut-${this.core}-`));
    this.#watchdog = spawn('sh', ['-c', WATCHDOG, this.root], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    this.#watchdog.unref();
    (this.#watchdog.stdin as Socket).on('error', () => {}).unref();
    process.on('exit', this.#atExit);
    this.mount = `${this.root}/mount`;
    this.dir = `${this.mount}/${DIR_NAME}`;
    fs.mkdirSync(this.mount);
  }

  /** The variables that make the disk's folders a subject's home and temporary folder. */
  environment(home = `${this.mount}/${HOME_NAME}`): Record<string, string> {
    return environmentFor(home, `${this.mount}/${TEMPORARY_NAME}`);
  }

  /** A path off the disk. */
  file(name: string): string {
    return `${this.root}/${name}`;
  }

  newPipe(): string {
    const path = this.file(`trace-${this.#pipes++}`);
    execFileSync('mkfifo', [path]);
    return path;
  }

  /** Replaces the list of processes, and of process groups as negative numbers, that end with the workspace. */
  watch(pids: readonly number[]): void {
    if (pids.join() === this.#pids.join()) return;
    this.#pids = pids;
    this.#watchdog.stdin?.write(`${pids.join(' ')}\n`);
  }

  dispose(): void {
    process.off('exit', this.#atExit);
    for (const pid of this.#pids) sendSignal(pid, 'SIGKILL');
    this.watch([]);
    try {
      remove(byteString(this.root));
    } catch {
      // A dying process was still writing. The watchdog tries again.
    }
    this.#watchdog.stdin?.end();
  }
}

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}

function temporaryFolder(): string {
  if (process.env.POWERCUT_TMPDIR) return process.env.POWERCUT_TMPDIR;
  if (!fs.existsSync(MEMORY_FOLDER)) return tmpdir();
  const { bavail, bsize } = fs.statfsSync(MEMORY_FOLDER);
  return bavail * bsize >= ENOUGH_MEMORY ? MEMORY_FOLDER : tmpdir();
}

function leastUsedCore(parent: string): number {
  const allowed = /^Cpus_allowed_list:\s*(.*)$/m.exec(fs.readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '0';
  const cores = allowed.split(',').flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
  const names = fs.readdirSync(parent);
  const users = (core: number): number => names.filter((name) => name.startsWith(`powercut-${core}-`)).length;
  // Workers that start at the same moment see the same folders, so each begins its search elsewhere.
  const start = (Number(process.env.POWERCUT_WORKER_ID ?? process.pid) + threadId) % cores.length;
  return [...cores.slice(start), ...cores.slice(0, start)].reduce((best, core) =>
    users(core) < users(best) ? core : best,
  );
}
