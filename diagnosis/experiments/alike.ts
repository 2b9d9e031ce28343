import type { FaultModel } from '../../histories/execute/fault-model.ts';
import { crashesUpTo } from '../../histories/execute/trace.ts';
import { isReordered } from '../../histories/search/signature.ts';
import { neededModel, type FailingHistory } from '../../histories/shrink/shrink.ts';

/** For searches around a failure. Other orders and second crashes are far too many, so it keeps to histories of the same shape. */
export function alikeModel(history: FailingHistory): FaultModel {
  const isPlainOrder = !isReordered(history.failure);
  const model = neededModel(history).with({ focus: { isPlainOrder } });
  const { crash, within } = history.failure;
  const crashes = crashesUpTo(crash).map(({ cut }) => cut.crash);
  if (within || crashes.length < 2 || !crashes.every((it) => it === 'kill' || it === 'power')) return model;
  const begun = ({ trace, cut }: typeof crash): number =>
    trace.marks.slice(0, cut.marks).filter(({ type }) => type === 'began').length;
  const laterOperations = Math.max(1, ...crashesUpTo(crash).slice(1).map(begun));
  return model.with({ focus: { crashes, laterOperations, isPlainOrder } });
}
