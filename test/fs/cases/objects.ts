import { once } from 'node:events';
import fs from 'node:fs';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import type { Cases, Step } from '../differential/program.ts';

/** The events of a stream up to its close, in order. */
function eventsOf(stream) {
  const seen: string[] = [];
  for (const name of ['open', 'ready', 'end', 'finish']) stream.on(name, () => seen.push(name));
  stream.on('error', (error) => seen.push(`${error.code} ${error.syscall}`));
  return new Promise((resolve) => stream.on('close', () => resolve(seen)));
}

const reading = (path: string, options?: object): Step[] => [
  ({ dir }) => fs.createReadStream(`${dir}/${path}`, options).toArray(),
  ({ dir }) => eventsOf(fs.createReadStream(`${dir}/${path}`, options).resume()),
];

const writing = (path: string, options?: object): Step[] => [
  async ({ dir }) => {
    const stream = fs.createWriteStream(`${dir}/${path}`, options);
    for (const piece of ['ab', 'cd']) stream.write(piece);
    return [await eventsOf(stream.end('ef')), stream.bytesWritten, stream.path];
  },
];

export const streams: Cases = {
  'read a file': reading('f'),
  'read a range in pieces': reading('f', { start: 2, end: 8, highWaterMark: 3, encoding: 'utf8' }),
  'read a missing file': reading('missing'),
  'read a directory': reading('d'),
  'write a file': writing('f'),
  append: writing('f', { flags: 'a' }),
  'write at a position': writing('f', { flags: 'r+', start: 3 }),
  'write with a mode, an encoding and a flush': writing('new', { mode: 0o600, encoding: 'hex', flush: true }),
  'write exclusively': writing('f', { flags: 'wx' }),
  'write to a read-only descriptor': writing('f', { flags: 'r' }),
  'pipe a large file': [
    ['writeFile', 'f', 'x'.repeat(200_000)],
    ({ dir }) => pipeline(fs.createReadStream(`${dir}/f`), new fs.WriteStream(`${dir}/new`)),
  ],
  'destroy before the file opens': [({ dir }) => eventsOf(fs.createWriteStream(`${dir}/new`).destroy())],
  'abort a read': [({ dir }) => eventsOf(fs.createReadStream(`${dir}/f`, { signal: AbortSignal.abort() }))],
  'read a descriptor or a handle': [['open', 'f'], ({ opened }) => text(fs.createReadStream('', { fd: opened.pop() }))],
  'write a descriptor or a handle, and leave it open': [
    ['open', 'f', 'r+'],
    async ({ opened, call }) => {
      const stream = fs.createWriteStream('', { fd: opened[0], autoClose: false });
      await once(stream.end('AB'), 'finish');
      const stats = await call('fstat', opened.pop());
      await once(stream.destroy(), 'close');
      return stats;
    },
  ],
};

const withHandle = (flags: string, use: (handle: fs.promises.FileHandle) => unknown): Step[] => [
  async ({ dir }) => {
    const handle = await fs.promises.open(`${dir}/f`, flags);
    try {
      return await use(handle);
    } finally {
      await handle.close();
    }
  },
];

export const handles: Cases = {
  'close waits for calls in flight': withHandle('r+', async (handle) => [
    await Promise.all([handle.write('AB', 0), handle.close()]),
    handle.fd,
  ]),
  'close is bound and tells its listeners': withHandle('r', (handle) =>
    Promise.all([once(handle, 'close'), Reflect.apply(Reflect.get(handle, 'close'), undefined, [])]),
  ),
  methods: withHandle('r', (handle) => Object.getOwnPropertyNames(Object.getPrototypeOf(handle)).sort()),
  disposal: withHandle('r', async (handle) => [await handle[Symbol.asyncDispose](), handle.fd]),
  'its descriptor works with the other forms': withHandle('r+', (handle) => [
    fs.writeSync(handle.fd, 'X'),
    fs.fstatSync(handle.fd),
  ]),
  'whole files': withHandle('r+', async (handle) => [
    await handle.writeFile('A'),
    await handle.appendFile('B'),
    await handle.readFile('utf8'),
  ]),
  lines: [
    ['writeFile', 'f', 'one\r\ntwo\n\nlast'],
    ...withHandle('r', (handle) => Readable.from(handle.readLines()).toArray()),
  ],
  'a read stream closes it': withHandle('r', async (handle) => [
    await eventsOf(handle.createReadStream({ start: 6 }).resume()),
    handle.fd,
  ]),
  'a write stream closes it': withHandle('w', async (handle) => [
    await pipeline(['a', 'b', 'c'], handle.createWriteStream({ flush: true })),
    handle.fd,
  ]),
  'a stream constructor takes it': withHandle('r+', async (fd) => [
    await text(new fs.ReadStream('', { fd, start: 0 })),
    fd.fd,
  ]),
  'a subclass of a stream takes it': withHandle('r', async (fd) => {
    class Mine extends fs.ReadStream {}
    const stream = new Mine('', { fd });
    return [
      stream instanceof Mine,
      Object.getPrototypeOf(Mine).prototype.constructor === fs.ReadStream,
      await text(stream),
    ];
  }),
  'a subclass in the style of graceful-fs takes it': withHandle('w', async (fd) => {
    const stream = Object.create(fs.WriteStream.prototype);
    fs.WriteStream.call(stream, '', { fd });
    return [await pipeline(['a', 'b'], stream), fd.fd];
  }),
  'closing it ends its stream': withHandle(
    'r',
    async (handle) => (await Promise.all([eventsOf(handle.createReadStream({ autoClose: false })), handle.close()]))[0],
  ),
  'a web stream': withHandle('r', (handle) => text(handle.readableWebStream({ type: 'bytes' }))),
  'a second web stream': withHandle('r', async (handle) => [
    await text(handle.readableWebStream({ type: 'bytes' })),
    handle.readableWebStream(),
  ]),
};

