import type { Profiler } from 'node:inspector';
import { Session } from 'node:inspector/promises';

export type Owner = 'checker' | 'subject';

export interface Shares {
  readonly samples: Record<Owner | 'neither', number>;
  /** The checker's samples, by function. */
  readonly entries: ReadonlyMap<string, number>;
}

/** Whose code runs during some work. A sample belongs to the innermost frame that has an owner. */
export async function sharesOf(
  work: () => Promise<unknown>,
  ownerOf: (url: string) => Owner | undefined,
): Promise<Shares> {
  const profiler = new Session();
  profiler.connect();
  await profiler.post('Profiler.enable');
  await profiler.post('Profiler.start');
  await work();
  const { nodes } = (await profiler.post('Profiler.stop')).profile;

  const byId = new Map(nodes.map((node) => [node.id, node]));
  const samples = { checker: 0, subject: 0, neither: 0 };
  const entries = new Map<string, number>();
  function visit({ callFrame, hitCount = 0, children = [] }: Profiler.ProfileNode, above: keyof typeof samples): void {
    if (callFrame.url.startsWith('node:internal/modules/')) return;
    const owner = ownerOf(callFrame.url) ?? above;
    const entry = `${callFrame.functionName} ${callFrame.url.replace(/.*\/dist\//, '')}`;
    samples[owner] += hitCount;
    if (owner === 'checker') entries.set(entry, (entries.get(entry) ?? 0) + hitCount);
    for (const child of children) visit(byId.get(child)!, owner);
  }
  visit(nodes[0]!, 'neither');
  return { samples, entries };
}
