import { CannotCheck } from '../../base/cannot-check.ts';
import { WAIVABLE } from '../../storage/admission/refusals.ts';
import type { PreflightOptions } from '../../storage/index.ts';
import type { Values } from '../flags.ts';

export const WAIVER_FLAGS = {
  'waive-durability': { help: 'Admit a filesystem whose flushes promise nothing, if its probes pass.' },
  waive: { value: 'CODE,...', repeats: true, help: `Waive only these refusals:\n${WAIVABLE.join(', ')}.` },
} as const;

export function waiversOf(values: Values<typeof WAIVER_FLAGS>): Pick<PreflightOptions, 'waive' | 'waiveDurability'> {
  const given = (values.waive ?? []).flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);
  const waive = given.map((text) => {
    const code = WAIVABLE.find((known) => known === text.toUpperCase().replaceAll('-', '_'));
    if (code) return code;
    throw new CannotCheck(`${text} is not a refusal that can be waived.`, `--waive takes ${WAIVABLE.join(', ')}.`);
  });
  return { waiveDurability: values['waive-durability'] ?? false, waive };
}
