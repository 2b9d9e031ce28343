/** Who made a call: a step of the scenario's, or something that runs by itself. */
export interface Actor {
  readonly kind: 'open' | 'operation' | 'read' | 'close' | 'timer' | 'watcher' | 'hook' | 'signal';
  /** An operation's id. */
  readonly operation?: number;
  /** A hook's event, or a signal. */
  readonly name?: string;
  /** The line that set a timer or a watcher, when sites are being recorded. */
  readonly site?: string | undefined;
}

/** The actor of each effect of one boot, by its place in the log. */
export class Actors {
  readonly #changes: { readonly at: number; readonly actor: Actor }[] = [];

  note(at: number, actor: Actor): void {
    if (this.#changes.at(-1)?.actor !== actor) this.#changes.push({ at, actor });
  }

  at(place: number): Actor | undefined {
    return this.#changes.findLast(({ at }) => at <= place)?.actor;
  }

  /** The place of the first effect that a hook made. */
  get hooksFrom(): number | undefined {
    return this.#changes.find(({ actor }) => actor.kind === 'hook')?.at;
  }
}
