// Runs the clients that are too slow for `npm test` on both disks. Needs `npm ci --prefix test/subjects`.
import { clientKit } from '../clients/kit.ts';
import { printOutcome } from '../fs/differential/gate.ts';

printOutcome(await clientKit({ slow: true }));
