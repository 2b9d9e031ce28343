import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { basename } from 'node:path';
import { ignoring } from '../errors.ts';
import { READ_AT_ONCE, withFile } from '../generations/files.ts';

export interface Mount {
  readonly point: string;
  readonly type: string;
  /** Those of the mount and those of the filesystem. */
  readonly options: readonly string[];
  /** For ext4, unless it is known to have a journal. */
  readonly journal?: 'none' | 'unknown';
}

interface LinuxMount extends Mount {
  readonly id: string;
  /** Such as `8:1`. */
  readonly device: string;
  readonly source: string;
}

/** What a container or a sandbox keeps from view. Any other failure to read is an error, and no answer. */
const HIDDEN = ['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP', 'ENAMETOOLONG', 'ENXIO'];

const unescape = (field: string): string =>
  field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));

/** Reads /proc/self/mountinfo, as proc(5) describes it. */
export function parseMountInfo(text: string): LinuxMount[] {
  return text.split('\n').flatMap((line) => {
    const fields = line.split(' ');
    const [type, source = '', superOptions = ''] = fields.slice(fields.indexOf('-', 6) + 1);
    if (fields.length < 10 || type === undefined) return [];
    const options = [...new Set(`${fields[5]},${superOptions}`.split(','))];
    return [
      { id: fields[0]!, device: fields[2]!, point: unescape(fields[4]!), type, source: unescape(source), options },
    ];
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

/** Every option of an ext4 filesystem, also those that its superblock sets, which mountinfo leaves out. */
function readExt4Options({ device, source }: LinuxMount): string[] | undefined {
  // In a container the source, such as /dev/root, is often not there to be followed.
  const paths = [`/sys/dev/block/${device}`, source].map(
    (path) => ignoring(HIDDEN, () => fs.realpathSync(path)) ?? path,
  );
  for (const path of paths) {
    const text = ignoring(HIDDEN, () => fs.readFileSync(`/proc/fs/ext4/${basename(path)}/options`, 'utf8'));
    if (text) return text.split('\n');
  }
  return undefined;
}

/** An ext4 mount, given its full options if they could be read. They name a data mode exactly when it has a journal. */
export function withExt4Options(mount: Mount, all: readonly string[] | undefined): Mount {
  const hidden = all?.filter((option) => /^(nobarrier|data=\w+)$/.test(option)) ?? [];
  const described = { ...mount, options: [...new Set([...mount.options, ...hidden])] };
  if ((all ?? mount.options).some((option) => option.startsWith('data='))) return described;
  return { ...described, journal: all ? 'none' : 'unknown' };
}

function findLinuxMount(path: string): Mount | undefined {
  const mounts = parseMountInfo(fs.readFileSync('/proc/self/mountinfo', 'utf8'));
  // The kernel's own answer also holds where a later mount hides a deeper one.
  const info = ignoring(HIDDEN, () =>
    withFile(fs, path, READ_AT_ONCE, (fd) => fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8')),
  );
  const id = info?.match(/^mnt_id:\s*(\d+)$/m)?.[1];
  const mount = mounts.find((candidate) => candidate.id === id) ?? mountAbove(mounts, path);
  return mount?.type === 'ext4' ? withExt4Options(mount, readExt4Options(mount)) : mount;
}

function findMacMount(path: string): Mount | undefined {
  // A firmlink, such as /Users, lies on another volume than its path suggests; df knows which.
  const point = /\d+%\s+(\/.*)$/m.exec(execFileSync('/bin/df', ['-P', path], { encoding: 'utf8' }))?.[1];
  return mountAbove(parseMountOutput(execFileSync('/sbin/mount', { encoding: 'utf8' })), point ?? path);
}

/** The mount that holds an existing path, if this system can say. */
export function findMount(path: string): Mount | undefined {
  const find = process.platform === 'darwin' ? findMacMount : findLinuxMount;
  return ignoring(HIDDEN, () => find(fs.realpathSync(path)));
}
