// What to do about each mistake.
import type { Rules } from '../../faults/profiles.ts';
import type { Pattern } from '../../formats/report.ts';
import { RACE_REMEDIES } from '../processes/races.ts';

export const REMEDIES: Readonly<Record<Pattern, string>> = {
  'missing flush': 'Flush a file before the rename that publishes it, and its directory before acknowledging.',
  'unflushed state trusted':
    'What a killed process wrote may be only in the page cache. When opening, fsync the files and the directory that you rely on.',
  'overwrite in place': 'Write a temporary file, fsync it, rename it over the old one, and fsync the directory.',
  'unlink before rename':
    'Leave the old name in place and rename over it: that is one step. To swap folders, rename a symbolic link or a pointer file.',
  'short write ignored': 'A write can take fewer bytes than it was given. Loop until all are written, or fail.',
  'fsync retried':
    'A failed fsync marks the pages clean, so a later one succeeds and writes nothing. Write the data again, or stop and recover.',
  'error ignored': 'Let the operation fail when this call does, and acknowledge nothing that depends on it.',
  'torn tail kept':
    'Cut the file back to its last whole record before the next append: when opening, and after a failed write.',
  'torn append': 'Give each record a length and a checksum, and have recovery drop a damaged tail.',
  'leftover file': 'Have recovery ignore or remove what an interrupted operation leaves behind.',
  'half-made start':
    'Build the first state under another name and rename it when whole, or mark it complete last and start again without the mark.',
  'no checksum':
    'Store a checksum with the data, one that also covers which version it is, and refuse to open when it does not match.',
  'acknowledged early': 'Await the write before returning, or check with `promise: "atomic"`.',
  'applied twice': "Record the operation's identity in the same atomic step as its effect, and skip what is recorded.",
  race: 'Have operations that touch the same data take turns, through a queue or a lock.',
  'not restored':
    'Store all that was acknowledged, and have `open` load it, with whatever the next operation goes by. If the system needs a clean shutdown, give the scenario a `close`.',
  'several steps':
    'Make one atomic step, such as a rename, the commit point, and have recovery ignore all that came before it.',
  ...RACE_REMEDIES,
  'wrong order': 'Make this call only when the other one is done, and flushed.',
  'incomplete recovery':
    'Record this change too before making it, and have recovery undo, or finish, every change of the operation.',
  'name reused':
    'When opening, start new names past the greatest one on the disk. Make a file so that it cannot replace another.',
  'used after failure':
    'After a failed write or flush, refuse further operations until reopened. Or first put back all that the failed one changed, in memory and on the disk.',
  'unsafe cleanup':
    'After an error, leave in place what recovery needs. Remove it only once the data is whole and flushed.',
  'torn rename':
    'A rename changes two entries, and a power cut can keep only the new one. Have recovery remove the old name when it finds both, and flush both directories before acknowledging.',
  'unsaved at exit':
    'Do the pending save before the process ends: in `close`, or synchronously in an `exit` hook. Timers and calls that are pending do not outlive `process.exit`.',
  'unsafe shutdown':
    'Have it store the state as it was acknowledged, before anything is torn down. Or have it store nothing.',
  'pid reused':
    'A pid does not name a process across a restart. Store its start time or a random token too, or have the holder renew the lock and let an old one lapse.',
  'late restart':
    'Have `open` load all that is stored, however old. If the data is meant to expire, have it expire in a running process too.',
  unknown: 'Replay the history under a debugger, and watch what recovery makes of the disk.',
};

/** Windows throws on the usual fsync of a directory, and on making a symbolic link without a privilege. */
const REMEDIES_ON_WINDOWS: Readonly<Partial<Record<Pattern, string>>> = {
  'missing flush':
    "Flush a file before the rename that publishes it, and again after it. Do not rely on a removal, or on a folder's new name: record the change in a file that you flush.",
  'unflushed state trusted':
    "What a killed process wrote may be only in the page cache. When opening, fsync the files that you rely on, opened with 'r+'.",
  'overwrite in place':
    "Write a temporary file, fsync it, and rename it over the old one. Then open it with 'r+' and fsync it again.",
  'unlink before rename':
    'Leave the old name in place and rename over it: that is one step. On EPERM or EBUSY, wait and try the rename again. To swap folders, rename a pointer file.',
};

