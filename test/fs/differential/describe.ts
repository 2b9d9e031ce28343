import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { inspect } from 'node:util';

const digest = (data: string | Uint8Array) => `${data.length} long, ${createHash('sha1').update(data).digest('hex')}`;

/** A time that a case set, all of which are before 1973. The clocks differ, so other times cannot be compared. */
const setTime = (ms: number | bigint) => (ms > 0 && ms < 1e11 ? ms : 'clock');

function plain(value) {
  if (typeof value === 'string') return value.length > 9000 ? digest(value) : value;
  if (value === null || typeof value !== 'object' || value instanceof Date) return value;
  if (ArrayBuffer.isView(value)) {
    const content = Buffer.from(value.buffer, value.byteOffset, value.byteLength);
    return `${value.constructor.name} ${content.length > 200 ? digest(content) : content.toString('latin1')}`;
  }
  if (Array.isArray(value)) return value.map(plain);
  if (value instanceof fs.Dirent) {
    return [plain(value.name), plain(value.parentPath), value.isFile(), value.isDirectory(), value.isSymbolicLink()];
  }
  if ('blksize' in value) {
    const { mode, uid, gid, mtimeMs } = value;
    // The size and link count of a directory, and the length of a path to `dir`, depend on the machine.
    const counts = value.isDirectory() ? [] : [value.nlink, value.isFile() && value.size];
    return [value.constructor.name, mode.toString(8), uid, gid, setTime(mtimeMs), ...counts];
  }
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, plain(inner)]));
}

export function describe(value: unknown): string {
  return inspect(plain(value), {
    depth: null,
    breakLength: Infinity,
    maxArrayLength: null,
    maxStringLength: null,
    compact: true,
  });
}

export function describeError(error, route: string, call: unknown): string {
  const { name, code, errno, syscall, path, dest, message } = error;
  if (code === undefined || code.startsWith('POWERCUT')) throw error;
  // Later versions of Node word these two in C++, after whichever standard library they were built with.
  if (route === 'sync' && (call === 'rm' || call === 'cp') && !process.version.startsWith('v20.'))
    return `threw ${code}`;
  return `threw ${describe({ name, code, errno, syscall, path, dest, message })}`;
}

/** Everything under `dir`. It opens up what a case has locked, after noting the mode. */
export function describeTree(dir: string): string[] {
  const lines: string[] = [];
  const inodes: number[] = [];
  const visit = (name: string) => {
    const path = Buffer.concat([Buffer.from(dir), Buffer.from(name, 'latin1')]);
    const stats = fs.lstatSync(path);
    if (!inodes.includes(stats.ino)) inodes.push(stats.ino);
    const line = `${name || '/'} #${inodes.indexOf(stats.ino)} ${plain(stats).join(' ')}`;
    if (stats.isSymbolicLink()) return void lines.push(`${line} -> ${fs.readlinkSync(path).replace(dir, '$')}`);
    if (process.geteuid() !== 0 && (stats.mode & 0o700) !== 0o700) fs.chmodSync(path, stats.mode | 0o700);
    if (stats.isFile())
      return void lines.push(`${line} ${stats.size > 2 ** 26 ? 'huge' : plain(fs.readFileSync(path))}`);
    lines.push(line);
    for (const child of fs.readdirSync(path, 'latin1')) visit(`${name}/${child}`);
  };
  if (fs.existsSync(dir)) visit('');
  return lines;
}
