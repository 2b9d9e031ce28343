import type * as nodeFs from 'node:fs';
import type { Scenario } from '../../index.ts';
import { encodeCurrent } from '../../storage/generations/current.ts';
import { sha256 } from '../../storage/generations/files.ts';
import { generationOf } from '../../storage/generations/site.ts';
import type { Store } from '../../storage/index.ts';
import backup from './backup.ts';
import type { BackupScenario } from './backup.ts';
import {
  copyingUnmarked,
  droppingFlush,
  droppingFlushAt,
  foldingInPlace,
  editingCompactions,
  ignoringShortWrites,
  retryingFailedFlushes,
  writingCurrentInPlace,
  writingRunsAfterCurrent,
} from './faulty-fs.ts';
import type { Wrapper } from './faulty-fs.ts';
import folding from './folding.ts';
import type { StoreOperation } from './model.ts';
import { reseal } from './reseal.ts';
import store, { friends, people, rename } from './scenario.ts';
import { storePath } from './subject.ts';
import type { StoreScenario } from './subject.ts';

type Changes = Partial<StoreScenario>;
type Fs = typeof nodeFs;

const twoCommits: StoreScenario = { ...store, faults: ['power'], operations: [people, friends] };
const compacting: Changes = { operations: [people, 'compact'] };
const killThenPowerCut: Changes = {
  setup: async (environment) => (await store.open(environment)).close(),
  operations: [people],
  faults: ['kill:call=rename', 'power'],
  depth: 2,
};

function onFilesystem(wrap: Wrapper, changes: Changes = {}): StoreScenario {
  return { ...twoCommits, open: ({ dir, fs }) => store.open({ dir, fs: wrap(fs) }), ...changes };
}

function whenFolding(wrap: Wrapper, fault: 'power' | 'kill'): StoreScenario {
  return {
    ...folding,
    faults: [fault],
    operations: [rename],
    open: ({ dir, fs }) => folding.open({ dir, fs: wrap(fs) }),
  };
}

function whenBackingUp(wrap: Wrapper, fault: 'power' | 'kill'): BackupScenario {
  return { ...backup, faults: [fault], open: ({ dir, fs }) => backup.open({ dir, fs: wrap(fs) }) };
}

/** A store that runs `repair` before it opens one that exists. `names` are its generations, oldest first. */
function onRecovery(repair: (fs: Fs, dir: string, names: string[]) => void, changes: Changes = {}): StoreScenario {
  const open: StoreScenario['open'] = (environment) => {
    const { fs } = environment;
    const dir = storePath(environment);
    if (fs.existsSync(`${dir}/CURRENT`)) repair(fs, dir, fs.readdirSync(dir).filter(generationOf).sort());
    return store.open(environment);
  };
  return { ...twoCommits, open, ...changes };
}

function adoptNewest(fs: Fs, dir: string, names: string[]): void {
  const newest = names.findLast((name) => fs.existsSync(`${dir}/${name}/MANIFEST`))!;
  const manifest = sha256(fs.readFileSync(`${dir}/${newest}/MANIFEST`));
  fs.writeFileSync(`${dir}/CURRENT`, encodeCurrent({ generation: generationOf(newest)!, manifest }), { flush: true });
}

function removeAllButCurrent(fs: Fs, dir: string, names: string[]): void {
  const current = fs.readFileSync(`${dir}/CURRENT`, 'utf8');
  for (const name of names) if (!current.includes(name)) fs.rmSync(`${dir}/${name}`, { recursive: true });
}

const bugs: Record<string, StoreScenario | BackupScenario> = {
  'no-run-flush': onFilesystem(droppingFlush(/\.delta$/)),
  'no-parquet-flush': onFilesystem(droppingFlush(/\.parquet$/)),
  'no-receipts-flush': onFilesystem(droppingFlush(/^receipts/)),
  'no-participant-flush': onFilesystem(droppingFlush(/^participant-/)),
  'no-manifest-flush': onFilesystem(droppingFlush(/^MANIFEST$/)),
  'no-generation-flush': onFilesystem(droppingFlush(/^gen-/)),
  'no-flush-before-rename': onFilesystem(droppingFlush(/^graph$/, 'before the rename')),
  'no-current-flush': onFilesystem(droppingFlush(/^CURRENT/)),
  'no-flush-after-rename': onFilesystem(droppingFlush(/^graph$/, 'after the rename')),
  'no-parent-flush': onFilesystem(droppingFlush(/^disk$/)),
  'current-in-place': onFilesystem(writingCurrentInPlace),
  'current-before-data': onFilesystem(writingRunsAfterCurrent, { faults: ['kill'] }),
  'short-write-ignored': onFilesystem(ignoringShortWrites, { faults: ['enospc'] }),
  'failed-flush-retried': onFilesystem(retryingFailedFlushes, { faults: ['eio', 'power'] }),
  'participant-dropped': onFilesystem(
    editingCompactions((_, manifest) => (manifest.participants = [])),
    compacting,
  ),
  'receipts-lost': onFilesystem(
    editingCompactions((fs, manifest, path) => {
      fs.writeFileSync(`${path}/receipts.bin`, fs.readFileSync(`${path}/receipts.bin`).subarray(0, 8), { flush: true });
      manifest.sequence = manifest.base.receipts.rows = 0;
    }),
    compacting,
  ),
  'newest-generation': onRecovery(adoptNewest),
  'digest-unchecked': onRecovery((fs, dir) => reseal(fs, dir), { faults: ['corrupt'], operations: [people] }),
  // After an unclean end it clears out all that looks left over, and forgets the checkpoints.
  'pinned-collected': onRecovery(
    (fs, dir, names) => fs.existsSync(`${dir}/CURRENT.next`) && removeAllButCurrent(fs, dir, names),
    {
      faults: ['kill'],
      operations: [people, { checkpoint: 'met' }, friends],
    },
  ),
  // These two trust a CURRENT that a killed writer renamed and never flushed.
  'collected-on-sight': onRecovery(removeAllButCurrent, {
    ...killThenPowerCut,
    faults: ['kill:call=rename', 'power:call=rmdir'],
  }),
  'retry-on-sight': {
    ...twoCommits,
    ...killThenPowerCut,
    apply: (system: Store, operation: StoreOperation) => system.receipt('people') ?? store.apply(system, operation),
  },
  'no-fold-flush': whenFolding(droppingFlush(/^run-000001/), 'power'),
  'folded-in-place': whenFolding(foldingInPlace, 'kill'),
  'no-backup-flush': whenBackingUp(droppingFlushAt(/copy[\\/]gen-\d+[\\/]participant-/), 'power'),
  'backup-unmarked': whenBackingUp(copyingUnmarked, 'kill'),
};

/** The real store with one mistake each, and the options that catch it. */
export const storeBugs: Record<string, Scenario> = Object.fromEntries(
  Object.entries(bugs).map(([name, bug]) => [name, { ...bug, name: `store/${name}` }]),
);

export default storeBugs;
