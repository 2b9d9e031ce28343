// The holder renews the lock while it lives, so a dead one's goes stale after ten seconds, whoever has its pid.
import lockfile from 'proper-lockfile';
import reported from './eliza.mjs';

export default {
  ...reported,
  open: ({ dir }) => ({ file: `${dir}/memory`, unlock: lockfile.lockSync(`${dir}/memory`) }),
};
