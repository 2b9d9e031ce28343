import { CannotCheck } from '../../base/cannot-check.ts';
import { Kernel } from '../kernel/kernel.ts';
import { DIR, type BootContext } from '../process/context.ts';
import { codedError } from './errors.ts';
import { currentBoot, isSimulatedDescriptor, locate } from './locate.ts';
import { callSite, callStack } from './sites.ts';
import { NotSimulated } from '../kernel/not-simulated.ts';
import { interception } from './system-request.ts';
import type { Form, Job } from './steps.ts';

interface BootState {
  readonly boot: BootContext;
  readonly kernel: Kernel;
  /** By path, the line that made a stream, which opens its file later with none of the subject's frames in sight. */
  streamSites?: Map<string, string | undefined>;
}

// Only one boot is alive at a time, and a dead one makes no calls.
let latest: BootState | undefined;

function stateOf(boot: BootContext): BootState {
  if (latest?.boot === boot) return latest;
  latest = { boot, kernel: new Kernel(boot.disk, (error) => boot.refuse(error), boot.system?.rules) };
  latest.kernel.binds = boot.layout.binds;
  return latest;
}

export function kernelOf(boot: BootContext): Kernel {
  if (boot.alive) return stateOf(boot).kernel;
  interception.whenDead?.();
  throw codedError('POWERCUT_BOOT_ENDED', 'This code belongs to a boot that has ended, and cannot use the disk.');
}

/** The boot that a call on the simulated disk belongs to. It may be dead. */
export function bootFor(name: string): BootContext {
  const boot = currentBoot();
  if (boot) return boot;
  throw new CannotCheck(
    `fs.${name} was called on the simulated disk (${DIR}) while no scenario was running.`,
    "Use `dir` only in the scenario's functions, and wait for their work before they return.",
  );
}

/** `target` is the call's path or descriptor. */
export function startJob(boot: BootContext, form: Form, target: unknown): Job {
  const kernel = kernelOf(boot);
  const stack = boot.sites ? callStack(boot) : undefined;
  return { boot, kernel, form, site: stack && (stack[0] ?? earlierSite(stateOf(boot), target)), stack };
}

function earlierSite({ kernel, streamSites }: BootState, target: unknown): string | undefined {
  if (isSimulatedDescriptor(target)) return kernel.descriptors.find(target)?.site;
  const path = locate(target);
  return path && streamSites?.get(path.text);
}

export function noteStream(target: unknown): void {
  const boot = currentBoot();
  const path = boot?.sites && boot.alive && locate(target);
  if (path) (stateOf(boot).streamSites ??= new Map()).set(path.text, callSite());
}

export function refuseCall(
  name: string,
  remedy = 'Set `native: true` to run the scenario on a real folder, or do without this call.',
): never {
  return bootFor(name).refuse(
    new NotSimulated(`The subject called fs.${name} on \`dir\`, and that call is not simulated.`, remedy),
  );
}
