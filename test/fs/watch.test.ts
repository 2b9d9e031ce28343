import fs from 'node:fs';
import os from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { inBoot } from './boot.ts';

const CHANGES: Record<string, (x: string) => void> = {
  write: (x) => fs.writeFileSync(`${x}/a`, '22'),
  replace: (x) => fs.renameSync(`${x}/b`, `${x}/a`),
  move: (x) => fs.renameSync(`${x}/a`, `${x}/c`),
  unlink: (x) => fs.unlinkSync(`${x}/a`),
  link: (x) => fs.linkSync(`${x}/a`, `${x}/c`),
  chmod: (x) => [`${x}/a`, `${x}/sub`, x].forEach((name) => fs.chmodSync(name, 0o700)),
  below: (x) => fs.writeFileSync(`${x}/sub/c`, '1'),
  writeAfterMove(x) {
    const fd = fs.openSync(`${x}/b`, 'a');
    fs.renameSync(`${x}/b`, `${x}/c`);
    fs.writeSync(fd, '2');
    fs.closeSync(fd);
  },
};

/** The events of each change, for a watcher of the folder and one of a file in it. */
async function eventsIn(dir: string) {
  const events = {};
  const watchers = Object.entries(CHANGES).flatMap(([name, change]) => {
    const x = `${dir}/${name}`;
    fs.mkdirSync(`${x}/sub`, { recursive: true });
    for (const file of ['a', 'b']) fs.writeFileSync(`${x}/${file}`, '1');
    // Two watchers of one process share a queue, so each gets a copy of its own.
    fs.cpSync(x, `${x}2`, { recursive: true });
    return [x, `${x}2/a`].map((target, at) => {
      const seen: string[] = (events[`${name} ${at}`] = []);
      const watcher = fs.watch(target, (type, file) => seen.push(`${type} ${file}`));
      change(at ? `${x}2` : x);
      return watcher;
    });
  });
  await sleep(200);
  for (const watcher of watchers) watcher.close();
  return events;
}

test.runIf(process.platform === 'linux')('fs.watch gives the events that Linux gives', async () => {
  const real = fs.mkdtempSync(`${os.tmpdir()}/watch-`);
  const expected = await eventsIn(real).finally(() => fs.rmSync(real, { recursive: true }));
  expect(expected['replace 1']).toEqual(['change a', 'rename a', 'rename a']);
  expect((await inBoot(({ dir }) => eventsIn(dir))).value).toEqual(expected);
});

test('a missing path cannot be watched, and a closed watcher hears nothing', async () => {
  const { value } = await inBoot(async ({ dir }) => {
    expect(() => fs.watch(`${dir}/none`)).toThrow(/ENOENT.*watch/);
    let events = 0;
    const watcher = fs.watch(dir, () => events++);
    fs.mkdirSync(`${dir}/a`);
    watcher.close();
    await sleep(10);
    return events;
  });
  expect(value).toBe(0);
});

test('fs.promises.watch can be recursive, and ends when it is aborted', async () => {
  const { value } = await inBoot(async ({ dir }) => {
    const seen: string[] = [];
    setTimeout(() => fs.mkdirSync(`${dir}/a/b`, { recursive: true }), 5);
    try {
      for await (const { filename } of fs.promises.watch(dir, { recursive: true, signal: AbortSignal.timeout(50) }))
        seen.push(String(filename));
    } catch (error) {
      seen.push(error.name);
    }
    return seen;
  });
  expect(value).toEqual(['a', 'a/b', 'AbortError']);
});

test('fs.watchFile tells of each change at its next poll, until it is unwatched', async () => {
  const { value } = await inBoot(async ({ dir }) => {
    const [file, began] = [`${dir}/a`, Date.now()];
    const seen: number[][] = [];
    fs.watchFile(file, { interval: 100 }, (now, before) => seen.push([Date.now() - began, before.size, now.size]));
    for (const change of ['1', '22', undefined, '333']) {
      await sleep(230);
      if (change) fs.writeFileSync(file, change);
      else fs.rmSync(file);
    }
    fs.unwatchFile(file);
    await sleep(230);
    return seen;
  });
  expect(value).toEqual([
    [0, 0, 0],
    [300, 0, 1],
    [500, 1, 2],
    [700, 2, 0],
  ]);
});
