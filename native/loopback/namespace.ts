import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';

/** Every Linux has this folder, so nothing need be made. Only the namespace sees it covered. */
const COVERED = '/dev/shm';
const START = `mount -n -t tmpfs -o mode=700 powercut ${COVERED} && echo && read -r _`;

/** A path to an open file that this process and its tools can both use. */
export function pathOfDescriptor(descriptor: number): string {
  return `/proc/${process.pid}/fd/${descriptor}`;
}

/**
 * A mount namespace with a folder in memory. Only this process's descriptors hold it, so however the process ends the
 * kernel takes down its mounts, and with them their loop devices.
 */
export class Namespace {
  readonly #namespace: number;
  readonly #folder: number;

  private constructor(pid: number) {
    this.#namespace = openSync(`/proc/${pid}/ns/mnt`, 'r');
    this.#folder = openSync(`/proc/${pid}/root${COVERED}`, 'r');
  }

  static async open(): Promise<Namespace> {
    // As a slave it sends no mount out, and does not hold on to what the machine unmounts.
    const child = spawn('unshare', ['--mount', '--propagation', 'slave', 'sh', '-c', START]);
    const complaint = text(child.stderr);
    const closed = once(child, 'close');
    try {
      const isReady = await Promise.race([once(child.stdout, 'data').then(() => true), closed.then(() => false)]);
      if (isReady) return new Namespace(present(child.pid, 'a process that printed has started'));
      throw new CannotCheck(
        `Could not make a mount namespace: ${(await complaint).trim()}`,
        'Root needs CAP_SYS_ADMIN for this. A container needs `--privileged -v /dev:/dev`.',
      );
    } finally {
      child.stdin.destroy();
      await closed;
    }
  }

  /** The path, for this process, of something in the folder. */
  outside(name: string): string {
    return `${pathOfDescriptor(this.#folder)}/${name}`;
  }

  /** The same for a command that was started with `enter`. */
  inside(name: string): string {
    return `${COVERED}/${name}`;
  }

  enter(...command: string[]): ['nsenter', ...string[]] {
    return ['nsenter', `--mount=${pathOfDescriptor(this.#namespace)}`, '--', ...command];
  }

  close(): void {
    closeSync(this.#folder);
    closeSync(this.#namespace);
  }
}
