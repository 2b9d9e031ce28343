// A correct key-value store: a log of checksummed records, folded into a snapshot after every four.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import type { Scenario } from '../../index.ts';

type Values = Record<string, string | number>;
type Change = ['set', string, string] | ['add', string, number] | ['delete', string];

const HEADER = 8;
const RECORDS_PER_LOG = 4;
const { O_RDWR, O_CREAT } = fs.constants;

const checksum = (bytes: Buffer): number => createHash('md5').update(bytes).digest().readUInt32LE(0);

function changed(values: Values, [type, key, value]: Change): Values {
  const { [key]: old = 0, ...others } = values;
  if (type === 'delete') return others;
  return { ...values, [key]: type === 'add' ? Number(old) + value : value };
}

function flushing(path: string, flags: string, work?: (fd: number) => void): void {
  const fd = fs.openSync(path, flags);
  try {
    work?.(fd);
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

function writeAll(fd: number, bytes: Buffer, at: number): void {
  for (let done = 0; done < bytes.length;) done += fs.writeSync(fd, bytes, done, bytes.length - done, at + done);
}

class Store {
  values: Values;
  fd: number | undefined;
  readonly #dir: string;
  #generation: number;
  #records = 0;
  #end = 0;
  #hasFailed = false;

  constructor(dir: string) {
    this.#dir = dir;
    flushing(dir, 'r');
    const snapshot = fs.existsSync(`${dir}/snapshot`) ? fs.readFileSync(`${dir}/snapshot`, 'utf8') : '[0,{}]';
    [this.#generation, this.values] = JSON.parse(snapshot);
    const name = `log-${this.#generation}`;
    const existed = fs.existsSync(`${dir}/${name}`);
    this.fd = fs.openSync(`${dir}/${name}`, O_RDWR | O_CREAT);
    const log = fs.readFileSync(`${dir}/${name}`);
    this.#replay(log);
    if (this.#end < log.length) fs.ftruncateSync(this.fd, this.#end);
    // A failed fsync may have left these pages in the cache alone.
    writeAll(this.fd, log.subarray(0, this.#end), 0);
    fs.fsyncSync(this.fd);
    if (!existed) flushing(dir, 'r');
    for (const other of fs.readdirSync(dir))
      if (other.startsWith('log-') && other !== name) fs.unlinkSync(`${dir}/${other}`);
  }

  apply(change: Change): void {
    if (this.#hasFailed) throw new Error('The store has failed. Open it again.');
    this.#hasFailed = true;
    if (this.#records >= RECORDS_PER_LOG) this.#fold();
    const body = Buffer.from(JSON.stringify(change));
    const record = Buffer.concat([Buffer.alloc(HEADER), body]);
    record.writeUInt32LE(body.length, 0);
    record.writeUInt32LE(checksum(body), 4);
    writeAll(this.fd!, record, this.#end);
    fs.fdatasyncSync(this.fd!);
    this.#take(change, record.length);
    this.#hasFailed = false;
  }

  #replay(log: Buffer): void {
    while (this.#end + HEADER <= log.length) {
      const length = log.readUInt32LE(this.#end);
      const body = log.subarray(this.#end + HEADER, this.#end + HEADER + length);
      if (body.length < length || checksum(body) !== log.readUInt32LE(this.#end + 4)) return;
      this.#take(JSON.parse(body.toString()), HEADER + length);
    }
  }

  #take(change: Change, bytes: number): void {
    this.values = changed(this.values, change);
    this.#records++;
    this.#end += bytes;
  }

  #fold(): void {
    const dir = this.#dir;
    const snapshot = Buffer.from(JSON.stringify([this.#generation + 1, this.values]));
    flushing(`${dir}/snapshot.tmp`, 'w', (fd) => writeAll(fd, snapshot, 0));
    fs.renameSync(`${dir}/snapshot.tmp`, `${dir}/snapshot`);
    flushing(dir, 'r');
    fs.closeSync(this.fd!);
    this.fd = undefined;
    this.fd = fs.openSync(`${dir}/log-${this.#generation + 1}`, O_RDWR | O_CREAT);
    flushing(dir, 'r');
    fs.rmSync(`${dir}/log-${this.#generation++}`, { force: true });
    [this.#records, this.#end] = [0, 0];
  }
}

const wal: Scenario<Store, Change, Values> = {
  open: ({ dir }) => new Store(dir),
  operations: [
    ['set', 'a', 'one'],
    ['add', 'n', 5],
    ['set', 'big', 'x'.repeat(1300)],
    ['add', 'n', 7],
    ['delete', 'a'],
    ['set', 'b', 'y'.repeat(700)],
    ['add', 'n', 11],
    ['delete', 'big'],
    ['add', 'n', 13],
    ['set', 'c', 'end'],
  ],
  apply: (store, change) => store.apply(change),
  read: (store) => store.values,
  close(store) {
    if (store.fd !== undefined) fs.closeSync(store.fd);
  },
  model: { initial: {}, step: changed },
};

export default wal;
