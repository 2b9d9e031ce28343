import { isUtf8 } from 'node:buffer';
import type { Caveats } from '../base/caveats.ts';
import type { Exit, Launch, Launcher } from './launcher.ts';
import type { References } from './references.ts';
import type { RunRequest } from './request.ts';
import type { Commands } from './scenario.ts';
import type { SelfCheck } from './self-check.ts';
import type { Transcripts } from './transcripts.ts';
import type { Folders } from './user-folders.ts';

/** What the boots of one machine share. */
export interface Session {
  readonly request: RunRequest;
  readonly commands: Commands;
  readonly folders: Folders;
  readonly launcher: Launcher;
  readonly transcripts: Transcripts;
  readonly caveats: Caveats;
  /** Set by `setup`, where the command is its own checker. */
  selfCheck?: { readonly rule: SelfCheck; readonly references: References };
  /** When the run after a crash starts. */
  restartsAfter: number;
}

/** For the command at this place among the operations. `--check` is told what it printed. */
export function launchOf({ commands }: Session, place: number): Launch {
  return { name: place, isTranscribed: commands.check !== undefined };
}

/** The state that `--read` has printed. */
export function stateOf({ output }: Exit): string | Buffer {
  return isUtf8(output) ? output.toString() : output;
}
