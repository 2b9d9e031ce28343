import { CannotCheck } from '../../base/cannot-check.ts';

/** The subject needs something that only a real kernel has. Under strace it could be checked. */
export class NotSimulated extends CannotCheck {}