/** For the forms of a mistake that its usual remedy does not fit. */
const PARTICULAR = {
  'keep the old bytes':
    'Keep a whole copy until the new bytes are flushed, in a journal or by writing to a place that is not in use. Have recovery tell a torn write by a checksum, and fall back on that copy.',
  'name it when whole':
    'Build it under another name, fsync it, and rename it when whole. Or have recovery pass over one that is unfinished.',
  'cut back too': 'Record the old size, and have recovery truncate the file to it.',
  'skip the superseded':
    'Record in this same step what it takes the place of, and have recovery skip that even if it is still there.',
  'check every byte': 'Have the checksum cover every byte of the write, and have recovery drop what does not match.',
  'stop at a short record':
    'Have recovery drop a last record that is cut short, even within its header. A length and a checksum in each record tell where the good ones end.',
  'leave what was read':
    'Have `open`, `close` and timers leave in place what the next start needs, until its replacement is stored and flushed.',
  'pass over a torn journal':
    'Give the file a length and a checksum over all its bytes, and have recovery use it only if both match.',
  'cut back, then retry': 'Cut the file back to its old length before the retry, or write at the same position again.',
  'cut back, or stop':
    'After a failed write, cut the file back to its last whole record, or refuse further operations until reopened.',
  'absent is not unreadable': 'Take only ENOENT to mean that there is no data, and fail on any other error.',
  'finish before exit':
    'Empty no file until what takes its place is stored. Calls that are pending do not outlive `process.exit` or an `exit` hook, so await them or make them synchronous.',
  'link, then unlink':
    'Link the new name and flush its directory, and only then unlink the old one. Have recovery remove the old name when it finds both.',
  'pass over a torn page':
    'Give what is written a checksum over all its bytes, and have recovery pass over it when that does not match.',
  'no fallback':
    'When the safe way fails, let the operation fail. What made it fail, such as a full disk, is likely to strike this write too.',
  'build it beside':
    'A rename cannot cross devices: it fails with EXDEV. Build the new file in the folder of the old one, fsync it, and rename it there.',
  'keep what is old':
    'Keep the old data where recovery still finds it, as by a rename. If it is meant to expire, have it expire in a running process too.',
  'tidy with care': 'Have the timer keep all that was acknowledged, and remove only what is stored elsewhere.',
  'queue the timer':
    "Have the timer's work and the operations take turns, through one queue, or make it synchronous. What it saw before an `await` may be stale after it.",
  'load first':
    'Have `open` load the data and wait for that, or have every operation do so before it changes anything.',
  'wait for the save':
    'Have it wait for the operation that is under way, or leave alone the files that this is still working on.',
  'await or queue':
    'Await each call before starting one that depends on it, and put background work in the same queue.',
  'mend the timer':
    'Have the timer keep all that was acknowledged, and leave memory and disk in agreement. Have operations and shutdown wait for any work that it has begun.',
  'calls can be slow':
    "A call can outlast a timer. Have the timer's work take turns with `open`, operations and shutdown. Have a timeout fail its step, and not stand in for the result.",
  'wait it out':
    'If this is a lock that lapses, have `open` wait until it does, and then take it. To ignore it would let two live processes in.',
  'store it once':
    'When a later time starts a new file, store each entry in one place only. Or have `open` skip what it has loaded already.',
  'restore the bookkeeping':
    'Have `open` work out from the disk all that a running process keeps in memory, such as counters, offsets and which places are in use.',
  'write it again':
    'A failed fsync marks the pages clean, so a later one writes nothing. When opening, write again what you rely on, and fsync it.',
} as const;

export type Remedy = keyof typeof PARTICULAR;

export function remedyFor(rules: Rules, pattern: Pattern, particular: Remedy | undefined): string {
  if (particular) return PARTICULAR[particular];
  return (rules['fsync-needs-write-access'] ? REMEDIES_ON_WINDOWS[pattern] : undefined) ?? REMEDIES[pattern];
}
