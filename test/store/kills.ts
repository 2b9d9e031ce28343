import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import seedrandom from 'seedrandom';
import { uuid } from '../../scenarios/store/reference.ts';
import { openStore } from '../../storage/index.ts';

/** Starts the built store as a writer in another process. */
export function startWriter(dir: string, from: number) {
  const script = fileURLToPath(new URL('fixtures/writer.mjs', import.meta.url));
  const child = spawn(process.execPath, [script, dir, String(from)], { stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  const lines: string[] = [];
  createInterface(child.stdout).on('line', (line) => lines.push(line));
  return {
    lines,
    async until(count: number) {
      while (lines.length < count && child.exitCode === null) await setTimeout(1);
    },
    async kill() {
      child.kill('SIGKILL');
      assert.equal((await closed)[1], 'SIGKILL');
    },
  };
}

/** Kills a writer at random moments, and after each requires every acknowledged transaction exactly once. */
export async function killRepeatedly(dir: string, kills: number, seed = 1) {
  const random = seedrandom(String(seed));
  let acknowledged = 0;
  let unacknowledged = 0;
  for (let kill = 0; kill < kills; kill++) {
    const writer = startWriter(dir, Math.max(1, acknowledged));
    // One kill in five may land in the opening.
    const early = random() < 0.2;
    await writer.until(early ? 1 : 2 + random() * 12);
    await setTimeout(random() * (early ? 200 : 15));
    await writer.kill();
    for (const [n, sequence] of writer.lines.slice(1).map((line) => line.split(' ').map(Number))) {
      assert.equal(sequence, n);
      acknowledged = n;
    }
    if (acknowledged === 0 && !fs.existsSync(`${dir}/CURRENT`)) continue;
    const store = await openStore(dir, { readOnly: true });
    const view = store.snapshot();
    const count = view.sequence;
    assert.ok(count === acknowledged || count === acknowledged + 1, `${acknowledged} acknowledged, ${count} found`);
    assert.deepEqual(
      [...view.nodes()].map(({ properties }) => properties.n),
      Array.from({ length: count }, (_, at) => at + 1),
    );
    if (count > 0)
      assert.deepEqual(
        [view.node(uuid(1))?.properties.last, Number(Buffer.from(view.participant('provenance')!).toString())],
        [count, count],
      );
    const { checkpoints } = await store.verify();
    assert.ok(fs.readdirSync(dir).length <= 8 + checkpoints, 'leftovers pile up');
    await store.close();
    unacknowledged += count - acknowledged;
  }
  return { kills, acknowledged, unacknowledged };
}
