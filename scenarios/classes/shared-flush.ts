import type { Scenario } from '../../index.ts';
import type { Environment, Twins } from './files.ts';

interface Tags extends Environment {
  flushing?: Promise<void> | undefined;
  lastAcknowledged?: string;
}

async function flushDirectory({ dir, fs }: Environment): Promise<void> {
  const handle = await fs.promises.open(dir, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** A file's name holds its tag and the one before, which is missing only if the drive has dropped a flush. */
function tagsIn({ dir, fs }: Environment): string[] {
  const names = fs.readdirSync(dir).map((name) => name.split(' after '));
  const tags = names.map(([tag = '']) => tag);
  if (names.some(([, before]) => before && !tags.includes(before))) throw new Error('A tag is missing.');
  return tags;
}

/** A tag is an empty file. Operations that overlap share a flush of the directory. */
function tagging(joinsEarlierFlush: boolean): Scenario<Tags, string, string[]> {
  return {
    concurrency: 2,
    open: (environment) => ({ ...environment }),
    operations: ['red', 'green'],
    async apply(tags, tag) {
      const name = tags.lastAcknowledged ? `${tag} after ${tags.lastAcknowledged}` : tag;
      await tags.fs.promises.writeFile(`${tags.dir}/${name}`, '');
      if (!joinsEarlierFlush) await tags.flushing;
      await (tags.flushing ??= flushDirectory(tags).finally(() => (tags.flushing = undefined)));
      tags.lastAcknowledged = tag;
    },
    read: tagsIn,
  };
}

/** An operation joins a flush that began before its own write. */
export const sharedFlush: Twins = { broken: tagging(true), fixed: tagging(false) };