// The order of opendir is that of the disk's hash table, so entries are sorted before they are compared.
const sorted = (entries: fs.Dirent[]) =>
  entries.sort((a, b) => (`${a.parentPath}/${a.name}` < `${b.parentPath}/${b.name}` ? -1 : 1));
const withDir = (path: string, use: (opened: fs.Dir) => unknown, options = {}): Step[] => [
  async ({ call, dir }) => use(await call('opendir', `${dir}/${path}`, options)),
];
const entriesOf = async (opened: fs.Dir) => sorted(await Readable.from(opened).toArray());

export const objects: Cases = {
  'iterate a Dir': withDir('', entriesOf),
  'iterate a Dir recursively': withDir('d', entriesOf, { recursive: true }),
  'a Dir in an encoding': withDir('d/sub', entriesOf, { encoding: 'buffer', bufferSize: 1 }),
  'read a Dir in each form': withDir('d', async (opened) => [
    sorted([opened.readSync(), await opened.read()]),
    await new Promise((resolve) => opened.read((...results) => resolve(results))),
    opened.path,
    opened.closeSync(),
  ]),
  'read a Dir twice at once': withDir('d', async (opened) => [
    sorted(await Promise.all([opened.read(), opened.read()])),
    await opened.close(),
  ]),
  'a sync read during an async one': withDir('d', async (opened) => {
    const pending = opened.read();
    try {
      return opened.readSync();
    } finally {
      await pending;
      await opened.close();
    }
  }),
  'a closed Dir': ['read', 'readSync', 'close', 'closeSync'].flatMap((method) =>
    withDir('e', async (opened) => [await entriesOf(opened), await opened[method]()]),
  ),
  'disposal of a Dir': withDir('e', async (opened) => [await opened[Symbol.asyncDispose]?.(), await opened.close()]),
  'a Dir of something else': [
    ['opendir', 'f'],
    ['opendir', 'missing'],
  ],
  classes: [
    ({ dir }) => [
      fs.statSync(dir) instanceof fs.Stats,
      fs.statSync(dir).mtime instanceof Date,
      fs.readdirSync(dir, { withFileTypes: true })[0] instanceof fs.Dirent,
    ],
    ...withDir('e', (opened) => [opened instanceof fs.Dir, opened.closeSync()]),
  ],
  promisify: [
    ({ dir }) => promisify(fs.exists)(`${dir}/f`),
    async ({ dir }) => {
      const opened = await promisify(fs.open)(`${dir}/f`, 'r+');
      return [
        await promisify(fs.read)(opened, Buffer.alloc(2), 0, 2, 0),
        await promisify(fs.write)(opened, 'x'),
        fs.close(opened),
      ];
    },
  ],
  'names and lengths of functions': [
    () =>
      [fs, fs.promises].flatMap((module) =>
        Object.values(module)
          .filter((value) => typeof value === 'function')
          .map(({ name, length }) => `${name} ${length}`),
      ),
  ],
  'what a callback is given': ['access', 'stat', 'unlink', 'rmdir'].map(
    (name) =>
      ({ dir }) =>
        new Promise((resolve) =>
          fs[name](`${dir}/f`, (...results) => resolve([results.length, results[0]?.code ?? results[0]])),
        ),
  ),
  glob: [
    async ({ call, dir, route }) => {
      if (!fs.globSync) return 'not in this Node';
      const found = await call('glob', ['d/**', 'h*'], { cwd: dir });
      return (route === 'promise' ? await Readable.from(found).toArray() : found).sort();
    },
  ],
  'a disposable directory': [
    async ({ call, dir, route }) => {
      if (!fs.mkdtempDisposableSync || route === 'callback') return 'not in this Node';
      const made = await call('mkdtempDisposable', `${dir}/tmp-`);
      fs.writeFileSync(`${made.path}/x`, '');
      return [Reflect.ownKeys(made), await made.remove(), await made.remove()];
    },
  ],
};
