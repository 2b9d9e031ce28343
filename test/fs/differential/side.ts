import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { describeTree } from './describe.ts';

/** One piece of work to do on both disks. It gets an empty folder, and returns what it saw. */
export interface Trial {
  name: string;
  route: string;
  /** Run as a user without privileges, even when the tests run as root. */
  unprivileged?: boolean;
  /** Left out of the comparison when the tree is not the same from run to run. */
  skipsTree?: boolean;
  run: (dir: string) => Promise<string[]>;
}

export interface Observation {
  name: string;
  route: string;
  lines: string[];
}

export interface SideReport {
  observations: Observation[];
  retriedResets: number;
}

const NOBODY = 65_534;
const MOST_RESETS = 3;

async function observe(trial: Trial, dir: string): Promise<string[]> {
  const lines = await trial.run(dir);
  return trial.skipsTree ? lines : [...lines, ...describeTree(dir)];
}

async function realDisk(report: SideReport) {
  return async (trial: Trial) => {
    const top = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/fs-differential-`));
    try {
      fs.mkdirSync(`${top}/disk`);
      return await observe(trial, `${top}/disk`);
    } finally {
      process.chdir('/');
      for (let attempt = 1; fs.existsSync(top); attempt++) {
        if (attempt > MOST_RESETS) process.exit(3);
        if (attempt > 1) report.retriedResets++;
        try {
          fs.rmSync(top, { recursive: true });
        } catch (error) {
          console.error(error);
        }
      }
    }
  };
}

async function simulatedDisk() {
  const { Disk } = await import('../../../faults/disk/disk.ts');
  const { ROOT } = await import('../../../faults/disk/view.ts');
  const { installFs } = await import('../../../simulator/fs/install.ts');
  const { createMachine } = await import('../../../simulator/machine.ts');
  installFs();
  let current: Trial;
  const machine = createMachine({ open: ({ dir }) => observe(current, dir), apply() {}, read() {} }, { seed: 1 });
  return async (trial: Trial) => {
    current = trial;
    const disk = Disk.empty();
    const owner = { uid: process.geteuid(), gid: process.getegid() };
    for (const inode of [ROOT, disk.lookup(ROOT, 'disk')]) disk.setAttributes(inode, owner, 'chown', '.');
    const boot = machine.boot({ disk, number: 1 });
    try {
      const result = await boot.open();
      if (result.status === 'returned') return result.value as string[];
      throw new Error(`${trial.name} (${trial.route}) ${result.status}`, { cause: result.error });
    } finally {
      boot.stop();
    }
  };
}

/**
 * The main function of a process that runs trials on one disk. The real side never loads powercut, and the
 * simulated side loads the trials only after it has patched Node.
 */
export async function runSide(load: (settings: never) => Promise<Trial[]>) {
  const [side, settings] = process.argv.slice(2);
  const report: SideReport = { observations: [], retriedResets: 0 };
  process.noDeprecation = true;
  const run = await (side === 'real' ? realDisk(report) : simulatedDisk());
  for (const trial of await load(JSON.parse(settings) as never)) {
    const drops = trial.unprivileged && process.getuid() === 0;
    process.umask(0o022);
    if (drops) process.seteuid(NOBODY);
    report.observations.push({ name: trial.name, route: trial.route, lines: await run(trial) });
    if (drops) process.seteuid(0);
  }
  process.stdout.write(JSON.stringify(report), () => process.exit(0));
}
