import { installFs } from './faults/node-fs/install.ts';
import { installRuntime } from './faults/runtime/install.ts';

installFs();
installRuntime();
