import { describe, test } from 'vitest';
import { PROFILES, type ProfileName } from '../../faults/profiles.ts';
import { lazyEqualsBruteForce } from './lazy-equals-brute-force.ts';

// The nightly run raises these.
const scale = Number(process.env.POWERCUT_SWEEP ?? 1);
const seed = Number(process.env.POWERCUT_SEED ?? 1);

// apfs has the guarantees of posix.
const profiles = Object.keys(PROFILES).filter((name) => name !== 'apfs') as ProfileName[];

describe.for(profiles)('the lazy search equals brute force on %s', (profile) => {
  test('at depth 1', { timeout: 120_000 * scale }, () => lazyEqualsBruteForce(profile, 1, 60 * scale, seed));
  test('at depth 2', { timeout: 120_000 * scale }, () => lazyEqualsBruteForce(profile, 2, 15 * scale, seed));
});
