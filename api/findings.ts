import type { Caveats } from '../base/caveats.ts';
import type { Diagnosed } from '../diagnosis/diagnose.ts';
import { crashedDisk } from '../diagnosis/symptoms.ts';
import { writeReplays } from '../formats/replay.ts';
import type { LiveFinding } from '../formats/report.ts';
import type { Settings } from './options.ts';
import { replayOf } from './replay-record.ts';
import type { Source } from './source.ts';
import { volumeOf } from './volume.ts';

/** The findings, with their replay files written. */
export function savedFindings(
  source: Source,
  { out, shard }: Settings,
  diagnosed: readonly Diagnosed[],
  caveats: Caveats,
): LiveFinding[] {
  const suffix = shard && shard.count > 1 ? `-shard${shard.index + 1}` : '';
  const replays = diagnosed.map((one) => replayOf(source, one));
  const { paths, warning } = writeReplays(replays, out, suffix);
  if (warning) caveats.add('replay-unwritten', warning);
  return diagnosed.map((one, place) => liveFinding(one, paths[place] ?? null));
}

export function liveFinding({ finding, failure }: Diagnosed, replay: string | null): LiveFinding {
  // Not enumerable, so that a finding stays plain data to compare and to print.
  const volume = { value: () => volumeOf(crashedDisk(failure)) };
  return Object.defineProperty({ ...finding, replay }, 'volume', volume) as LiveFinding;
}
