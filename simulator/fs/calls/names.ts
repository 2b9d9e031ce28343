import { join, parse, resolve, sep } from 'node:path';
import { present } from '../../../base/invariant.ts';
import { fail } from '../../kernel/errno.ts';
import type { Kernel } from '../../kernel/kernel.ts';
import * as names from '../../kernel/names.ts';
import type { KernelPath } from '../../kernel/path.ts';
import { inodeAt } from '../../kernel/resolve.ts';
import { expect, optionsOf, simulatedPath } from '../arguments.ts';
import { bytesOf, encodeName, locate, pathOf, workingDirectory } from '../locate.ts';
import { onPath, request, type Job, type Steps } from '../steps.ts';
import { refuseCall } from '../job.ts';
import { toHost, toKernel } from '../../kernel/host-paths.ts';

/** The text of a path that may be on either disk. */
export function textOf(value: unknown): string {
  const text = pathOf(value)?.toString();
  expect(text !== undefined && !text.includes('\0'));
  return text;
}

function* betweenPaths(
  { kernel }: Job,
  syscall: string,
  from: unknown,
  to: unknown,
  perform: (kernel: Kernel, from: KernelPath, to: KernelPath) => void,
): Steps<void> {
  const source = locate(from);
  const target = locate(to);
  const path = textOf(from);
  const dest = textOf(to);
  yield* request(syscall, path, dest, () => {
    if (source && target) perform(kernel, source, target);
    else fail(path && dest ? 'EXDEV' : 'ENOENT');
  });
}

export function rename(job: Job, from: unknown, to: unknown): Steps<void> {
  return betweenPaths(job, 'rename', from, to, names.rename);
}

export function link(job: Job, from: unknown, to: unknown): Steps<void> {
  return betweenPaths(job, 'link', from, to, names.link);
}

export function* symlink({ kernel }: Job, target: unknown, value: unknown, type?: unknown): Steps<void> {
  const path = simulatedPath(value);
  expect(typeof type !== 'string' || ['dir', 'file', 'junction'].includes(type));
  yield* request('symlink', textOf(target), path.given, () =>
    names.symlink(kernel, toKernel(bytesOf(present(pathOf(target), 'the target was checked'))), path),
  );
}

export function* unlink({ kernel }: Job, value: unknown): Steps<void> {
  const path = simulatedPath(value);
  yield* onPath('unlink', path, () => names.unlink(kernel, path));
}

export function* readlink({ kernel }: Job, value: unknown, settings?: unknown): Steps<string | Buffer> {
  const path = simulatedPath(value);
  const { encoding } = optionsOf(settings);
  return encodeName(yield* onPath('readlink', path, () => toHost(names.readlink(kernel, path))), encoding);
}

export function* nativeRealpath({ kernel }: Job, value: unknown, settings?: unknown): Steps<string | Buffer> {
  const path = simulatedPath(value);
  const { encoding } = optionsOf(settings);
  return encodeName(yield* onPath('realpath', path, () => toHost(names.realpath(kernel, path))), encoding);
}

/** Node's own walk, which drops `..` before it looks at any link. Only the promise form asks the system. */
export function* realpath(job: Job, value: unknown, settings?: unknown): Steps<string | Buffer> {
  if (job.form === 'promise') return yield* nativeRealpath(job, value, settings);
  const { kernel } = job;
  const { encoding } = optionsOf(settings);
  let { reached, left } = fromRoot(resolve(workingDirectory(), textOf(value)));
  for (let name = left.shift(); name !== undefined; name = left.shift()) {
    const above = reached;
    reached = join(above, name);
    const path = locate(reached);
    if (!path) continue;
    const { target } = yield* onPath('lstat', path, () => inodeAt(kernel, path, 'keep'));
    if (target === undefined) continue;
    yield* onPath('stat', path, () => inodeAt(kernel, path));
    ({ reached, left } = fromRoot(resolve(above, encodeName(toHost(target), 'utf8') as string, ...left)));
  }
  if (!locate(reached)) refuseCall('realpath through a link that leaves the simulated disk');
  return encodeName(bytesOf(reached), encoding);
}

function fromRoot(path: string): { reached: string; left: string[] } {
  const { root } = parse(path);
  return { reached: root, left: path.slice(root.length).split(sep) };
}
