import { constants } from 'node:fs';
import type { Inode } from '../../../faults/disk/view.ts';
import { chmod, chown, utimes } from '../../kernel/attributes.ts';
import { fail, type ErrnoCode } from '../../kernel/errno.ts';
import * as files from '../../kernel/files.ts';
import { unlink } from '../../kernel/names.ts';
import { smallModeOf } from '../arguments.ts';
import { codeOf } from '../errors.ts';
import { forRealDisk, locate, type SimulatedPath } from '../locate.ts';
import { COPY_KEEPS_OWNER_AND_TIMES } from '../quirks.ts';
import { real } from '../real-fs.ts';
import { request, type Job, type Steps } from '../steps.ts';
import { textOf } from './names.ts';

const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE, O_CREAT, O_EXCL, O_RDONLY, O_WRONLY } = constants;

interface CopySource {
  readonly inode?: Inode;
  readonly mode: number;
  readonly attribute: (key: 'uid' | 'gid' | 'atime' | 'mtime') => number;
  readonly read: () => Buffer;
}

/** One request, as in libuv. Either path may be on the real disk. */
export function* copyFile(job: Job, from: unknown, to: unknown, modeBits?: unknown): Steps<void> {
  const bits = smallModeOf(modeBits);
  const sourcePath = locate(from);
  const targetPath = locate(to);
  yield* request('copyfile', textOf(from), textOf(to), () => {
    const source = sourcePath
      ? simulatedSource(job, sourcePath)
      : realSource(forRealDisk(from, job.boot.cwd) as string);
    if (targetPath) copyIn(job, source, targetPath, bits);
    else copyOut(source, forRealDisk(to, job.boot.cwd) as string, bits);
  });
}

function simulatedSource({ kernel }: Job, path: SimulatedPath): CopySource {
  const { disk, descriptors } = kernel;
  const fd = files.open(kernel, path, O_RDONLY, 0);
  const { inode } = descriptors.get(fd);
  descriptors.close(fd);
  const read = (): Buffer => (inode.kind === 'file' ? disk.read(inode, 0, disk.size(inode)) : fail('EISDIR'));
  return { inode, mode: disk.attribute(inode, 'mode'), attribute: (key) => disk.attribute(inode, key), read };
}

function realSource(path: string): CopySource {
  onRealDisk(() => real.accessSync(path, constants.R_OK));
  const stats = onRealDisk(() => real.statSync(path));
  return {
    mode: stats.mode,
    attribute: (key) => stats[key === 'uid' || key === 'gid' ? key : (`${key}Ms` as const)],
    read: () => onRealDisk(() => real.readFileSync(path)),
  };
}

function copyIn({ kernel }: Job, source: CopySource, path: SimulatedPath, bits: number): void {
  const fd = files.open(kernel, path, O_WRONLY | O_CREAT | (bits & COPYFILE_EXCL ? O_EXCL : 0), source.mode);
  const file = kernel.descriptors.get(fd);
  try {
    if (file.inode.id === source.inode?.id) return;
    files.ftruncate(kernel, fd, 0);
    if (COPY_KEEPS_OWNER_AND_TIMES && kernel.user.isRoot)
      chown(kernel, file, source.attribute('uid'), source.attribute('gid'));
    chmod(kernel, file, source.mode);
    if (bits & COPYFILE_FICLONE_FORCE) fail(source.inode ? 'ENOTSUP' : 'EXDEV');
    const bytes = source.read();
    // libuv sets the times before it writes, so they show only if there is nothing to write.
    if (COPY_KEEPS_OWNER_AND_TIMES && bytes.length === 0)
      utimes(kernel, file, source.attribute('atime'), source.attribute('mtime'));
    for (let done = 0; done < bytes.length;) done += files.write(kernel, fd, bytes.subarray(done), files.CURRENT);
  } catch (thrown) {
    // libuv removes the target of a failed copy, even one that was there before.
    try {
      unlink(kernel, path);
    } catch (ignored) {
      codeOf(ignored);
    }
    throw thrown;
  } finally {
    kernel.descriptors.close(fd);
  }
}

function copyOut(source: CopySource, path: string, bits: number): void {
  if (bits & COPYFILE_FICLONE_FORCE) fail('EXDEV');
  const bytes = source.read();
  onRealDisk(() => {
    real.writeFileSync(path, bytes, { flag: bits & COPYFILE_EXCL ? 'wx' : 'w', mode: source.mode });
    if (real.statSync(path).isFile()) real.chmodSync(path, source.mode);
  });
}

/** Gives a real failure the name of the call that it is part of. */
function onRealDisk<T>(perform: () => T): T {
  try {
    return perform();
  } catch (error) {
    return fail(codeOf(error) as ErrnoCode);
  }
}
