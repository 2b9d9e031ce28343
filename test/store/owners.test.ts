import fs from 'node:fs';
import { expect, test } from 'vitest';
import { storeCommand } from '../../cli/store/command.ts';
import { needs } from '../needs.ts';
import { capture, currentPath, node, openReal, scratch, tx } from './support.ts';

const SERVICE = 12345;

async function asService<T>(work: () => Promise<T>) {
  process.seteuid!(SERVICE);
  try {
    return await work();
  } finally {
    process.seteuid!(0);
  }
}

async function commit(dir: string, n: number) {
  const store = await openReal(dir);
  return store.commit(tx(`t${n}`, node(n))).finally(() => store.close());
}

/** A store of the service's own, in a volume that belongs to `owner`. */
async function serviceStore(owner: number) {
  // Loads the libraries, which the service may not be allowed to read.
  await commit(scratch(), 1);
  const dir = scratch();
  fs.chownSync(dir, owner, owner);
  fs.chmodSync(dir, 0o777);
  await asService(() => commit(dir, 1));
  return dir;
}

const contents = (dir: string) =>
  fs.readdirSync(dir, { recursive: true, encoding: 'utf8' }).map((name) => `${dir}/${name}`);

test.for([SERVICE, 0])(
  "in a volume of user %i, root's commands leave every file the service's",
  async (owner, context) => {
    needs(context, 'root');
    const dir = await serviceStore(owner);
    fs.unlinkSync(`${dir}/LOCK`);
    await commit(dir, 2);
    for (const [name, ...rest] of [['checkpoint', 'c'], ['compact'], ['gc']]) {
      expect(await capture(storeCommand, name, dir, ...rest, '--waive-durability')).toMatchObject({ status: 0 });
    }
    expect(contents(dir).filter((path) => fs.statSync(path).uid !== SERVICE)).toEqual([]);
    expect(await asService(() => commit(dir, 3))).toMatchObject({ sequence: 3 });
  },
);

test('root gives away only what it creates', async (context) => {
  needs(context, 'root');
  const [dir, other] = [await serviceStore(SERVICE), `${scratch()}/file`];
  fs.writeFileSync(other, '');
  fs.unlinkSync(`${dir}/LOCK`);
  fs.symlinkSync(other, `${dir}/LOCK`);
  await commit(dir, 2);
  expect(fs.statSync(other).uid).toBe(0);
});

test.for(['LOCK', 'nodes.parquet'])(
  "if %s is root's all the same, the error names the cause and the remedy",
  async (name, context) => {
    needs(context, 'root');
    const dir = await serviceStore(SERVICE);
    const path = name === 'LOCK' ? `${dir}/LOCK` : `${currentPath(dir)}/${name}`;
    fs.chownSync(path, 0, 0);
    fs.chmodSync(path, 0o600);
    await expect(asService(() => commit(dir, 2))).rejects.toMatchObject({
      code: 'IO_ERROR',
      message: expect.stringMatching(`^${path} belongs to root, .* chown -R ${SERVICE} '${dir}'`),
    });
  },
);

test('a store that root made in a directory of its own is refused with its owner', async (context) => {
  needs(context, 'root');
  const dir = scratch();
  fs.chmodSync(dir, 0o755);
  await commit(dir, 1);
  await expect(asService(() => commit(dir, 2))).rejects.toThrow(`${dir} belongs to root`);
});
