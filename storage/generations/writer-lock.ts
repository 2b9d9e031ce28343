import { ignoring, StoreError, systemCode } from '../errors.ts';
import { ABSENT } from './files.ts';
import { LOCK } from './site.ts';
import type { Site } from './site.ts';

/** The kernel lock that makes a handle the one writer. */
export interface WriterLock {
  /** Throws if `LOCK` is no longer the locked file, as after `rm LOCK`, or when the directory was replaced. */
  check(): void;
  release(): void;
}

function held({ fs, dir }: Site, fd: number): WriterLock {
  const locked = fs.fstatSync(fd, { bigint: true });
  return {
    check() {
      const found = ignoring(ABSENT, () => fs.statSync(`${dir}/${LOCK}`, { bigint: true }));
      if (found?.ino === locked.ino && found.dev === locked.dev) return;
      throw new StoreError('WRITER_BUSY', `${dir}/${LOCK} was removed or replaced; open the store again`);
    },
    release: () => fs.closeSync(fd),
  };
}

/** Gives nothing on a filesystem without locks. */
export function takeWriterLock(site: Site): WriterLock | undefined {
  const { fs, dir, locks } = site;
  if (!locks) return undefined;
  let fd: number | undefined;
  try {
    fd = fs.openSync(`${dir}/${LOCK}`, 'a');
    if (locks.tryLock(fd, 'exclusive')) return held(site, fd);
    throw new StoreError('WRITER_BUSY', `another handle is writing to ${dir}; close it, or open with readOnly`);
  } catch (error) {
    if (fd !== undefined) fs.closeSync(fd);
    // Admission can name the cause, if that is a read-only mount or one without locks.
    if (systemCode(error)) site.admit();
    throw error;
  }
}
