import { constants } from 'node:fs';
import { Readable } from 'node:stream';
import { bytes, fd, fd2, Late, type Cases, type Step } from '../differential/program.ts';
import { eachPath } from './each-path.ts';

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NOFOLLOW, O_DIRECTORY, O_DSYNC } = constants;
const O_TMPFILE = 0o20200000;
const readNext = (length: number, from = fd): Step => ['read', from, bytes(length), 0, length, null];
const useOnce = (path: string, flags: unknown): Step[] => [
  ['open', path, flags],
  readNext(3),
  ['write', fd, 'XY'],
  ['fstat', fd],
];
const FLAGS = 'r rs r+ rs+ w wx w+ wx+ a ax as a+ ax+ as+'.split(' ');

export const opening: Cases = {
  ...Object.fromEntries(
    FLAGS.map((flags) => [
      `with ${flags}`,
      [['open', 'f', flags], ['open', 'new', flags], readNext(3), ['write', fd, 'XY']],
    ]),
  ),
  ...eachPath('to read', (path) => [['open', path]]),
  ...eachPath('to write', (path) => [['open', path, 'w']]),
  ...eachPath('exclusively', (path) => [['open', path, 'wx']]),
  ...eachPath('without following', (path) => [
    ['open', path, O_NOFOLLOW],
    ['open', path, O_DIRECTORY],
    ['open', path, O_CREAT | O_NOFOLLOW],
  ]),
  'read-only with O_TRUNC': useOnce('f', O_RDONLY | O_TRUNC),
  'read-only with O_CREAT': useOnce('new', O_RDONLY | O_CREAT),
  'with neither access': useOnce('f', O_WRONLY | O_RDWR),
  'O_EXCL without O_CREAT': useOnce('f', O_RDWR | O_EXCL),
  'O_APPEND with O_TRUNC': useOnce('f', O_WRONLY | O_APPEND | O_TRUNC),
  O_DSYNC: useOnce('f', O_RDWR | O_DSYNC),
  O_TMPFILE: useOnce('d', O_RDWR | O_TMPFILE),
  'with a mode': [
    ['open', 'a', 'w', 0o640],
    ['open', 'b', 'w', '751'],
    ['open', 'c', 'w', 0o7777],
    ['open', 'f', 'w', 0o600],
  ],
  'under a umask': [() => process.umask(0o077), ['open', 'new', 'w'], ['mkdir', 'made'], ['symlink', 'f', 'link']],
  'a directory to flush it': [
    ['open', 'd', 'r'],
    ['fsync', fd],
    ['fdatasync', fd],
    readNext(1),
    ['write', fd, 'x'],
    ['ftruncate', fd, 0],
  ],
  'and closing twice': [
    ['open', 'f', 'r'],
    async ({ call, opened }) => [await call('close', opened[0]), await call('close', opened.pop())],
  ],
  'and using after close': ['fstat', 'fsync', 'fdatasync', 'ftruncate'].map((name) => async ({ call, dir }) => {
    const closed = await call('open', `${dir}/f`, 'r+');
    await call('close', closed);
    return call(name, closed);
  }),
  'and reading the whole file after close': [
    async ({ call, dir }) => {
      const closed = await call('open', `${dir}/f`);
      await call('close', closed);
      return call('readFile', closed);
    },
  ],
  'reuses the lowest number': [
    async ({ call, dir }) => {
      const first = await call('open', `${dir}/f`);
      const number = first.fd ?? first;
      await call('close', first);
      const second = await call('open', `${dir}/g`);
      return [(second.fd ?? second) === number, await call('close', second)];
    },
  ],
};

const update = (...steps: Step[]): Step[] => [['open', 'f', 'r+'], ...steps];

