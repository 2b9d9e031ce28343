/** No verdict would be honest. The command prints the message and exits 2. */
export class CannotCheck extends Error {
  override readonly name = 'CannotCheck';
  readonly code = 'POWERCUT_CANNOT_CHECK';

  constructor(cause: string, remedy: string, options?: ErrorOptions) {
    super(`${cause}\n${remedy}`, options);
  }
}

/** Thrown through the whole search to whoever began it, who begins again on other terms. */
export class StartsOver extends CannotCheck {}
