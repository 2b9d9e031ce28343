import type { FaultModel } from '../../histories/execute/fault-model.ts';
import { crashesUpTo } from '../../histories/execute/trace.ts';
import { neededModel, type FailingHistory } from '../../histories/shrink/shrink.ts';

/** For searches around a failure. With two crashes there are far too many histories, so it keeps to those of the same shape. */
export function alikeModel(history: FailingHistory): FaultModel {
  const model = neededModel(history);
  const { crash, within } = history.failure;
  const crashes = crashesUpTo(crash).map(({ cut }) => cut.crash);
  if (within || crashes.length < 2 || !crashes.every((it) => it === 'kill' || it === 'power')) return model;
  const begun = ({ trace, cut }: typeof crash): number =>
    trace.marks.slice(0, cut.marks).filter(({ type }) => type === 'began').length;
  const laterOperations = Math.max(1, ...crashesUpTo(crash).slice(1).map(begun));
  return model.with({ focus: { crashes, laterOperations } });
}
