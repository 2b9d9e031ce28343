import { once } from 'node:events';
import { resolve } from 'node:path';
import { CannotCheck } from '../../base/cannot-check.ts';
import { salvage } from '../../storage/copies/salvage.ts';
import { causeCode, isDamage, systemCode, withRemark, withTypedErrors } from '../../storage/errors.ts';
import { openStore, StoreError } from '../../storage/index.ts';
import type { StoreOptions } from '../../storage/index.ts';
import { siteAt } from '../../storage/open.ts';
import { Store } from '../../storage/store.ts';
import { parseFlags } from '../flags.ts';
import type { Flags } from '../flags.ts';
import { dumpChunks } from './dump.ts';
import { exitStatus } from './exit-status.ts';
import { readInput } from './input.ts';
import { WAIVER_FLAGS, waiversOf } from './waivers.ts';

const HELP = `Usage: powercut store COMMAND DIR ...

  init DIR                      Create a store. One that is already there is left as it is.
  commit DIR FILE [--bulk]      Commit the transaction in FILE, or in standard input for -, and print its receipt.
                                FILE may also be a dump. --bulk takes the full-Parquet path.
                                --if-sequence N commits only if the store holds exactly N transactions.
  dump DIR [CHECKPOINT]         Print the nodes, edges and participants.
  verify DIR                    Check every byte and row of the store and its checkpoints.
  compact DIR                   Fold the delta runs into the Parquet base.
  gc DIR                        Remove the generations that nothing reaches.
  checkpoint DIR                List the checkpoints.
  checkpoint DIR NAME [--drop]  Keep the current state under a name, or drop that name.
  backup DIR TO                 Make a durable copy, with receipts and checkpoints, also beside a writer.
  salvage DIR TO                Put what is intact in a damaged store into a new one, and say what is left behind.
                                --partial keeps the rows beside a lost table, and not an earlier whole state.
                                --unverified takes the files for which no digest is left.

  --waive-durability            Write even where "powercut preflight" finds that flushes promise nothing.
  --waive CODE,...              Waive only these refusals of preflight.
  --json                        Changes nothing: the output is always JSON.

A transaction:
  {"id": "import-1", "mutations": [
    {"op": "createNode", "id": "0b5f1c1e-7c1b-4f0e-9a43-2f6f5d1c8a01", "labels": ["Person"],
     "properties": {"name": "Ada", "born": {"$int64": "1815"}}}]}

Mutations, by op:
  createNode {id, labels?, properties?}    createEdge {id, from, to, type, properties?}
  setProperty {id, key, value}             removeProperty {id, key}
  addLabel {id, label}                     removeLabel {id, label}
  deleteEdge {id}                          deleteNode {id, detach?}
  setParticipant {name, bytes}             removeParticipant {name}

A plain number is a float64. The other types are tagged:
  {"$int64": "42"}  {"$bytes": "AAEC"}  {"$uuid": "..."}  {"$timestamp": "2024-01-31T12:00:00.000Z"}
  {"$float64": "NaN"}  {"$map": {"$only": "key begins with $"}}

Exit status: 0 done, 1 an error of the store, printed with its code, 2 a bad command line or lost output.
`;

interface Call {
  readonly dir: string;
  readonly argument: string | undefined;
  readonly values: Readonly<Record<string, unknown>>;
  readonly waivers: StoreOptions;
  /** Opens the store, which is closed when the command ends. */
  readonly open: (options?: StoreOptions) => Promise<Store>;
}

interface Command {
  /** The operands. One in brackets may be left out. */
  readonly operands: string;
  readonly flags?: Flags;
  /** Gives what to print. */
  run(call: Call): Promise<unknown>;
}

const misuse = (cause: string): CannotCheck => new CannotCheck(cause, 'See: powercut store --help');

const READ: StoreOptions = { readOnly: true };

const SWITCH = { help: '' };

function parseSequence(text: unknown): number | undefined {
  if (text === undefined) return undefined;
  if (typeof text === 'string' && /^\d{1,15}$/.test(text)) return Number(text);
  throw misuse('--if-sequence takes a whole number, such as the sequence in the last receipt');
}

/** Damage that keeps a store from opening has one way on. */
function withAdvice(error: unknown): unknown {
  if (!isDamage(error) || causeCode(error) || error.message.includes('has not finished')) return error;
  return withRemark(error, '"powercut store salvage" can save what is intact');
}

