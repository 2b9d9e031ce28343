import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { ignoring } from '../errors.ts';
import { withFile } from '../generations/files.ts';

export interface Mount {
  readonly point: string;
  readonly type: string;
  /** Those of the mount and those of the filesystem. */
  readonly options: readonly string[];
}

const unescape = (field: string): string =>
  field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));

/** Reads /proc/self/mountinfo, as proc(5) describes it. */
export function parseMountInfo(text: string): (Mount & { id: string; source: string })[] {
  return text.split('\n').flatMap((line) => {
    const fields = line.split(' ');
    const [type, source = '', superOptions = ''] = fields.slice(fields.indexOf('-', 6) + 1);
    if (fields.length < 10 || type === undefined) return [];
    const options = [...new Set(`${fields[5]},${superOptions}`.split(','))];
    return [{ id: fields[0]!, point: unescape(fields[4]!), type, source: unescape(source), options }];
  });
}

/** Reads the output of macOS's `mount`: `/dev/disk3s5 on /System/Volumes/Data (apfs, local, journaled)`. */
export function parseMountOutput(text: string): Mount[] {
  return [...text.matchAll(/^.+? on (\/.*) \((.+)\)$/gm)].map(([, point, list]) => {
    const [type, ...options] = list!.split(', ');
    return { point: point!, type: type!, options };
  });
}

/** The deepest mount above a path. Of several on one point, the last hides the others. */
export function mountAbove<T extends Mount>(mounts: readonly T[], path: string): T | undefined {
  const above = mounts.filter(({ point }) => point === '/' || path === point || path.startsWith(`${point}/`));
  return above.sort((a, b) => a.point.length - b.point.length).at(-1);
}

function findLinuxMount(path: string): Mount | undefined {
  const mounts = parseMountInfo(fs.readFileSync('/proc/self/mountinfo', 'utf8'));
  // The kernel's own answer also holds where a later mount hides a deeper one.
  const info = ignoring('any', () =>
    withFile(fs, path, 'r', (fd) => fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8')),
  );
  const id = info?.match(/^mnt_id:\s*(\d+)$/m)?.[1];
  const mount = mounts.find((candidate) => candidate.id === id) ?? mountAbove(mounts, path);
  if (!mount) return undefined;
  // mountinfo leaves out the options that an ext4 superblock sets by default, and those may turn barriers off.
  const device = ignoring('any', () => fs.realpathSync(mount.source))
    ?.split('/')
    .at(-1);
  const all =
    mount.type === 'ext4' ? ignoring('any', () => fs.readFileSync(`/proc/fs/ext4/${device}/options`, 'utf8')) : '';
  const hidden = all?.split('\n').filter((option) => /^(nobarrier|data=\w+)$/.test(option)) ?? [];
  return { point: mount.point, type: mount.type, options: [...new Set([...mount.options, ...hidden])] };
}

function findMacMount(path: string): Mount | undefined {
  // A firmlink, such as /Users, lies on another volume than its path suggests; df knows which.
  const point = /\d+%\s+(\/.*)$/m.exec(execFileSync('/bin/df', ['-P', path], { encoding: 'utf8' }))?.[1];
  return mountAbove(parseMountOutput(execFileSync('/sbin/mount', { encoding: 'utf8' })), point ?? path);
}

/** The mount that holds an existing path, if this system can say. */
export function findMount(path: string): Mount | undefined {
  const find = process.platform === 'darwin' ? findMacMount : findLinuxMount;
  return ignoring('any', () => find(fs.realpathSync(path)));
}
