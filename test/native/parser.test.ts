import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Disk } from '../../faults/disk/disk.ts';
import type { CallObserver } from '../../native/strace/call-context.ts';
import { Interpreter } from '../../native/strace/interpreter.ts';
import { Ordering } from '../../native/strace/ordering.ts';
import { bytesOf, StraceParser, type StraceEvent } from '../../native/strace/parser.ts';
import { Paths } from '../../native/strace/paths.ts';
import { filesOf } from './puppet.ts';

const SEEDED = { seed: 7, numRuns: 300 };
const quoted = (bytes: Uint8Array | string) => `"${Buffer.from(bytes).toString('hex').replace(/../g, '\\x$&')}"`;

function parse(text: string, sizes = [Infinity]) {
  const events: StraceEvent[] = [];
  const parser = new StraceParser((event) => events.push(event));
  const bytes = Buffer.from(text, 'latin1');
  for (let at = 0, turn = 0; at < bytes.length;) parser.push(bytes.subarray(at, (at += sizes[turn++ % sizes.length]!)));
  return events;
}

const argument = fc.oneof(
  fc.uint8Array().map(quoted),
  fc.integer().map(String),
  fc.constantFrom('O_RDWR|O_CREAT', 'NULL', '[4] => [9]', '{flags=CLONE_VM, stack=0x7f} => {parent_tid=[12]}'),
  fc.array(fc.uint8Array()).map((parts) => `[${parts.map((it) => `{iov_base=${quoted(it)}, iov_len=1}`).join(', ')}]`),
);
const outcome = fc.oneof(
  fc.nat().map((result) => ({ text: String(result), result })),
  fc.nat().map((result) => ({ text: `0x${result.toString(16)} (flags O_RDONLY)`, result })),
  fc.constantFrom(
    { text: '-1 ENOENT (No such file or directory)', result: -1, error: 'ENOENT' },
    { text: '-1 EIO (Input/output error) (INJECTED)', result: -1, error: 'EIO', injected: true },
    { text: '? ERESTARTSYS (To be restarted if SA_RESTART is set)', result: NaN },
  ),
);
const call = fc.record({
  name: fc.constantFrom('write', 'pwrite64', 'clone3'),
  args: fc.array(argument, { maxLength: 5 }),
  outcome,
  brokenAfter: fc.option(fc.nat(5)),
});

test('gives back every call, however threads interleave and chunks fall', () => {
  const threads = fc.array(fc.array(call, { maxLength: 6 }), { minLength: 1, maxLength: 4 });
  const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 });
  const property = fc.property(threads, fc.infiniteStream(fc.nat()), sizes, (calls, turns, chunks) => {
    const lines = calls.map((own, pid) =>
      own.flatMap(({ name, args, outcome: { text }, brokenAfter }) => {
        const whole = args.join(', ');
        if (brokenAfter === null) return [`${pid}  ${name}(${whole}) = ${text}`, `${pid} --- SIGCHLD {si_pid=1} ---`];
        const head = whole.slice(0, args.slice(0, brokenAfter).join(', ').length + (brokenAfter ? 2 : 0));
        const tail = whole.slice(head.length);
        return [`${pid} ${name}(${head} <unfinished ...>`, `${pid} <... ${name} resumed>${tail})   = ${text}`];
      }),
    );
    let text = '';
    for (let left = lines; (left = left.filter((own) => own.length > 0)).length > 0;) {
      text += `${left[turns.next().value % left.length]!.shift()}\n`;
    }
    const events = parse(text, chunks);
    for (const [pid, own] of calls.entries()) {
      expect(events.filter((event) => event.type === 'call' && event.pid === pid)).toEqual(
        own.map(({ name, args, outcome: printed, brokenAfter }) => {
          const { text: _text, ...rest } = printed;
          return { type: 'call', pid, name, args, injected: false, resumed: brokenAfter !== null, ...rest };
        }),
      );
    }
  });
  fc.assert(property, SEEDED);
});

test('decodes any bytes, alone or as a vector', () => {
  const property = fc.property(fc.array(fc.uint8Array()), (parts) => {
    const vector = parts.map((part) => `{iov_base=${quoted(part)}, iov_len=${part.length}}`).join(', ');
    expect(bytesOf(`[${vector}]`)).toEqual(Buffer.concat(parts));
  });
  fc.assert(property, SEEDED);
});

test('a damaged line does not spoil the next', () => {
  const junk = fc.array(fc.oneof(fc.string(), fc.constantFrom('1 write(', '"', ' = ', '<... x resumed>', '[', '\n')));
  const property = fc.property(junk, (pieces) => {
    expect(parse(`${pieces.join('')}\n2 close(3) = 0\n`).at(-1)).toMatchObject({ pid: 2, args: ['3'], result: 0 });
  });
  fc.assert(property, SEEDED);
});

function interpret(...lines: string[]) {
  const interpreter = new Interpreter(new Paths('/m', () => false));
  interpreter.recordOn(new Disk(Disk.empty(), 1));
  const start = ['1 open("/m/disk/f", O_RDWR|O_CREAT, 0666) = 3', '1 clone(flags=CLONE_FILES|CLONE_THREAD) = 2'];
  const text = [...start, ...lines, ''].join('\n').replace(/"(.*?)"/g, (_, inner: string) => quoted(inner));
  for (const event of parse(text)) interpreter.accept(event);
  return interpreter.disk;
}

