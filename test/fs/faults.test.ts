import fs from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { Disk } from '../../faults/disk/disk.ts';
import { inBoot } from './boot.ts';

const TEN = '0123456789';

/** A disk on which the file `out` has room for four bytes. */
function nearlyFull() {
  const disk = Disk.empty();
  disk.injector = ({ path, write }) => {
    if (path !== 'out' || !write || write.offset + write.length <= 4) return undefined;
    return write.offset < 4 ? { type: 'short', written: 4 - write.offset } : { type: 'error', code: 'ENOSPC' };
  };
  return disk;
}

test.for(
  Object.entries({
    writeSync: (path) => fs.writeSync(fs.openSync(path, 'w'), TEN),
    writevSync: (path) => fs.writevSync(fs.openSync(path, 'w'), [Buffer.from('012'), Buffer.from('3456')]),
    write: async (path) => (await promisify(fs.write)(fs.openSync(path, 'w'), TEN)).bytesWritten,
    'handle.write': async (path) => (await (await fs.promises.open(path, 'w')).write(TEN)).bytesWritten,
  }),
)('%s gives the short count and no error when the disk fills', async ([, write]) => {
  const { value, effects } = await inBoot(({ dir }) => write(`${dir}/out`), { disk: nearlyFull() });
  expect(value).toBe(4);
  expect(effects.map(({ type }) => type)).toEqual(['name', 'write', 'refusal']);
});

test.for(
  Object.entries({
    writeFileSync: async (path) => fs.writeFileSync(path, TEN),
    writeFile: (path) => promisify(fs.writeFile)(path, TEN),
    appendFile: (path) => fs.promises.appendFile(path, TEN),
    'a stream': (path) => pipeline([TEN], fs.createWriteStream(path)),
  }),
)('%s goes on after a short write and gets ENOSPC', async ([, write]) => {
  const body = async ({ dir }) => [
    await write(`${dir}/out`).catch((error) => error),
    fs.readFileSync(`${dir}/out`, 'utf8'),
  ];
  const [error, left] = (await inBoot(body, { disk: nearlyFull() })).value;
  expect(error).toBeInstanceOf(Error);
  expect(error).toMatchObject({
    code: 'ENOSPC',
    errno: -28,
    syscall: 'write',
    message: 'ENOSPC: no space left on device, write',
  });
  expect(left).toBe('0123');
});

test('copyFile removes a target that it could not fill', async () => {
  const { value } = await inBoot(
    async ({ dir }) => {
      fs.writeFileSync(`${dir}/in`, TEN);
      return [await fs.promises.copyFile(`${dir}/in`, `${dir}/out`).catch((error) => error), fs.readdirSync(dir)];
    },
    { disk: nearlyFull() },
  );
  expect(value).toMatchObject([{ code: 'ENOSPC', syscall: 'copyfile' }, ['in']]);
});

test('a failed flush reaches the subject, and the file is still closed', async () => {
  const disk = Disk.empty();
  disk.injector = ({ call }) => (call === 'fsync' ? { type: 'error', code: 'EIO' } : undefined);
  const { value } = await inBoot(
    async ({ dir }) => {
      const first = fs.openSync(dir, 'r');
      const error = await fs.promises.writeFile(`${dir}/out`, TEN, { flush: true }).catch((thrown) => thrown);
      return [error, fs.openSync(dir, 'r') - first];
    },
    { disk },
  );
  expect(value).toMatchObject([{ code: 'EIO', syscall: 'fsync' }, 1]);
});

test('a write under O_SYNC or O_DSYNC flushes its own range', async () => {
  const { effects } = await inBoot(({ dir }) => {
    fs.writeFileSync(`${dir}/log`, 'ab', { flag: 'as' });
    fs.writeSync(fs.openSync(`${dir}/log`, fs.constants.O_WRONLY | fs.constants.O_DSYNC), 'cde', 7);
  });
  expect(effects.filter(({ type }) => type === 'flush')).toMatchObject([
    { call: 'fsync', range: { start: 0, end: 2 } },
    { call: 'fdatasync', range: { start: 7, end: 10 } },
  ]);
});

test('concurrent calls interleave by request, and a flush that nobody awaits comes last', async () => {
  const { calls } = await inBoot(async ({ dir }) => {
    const flushing = (await fs.promises.open(dir)).sync();
    await Promise.all(['a', 'b'].map((name) => fs.promises.writeFile(`${dir}/${name}`, TEN)));
    await flushing;
  });
  expect(calls).toEqual(['create a', 'create b', 'write a', 'write b', 'fsync .']);
});
