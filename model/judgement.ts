import { inspect } from 'node:util';
import { FINDING_KINDS, type FindingKind } from './scenario.ts';

const texts = new WeakMap<Judgement, string>();

/**
 * What `read` gives on a machine that judges the disk by itself. It names a right state, or the kind of a wrong one. Its
 * text is for people, and no part of the state.
 */
export class Judgement {
  readonly name: string;

  constructor(name: string, text: string) {
    this.name = name;
    texts.set(this, text);
  }

  kind(): FindingKind | undefined {
    return FINDING_KINDS.find((kind) => kind === this.name);
  }

  [inspect.custom](): string {
    return texts.get(this) ?? this.name;
  }
}
