// A scenario whose operations are small programs, one system call to an instruction. What a program writes tells all that
// it has seen, so two orders that differ in anything leave different files.
import fs from 'node:fs';

const CALLS = {
  open: (at, self, name, flag) => void (self.fd = fs.openSync(at(name), flag)),
  write: (at, self) => void fs.writeSync(self.fd, self.seen),
  read: (at, self) => {
    const bytes = Buffer.alloc(4096);
    return bytes.toString('latin1', 0, fs.readSync(self.fd, bytes, 0, bytes.length, 0));
  },
  flush: (at, self) => fs.fsyncSync(self.fd),
  rename: (at, self, from, to) => fs.renameSync(at(from), at(to)),
  link: (at, self, from, to) => fs.linkSync(at(from), at(to)),
  unlink: (at, self, name) => fs.unlinkSync(at(name)),
  size: (at, self, name) => fs.statSync(at(name)).size,
  list: (at) => fs.readdirSync(at('.')).join(''),
};

export default {
  processes: 3,
  setup: ({ dir }) => fs.writeFileSync(`${dir}/a`, '0'),
  open: ({ dir }) => dir,
  operations: [],
  apply(dir, { name, calls }) {
    const self = { fd: undefined, seen: name };
    for (const [call, ...args] of calls) {
      if (self.fd === undefined && ['read', 'write', 'flush'].includes(call)) continue;
      try {
        self.seen += CALLS[call]((file) => `${dir}/${file}`, self, ...args) ?? '';
      } catch {
        self.seen += '!';
      }
    }
  },
  read: (dir) =>
    fs
      .readdirSync(dir)
      .map((name) => `${name}=${fs.readFileSync(`${dir}/${name}`, 'latin1')}`)
      .join(' '),
};
