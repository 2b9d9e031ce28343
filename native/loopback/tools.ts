import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync } from 'node:fs';
import { CannotCheck } from '../../base/cannot-check.ts';

/** The Debian package of each program that a real power cut needs. */
const PACKAGES = {
  unshare: 'util-linux',
  nsenter: 'util-linux',
  mount: 'mount',
  umount: 'mount',
  'mkfs.ext4': 'e2fsprogs',
  'mkfs.xfs': 'xfsprogs',
  xfs_io: 'xfsprogs',
  'mkfs.btrfs': 'btrfs-progs',
  btrfs: 'btrfs-progs',
  perl: 'perl-base',
  sync: 'coreutils',
} as const;

export type Tool = keyof typeof PACKAGES;

function isOnPath(tool: Tool): boolean {
  return (process.env.PATH ?? '').split(':').some((folder) => {
    try {
      accessSync(`${folder}/${tool}`, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** Refuses, with the remedy, unless this machine can mount images and has the tools. */
export function requireKernel(tools: readonly Tool[]): void {
  if (process.platform !== 'linux') {
    throw new CannotCheck(
      `A real power cut needs Linux. This is ${process.platform}.`,
      'Run it as root in a Linux virtual machine.',
    );
  }
  if (process.geteuid?.() !== 0) {
    throw new CannotCheck(
      'Mounting an image needs root.',
      'Run it again with sudo, which may need `env "PATH=$PATH"`.',
    );
  }
  if (!existsSync('/dev/loop-control')) {
    throw new CannotCheck(
      'This machine has no loop devices: /dev/loop-control is missing.',
      'Run `modprobe loop`. A container needs `--privileged -v /dev:/dev`.',
    );
  }
  const missing = tools.filter((tool) => !isOnPath(tool));
  if (missing.length === 0) return;
  throw new CannotCheck(
    `A real power cut needs ${missing.join(', ')}, which the PATH lacks.`,
    `Install ${[...new Set(missing.map((tool) => PACKAGES[tool]))].join(' ')}, and have /usr/sbin on the PATH.`,
  );
}

export function run([program, ...args]: readonly [Tool, ...string[]], remedy: string): void {
  const { status, signal, stderr, error } = spawnSync(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  if (status === 0) return;
  const why = error?.message ?? signal ?? stderr.toString().trim();
  throw new CannotCheck(`\`${[program, ...args].join(' ')}\` failed: ${why}`, remedy);
}
