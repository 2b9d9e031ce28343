// Filesystems that make the real store misbehave, each as one mistake in its own code would.
import type * as nodeFs from 'node:fs';
import { basename, dirname } from 'node:path';
import { reseal } from './reseal.ts';
import type { ManifestEdit } from './reseal.ts';

type Fs = typeof nodeFs;
export type Wrapper = (fs: Fs) => Fs;
type Write = (fd: number, bytes: Uint8Array, offset: number, length: number) => number;

function overriding(fs: Fs, calls: Record<string, unknown>): Fs {
  return { ...fs, ...calls };
}

/** Gives `calls` the path of each descriptor. */
function tracking(fs: Fs, calls: (pathOf: (fd: number) => string) => Record<string, unknown>): Fs {
  const paths = new Map<number, string>();
  const openSync = (path: string, flags: string | number): number => {
    const fd = fs.openSync(path, flags);
    paths.set(fd, path);
    return fd;
  };
  return overriding(fs, { openSync, ...calls((fd) => paths.get(fd)!) });
}

/** Skips the flushes of what has a matching name; with `when`, only on that side of a rename. */
export function droppingFlush(name: RegExp, when?: 'before the rename' | 'after the rename'): Wrapper {
  return (fs) => {
    let moment = 'before the rename';
    return tracking(fs, (pathOf) => ({
      renameSync(from: string, to: string): void {
        fs.renameSync(from, to);
        moment = 'after the rename';
      },
      fsyncSync(fd: number): void {
        const dropped = name.test(basename(pathOf(fd))) && (when ?? moment) === moment;
        moment = 'before the rename';
        if (!dropped) fs.fsyncSync(fd);
      },
    }));
  };
}

/** Skips the flushes of what has a matching path. */
export function droppingFlushAt(path: RegExp): Wrapper {
  return (fs) =>
    tracking(fs, (pathOf) => ({
      fsyncSync(fd: number): void {
        if (!path.test(pathOf(fd))) fs.fsyncSync(fd);
      },
    }));
}

/** Links the first run as ever, and then writes the folded one over it, where older generations still need it. */
export const foldingInPlace: Wrapper = (fs) =>
  overriding(fs, {
    openSync(path: string, flags: string | number): number {
      if (flags !== 'wx' || !path.endsWith('/run-000001.delta')) return fs.openSync(path, flags);
      const root = dirname(dirname(path));
      const { generation } = JSON.parse(fs.readFileSync(`${root}/CURRENT`, 'utf8')) as { generation: string };
      fs.linkSync(`${root}/${generation}/${basename(path)}`, path);
      return fs.openSync(path, 'w');
    },
  });

/** Makes a copy with no marker, so that half of one cannot be told from a damaged store. */
export const copyingUnmarked: Wrapper = (fs) =>
  overriding(fs, {
    openSync: (path: string, flags: string | number): number =>
      flags === 'a' ? fs.openSync(dirname(path), 'r') : fs.openSync(path, flags),
  });

export const writingCurrentInPlace: Wrapper = (fs) =>
  overriding(fs, {
    renameSync(from: string, to: string): void {
      fs.writeFileSync(to, fs.readFileSync(from), { flush: true });
      fs.unlinkSync(from);
    },
  });

export const writingRunsAfterCurrent: Wrapper = (fs) => {
  const held = new Map<string, Uint8Array>();
  return tracking(fs, (pathOf) => ({
    writeSync: ((fd, bytes, offset, length) => {
      if (!pathOf(fd).endsWith('.delta')) return fs.writeSync(fd, bytes, offset, length);
      held.set(pathOf(fd), bytes);
      return length;
    }) satisfies Write,
    renameSync(from: string, to: string): void {
      fs.renameSync(from, to);
      for (const [path, bytes] of held) fs.writeFileSync(path, bytes, { flush: true });
      held.clear();
    },
  }));
};

export const ignoringShortWrites: Wrapper = (fs) =>
  overriding(fs, {
    writeSync: ((fd, bytes, offset, length) => {
      fs.writeSync(fd, bytes, offset, length);
      return length;
    }) satisfies Write,
  });

export const retryingFailedFlushes: Wrapper = (fs) =>
  overriding(fs, {
    fsyncSync(fd: number): void {
      try {
        fs.fsyncSync(fd);
      } catch {
        fs.fsyncSync(fd);
      }
    },
  });

/** Edits each generation that has no runs, just before it is published. */
export function editingCompactions(edit: (fs: Fs, ...staged: Parameters<ManifestEdit>) => void): Wrapper {
  return (fs) =>
    overriding(fs, {
      renameSync(from: string, to: string): void {
        reseal(
          fs,
          dirname(from),
          (manifest, path) => manifest.runs.length === 0 && edit(fs, manifest, path),
          basename(from),
        );
        fs.renameSync(from, to);
      },
    });
}
