// Runs the gallery's races in two real processes on the real disk, with nothing of powercut's loaded. Each race must lose
// an acknowledged key in some round, and its twin in none. Argument: how many rounds.
import assert from 'node:assert/strict';
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';

const rounds = Number(process.argv[2] ?? 1000);
const FOLDER = new URL('../../scenarios/gallery/processes/', import.meta.url);

async function ask(child: ChildProcess, message: object) {
  child.send(message);
  return (await once(child, 'message'))[0];
}

/** In how many rounds a key was acknowledged and is not there, or the file cannot be read. */
async function roundsWithLoss(file: string, count: number): Promise<number> {
  const url = new URL(file, FOLDER).href;
  const scenario = (await import(url)).default;
  const children = scenario.operations.map(() =>
    fork(new URL('real-racer.mjs', import.meta.url), [url], { execArgv: [] }),
  );
  let losses = 0;
  try {
    for (let round = 0; round < count; round++) {
      const dir = mkdtempSync(`${tmpdir()}/powercut-race-`);
      await scenario.setup({ dir });
      const at = Date.now() + 3;
      const acknowledged = await Promise.all(children.map((child, index) => ask(child, { dir, index, at })));
      const keys = await Promise.resolve(scenario.open({ dir }))
        .then(scenario.read)
        .catch(() => []);
      if (scenario.operations.some((key, index) => acknowledged[index] && !keys.includes(key))) losses++;
      rmSync(dir, { recursive: true });
    }
  } finally {
    for (const child of children) child.kill();
  }
  return losses;
}

for (const name of ['lowdb', 'write-file-atomic', 'proper-lockfile']) {
  const losses = await roundsWithLoss(`${name}.mjs`, rounds);
  // A twin waits for its lock, so its rounds are slow.
  const twinRounds = Math.ceil(rounds / 10);
  const ofTwin = await roundsWithLoss(`${name}.fixed.mjs`, twinRounds);
  console.log(
    `${name}: a key is lost in ${losses} of ${rounds} rounds, and in ${ofTwin} of ${twinRounds} with the twin`,
  );
  assert(losses > 0 && ofTwin === 0);
}
