/**
 * A mount namespace of our own: commands that are started in it see its mounts, and nothing else on the machine does.
 * Only this process's descriptors and those commands hold it, so however the process ends the kernel takes down its
 * mounts. For a user who is not root it lies in a user namespace, which some systems forbid.
 */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { CannotCheck } from '../base/cannot-check.ts';
import { present } from '../base/invariant.ts';

/** A path to an open file that this process and its tools can both use. */
export function pathOfDescriptor(descriptor: number): string {
  return `/proc/${process.pid}/fd/${descriptor}`;
}

export class MountNamespace {
  readonly #mounts: number;
  readonly #users: number | undefined;
  readonly #root: number;

  private constructor(pid: number, hasOwnUsers: boolean) {
    this.#mounts = openSync(`/proc/${pid}/ns/mnt`, 'r');
    this.#users = hasOwnUsers ? openSync(`/proc/${pid}/ns/user`, 'r') : undefined;
    this.#root = openSync(`/proc/${pid}/root`, 'r');
  }

  /** One in which root can mount any filesystem. */
  static asRoot(): Promise<MountNamespace> {
    return MountNamespace.#open(
      false,
      'Root needs CAP_SYS_ADMIN for this. A container needs `--privileged -v /dev:/dev`.',
    );
  }

  /** One in which any user can mount a tmpfs and bind paths, or nothing where the system forbids that. */
  static async ifAllowed(): Promise<MountNamespace | undefined> {
    for (const hasOwnUsers of process.geteuid?.() === 0 ? [false, true] : [true]) {
      const namespace = await MountNamespace.#open(hasOwnUsers, '').catch(() => undefined);
      if (!namespace) continue;
      const [program, ...args] = namespace.command(['true'], '/');
      if (spawnSync(program, args, { stdio: 'ignore' }).status === 0) return namespace;
      namespace.close();
    }
    return undefined;
  }

  static async #open(hasOwnUsers: boolean, remedy: string): Promise<MountNamespace> {
    // As a slave it sends no mount out, and does not hold on to what the machine unmounts.
    const flags = ['--mount', '--propagation', 'slave', ...(hasOwnUsers ? ['--user', '--map-root-user'] : [])];
    const child = spawn('unshare', [...flags, 'sh', '-c', 'echo && read -r _']);
    const complaint = text(child.stderr);
    const closed = once(child, 'close');
    try {
      const isReady = await Promise.race([once(child.stdout, 'data').then(() => true), closed.then(() => false)]);
      if (isReady) return new MountNamespace(present(child.pid, 'a process that printed has started'), hasOwnUsers);
      throw new CannotCheck(`Could not make a mount namespace: ${(await complaint).trim()}`, remedy);
    } finally {
      child.stdin.destroy();
      await closed;
    }
  }

  /** How this process reaches what the namespace has at an absolute path. */
  outside(path: string): string {
    return pathOfDescriptor(this.#root) + path;
  }

  /** Runs `mount` in the namespace, such as `mount('--bind', copy, folder)`. Gives whether that worked. */
  mount(...words: string[]): boolean {
    const [program, ...args] = this.enter('mount', '-n', ...words);
    return spawnSync(program, args, { stdio: 'ignore' }).status === 0;
  }

  /** The command line that runs a tool in the namespace, as its root. */
  enter(...command: string[]): ['nsenter', ...string[]] {
    const users =
      this.#users === undefined ? [] : [`--user=${pathOfDescriptor(this.#users)}`, '--preserve-credentials'];
    return ['nsenter', ...users, `--mount=${pathOfDescriptor(this.#mounts)}`, '--', ...command];
  }

  /** The command line that runs a subject in the namespace, with the user's own ids and rights. It keeps one pid. */
  command(command: readonly string[], cwd: string): [string, ...string[]] {
    const ids = [`--map-user=${process.geteuid?.()}`, `--map-group=${process.getegid?.()}`];
    const asUser = this.#users === undefined ? [] : ['unshare', '--user', ...ids, '--'];
    return this.enter(...asUser, 'sh', '-c', 'cd "$0" && exec "$@"', cwd, ...command);
  }

  close(): void {
    for (const descriptor of [this.#root, this.#users, this.#mounts])
      if (descriptor !== undefined) closeSync(descriptor);
  }
}
