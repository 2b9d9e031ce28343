import { installFs } from './simulator/fs/install.ts';
import { installRuntime } from './simulator/process/install.ts';

installFs();
installRuntime();
