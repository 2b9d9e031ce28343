/**
 * What a command has printed, for `--check`. Each print is an effect on the disk that no crash takes back, so any cut
 * knows the output before it, and a recovery asks for that as it asks for a file. The disk holds only a number.
 */
import { present } from '../base/invariant.ts';
import type { Disk } from '../faults/disk/disk.ts';
import { ROOT, type View } from '../faults/disk/view.ts';

const LONGEST_SHOWN = 60;

export class Transcripts {
  /** By number, less one: the transcript that each continues, and by what. Number 0 is the empty one. */
  readonly #pieces: { readonly earlier: number; readonly bytes: Buffer }[] = [];
  readonly #numbers = new Map<string, number>();

  readonly print = (disk: Disk, bytes: Buffer): void => {
    const earlier = disk.attribute(ROOT, 'printed');
    const key = `${earlier} ${bytes.toString('latin1')}`;
    const printed = this.#numbers.get(key) ?? this.#pieces.push({ earlier, bytes: Buffer.from(bytes) });
    this.#numbers.set(key, printed);
    const text = bytes.toString().trim();
    disk.setAttributes(
      ROOT,
      { printed },
      'print',
      JSON.stringify(text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text),
    );
  };

  printedOn(view: View): Buffer {
    const pieces: Buffer[] = [];
    for (let number = view.attribute(ROOT, 'printed'); number > 0;) {
      const { earlier, bytes } = present(this.#pieces[number - 1], 'a disk holds the number of a transcript');
      pieces.push(bytes);
      number = earlier;
    }
    return Buffer.concat(pieces.reverse());
  }
}
