import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { devNull } from 'node:os';
import { expect, test } from 'vitest';
import { refuseLaterMembers, refuseLaterOptions } from '../../simulator/fs/later-node.ts';
import { refusing } from '../../simulator/fs/route.ts';
import { inBoot } from './boot.ts';

const refusal = (named: string) => ({ name: 'CannotCheck', message: expect.stringContaining(named) });

test("readFile's `buffer` is refused exactly where Node has it", async () => {
  const buffer = Buffer.alloc(2 ** 16);
  const isTaken = fs.readFileSync(import.meta.filename, { buffer }).buffer === buffer.buffer;
  for (const read of [fs.readFileSync, fs.promises.readFile]) {
    const run = inBoot(({ dir }) => {
      fs.writeFileSync(`${dir}/f`, 'x');
      return read(`${dir}/f`, { buffer });
    });
    if (isTaken) await expect(run).rejects.toMatchObject(refusal('readFile with the option `buffer`'));
    else expect(String((await run).value)).toBe('x');
  }
});

test('an option that Node checks is refused where it is not simulated, and one of a package is not', async () => {
  // Nothing is listed for this name, so its `recursive` stands for an option of a later Node.
  const passing = (name: string, options: object) =>
    inBoot(({ dir }) => refuseLaterOptions({ name, targets: [0] }, 'sync', [dir, options]));
  await expect(passing('rm.native', { recursive: true })).rejects.toMatchObject(refusal('`recursive`'));
  await passing('rm.native', { spaces: 2 });
  await inBoot(({ dir }) => fs.writeFileSync(`${dir}/f`, '', { spaces: 2, fsync: true }));
});

test('a method, a getter or a class of a later Node is refused', async () => {
  const ours = { known: () => 1 };
  refuseLaterMembers(
    ours,
    {
      known() {},
      writer() {},
      get locked() {
        return true;
      },
    },
    'FileHandle',
  );
  expect(ours.known()).toBe(1);
  await expect(inBoot(() => ours.writer())).rejects.toMatchObject(refusal("FileHandle's writer"));
  await expect(inBoot(() => ours.locked)).rejects.toMatchObject(refusal("FileHandle's locked"));
  const Later = refusing('Later', Map);
  expect(new Later([[1, 2]]).size).toBe(1);
  await expect(inBoot(({ dir }) => new Later({ dest: `${dir}/f` }))).rejects.toMatchObject(refusal('fs.Later'));
});

test("a simulated handle has every member of Node's, those behind a flag too", () => {
  const flags = ['--experimental-stream-iter'].filter((flag) => process.allowedNodeEnvironmentFlags.has(flag));
  const script = `const { inBoot } = await import('${new URL('boot.ts', import.meta.url).href}');
    const real = await fs.promises.open('${devNull}'); await real.close();
    const { value } = await inBoot(({ dir }) => fs.promises.open(dir));
    console.log(Object.getOwnPropertyNames(Object.getPrototypeOf(real)).filter((name) => !(name in value)))`;
  const words = [...flags, '--no-warnings', '--import', 'tsx', '--input-type=module', '-e', script];
  expect(execFileSync(process.execPath, words, { encoding: 'utf8' })).toBe('[]\n');
});

test.for([0, 1.5, '1', undefined])('opendir with the bufferSize %j fails as in Node', async (bufferSize) => {
  const codeOf = (path: string) => {
    try {
      return fs.opendirSync(path, { bufferSize }).closeSync();
    } catch (error) {
      return error.code;
    }
  };
  const expected = [codeOf(import.meta.dirname), 'ENOENT'];
  expect((await inBoot(({ dir }) => [codeOf(dir), codeOf(`${dir}/absent`)])).value).toEqual(expected);
  // Node throws where no caller can catch it.
  const uncaught = inBoot(({ dir }) => fs.promises.opendir(dir, { bufferSize }).catch(() => {}));
  await expect(uncaught).rejects.toMatchObject({ code: expected[0] });
});

test.runIf('Temporal' in globalThis)('times are given as instants too', async () => {
  const { value } = await inBoot(({ dir }) => {
    fs.utimesSync(dir, 1, 2.5);
    return [fs.statSync(dir).mtimeInstant, fs.statSync(dir, { bigint: true }).mtimeInstant].map(String);
  });
  expect(value).toEqual(['1970-01-01T00:00:02.5Z', '1970-01-01T00:00:02.5Z']);
});
