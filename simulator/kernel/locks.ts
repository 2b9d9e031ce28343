/** Advisory locks on whole files, as `flock` takes them. Each belongs to one descriptor of one process. */

/** Without a mode, the lock is given up. */
export interface LockRequest {
  readonly inode: number;
  readonly fd: number;
  readonly mode: 'shared' | 'exclusive' | undefined;
}

interface Held extends LockRequest {
  readonly process: number;
}

export class FileLocks {
  #held: Held[] = [];

  /** Gives the processes whose locks are in the way. With none, the request is granted. */
  request(process: number, request: LockRequest): number[] {
    const { inode, fd, mode } = request;
    const others = this.#held.filter((held) => held.process !== process || held.fd !== fd);
    const inTheWay = others.filter(
      (held) => mode && held.inode === inode && (mode === 'exclusive' || held.mode === 'exclusive'),
    );
    if (inTheWay.length === 0) this.#held = mode ? [...others, { ...request, process }] : others;
    return inTheWay.map((held) => held.process);
  }

  /** A process's locks end with it. Gives their inodes. */
  releaseAll(process: number): number[] {
    const own = this.#held.filter((held) => held.process === process);
    this.#held = this.#held.filter((held) => held.process !== process);
    return own.map(({ inode }) => inode);
  }
}
