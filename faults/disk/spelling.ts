// Names are byte strings, and are stored as they were spelled. These say which of them some system takes for one.

export interface Blindness {
  readonly toCase: boolean;
  readonly toNormalization: boolean;
}

const NOT_ASCII = /[\x80-\xff]/;
const BLIND_TO_ALL: Blindness = { toCase: true, toNormalization: true };

/** Equal for two names that a system so blind cannot tell apart. By default, that any system cannot. */
export function foldName(name: string, { toCase, toNormalization }: Blindness = BLIND_TO_ALL): string {
  if (!NOT_ASCII.test(name)) return toCase ? name.toUpperCase() : name;
  let text = Buffer.from(name, 'latin1').toString();
  if (text.includes('\ufffd')) return name;
  if (toNormalization) text = text.normalize('NFD');
  return toCase ? text.replaceAll(/./gsu, upperCase) : text;
}

/** One letter for one, as in NTFS's table: ß is not SS. */
function upperCase(letter: string): string {
  const upper = letter.toUpperCase();
  return upper.length === letter.length ? upper : letter;
}
