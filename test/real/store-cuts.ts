import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { randomStream } from '../../base/random.ts';
import type { RealFilesystem } from '../../native/loopback/filesystems.ts';
import { withLoopDevice, type LoopDevice } from '../../native/loopback/loop-device.ts';

const PHASES = ['commit', 'commit', 'commit', 'compaction', 'collection', 'checkpoint', 'rest', 'opening'];
const CUTS_PER_STORE = 20;

interface Found {
  count: number;
  nodes: number[];
  last?: number;
  provenance?: number;
}

const pause = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

/** The writer lives in the device's namespace, so that preflight sees the real mount. */
function startWriter(device: LoopDevice, bug: string) {
  const { namespace, dirInside } = device;
  const script = fileURLToPath(new URL('fixtures/store-writer.mjs', import.meta.url));
  const file = device.outside('progress');
  fs.writeFileSync(file, '');
  const command = [process.execPath, script, `${dirInside}/store`, device.inside('progress'), bug];
  const [program, ...args] = namespace.enter(...command);
  const child = spawn(program, args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const exited = once(child, 'exit');
  const died = exited.then(() => [{ error: 'the writer died' }]);
  const read = () => fs.readFileSync(file, 'latin1');
  const progress = () => {
    // A read that overlaps a write can be torn.
    let text = read();
    for (let again = read(); again !== text; again = read()) text = again;
    const [phase, acknowledged] = text.split(' ');
    return { phase: phase!, acknowledged: Number(acknowledged) };
  };
  return {
    async ask(command: 'write' | 'inspect', acknowledged: number): Promise<{ found: Found; error?: string }> {
      fs.writeFileSync(file, `waiting ${acknowledged}`.padEnd(32));
      child.send({ command, acknowledged });
      return (await Promise.race([once(child, 'message'), died]))[0];
    },
    stopWriting: () => child.send({ command: 'stop' }),
    progress,
    until(isDue: (now: ReturnType<typeof progress>) => boolean) {
      const deadline = Date.now() + 60_000;
      for (let now = progress(); !isDue(now) && now.phase !== 'failed'; now = progress()) {
        assert.ok(Date.now() < deadline, `the writer is stuck in its ${now.phase}`);
        pause(0.1);
      }
    },
    async end() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

/** Cuts the power under a running store, and after each remount requires every acknowledged transaction exactly once. */
export function cutStore(filesystem: RealFilesystem, cuts: number, { seed = 1, bug = 'none' } = {}) {
  const random = randomStream('store cuts', filesystem, seed);
  const tally = { acknowledged: 0, unacknowledged: 0, phases: {} as Record<string, number> };

  return withLoopDevice(filesystem, async (device) => {
    const prepared = device.prepare(() => {});
    const writer = startWriter(device, bug);
    let [image, acknowledged, commitTime] = [device.copy(prepared), 0, 5];

    const cutDuring = async (phase: string) => {
      const writing = writer.ask('write', acknowledged);
      if (phase === 'opening') {
        writer.until((now) => now.phase !== 'waiting');
        pause(random() * 3 * commitTime);
      } else {
        // Past the retries, and timed, so that a cut is as likely late in a commit as early, on any machine.
        writer.until((now) => now.acknowledged > acknowledged);
        const [started, from] = [performance.now(), writer.progress().acknowledged];
        writer.until((now) => now.acknowledged > from);
        commitTime = performance.now() - started;
        writer.until((now) => now.phase === phase);
        pause(random() * (phase === 'rest' ? 1 : commitTime / (phase === 'collection' ? 20 : 1)));
      }
      // The writer runs on. What it acknowledged before the cut is owed; what it began after cannot be there.
      const before = writer.progress();
      const cut = device.copy(image);
      const after = writer.progress();
      writer.stopWriting();
      assert.equal((await writing).error, undefined);
      image = device.reboot(image, cut);
      tally.phases[before.phase] = (tally.phases[before.phase] ?? 0) + 1;
      return { owed: before.acknowledged, most: after.acknowledged + 1 };
    };

    try {
      device.mount(image);
      for (let cut = 0; cut < cuts; cut++) {
        if (cut > 0 && cut % CUTS_PER_STORE === 0)
          [image, acknowledged] = [device.reboot(image, device.copy(prepared)), 0];
        const { owed, most } = await cutDuring(PHASES[Math.floor(random() * PHASES.length)]!);
        const { found, error } = await writer.ask('inspect', owed);
        const where = `${filesystem}, cut ${cut + 1}`;
        assert.ok(!error, `unrecoverable on ${where}: ${error}`);
        const { count, nodes, last = 0, provenance = 0 } = found;
        assert.ok(count >= owed, `lost on ${where}: ${owed} acknowledged, ${count} found`);
        assert.ok(count <= most, `doubled on ${where}: ${most} begun, ${count} found`);
        const whole = { nodes: Array.from({ length: count }, (_, at) => at + 1), last: count, provenance: count };
        assert.deepEqual({ nodes, last, provenance }, whole, `partial on ${where}`);
        tally.acknowledged += owed - acknowledged;
        tally.unacknowledged += Number(count > owed);
        // The next boot retries the last transactions that show, which must then count once.
        acknowledged = Math.max(owed, count - 1);
      }
    } finally {
      await writer.end();
    }
    return tally;
  });
}
