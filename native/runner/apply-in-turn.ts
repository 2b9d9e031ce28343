import type { Batch, StepResult } from '../../faults/machine.ts';
import type { RunnerStep } from './protocol.ts';

export function isFatal({ status }: StepResult): boolean {
  return status === 'died' || status === 'hung';
}

/** Whether later steps of the boot can follow. A failed operation leaves the system open. */
export function allowsMore({ name }: RunnerStep, { status }: StepResult): boolean {
  return status === 'returned' || (status === 'threw' && name === 'apply');
}

export async function applyInTurn(batch: Batch, apply: (operation: unknown) => Promise<StepResult>): Promise<void> {
  for (let next = batch.next(); next; next = batch.next()) {
    const result = await apply(next.operation);
    batch.ended(next.index, result);
    if (isFatal(result)) return;
  }
}