export const data: Cases = {
  'reads move the offset': update(readNext(4), readNext(4), readNext(9), readNext(1)),
  'a positioned read keeps the offset': update(['read', fd, bytes(4), 0, 4, 6], readNext(4)),
  'a read at -1': update(readNext(2), ['read', fd, bytes(4), 0, 4, -1]),
  'a read at a bigint': update(['read', fd, bytes(4), 0, 4, 6n], readNext(2)),
  'a read past the end': update(['read', fd, bytes(4), 0, 4, 100]),
  'a read into the middle of a buffer': update(['read', fd, bytes(8), 2, 3, 0]),
  'a read of nothing': update(['read', fd, bytes(4), 0, 0, 0], ['read', fd, bytes(0), 0, 0, 0]),
  'a read with options': update(
    ['read', fd, bytes(8), { offset: 1, length: 3, position: 6 }],
    ['read', fd, bytes(8), { offset: 5 }],
    ['read', fd, bytes(2), null],
  ),
  'a read with only a buffer': update(['read', fd, bytes(5)]),
  'a read with no buffer': update(
    async ({ call, opened, route }) => route !== 'sync' && Object.values(await call('read', opened[0]))[0],
  ),
  'a read with the buffer in its options': update(
    ({ call, opened, route }) => route !== 'sync' && call('read', opened[0], { buffer: Buffer.alloc(4), position: 3 }),
  ),
  'a read into other views': update(
    ['read', fd, new Late(() => new Uint16Array(3)), 0, 6, 0],
    ['read', fd, new Late(() => new DataView(new ArrayBuffer(8), 2)), 1, 4, 0],
  ),
  'a vectored read': update(
    ['readv', fd, [bytes(3), bytes(0), bytes(5), bytes(9)]],
    ['readv', fd, [bytes(2), bytes(2)], 6],
    ['readv', fd, []],
  ),
  'writes move the offset': update(['write', fd, 'ab'], ['write', fd, bytes('cd')], readNext(3)),
  'a positioned write keeps the offset': update(['write', fd, 'XY', 6], ['write', fd, 'Z']),
  'a write of part of a buffer': update(['write', fd, bytes('abcdef'), 2, 3, 1], ['write', fd, bytes('abcdef'), 4]),
  'a write with options': update(
    ['write', fd, bytes('abcdef'), { offset: 1, length: 2, position: 9 }],
    ['write', fd, bytes('xy'), null],
  ),
  'a write in an encoding': update(
    ['write', fd, '4142', 0, 'hex'],
    ['write', fd, 'é', 4, 'latin1'],
    ['write', fd, 'é', 7, 'utf16le'],
  ),
  'a write at an odd position': update(
    ['write', fd, bytes('A'), 0, 1, -5],
    ['write', fd, bytes('B'), 0, 1, 7.5],
    ['write', fd, bytes('C'), 0, 1, 9n],
  ),
  'a write of other views': update(
    ['write', fd, new Uint16Array([0x4141, 0x4242])],
    ['write', fd, new DataView(new Uint8Array([1, 2, 3]).buffer, 1)],
  ),
  'a write of nothing past the end': update(['write', fd, '', 50], ['write', fd, bytes(0), 0, 0, 50]),
  'a write past the end leaves a hole': update(['write', fd, 'end', 9000], ['read', fd, bytes(6), 0, 6, 8997]),
  'a write across pages': update(
    ['write', fd, 'a'.repeat(9000), 0],
    ['write', fd, 'b'.repeat(200), 4000],
    ['read', fd, bytes(20), 0, 20, 4190],
  ),
  'a vectored write': update(
    ['writev', fd, [bytes('a'), bytes(0), bytes('bc')]],
    ['writev', fd, [bytes('X'), bytes('Y')], 20],
    ['writev', fd, []],
  ),
  'an append ignores its position': [
    ['open', 'f', 'a+'],
    ['write', fd, '!', 0],
    readNext(5),
    ['write', fd, '?'],
    readNext(5),
  ],
  'two appenders': [
    ['open', 'f', 'a'],
    ['open', 'f', 'a'],
    ['write', fd, '1'],
    ['write', fd2, '2'],
    ['write', fd, '3'],
  ],
  'two descriptors have their own offsets': update(
    ['open', 'f', 'r'],
    ['write', fd, 'ABC'],
    readNext(5, fd2),
    readNext(2),
  ),
  'shrinking then growing gives zeros': update(['ftruncate', fd, 3], ['ftruncate', fd, 8], ['readFile', 'f']),
  'truncation keeps the offset': update(readNext(8), ['ftruncate', fd], ['write', fd, 'x']),
  'a negative length': update(['ftruncate', fd, -4]),
  'truncation of a read-only descriptor': [
    ['open', 'f', 'r'],
    ['ftruncate', fd, 1],
  ],
  'an unlinked file lives while open': update(
    ['unlink', 'f'],
    ['write', fd, 'still'],
    ['read', fd, bytes(11), 0, 11, 0],
    ['fstat', fd],
    ['fsync', fd],
  ),
  'a descriptor follows a rename': update(['rename', 'f', 'd/moved'], ['write', fd, 'MOVED']),
  'a descriptor keeps a replaced file': update(['rename', 'g', 'f'], readNext(5), ['write', fd, 'lost']),
  'a file past 4 GiB': update(
    ['write', fd, 'far', 2 ** 32 + 5],
    ['read', fd, bytes(6), 0, 6, 2 ** 32 + 3],
    ['fstat', fd],
    ['readFile', 'f'],
  ),
  ...eachPath('truncate', (path) => [['truncate', path, 4]]),
};

