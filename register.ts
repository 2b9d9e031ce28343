import { installRuntime } from './faults/runtime/install.ts';

installRuntime();
