import type { Choose } from '../choose.ts';
import type { View } from '../disk/view.ts';

/** A disk that decides what survived as it is asked, and remembers. */
export interface CrashView extends View {
  /** A copy that shares the decisions made so far, and makes the rest with another chooser. */
  fork(choose: Choose): CrashView;
}

export function forked(view: View, choose: Choose): View {
  return 'fork' in view ? (view as CrashView).fork(choose) : view;
}
