import lockfile from 'proper-lockfile';

export const PATIENTLY = { retries: { retries: 100, factor: 1, minTimeout: 200 } };

export async function locked(file, work) {
  const release = await lockfile.lock(file, PATIENTLY);
  try {
    await work();
  } finally {
    await release();
  }
}