const COMMANDS: Record<string, Command> = {
  init: {
    operands: 'DIR',
    async run({ open }) {
      const { generation, sequence } = (await open({ create: true })).snapshot();
      return { generation, sequence };
    },
  },
  commit: {
    operands: 'DIR FILE',
    flags: {
      bulk: SWITCH,
      'if-sequence': { value: 'N', help: 'The number of transactions that the store must hold.' },
    },
    async run({ open, argument, values }) {
      const options = { bulk: 'bulk' in values, ifSequence: parseSequence(values['if-sequence']) };
      // The input is read first, so that a slow pipe does not hold the writer's lock.
      const input = await readInput(argument!);
      const store = await open();
      if ('transaction' in input) return store.commit(input.transaction, options);
      return Store.commitBatches(store, input.id, input.batches, options);
    },
  },
  dump: {
    operands: 'DIR [CHECKPOINT]',
    async run({ open, argument }) {
      for (const chunk of dumpChunks((await open(READ)).snapshot({ checkpoint: argument }))) {
        if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
      }
    },
  },
  verify: { operands: 'DIR', run: async ({ open }) => (await open(READ)).verify() },
  compact: { operands: 'DIR', run: async ({ open }) => (await open()).compact() },
  gc: { operands: 'DIR', run: async ({ open }) => (await open()).gc() },
  checkpoint: {
    operands: 'DIR [NAME]',
    flags: { drop: SWITCH },
    async run({ open, argument: name, values }) {
      if (name === undefined && 'drop' in values) throw misuse('--drop needs the name of a checkpoint');
      if (name === undefined) return (await open(READ)).checkpoints();
      if (!('drop' in values)) return (await open()).checkpoint(name);
      if (await (await open()).dropCheckpoint(name)) return { dropped: name };
      throw new StoreError('NOT_FOUND', 'no checkpoint has this name');
    },
  },
  backup: { operands: 'DIR TO', run: async ({ open, argument }) => (await open(READ)).backup(argument!) },
  salvage: {
    operands: 'DIR TO',
    flags: { partial: SWITCH, unverified: SWITCH },
    async run({ dir, argument, values, waivers }) {
      const options = { partial: 'partial' in values, unverified: 'unverified' in values };
      const report = withTypedErrors(() => salvage(siteAt(dir, waivers), resolve(argument!), options));
      if (!report.complete)
        process.stderr.write('Not everything could be saved: see "leftBehind". Keep the original.\n');
      return report;
    },
  },
};

async function run([name = '', ...args]: string[]): Promise<number> {
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command && !['--help', '-h', 'help'].includes(name)) {
    throw misuse(
      `${name ? `unknown command ${name}` : 'no command'}; the commands are ${Object.keys(COMMANDS).join(', ')}`,
    );
  }
  const flags = { ...command?.flags, ...WAIVER_FLAGS, json: SWITCH };
  const line = parseFlags(args, { name: `store ${name}`, operands: '', about: '', flags });
  const { values, operands: positionals } = line;
  if (!command || line.help) {
    process.stdout.write(HELP);
    return 0;
  }
  const operands = command.operands.split(' ');
  const required = operands.filter((operand) => !operand.startsWith('['));
  const [dir, argument] = positionals;
  if (
    !dir ||
    (argument === '' && operands[1] === 'TO') ||
    positionals.length < required.length ||
    positionals.length > operands.length
  ) {
    throw misuse(`expected: powercut store ${name} ${command.operands}`);
  }
  let store: Store | undefined;
  const waivers = waiversOf(values);
  const open = async (options?: StoreOptions): Promise<Store> => {
    try {
      store = await openStore(resolve(dir), { create: false, ...waivers, ...options });
      return store;
    } catch (error) {
      throw withAdvice(error);
    }
  };
  try {
    const result = await command.run({ dir: resolve(dir), argument, values, waivers, open });
    if (result !== undefined) process.stdout.write(`${JSON.stringify(result)}\n`);
    return 0;
  } catch (error) {
    // Of the system's errors only those of standard output come untyped, and its listener has reported them.
    if (!systemCode(error)) throw error;
    // A reader of the dump that has seen enough, such as head, is no failure.
    return systemCode(error) === 'EPIPE' ? 0 : 2;
  } finally {
    await store?.close();
  }
}

export function storeCommand(args: string[]): Promise<number> {
  return exitStatus(() => run(args));
}
