import { execFileSync } from 'node:child_process';

/** Runs before every test run, so that none sees a stale build. */
export default function build() {
  // A test that starts vitest must not rewrite the files that its neighbours are loading.
  if (!process.env.VITEST_WORKER_ID) execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
}
