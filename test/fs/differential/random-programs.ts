import { constants } from 'node:fs';
import fc from 'fast-check';
import { bytes, descriptor, type Step } from './program.ts';

const one = fc.constantFrom;
const name = one('f', 'g', 'd', 'e', 'x', 'sub', 'hard', 'lf', 'ld', 'dangling', 'loop', 'missing', 'new');
// No path or link here can lead above `dir`, where the two disks differ.
const path = fc.oneof(
  { weight: 8, arbitrary: name },
  { weight: 4, arbitrary: fc.tuple(one('d', 'e', 'ld', 'new', 'f', 'd/sub'), name).map((names) => names.join('/')) },
  fc.tuple(name, one('/', '/.', '//x', '/../f', '/../new', '/new/deeper')).map((parts) => parts.join('')),
);
const target = fc.oneof(name, one('d/sub', 'd/', 'f/', 'missing/', 'd/../f', '$/f', '$/d', '$/new'));
const text = fc.tuple(one('a', 'bc', 'é'), one(0, 1, 5, 700, 4096, 5000)).map(([unit, count]) => unit.repeat(count));
const size = one(0, 1, 3, 11, 512, 4096, 9000);
const position = one(null, null, 0, 2, 11, 4095, 10_000);
const mode = one(0o777, 0o755, 0o700, 0o644, 0o555, 0o444, 0o311, 0o200, 0, 0o1777, 0o4755);
const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NOFOLLOW, O_DIRECTORY } = constants;
const flagBits = fc.subarray([O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NOFOLLOW, O_DIRECTORY], {
  maxLength: 3,
});
const flags = fc.oneof(
  one('r', 'r+', 'w', 'w+', 'wx', 'a', 'a+', 'ax+'),
  flagBits.map((bits) => bits.reduce((all, bit) => all | bit, 0)),
);
const fd = fc.nat(3).map(descriptor);

const call = (names: string, ...args: fc.Arbitrary<unknown>[]) => fc.tuple(one(...names.split(' ')), ...args);

/** The error for a file renamed over its own directory, named with a slash, depends on the version of Linux. */
const hasOneOutcome = ([, from, to]) => !(from.includes('/') && to.endsWith('/'));

const step = fc.oneof(
  call('open', path, flags),
  call('close fstat', fd),
  call('write', fd, text, position),
  call('writev', fd, fc.array(text.map(bytes), { minLength: 1, maxLength: 3 }), position),
  call('read', fd, fc.constant(bytes(600)), fc.nat(50), fc.nat(550), position),
  call('ftruncate', fd, size),
  call('truncate', path, size),
  call('writeFile appendFile', path, text),
  call('readFile readdir stat lstat readlink exists access realpath realpath.native', path),
  call('unlink rmdir', path),
  call('mkdir', path, fc.record({ recursive: fc.boolean() })),
  { weight: 2, arbitrary: call('rename', path, path).filter(hasOneOutcome) },
  call('link copyFile', path, path),
  call('symlink', target, path),
  call('chmod', path, mode),
  call('utimes lutimes', path, fc.constant(5), fc.integer({ min: 1, max: 99 })),
);

// Removal of a tree comes last and as root only: where it fails part way, what is left depends on the order of threads.
const removal = call('rm', name, fc.record({ recursive: fc.boolean(), force: fc.boolean() }));

/** Every other program runs without privileges. Each is named by its steps, so a mismatch can be written up as a case. */
export function randomPrograms(seed: number, count: number) {
  const programs = fc.tuple(fc.array(step, { minLength: 10, maxLength: 30, size: 'max' }), removal);
  return fc.sample(programs, { seed, numRuns: count }).map(([calls, last], index) => {
    const unprivileged = index % 2 === 1;
    const steps = [['open', 'f', 'r+'], ...calls, ...(unprivileged ? [] : [last])] as Step[];
    const shown = JSON.stringify(steps, (_, value) =>
      typeof value === 'string' && value.length > 30 ? `${value[0]}×${value.length}` : value,
    );
    return { name: `seed ${seed}, program ${index}: ${shown}`, steps, unprivileged };
  });
}
