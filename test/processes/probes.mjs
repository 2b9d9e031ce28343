// Each operation either disturbs one file, or writes down one thing that a process can learn about the disturbance.
import fs from 'node:fs';
import fsp from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const opened = (file, work) => {
  const fd = fs.openSync(file, 'r+');
  try {
    return work(fd);
  } finally {
    fs.closeSync(fd);
  }
};

const WORK = {
  append: (file) => fs.appendFileSync(file, 'x'),
  sameBytes: (file) => opened(file, (fd) => fs.writeSync(fd, 'old', 0)),
  stretch: (file) => fs.truncateSync(file, 20_000),
  fill: (file) => opened(file, (fd) => fs.writeSync(fd, Buffer.alloc(1), 0, 1, 9000)),
  linkTwice: (file) => ['1', '2'].forEach((suffix) => fs.linkSync(file, file + suffix)),
  nothing: () => {},

  bytes: (file) => fs.readFileSync(file, 'latin1'),
  names: (file) => fs.readdirSync(dirname(file)).join(),
  date: (file) => fs.existsSync(file) && fs.existsSync(file) && Date.now(),
  mtime: (file) => fs.statSync(file).mtimeMs,
  atime: (file) => fs.readFileSync(file) && fs.existsSync(file) && fs.statSync(file).atimeMs,
  nlink: (file) => fs.existsSync(file) && fs.statSync(file).nlink,
  touch: (file) => opened(file, (fd) => fs.ftruncateSync(fd, 3)),
  flush: (file) => opened(file, (fd) => fs.fsyncSync(fd)),
  slowFlush: (file) => fsp.open(file).then((handle) => handle.sync().finally(() => handle.close())),
  wait: (file) => fs.existsSync(file) && Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15),
  timer: (file) => Promise.race([sleep(15, 'early'), fsp.access(file).then(() => fsp.access(file))]),
  async events(file) {
    let events = 0;
    const watcher = fs.watch(file, () => events++);
    await fsp.access(file);
    await fsp.access(file);
    await new Promise(setImmediate);
    watcher.close();
    return events;
  },
};

export default {
  processes: 2,
  setup: ({ dir }) => fs.writeFileSync(`${dir}/file`, 'old'),
  open: ({ dir }) => dir,
  operations: [],
  async apply(dir, name) {
    const seen = await WORK[name](`${dir}/file`);
    fs.writeFileSync(`${dir}/${process.pid}`, String(seen));
  },
  read: () => 0,
  model: { initial: 0, step: () => 0 },
};
