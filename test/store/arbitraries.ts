import fc from 'fast-check';
import { Uuid } from '../../storage/index.ts';
import type { Value } from '../../storage/index.ts';

export const text = fc.oneof(
  fc.constantFrom('', 'k', '__proto__', 'constructor', '$int64', '$map', '10', '2', '\0', `\ufeff${'long'.repeat(60)}`),
  fc.string({ unit: 'binary', maxLength: 6 }),
);

export const { value } = fc.letrec<{ value: Value }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, false, -0, NaN, Infinity, -Infinity, 2n ** 63n - 1n, -(2n ** 63n)),
    fc.double(),
    fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
    text,
    fc.uint8Array({ maxLength: 5 }),
    fc.uuid().map((id) => new Uuid(id)),
    fc.date({ noInvalidDate: true }),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 3 }).map((entries) => Object.fromEntries(entries)),
  ),
}));
