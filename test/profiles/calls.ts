import fs from 'node:fs';

/** One call of a small program, in the format of the recorded kernel outcomes. */
export interface Call {
  op: string;
  path: string;
  to?: string;
  fill?: string;
  length?: number;
  offset?: number;
}

export function perform(dir: string, { op, path, to, fill, length = 0, offset }: Call) {
  const file = `${dir}/${path}`;
  const bytes = Buffer.alloc(length, fill ?? 0, 'latin1');
  const withOpen = (flags: string, use: (fd: number) => void) => {
    const fd = fs.openSync(file, flags);
    use(fd);
    fs.closeSync(fd);
  };
  const calls: Record<string, () => void> = {
    writeFile: () => fs.writeFileSync(file, bytes),
    append: () => fs.appendFileSync(file, bytes),
    pwrite: () => withOpen('r+', (fd) => fs.writeSync(fd, bytes, 0, length, offset)),
    truncate: () => fs.truncateSync(file, length),
    rename: () => fs.renameSync(file, `${dir}/${to}`),
    link: () => fs.linkSync(file, `${dir}/${to}`),
    unlink: () => fs.unlinkSync(file),
    mkdir: () => fs.mkdirSync(file),
    fsync: () => withOpen('r', fs.fsyncSync),
    fdatasync: () => withOpen('r', fs.fdatasyncSync),
  };
  calls[op]!();
}
