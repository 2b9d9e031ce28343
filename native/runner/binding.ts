/** Mounts the folders of a workspace over the real paths that they stand for, in a namespace that only the subject sees. */
import * as fs from 'node:fs';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Bind } from '../../faults/disk/binds.ts';
import { textOfName } from '../../faults/disk/tree.ts';
import { DIR_NAME, HOME_NAME, TEMPORARY_NAME } from '../../faults/disk/view.ts';
import type { MountNamespace } from '../mount-namespace.ts';
import type { Workspace } from './workspace.ts';

export function mountBinds(namespace: MountNamespace, binds: readonly Bind[], workspace: Workspace): void {
  const mount = (source: string, target: string, ...options: string[]): void => {
    if (namespace.mount('--bind', ...options, source, target)) return;
    throw new CannotCheck(
      `Could not bind ${source} at ${target}, which keeps the subject from the real folder.`,
      'Run powercut in another folder.',
    );
  };
  for (const name of [DIR_NAME, HOME_NAME, TEMPORARY_NAME])
    fs.mkdirSync(namespace.outside(`${workspace.mount}/${name}`), { recursive: true });
  // A rename across two mounts fails as one across two devices does.
  mount(`${workspace.mount}/${TEMPORARY_NAME}`, `${workspace.mount}/${TEMPORARY_NAME}`);

  // The other spellings of a path lead there by links.
  const plain = binds
    .map(({ path, folder }) => ({ path: textOfName(path), folder }))
    .filter(({ path }) => isPlainPath(path));
  const outerFirst = plain
    .filter(({ path }, at) => plain.findIndex((it) => it.path === path) === at)
    .sort((a, b) => a.path.length - b.path.length);
  const mounts = outerFirst.map(({ path, folder }, at) => {
    const isFolder = fs.statSync(path).isDirectory();
    if (folder) return { path, isFolder, source: `${workspace.mount}/${folder}` };
    // It is put aside before an outer bind covers it.
    const source = workspace.file(`shown-${at}`);
    makeMountPoint(source, isFolder);
    mount(path, source);
    return { path, isFolder, source, options: ['-o', 'ro'] };
  });
  for (const { path, isFolder, source, options = [] } of mounts) {
    makeMountPoint(namespace.outside(path), isFolder);
    mount(source, path, ...options);
  }
}

function isPlainPath(path: string): boolean {
  return fs.existsSync(path) && fs.realpathSync(path) === path;
}

function makeMountPoint(path: string, isFolder: boolean): void {
  if (fs.existsSync(path)) return;
  fs.mkdirSync(isFolder ? path : path.slice(0, path.lastIndexOf('/')), { recursive: true });
  if (!isFolder) fs.writeFileSync(path, '');
}
