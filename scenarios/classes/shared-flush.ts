import type { Scenario } from '../../index.ts';
import type { Environment, Twins } from './files.ts';

interface Tags extends Environment {
  flushing?: Promise<void> | undefined;
}

async function flushDirectory({ dir, fs }: Environment): Promise<void> {
  const handle = await fs.promises.open(dir, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** A tag is an empty file. Operations that overlap share a flush of the directory. */
function tagging(joinsEarlierFlush: boolean): Scenario<Tags, string, string[]> {
  return {
    concurrency: 2,
    open: (environment) => ({ ...environment }),
    operations: ['red', 'green'],
    async apply(tags, tag) {
      await tags.fs.promises.writeFile(`${tags.dir}/${tag}`, '');
      if (!joinsEarlierFlush) await tags.flushing;
      await (tags.flushing ??= flushDirectory(tags).finally(() => (tags.flushing = undefined)));
    },
    read: ({ dir, fs }) => fs.readdirSync(dir),
  };
}

/** An operation joins a flush that began before its own write. */
export const sharedFlush: Twins = { broken: tagging(true), fixed: tagging(false) };
