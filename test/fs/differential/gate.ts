import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { SideReport } from './side.ts';

/** A mismatch that is known. */
export interface Listed {
  case: string;
  routes: string[];
  reason: string;
}

export interface Gate {
  /** A script that calls `runSide`. */
  script: URL;
  settings: object;
  ratchet: Listed[];
  /** A module to load first on the simulated side, to show that the gate can fail. */
  plant?: URL;
}

const FILESYSTEMS = {
  0xef53: 'ext4',
  0x58465342: 'xfs',
  0x9123683e: 'btrfs',
  0x01021994: 'tmpfs',
  0x794c7630: 'overlay',
};

async function runChild({ script, settings }: Gate, side: string, plant?: URL): Promise<SideReport> {
  const imports = ['tsx', ...(plant ? [plant.href] : [])].flatMap((name) => ['--import', name]);
  const args = [...imports, fileURLToPath(script), side, JSON.stringify(settings)];
  try {
    return JSON.parse((await promisify(execFile)(process.execPath, args, { maxBuffer: 2 ** 29 })).stdout);
  } catch (error) {
    throw new Error(`The ${side} side crashed, so nothing was compared.\n${error.stderr ?? error.message}`);
  }
}

/** Runs the trials on both disks, each in its own process, and holds the mismatches against the ratchet. */
export async function runGate(gate: Gate) {
  const [real, simulated] = await Promise.all([runChild(gate, 'real'), runChild(gate, 'simulated', gate.plant)]);
  if (real.observations.length !== simulated.observations.length) throw new Error('The sides ran different trials.');
  const { type } = fs.statfsSync(os.tmpdir());
  const filesystem = FILESYSTEMS[type] ?? type.toString(16);

  const newlyFailing: string[] = [];
  const nowMatching: string[] = [];
  let known = 0;
  for (const [index, { name, route, lines }] of real.observations.entries()) {
    const other = simulated.observations[index].lines;
    const at = (lines.length > other.length ? lines : other).findIndex((_, line) => lines[line] !== other[line]);
    const isListed = gate.ratchet.some((entry) => entry.case === name && entry.routes.includes(route));
    if (at >= 0 && isListed) known++;
    else if (at >= 0)
      newlyFailing.push(`${name} (${route}), line ${at + 1}\n  real       ${lines[at]}\n  simulated  ${other[at]}`);
    else if (isListed) nowMatching.push(`${name} (${route})`);
  }
  const names = new Set(real.observations.map(({ name }) => name));
  const summary =
    `${names.size} cases in ${real.observations.length} runs, ${known} known mismatches, ${real.retriedResets} resets retried; ` +
    `${os.type()} ${os.release()}, ${filesystem}, Node ${process.version}`;
  return { newlyFailing, nowMatching, names, summary };
}

/** For scripts: prints the outcome, and sets the exit status if the gate fails. */
export function printOutcome({ newlyFailing, nowMatching, summary }: Awaited<ReturnType<typeof runGate>>) {
  for (const mismatch of newlyFailing) console.log(`newly fails: ${mismatch}`);
  for (const name of nowMatching) console.log(`now matches, so take it off the list: ${name}`);
  console.log(summary);
  if (newlyFailing.length + nowMatching.length > 0) process.exitCode = 1;
}
