import { callingProcess } from '../virtual-process.ts';
import { patch, patchValue } from './patch.ts';

export function patchDate(realm: typeof globalThis): void {
  const { Date } = realm;
  patch(Date, 'now', (boot) => boot.clock.readDate());
  // A proxy shares the prototype, so `instanceof` holds for dates made before and after, inside and outside.
  const VirtualDate: DateConstructor = new Proxy(Date, {
    construct(RealDate, args, newTarget): object {
      const boot = args.length === 0 ? callingProcess() : undefined;
      const target = newTarget === VirtualDate ? RealDate : newTarget;
      return Reflect.construct(RealDate, boot ? [boot.clock.readDate()] : args, target) as object;
    },
    apply: (RealDate): string => (callingProcess() ? new VirtualDate().toString() : RealDate()),
  });
  Date.prototype.constructor = VirtualDate;
  realm.Date = VirtualDate;
}

export function patchTime(): void {
  patchDate(globalThis);
  patch(Object.getPrototypeOf(performance) as object, 'now', (boot) => boot.clock.read());
  patchValue(performance, 'timeOrigin', (boot) => boot.clock.origin);
  patch(process, 'uptime', (boot) => boot.clock.read() / 1000);
  // As on Linux, the high-resolution clock does not start at zero, so it too tells boots apart.
  const nanoseconds = ({ clock }: { clock: { origin: number; read(): number } }): bigint =>
    BigInt(clock.origin % 2 ** 32) * 1_000_000n + BigInt(Math.round(clock.read() * 1e6));
  patch(process.hrtime, 'bigint', nanoseconds);
  patch(process, 'hrtime', (boot, [since]) => {
    const [seconds, rest] = (since ?? [0, 0]) as [number, number];
    const passed = nanoseconds(boot) - BigInt(seconds) * 1_000_000_000n - BigInt(rest);
    return [Number(passed / 1_000_000_000n), Number(passed % 1_000_000_000n)];
  });
}
