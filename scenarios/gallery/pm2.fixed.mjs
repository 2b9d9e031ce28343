// The list is saved when it is changed on purpose, and never on the way out.
import { daemonThat } from './pm2.mjs';

export default daemonThat(() => process.exit(0));
