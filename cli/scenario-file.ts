/** The endings that a scenario's module may have. */
export const SCENARIO_FILE = /\.[cm]?[jt]sx?$/;