test('a descriptor is free as soon as close begins', () => {
  const disk = interpret(
    '1 close(3 <unfinished ...>',
    '2 creat("/m/disk/g", 0666) = 3',
    '1 <... close resumed>) = 0',
    '2 write(3, "x", 1) = 1',
  );
  expect(filesOf(disk)).toEqual({ f: '', g: 'x' });
});

test('a child may write before its parent has seen it born', () => {
  expect(
    filesOf(interpret('1 vfork( <unfinished ...>', '9 write(3, "xy", 2) = 1', '1 <... vfork resumed>) = 9')),
  ).toEqual({ f: 'x' });
});

test('msync flushes the mapped range that it names, while that is a shared mapping of the file', () => {
  const { log } = interpret(
    '1 ftruncate(3, 9000) = 0',
    '1 mmap(NULL, 8192, PROT_READ, MAP_SHARED, 3, 0x1000) = 0x7f0000010000',
    '1 msync(0x7f0000011000, 10, MS_ASYNC) = 0',
    '2 msync(0x7f0000011000, 10, MS_SYNC) = 0',
    '1 mmap(NULL, 8192, PROT_READ, MAP_PRIVATE, 3, 0) = 0x7f0000010000',
    '1 msync(0x7f0000010000, 10, MS_SYNC) = 0',
  );
  expect(log.effects.slice(2)).toMatchObject([{ call: 'fdatasync', range: { start: 8192, end: 9000 } }]);
});

test('a flush or a write by io_submit is refused by name', () => {
  const submit = (code: string) =>
    interpret(`1 io_submit(0x1, 1, [{aio_data=0, aio_lio_opcode=IOCB_CMD_${code}, aio_fildes=3}]) = 1`);
  expect(() => submit('FSYNC')).toThrow(/changes f .* io_submit/);
  expect(() => submit('PREAD')).not.toThrow();
});

test.for([
  ['1 io_uring_setup(8, 0x1) = 3', true],
  ['1 io_uring_setup(256, 0x1) = 3', true],
  ['1 epoll_create1(0) = 3\n1 io_uring_setup(256, 0x1) = 4', false],
  [`1 execve(${quoted('/bin/db')}, 0x1, 0x2) = 0\n1 epoll_create1(0) = 3\n1 io_uring_setup(256, 0x1) = 4`, true],
  [`1 epoll_create1(0) = 3\n${'1 dup(0) = 5\n'.repeat(5)}1 io_uring_setup(256, 0x1) = 4`, true],
])("io_uring is pointed out, unless it is an event loop's: %j", ([trace, warns]) => {
  const interpreter = new Interpreter(new Paths('/m', () => false));
  for (const event of parse(`${trace}\n`)) interpreter.accept(event);
  expect(
    Array.from(interpreter.caveats, ({ text }) => text)
      .join()
      .includes('io_uring'),
  ).toBe(warns);
});

test('a reflink copies the whole file', () => {
  const clone = ['1 creat("/m/disk/g", 0666) = 4', '1 ioctl(4, BTRFS_IOC_CLONE or FICLONE, 3) = 0'];
  expect(filesOf(interpret('1 write(3, "xy", 2) = 2', ...clone))).toEqual({ f: 'xy', g: 'xy' });
});

test('execve from a thread closes what is marked, and the process lives on', () => {
  const disk = interpret(
    '1 dup3(3, 4, O_CLOEXEC) = 4',
    '2 execve("/bin/x", 0x1, 0x2 <pid changed to 1 ...>',
    '1 +++ superseded by execve in pid 2 +++',
    '1 <... execve resumed>) = 0',
    '1 write(4, "socket", 6) = 6',
    '1 write(3, "x", 1) = 1',
  );
  expect(filesOf(disk)).toEqual({ f: 'x' });
});

test.for([
  [
    ['1 fsync(3 <unfinished ...>', '2 write(3, "x", 1) = 1', '1 <... fsync resumed>) = 0'],
    ['fsync', 'write'],
  ],
  [
    ['1 fsync(3 <unfinished ...>', '2 mkdir("/m/disk/d", 0777) = 0', '1 <... fsync resumed>) = 0'],
    ['mkdir', 'fsync'],
  ],
  [['1 fsync(3 <unfinished ...>'], []],
  [['1 sync() = 0'], ['sync']],
])('a flush counts once it ends, and only for what came before it began: %j', ([lines, calls]) => {
  expect(interpret(...lines!).log.effects.map(({ call: name }) => name)).toEqual(['create', ...calls!]);
});

test('stores that are found when a reply has been written come before it, though it was read already', () => {
  const interpreter = new Interpreter(new Paths('/m', () => false));
  const ordering = new Ordering();
  let effects = 0;
  const observer = {
    entered: (task, call) => ordering.entered(task, call),
    around(task, call, interpret) {
      interpret(call);
      ordering.finished(task, call, task.id === 2 ? ++effects : effects);
    },
  };
  interpreter.recordOn(Disk.empty(), observer as CallObserver);
  const trace = [
    '1 pipe2([3, 4], 0) = 0',
    '1 fork() = 2',
    '2 write(4, "", 1 <unfinished ...>',
    '1 read(0x3, 0x1, 0x1) = 0x1',
    '2 <... write resumed>) = 1',
    '2 sync() = 0',
  ];
  for (const event of parse(`${trace.join('\n')}\n`)) interpreter.accept(event);
  expect(ordering.endStep(interpreter.tasks.get(1)!, effects)).toMatchObject({ end: 2, replied: 1, known: 1 });
});
