// Streams 1 GB of strace output through the parser and the interpreter, and compares peak memory with that at 100 MB.
// Run: npx tsx bench/native-trace.ts
import { Interpreter } from '../native/strace/interpreter.ts';
import { StraceParser } from '../native/strace/parser.ts';
import { Paths } from '../native/strace/paths.ts';

const quoted = (text: string): string => `"${Buffer.from(text).toString('hex').replace(/../g, '\\x$&')}"`;
const payload = quoted('x'.repeat(1000));

/** A short-lived child that writes off the disk, with its calls broken by its parent's. */
function childLines(pid: number): string {
  return `1 vfork( <unfinished ...>
${pid} openat(AT_FDCWD, ${quoted(`/var/log/${pid}`)}, O_WRONLY|O_CREAT, 0666) = 3
1 <... vfork resumed>) = ${pid}
${pid} write(3, ${payload}, 1000 <unfinished ...>
1 newfstatat(AT_FDCWD, ${quoted('/mount/disk/state')}, 0x7ffe, 0) = -1 ENOENT (No such file or directory)
${pid} <... write resumed>) = 1000
${pid} read(0x3, 0x1c4d9b30, 0x10000 <unfinished ...>
${pid} +++ killed by SIGKILL +++
`;
}

const interpreter = new Interpreter(new Paths('/mount', () => false));
let [bytes, events, pid] = [0, 0, 1];
const parser = new StraceParser((event) => {
  events++;
  interpreter.accept(event);
});

const peaks = [1e8, 1e9].map((total) => {
  while (bytes < total) {
    const batch = Buffer.from(Array.from({ length: 100 }, () => childLines(++pid)).join(''));
    for (let at = 0; at < batch.length; at += 65_536) parser.push(batch.subarray(at, at + 65_536));
    bytes += batch.length;
  }
  const peak = process.resourceUsage().maxRSS / 1024;
  console.log(`${total / 1e6} MB, ${events} events, ${process.uptime().toFixed(1)} s: peak ${peak.toFixed(0)} MiB`);
  return peak;
});
const growth = peaks[1]! / peaks[0]!;
console.log(`Ten times the trace takes ${growth.toFixed(2)} times the memory.`);
if (growth > 1.5) process.exitCode = 1;
