// The old log gets the name of its day.
import { renameSync } from 'node:fs';
import { loggerThat } from './streamroller.mjs';

export default loggerThat(renameSync);
