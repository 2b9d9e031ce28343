import { SystemRequest } from './system-request.ts';
import type { Job, Steps, Wait } from './steps.ts';

export function driveSync<T>(job: Job, steps: Steps<T>): T {
  const { disk } = job.kernel;
  for (;;) {
    disk.site = job.site;
    disk.stack = job.stack;
    const step = steps.next();
    if (step.done) return step.value;
    if (!(step.value instanceof SystemRequest)) continue;
    step.value.requester = job;
    job.boot.beforeSynchronous(step.value);
    step.value.run();
  }
}

/** Called with whether the call failed, and its error or result. */
export type Settle = (failed: boolean, outcome: unknown) => void;

/** Runs a call's first part at once, and the rest as the boot's loop gives it turns. Once the boot is dead, nothing runs. */
export function driveAsync(job: Job, steps: Steps<unknown>, settle: Settle): void {
  driveBranch(job, steps, (failed, outcome) => {
    job.boot.subjectResumes();
    settle(failed, outcome);
  });
}

function driveBranch(job: Job, steps: Steps<unknown>, settle: Settle): void {
  const { boot } = job;

  function submit(request: SystemRequest): void {
    request.requester = job;
    boot.submit(() => {
      request.run();
      resume(false, undefined);
    }, request);
  }

  function resume(failed: boolean, outcome: unknown): void {
    if (!boot.alive) return;
    boot.disk.site = job.site;
    boot.disk.stack = job.stack;
    let step: IteratorResult<Wait, unknown>;
    try {
      step = failed ? steps.throw(outcome) : steps.next(outcome);
    } catch (thrown) {
      return settle(true, thrown);
    }
    if (step.done) return settle(false, step.value);
    const wait = step.value;
    if (wait instanceof SystemRequest) submit(wait);
    else if (Array.isArray(wait)) driveAll(job, wait, resume);
    else
      wait.then(
        (value) => resume(false, value),
        (error: unknown) => resume(true, error),
      );
  }

  resume(false, undefined);
}

/** The first failure settles the whole, and the other branches carry on. */
function driveAll(job: Job, branches: Steps<void>[], settle: Settle): void {
  let running = branches.length;
  for (const branch of branches) {
    driveBranch(job, branch, (failed, outcome) => {
      running = failed && running > 0 ? 0 : running - 1;
      if (running === 0) settle(failed, outcome);
    });
  }
}