const aborted = new Late(() => ({ signal: AbortSignal.abort() }));

export const wholeFiles: Cases = {
  ...eachPath('read', (path) => [
    ['readFile', path],
    ['readFile', path, 'utf8'],
  ]),
  ...eachPath('append to', (path) => [
    ['appendFile', path, '+'],
    ['appendFile', path, bytes('-')],
  ]),
  'replace with less': [
    ['writeFile', 'f', 'hi'],
    ['writeFile', 'g', bytes('')],
  ],
  'write in an encoding': [
    ['writeFile', 'a', 'aGk=', 'base64'],
    ['writeFile', 'b', 'é', { encoding: 'latin1' }],
    ['writeFile', 'c', 'é', { encoding: null }],
  ],
  'read in an encoding': ['hex', 'base64', 'latin1', 'utf16le', { encoding: null }].map((encoding) => [
    'readFile',
    'g',
    encoding,
  ]),
  'bytes that are not text': [
    ['writeFile', 'f', Buffer.from([0xef, 0xbb, 0xbf, 0xff, 0xc3])],
    ['readFile', 'f', 'utf8'],
  ],
  'write with a flag': [
    ['writeFile', 'f', 'J', { flag: 'r+' }],
    ['writeFile', 'g', '!', { flag: 'a' }],
    ['writeFile', 'f', 'x', { flag: 'wx' }],
    ['writeFile', 'f', 'x', { flag: 'r' }],
  ],
  'append with a flag': [
    ['appendFile', 'f', 'x', { flag: 'w' }],
    ['appendFile', 'g', 'x', { flag: 'ax' }],
  ],
  'read with a flag': [
    ['readFile', 'new', { flag: 'a+' }],
    ['readFile', 'f', { flag: 'w+' }],
    ['readFile', 'g', { flag: 'a' }],
  ],
  'write with a mode and a flush': [
    ['writeFile', 'new', 'x', { mode: 0o600, flush: true }],
    ['appendFile', 'f', 'x', { mode: 0o600, flush: true }],
  ],
  'write of a typed array': [['writeFile', 'f', new Uint32Array([1, 2]).subarray(1)]],
  'more than one chunk': [
    ['writeFile', 'f', 'é'.repeat(700_001)],
    ['readFile', 'f', 'utf8'],
    ['readFile', 'f'],
  ],
  'read through a descriptor': update(readNext(6), ['readFile', fd, 'utf8'], ['readFile', fd]),
  'write through a descriptor': update(readNext(2), ['writeFile', fd, 'AB'], ['appendFile', fd, 'CD']),
  'an aborted read': [['readFile', 'f', aborted]],
  'an aborted write': [['writeFile', 'f', 'x', aborted]],
  'a write aborted after it began': [
    ({ call, dir }) => {
      const controller = new AbortController();
      const writing = call('writeFile', `${dir}/f`, 'new', { signal: controller.signal });
      controller.abort();
      return writing;
    },
  ],
  'write from an iterable': [
    ['writeFile', 'a', ['one', bytes('two')]],
    ({ call, dir, route }) => route === 'promise' && call('writeFile', `${dir}/b`, Readable.from(['x', 'y'])),
  ],
  'write from an iterable that throws': [
    ({ call, dir, route }) =>
      route === 'promise' &&
      call(
        'writeFile',
        `${dir}/f`,
        (async function* () {
          yield 'part';
          throw Object.assign(new Error('source failed'), { code: 'SOURCE' });
        })(),
      ),
  ],
  "a result is the caller's own": [
    async ({ call, dir }) => (await call('readFile', `${dir}/f`)).fill(0),
    ['readFile', 'f'],
  ],
  'written bytes are copied': [
    async ({ call, dir }) => {
      const source = Buffer.from('mine');
      await call('writeFile', `${dir}/f`, source);
      source.fill(0);
    },
  ],
};
